// Package console serves the web console, which is a client of the public API and holds no secret.
//
// The folder web is served as it is written, with no build step. web/pages.js lists the pages and
// says how to add one.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"
)

// Prefix is the path under which the console is served.
const Prefix = "/ui/"

// stylesheet is made of all the files in web/styles, so that a page's own needs no mention anywhere.
const stylesheet = "console.css"

// policy allows the console its own files and its own peer. With no Trusted Types policy, the
// browser refuses to turn any string into markup or script.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed web
var web embed.FS

// contentTypes stands in for the system's table, which on Windows may call a script plain text.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
}

type file struct {
	content []byte
	etag    string
}

var files = sync.OnceValue(func() map[string]file {
	contents := map[string][]byte{}
	err := fs.WalkDir(web, "web", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := web.ReadFile(name)
		if name = strings.TrimPrefix(name, "web/"); path.Dir(name) == "styles" {
			name = stylesheet
		}
		contents[name] = append(contents[name], content...)
		return err
	})
	if err != nil {
		panic(err) // embedded files can always be read
	}
	files := map[string]file{}
	for name, content := range contents {
		files[name] = file{content, fmt.Sprintf(`"%.12x"`, sha256.Sum256(content))}
	}
	return files
})

// Serves reports whether a path is the console's.
func Serves(urlPath string) bool {
	return urlPath == "/" || urlPath+"/" == Prefix || strings.HasPrefix(urlPath, Prefix)
}

// Serve answers a request for a path that Serves accepts.
func Serve(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	name, inside := strings.CutPrefix(r.URL.Path, Prefix)
	if name == "" {
		name = "index.html"
	}
	found, ok := files()[name]
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		header.Set("Allow", "GET")
		http.Error(w, "The console only takes GET. The API is under /v1.", http.StatusMethodNotAllowed)
	case !inside:
		header.Set("Location", Prefix[1:]) // relative, for a proxy that adds a prefix of its own
		w.WriteHeader(http.StatusFound)
	case !ok:
		http.Error(w, "The console has no such file. It begins at "+Prefix, http.StatusNotFound)
	default:
		header.Set("Content-Type", contentTypes[path.Ext(name)])
		header.Set("Cache-Control", "no-cache") // so that an upgrade shows at once
		header.Set("ETag", found.etag)
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(found.content))
	}
}

// Link returns the address that opens the console of the peer at url, signed in by a one-time code.
// The code is in the fragment, which a browser sends to no server.
func Link(url, code string) string {
	return url + Prefix + "#/sign-in?code=" + code
}

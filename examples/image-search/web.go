package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"time"

	"github.com/osiris-hdb/osiris/node"
)

// query is the input of the process "search".
type query struct {
	Path  string `json:"path"`
	Sheet int    `json:"sheet"`
	Links bool   `json:"links"`
}

func search(ctx context.Context, library *node.Node, q query) (html string, err error) {
	id, err := library.Start(ctx, "search", "", q)
	if err != nil {
		return "", err
	}
	var found struct{ HTML string }
	err = library.Wait(ctx, id, &found)
	return found.HTML, err
}

// serve answers each request with an instance of "search", until the program is to end.
func serve(ctx context.Context, library *node.Node, pictures folder, o options) error {
	listener, err := net.Listen("tcp", o.web)
	if err != nil {
		return fmt.Errorf("%w; choose another address with -web", err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /{$}", searchPage(library))
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() }) // Serve reports it

	directions := fmt.Sprintf(`
Search at  http://%s/
Pictures   %s  (add, change or delete some)
Instances  go run ./cmd/osiris ps --all --data %q
Ctrl-C stops it.

`, listener.Addr(), pictures, filepath.Join(o.data, libraryRole))
	log.Print(directions)
	go afterEachBurst(ctx, library, directions)

	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return context.Cause(ctx)
}

func searchPage(library *node.Node) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// A web site could point its own name at this address, and so read the pictures.
		if host := (&url.URL{Host: r.Host}).Hostname(); host != "localhost" && net.ParseIP(host) == nil {
			http.Error(w, "Open this page by its IP address, or as localhost.", http.StatusForbidden)
			return
		}
		sheet, _ := strconv.Atoi(r.FormValue("sheet")) // anything else means the first
		ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
		defer cancel()
		html, err := search(ctx, library, query{Path: r.FormValue("path"), Sheet: sheet, Links: true})
		if failure, ok := errors.AsType[*node.Error](err); ok && failure.Code == "not_indexed" {
			http.Error(w, "That picture is not in the index. Go back, reload, and pick another.", http.StatusNotFound)
		} else if err != nil {
			http.Error(w, "The search failed. Are all peers running?\n\n"+err.Error(), http.StatusServiceUnavailable)
		} else {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			_, _ = io.WriteString(w, html) // fails if the browser has left
		}
	}
}

//go:build unix

package examples

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

func TestHotels(t *testing.T) {
	t.Parallel()
	user := newTerminal(t)
	sources := user.folder("SOURCES_DIR")
	file := func(name string) string { return filepath.Join(example("hotels"), name) }
	up := func(name string, args ...string) {
		args = append(args, "--name", name, "--data", name, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--mdns=false")
		peer := testbed.Start(t, name, user.command(append([]string{"up"}, args...)...))
		testbed.Eventually(t, name+" is ready", func() bool { return strings.Contains(peer.Output(), "is ready") })
	}
	up("hub", "--bootstrap")
	user.osiris(0, "catalog", "add", file("schema.ttl"), file("themes.ttl"), "--data", "hub")
	user.osiris(0, "deploy", example("hotels"), "--data", "hub")
	user.save("ticket", user.osiris(0, "invite", "--data", "hub"))
	up("agency", file("agency.hcl"), "--join", "@ticket", "--backbone=false")

	user.osiris(0, "catalog", "add", file("hotelbook.rdf"), "--data", "hub")
	var held api.Resources
	testbed.Must(t, json.Unmarshal(user.osiris(0, "catalog", "lookup", "search Resource r register r", "--data", "agency", "--json"), &held))
	var ids []string
	for _, r := range held.Resources {
		ids = append(ids, r.ID)
	}
	user.want("what the agency holds", ids, []string{"http://example.org/hotelbook/hotels", "http://example.org/themes/lodging"})
	testbed.Eventually(t, "the process has added the source", func() bool {
		files := user.glob(sources, "*")
		if len(files) != 1 {
			return false
		}
		location, err := os.ReadFile(files[0])
		return err == nil && string(location) == "db.example.org/hotelbook/hotels\n"
	})

	user.osiris(0, "catalog", "remove", "themes.ttl", "--data", "hub")
	testbed.Eventually(t, "the process has dropped the source", func() bool { return len(user.glob(sources, "*")) == 0 })
}

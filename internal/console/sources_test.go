package console_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/node"
)

const twoSources = `
source "north" {
  driver = "sqlite"
  dsn    = "north.db"
  topics = ["lifts"]
}
source "south" {
  driver = "sqlite"
  dsn    = "south.db"
  topics = ["lifts"]
}`

func TestSourcesAreListedAndQueried(t *testing.T) {
	t.Parallel()
	c, dir := newCluster(t, []node.Service{echo("echo")}), t.TempDir()
	testbed.Must(t, os.WriteFile(filepath.Join(dir, "north.db"), nil, 0o600))
	_, err := c.client.Register(t.Context(), []api.File{{Name: "f.hcl", Dir: dir, Text: twoSources}})
	testbed.Must(t, err)
	b := c.open("/sources")
	b.tolerate("status of 404")
	b.see(".sources tr", "north", "up", "lifts")
	b.see(".sources tr", "south", "down", "no such file")

	run := func(topic, statement string) {
		b.fill("[name=topic]", topic)
		b.fill("[name=query]", statement)
		b.click("button", "Run")
	}
	run("lifts", "SELECT 9007199254740993 AS id, '<img src=x>' AS note, NULL AS part")
	b.see(".query tr", "north", "9007199254740993", "<img src=x>", "NULL")
	b.see(".query .notice", "south", "is missing")
	b.screenshot("sources")
	run("lifts", "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c")
	b.see(".query p", "The first 200 rows")
	run("lift", "SELECT 1")
	b.see(".query .notice", "Did you mean")
}

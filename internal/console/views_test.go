//go:build unix

package console_test

import (
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/testbed/database"
)

func TestAViewIsShownAsItChanges(t *testing.T) {
	t.Parallel()
	db := database.Postgres(t)
	db.Exec(`CREATE TABLE lifts (code bigint PRIMARY KEY, model text); CREATE TABLE repairs (id int PRIMARY KEY, code bigint, item text);
		INSERT INTO lifts VALUES (3110, 'Atlas 800'), (9007199254740993, '<b>Titan</b>'); INSERT INTO repairs VALUES (1, 3110, 'door drive')`)
	c := newCluster(t, nil, nil)
	register := func(peer int, text string) {
		client := api.NewClient(api.Endpoint{URL: c.peers[peer].URL(), Token: c.peers[peer].Token()})
		defer client.Close()
		_, err := client.Register(t.Context(), []api.File{{Name: "test.hcl", Text: text}})
		testbed.Must(t, err)
	}
	b := c.open("/views")
	b.see(".empty", "There are no views")
	register(1, db.Source("plant"))
	register(0, `view "repairs" { query = "SELECT l.code, l.model, r.item\nFROM plant.lifts l LEFT JOIN plant.repairs r ON r.code = l.code" }`)
	b.see("tr", "repairs", "current", "plant", "athens")
	b.screenshot("views")

	b.click(".row-link", "repairs")
	b.see("tr", "9007199254740993", "<b>Titan</b>", "NULL")
	db.Exec("INSERT INTO repairs VALUES (2, 9007199254740993, 'rope'); DELETE FROM repairs WHERE id = 1")
	b.see("tr", "Titan", "rope")
	b.gone("tr", "door drive")

	c.stop(1)
	b.see(".notice", "plant", "berlin")
	b.see(".about", "lags by", "2 rows")
	b.see("tr", "Titan", "rope")
	b.screenshot("view")
}

package node

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

// No check at the start sees a changed value, so it must be an error when the record is read.
func TestARecordThatCannotBeDecodedStopsThePeerWithAnError(t *testing.T) {
	config := loopback(t, "a", nil)
	n := start(t, config)
	deploy(t, n, "process \"listen\" {\n wait \"go\" { signal = \"go\" }\n}")
	id := must(n.Start(t.Context(), "listen", "", "mark"))
	stop(t, n)
	path := filepath.Join(config.DataDir, "store.db")
	const input, malformed = "\x46\"mark\"", "\xff\"mark\"" // in CBOR
	writeFile(t, path, bytes.ReplaceAll(must(os.ReadFile(path)), []byte(input), []byte(malformed)))

	n = must(Start(t.Context(), config))
	if _, err := n.peer.Cancel(t.Context(), id, false); err == nil {
		t.Error("a damaged instance was cancelled")
	}
	refusal(t, n.Close(), api.CodeInvalid, path+" is damaged", "osiris restore")
}

func TestADamagedRecordOfAnyKindIsRefusedByName(t *testing.T) {
	config := loopback(t, "a", nil)
	n := start(t, config)
	deploy(t, n, oneStep("p", "work", ""))
	must(n.Start(t.Context(), "p", "", nil))
	register(t, n, t.TempDir(), "service \"s\" {\n exec { command = [\"true\"] }\n}\n"+triggerBlock("t", `call { service = "s" }`))
	stop(t, n)
	path := filepath.Join(config.DataDir, "store.db")
	sound := must(os.ReadFile(path))
	for _, bucket := range []string{
		"node/identity", "node/services", "node/triggers", "repo.membership", "repo.plans", "metadata.records", "metadata.holdings", "/#", "/m", "/v",
	} {
		t.Run(bucket, func(t *testing.T) {
			writeFile(t, path, sound)
			db := must(datadir.Open(config.DataDir))
			testbed.Must(t, errors.Join(db.Update(func(tx *bbolt.Tx) error {
				return tx.ForEach(func(name []byte, b *bbolt.Bucket) error {
					if key, _ := b.Cursor().First(); bytes.HasSuffix(name, []byte(bucket)) {
						return b.Put(key, []byte{0xff})
					}
					return nil
				})
			}), db.Close()))
			n, err := Start(t.Context(), config)
			if err == nil {
				stop(t, n)
			}
			refusal(t, err, api.CodeInvalid, path+" is damaged", "osiris restore")
		})
	}
}

package node

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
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

package trigger

import (
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/capture"
	"github.com/osiris-hdb/osiris/internal/value"
)

func TestAChangeTooLargeForAnEventLosesItsLargestValues(t *testing.T) {
	large := value.String(strings.Repeat("x", value.MaxSize/2))
	event := changeEvent(capture.Change{
		Op: capture.Update, Table: &capture.Table{Name: "t", Columns: []capture.Column{{Name: "id"}, {Name: "photo"}}},
		Before: capture.Row{value.Int(1), large}, After: capture.Row{value.Int(2), large},
	})
	if want := `{"table":"t","op":"update","before":{"id":1},"after":{"id":2,"photo":` + string(large) + "}}"; string(event) != want {
		t.Errorf("got %.200s", event)
	}
}

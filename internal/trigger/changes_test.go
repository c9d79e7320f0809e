package trigger

import (
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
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
	row := value.Object(value.Member{Key: "id", Value: value.Int(1)}, value.Member{Key: "a", Value: large}, value.Member{Key: "b", Value: large})
	event = ViewChanges{View: "v"}.event(&api.ViewChange{Op: "insert", Before: value.Null, After: row})
	if want := `{"table":"v","op":"insert","before":null,"after":{"id":1,"b":` + string(large) + "}}"; string(event) != want {
		t.Errorf("a view gives %.200s", event)
	}
}

package locks

import (
	"encoding/json"
	"fmt"

	"github.com/osiris-hdb/osiris/internal/value"
)

// Limits on what one step or process names.
const (
	MaxNames      = 1000
	MaxNameLength = 1024
)

// Names are what a step or a process touches.
type Names struct {
	Reads  []string `cbor:"1,keyasint,omitempty"`
	Writes []string `cbor:"2,keyasint,omitempty"`
}

// Empty reports whether nothing is named.
func (n Names) Empty() bool { return len(n.Reads)+len(n.Writes) == 0 }

// ParseNames reads the value of a `reads` or `writes` attribute.
func ParseNames(list json.RawMessage) ([]string, error) {
	elements, ok := value.Elements(list)
	if !ok {
		return nil, fmt.Errorf("the names must be a list of strings, not %s", value.Describe(list))
	}
	if len(elements) > MaxNames {
		return nil, fmt.Errorf("%d names are more than the limit of %d; use one name for the whole group", len(elements), MaxNames)
	}
	var names []string
	for _, element := range elements {
		name, ok := value.Text(element)
		if !ok {
			return nil, fmt.Errorf("a name must be a string, not %s", value.Describe(element))
		}
		if len(name) > MaxNameLength {
			return nil, fmt.Errorf("a name of %d bytes is longer than the limit of %d; use its sha256()", len(name), MaxNameLength)
		}
		names = append(names, name)
	}
	return names, nil
}

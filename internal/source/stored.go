package source

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/access"
)

// Stored is a block as written: enough for a peer to load it again after a restart.
type Stored struct {
	File string         `cbor:"1,keyasint,omitempty"`
	Dir  string         `cbor:"2,keyasint,omitempty"`
	Line int            `cbor:"3,keyasint,omitempty"`
	Text string         `cbor:"4,keyasint,omitempty"`
	By   *access.Caller `cbor:"5,keyasint,omitempty"` // who registered it, if it is a trigger
}

// Store returns one of the file's blocks as a peer keeps it.
func (f *File) Store(block *hclsyntax.Block) Stored {
	return Stored{File: f.Name, Dir: f.Dir, Line: block.Range().Start.Line, Text: string(block.Range().SliceBytes(f.Text))}
}

// maxBlankLines keeps a damaged Line from taking all memory.
const maxBlankLines = 1 << 20

// Load decodes a block that was stored.
func Load[T any](stored Stored, decode func([]*File) ([]*T, hcl.Diagnostics)) (*T, error) {
	// Blank lines put the block where it stood, for the sake of error messages.
	text := strings.Repeat("\n", min(max(stored.Line, 1)-1, maxBlankLines)) + stored.Text
	file, diags := Parse(stored.File, stored.Dir, []byte(text))
	files := []*File{file}
	decoded, more := decode(files)
	if err := AsError(append(diags, more...), files); err != nil {
		return nil, err
	}
	if len(decoded) != 1 {
		return nil, fmt.Errorf("%s:%d: expected one stored block, found %d", stored.File, stored.Line, len(decoded))
	}
	return decoded[0], nil
}

// DecodeNamed decodes the files' blocks of one type, whose names must be valid and distinct. It leaves
// out those with errors.
func DecodeNamed[T any](files []*File, blockType string, decode func(*File, *hclsyntax.Block) (*T, hcl.Diagnostics)) ([]*T, hcl.Diagnostics) {
	var all []*T
	var diags hcl.Diagnostics
	first := map[string]hcl.Range{}
	for _, file := range files {
		for _, block := range file.Blocks(blockType) {
			if len(block.Labels) != 1 {
				continue // Parse has reported it
			}
			name, at := block.Labels[0], block.LabelRanges[0]
			own := CheckName(blockType, name, at)
			if earlier, seen := first[name]; seen {
				own = append(own, Errorf(at, "Duplicate "+blockType, "The %s %q is already defined at %s.", blockType, name, Position(earlier)))
			} else {
				first[name] = at
			}
			decoded, more := decode(file, block)
			if own = append(own, more...); !own.HasErrors() {
				all = append(all, decoded)
			}
			diags = append(diags, own...)
		}
	}
	return all, diags
}

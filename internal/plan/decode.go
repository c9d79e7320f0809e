package plan

import (
	"errors"
	"fmt"

	"github.com/osiris-hdb/osiris/internal/wire"
)

// MaxDepth is how deep blocks may nest. A branch, case or option does not count.
const MaxDepth = 64

// Decode reads what wire.Encode made of a Process, and links it. It refuses a skeleton that the
// engine could not walk.
func Decode(data []byte) (*Process, error) {
	p := new(Process)
	if err := wire.Decode(data, p); err != nil {
		return nil, err
	}
	if p.Name == "" || p.Hash == "" {
		return nil, errors.New("damaged process definition: it has no name or no hash")
	}
	var c shapeCheck
	if err := c.sequence(p.Body, 1); err != nil {
		return nil, fmt.Errorf("damaged definition of process %q: %w", p.Name, err)
	}
	p.Link()
	return p, nil
}

type shapeCheck struct{ last int }

func (c *shapeCheck) place(at int) error {
	if at <= c.last {
		return fmt.Errorf("place %d is out of order", at)
	}
	c.last = at
	return nil
}

func (c *shapeCheck) sequence(s *Sequence, depth int) error {
	if s == nil {
		return errors.New("a sequence is missing")
	}
	if err := c.place(s.At); err != nil {
		return err
	}
	for _, b := range s.Blocks {
		if err := c.block(b, depth); err != nil {
			return err
		}
	}
	return c.place(s.End)
}

func (c *shapeCheck) block(b *Block, depth int) error {
	switch {
	case b == nil:
		return errors.New("a block is missing")
	case depth > MaxDepth:
		return fmt.Errorf("blocks nest more than %d deep", MaxDepth)
	case !b.complete():
		return fmt.Errorf("block %q of kind %q is incomplete, or needs a newer version of Osiris", b.Name, b.Kind)
	}
	if err := c.place(b.At); err != nil {
		return err
	}
	for _, body := range b.Bodies {
		if err := c.sequence(body, depth+1); err != nil {
			return err
		}
	}
	return c.place(b.End)
}

func (b *Block) complete() bool {
	switch b.Kind {
	case Step:
		return (b.Service == "") != (b.Process == "") && (b.Compensate == nil || b.Compensate.Service != "")
	case Start:
		return b.Process != ""
	case Gather:
		return b.Service != ""
	case Let:
		return b.Value != nil
	case Wait:
		return b.Signal != ""
	case Sleep:
		return (b.Duration == nil) != (b.Until == nil)
	case Fail:
		return b.Code != nil
	case Parallel, Choose, Try:
		return len(b.Bodies) > 0
	case Each:
		return len(b.Bodies) == 1 && b.Items != nil
	case Loop:
		return len(b.Bodies) == 1 && b.While != nil
	}
	return false
}

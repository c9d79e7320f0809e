package capture

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/jackc/pglogrepl"

	"github.com/osiris-hdb/osiris/internal/data"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// A tracker reads the log of one database.
type tracker interface {
	// check says why the tables cannot be followed, and changes nothing.
	check(ctx context.Context, tables []string) error
	describe(ctx context.Context, table string) (*Table, error)
	begin(ctx context.Context, l *log) (mark, error)
	// follow goes on from the batcher's mark, or sets that if the batcher waits for a snapshot.
	follow(ctx context.Context, l *log, out *batcher) error
	// examine returns what is wrong with the server's settings, and other findings.
	examine(ctx context.Context, logs []entry) (settings string, findings []Finding, err error)
}

func trackerOf(name string, s *data.Source) (tracker, error) {
	switch {
	case s == nil:
		return nil, fmt.Errorf("this peer has no source %q; register its source block here", name)
	case s.Driver == data.Postgres:
		return postgres{s}, nil
	case s.Driver == data.MySQL:
		return binlog{source: s}, nil
	}
	return nil, fmt.Errorf("the source %q is %s, which has no log of changes to follow; postgres and mysql have", name, s.Driver)
}

// Check says why a log of the tables of a source, which is nil if the name is unknown, could not begin now.
func Check(ctx context.Context, name string, s *data.Source, tables []string) error {
	t, err := trackerOf(name, s)
	if err != nil {
		return err
	}
	return explain(s, t.check(ctx, tables))
}

// Describe returns a table as a snapshot would now.
func Describe(ctx context.Context, s *data.Source, table string) (*Table, error) {
	t, err := trackerOf(s.Name, s)
	if err != nil {
		return nil, err
	}
	described, err := t.describe(ctx, table)
	return described, explain(s, err)
}

func explain(s *data.Source, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the source %q: %w", s.Name, s.Explain(err))
}

func gapf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrGap, fmt.Sprintf(format, args...))
}

var errReplaced = errors.New("it has been registered anew, or unregistered")

// log implements Log.
type log struct {
	entry
	source    func(name string) *data.Source
	confirmed atomic.Uint64 // an Offset
}

func (l *log) Begin(ctx context.Context) (Position, error) {
	s := l.source(l.Source)
	t, err := trackerOf(l.Source, s)
	if err != nil {
		return nil, err
	}
	m, err := t.begin(ctx, l)
	if err != nil {
		return nil, explain(s, err)
	}
	return wire.Encode(&m), nil
}

func (l *log) Follow(ctx context.Context, from Position, deliver func(Batch) error) error {
	s := l.source(l.Source)
	t, err := trackerOf(l.Source, s)
	if err != nil {
		return err
	}
	var ofReader error
	out := &batcher{snapshot: from == nil, behind: func() bool { return true }, deliver: func(b Batch) error {
		if l.source(l.Source) != s {
			return errReplaced
		}
		ofReader = deliver(b)
		return ofReader
	}}
	if from != nil && (wire.Decode(from, &out.mark) != nil || out.mark.Log != l.Name) {
		return explain(s, gapf("the position is of a log that was given up"))
	}
	l.confirmed.Store(out.mark.Offset)
	err = t.follow(ctx, l, out)
	if errors.Is(err, ErrGap) && len(out.whole.changes) > 0 {
		_ = out.flush() // what came before the gap is sound; a failure is in ofReader, or met again
	}
	switch {
	case ofReader != nil:
		return ofReader
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return explain(s, err)
}

func (l *log) Confirm(p Position) {
	var m mark
	if wire.Decode(p, &m) == nil && m.Log == l.Name {
		l.confirmed.Store(m.Offset)
	}
}

// String writes a position as its database would.
func (p Position) String() string {
	var m mark
	if wire.Decode(p, &m) != nil {
		return "no position"
	}
	place := pglogrepl.LSN(m.Offset).String()
	if m.File != "" {
		place = fmt.Sprintf("%s:%d", m.File, m.Offset)
	}
	if m.Skip > 0 {
		return fmt.Sprintf("%s and %d changes", place, m.Skip)
	}
	return place
}

// splitTable returns no schema for a name that has none.
func splitTable(given string) (schema, name string) {
	if schema, name, qualified := strings.Cut(given, "."); qualified {
		return schema, name
	}
	return "", given
}

func errNoTable(given string) error {
	return fmt.Errorf("it has no table %q that its user can see; create the table, or write SCHEMA.TABLE if it is in another schema", given)
}

func errSameTable(given string) error {
	return fmt.Errorf("the table %q is also named in another way; write it the same each time", given)
}

// rowBuilder makes a row whose values share one allocation.
type rowBuilder struct {
	text []byte // append a value here, and then call next; without one the value is left out
	ends []int
}

func (b *rowBuilder) next() { b.ends = append(b.ends, len(b.text)) }

func (b *rowBuilder) take() Row {
	row, text, start := make(Row, len(b.ends)), append([]byte(nil), b.text...), 0
	for i, end := range b.ends {
		if end > start {
			row[i], start = text[start:end:end], end
		}
	}
	if b.text, b.ends = b.text[:0], b.ends[:0]; cap(b.text) > maxBatchBytes {
		b.text = nil
	}
	return row
}

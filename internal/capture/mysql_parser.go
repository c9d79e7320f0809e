package capture

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// mariaDBPreparedXA is the flag of a transaction that is logged before its outcome is known.
const mariaDBPreparedXA = 64

// Where a parser is among the transactions.
const (
	between   = iota
	announced // the next statement is a transaction by itself, unless it begins one
	inside
)

// binlogParser turns a binlog's events into changes.
type binlogParser struct {
	out                 *batcher
	tables              []*Table // in the order of the mark's definitions
	mariaDB, foldsNames bool
	events              *replication.BinlogParser
	row                 rowBuilder

	verified   bool   // the binlog is the one that the mark was made in
	offset     uint64 // after the last event
	state      int
	undecided  bool           // the transaction is XA
	savepoints map[string]int // how many changes came before each
}

func newBinlogParser(names []string, out *batcher, mariaDB, foldsNames bool) *binlogParser {
	p := &binlogParser{
		out: out, mariaDB: mariaDB, foldsNames: foldsNames, events: replication.NewBinlogParser(), offset: out.mark.Offset, savepoints: map[string]int{},
	}
	for i, t := range out.mark.Definitions {
		p.tables = append(p.tables, t.table(names[i]))
	}
	if p.events.SetFlavor(protocol.MySQLFlavor); mariaDB {
		p.events.SetFlavor(protocol.MariaDBFlavor)
	}
	p.events.SetTimestampStringLocation(time.UTC)
	p.events.SetRenderJSONAsMySQLText(true)
	p.events.SetRowsEventDecodeFunc(func(e *replication.RowsEvent, body []byte) error {
		at, err := e.DecodeHeader(body)
		if err != nil || p.find(string(e.Table.Schema), string(e.Table.Table)) < 0 {
			return err
		}
		return e.DecodeData(at, body)
	})
	return p
}

func (p *binlogParser) same(a, b string) bool {
	return a == b || p.foldsNames && strings.EqualFold(a, b)
}

// find returns the index of a table that is followed, or -1.
func (p *binlogParser) find(schema, name string) int {
	return slices.IndexFunc(p.out.mark.Definitions, func(t definition) bool { return p.same(t.Name, name) && p.same(t.Schema, schema) })
}

func (p *binlogParser) parse(raw []byte) error {
	e, err := p.events.Parse(raw)
	if failure, ok := errors.AsType[*replication.EventError](err); ok { // its text has all the event's rows
		cause, _, _ := strings.Cut(failure.Err, ", data ")
		return gapf("the event after %s:%d cannot be read: %.200s", p.out.mark.File, p.offset, cause)
	} else if err != nil {
		return err
	}
	m := &p.out.mark
	switch event := e.Event.(type) {
	case *replication.HeartbeatEvent:
		return nil
	case *replication.RotateEvent:
		if next := string(event.NextLogName); next != m.File {
			m.File, m.Offset, m.Origin, p.offset = next, event.Position, "", event.Position
			return p.enter(between)
		}
		return nil
	case *replication.FormatDescriptionEvent:
		if m.Origin != "" && m.Origin != originOf(e.Header) {
			return gapf("%s is not the file that the position was in: the binlog was reset, or this is another server", m.File)
		}
		m.Origin, p.verified = originOf(e.Header), true
		return nil
	}
	switch {
	case e.Header.Flags&replication.LOG_EVENT_ARTIFICIAL_F != 0:
		return nil
	case e.Header.LogPos == 0:
		p.offset += uint64(e.Header.EventSize)
	default:
		p.offset = uint64(e.Header.LogPos)
	}
	return p.handle(e)
}

// enter begins a transaction or a file. What is still open then was cut short by a crash of the server.
func (p *binlogParser) enter(state int) error {
	if p.out.seen > 0 && !p.out.rollBack(0) {
		return gapf("a transaction that was delivered in part has no end in the binlog")
	}
	p.state, p.undecided = state, false
	clear(p.savepoints)
	return nil
}

func (p *binlogParser) commit() error {
	p.state, p.out.mark.Offset = between, p.offset
	return p.out.commit()
}

func (p *binlogParser) handle(e *replication.BinlogEvent) error {
	switch event := e.Event.(type) {
	case *replication.MariadbGTIDEvent:
		if event.IsStandalone() {
			return p.enter(announced)
		}
		err := p.enter(inside)
		p.undecided = event.Flags&mariaDBPreparedXA != 0
		return err
	case *replication.GTIDEvent, *replication.GtidTaggedLogEvent:
		return p.enter(announced)
	case *replication.TransactionPayloadEvent:
		for _, inner := range event.Events {
			if err := p.handle(inner); err != nil {
				return err
			}
		}
		return nil
	case *replication.RowsEvent:
		return p.rows(event)
	case *replication.QueryEvent:
		return p.statement(string(event.Schema), string(event.Query))
	}
	switch kind := e.Header.EventType; {
	case kind == replication.INCIDENT_EVENT:
		return gapf("the server says that it has left changes out of %s", p.out.mark.File)
	case kind == replication.XID_EVENT, kind == replication.XA_PREPARE_LOG_EVENT, p.state == between:
		return p.commit()
	}
	return nil
}

func (p *binlogParser) rows(e *replication.RowsEvent) error {
	at := p.find(string(e.Table.Schema), string(e.Table.Table))
	if at < 0 {
		return nil
	}
	t, change := &p.out.mark.Definitions[at], Change{Table: p.tables[at]}
	switch {
	case p.undecided:
		return gapf("an XA transaction has changed the table %q, and those cannot be followed", change.Table.Name)
	case !t.fits(e.Table, p.mariaDB):
		return gapf("the table %q has other columns than its ALTER TABLE statements in the binlog gave it", change.Table.Name)
	}
	images := 1
	switch e.Type() {
	case replication.EnumRowsEventTypeInsert:
		change.Op = Insert
	case replication.EnumRowsEventTypeDelete:
		change.Op = Delete
	case replication.EnumRowsEventTypeUpdate:
		change.Op, images = Update, 2
	default:
		return gapf("the binlog has only parts of the JSON values of the table %q; set binlog_row_value_options = ''", change.Table.Name)
	}
	for i := 0; i+images <= len(e.Rows); i += images {
		if p.out.replayed() {
			continue
		}
		if change.Op != Insert {
			change.Before = t.parseRow(&p.row, e.Rows[i], e.SkippedColumns[i])
		}
		if last := i + images - 1; change.Op != Delete {
			change.After = t.parseRow(&p.row, e.Rows[last], e.SkippedColumns[last])
		}
		if err := p.out.add(change); err != nil {
			return err
		}
	}
	return nil
}

func (p *binlogParser) statement(schema, text string) error {
	s := scan(text)
	if s.accept("set", "statement") { // MariaDB's settings for one statement
		s.skipPast("for")
	}
	switch {
	case s.accept("begin"):
		p.state = inside
	case s.accept("xa", "start"):
		p.state, p.undecided = inside, true
	case s.accept("commit"):
		return p.commit()
	case s.accept("savepoint"):
		p.savepoints[strings.ToLower(s.next().text)] = p.out.seen
	case s.accept("rollback"): // it is logged if the transaction has also changed a table that cannot roll back
		keep, partly := 0, s.accept("to")
		if partly {
			keep = p.savepoints[strings.ToLower(s.next().text)]
		}
		if keep < p.out.seen && !p.out.rollBack(keep) {
			return gapf("the binlog takes back changes of a large transaction, which were delivered")
		}
		if !partly {
			return p.commit()
		}
	default:
		if err := p.affect(schema, s); err != nil {
			return err
		}
	}
	if p.state != inside {
		return p.commit()
	}
	return nil
}

// affect takes what a statement does to the tables that are followed.
func (p *binlogParser) affect(schema string, s *statement) error {
	next := func() int { return p.find(s.tableName(schema)) }
	lost := func(at int, how string) error {
		if at < 0 {
			return nil
		}
		return gapf("the table %q %s", p.tables[at].Name, how)
	}
	anyOf := func(how string) (err error) {
		for err == nil && len(s.tokens) > 0 {
			err = lost(next(), how)
		}
		return err
	}
	switch {
	case s.accept("truncate"):
		s.accept("table")
		if at := next(); at >= 0 {
			return p.out.take(Change{Op: Truncate, Table: p.tables[at]})
		}
	case s.accept("alter"):
		if s.skip("online", "ignore"); !s.accept("table") {
			return nil
		}
		s.accept("if", "exists")
		if at := next(); at >= 0 {
			return p.alter(at, s)
		} else if s.skipPast("partition") && s.skipPast("table") {
			return lost(next(), "was exchanged with a partition")
		}
	case s.accept("drop", "table"), s.accept("drop", "tables"), s.accept("rename", "table"), s.accept("rename", "tables"):
		return anyOf("was dropped or renamed")
	case s.accept("create", "or", "replace", "table"):
		return lost(next(), "was replaced")
	case s.accept("drop", "database"), s.accept("drop", "schema"):
		s.accept("if", "exists")
		name := s.next().text
		return lost(slices.IndexFunc(p.out.mark.Definitions, func(t definition) bool { return p.same(t.Schema, name) }), "was dropped with its database")
	case s.accept("insert"), s.accept("replace"):
		s.skip("low_priority", "delayed", "high_priority", "ignore", "into")
		return lost(next(), asStatement)
	case s.accept("update"), s.accept("delete"):
		return anyOf(asStatement)
	}
	return nil
}

const asStatement = "was changed by a session whose binlog_format is not ROW"

func (p *binlogParser) alter(at int, s *statement) error {
	altered, err := p.out.mark.Definitions[at].alter(s, p.mariaDB)
	if err != nil {
		return fmt.Errorf("%w: the table %q: %w", ErrGap, p.tables[at].Name, err)
	}
	p.out.mark.Definitions[at], p.tables[at] = altered, altered.table(p.tables[at].Name)
	return nil
}

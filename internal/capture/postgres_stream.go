package capture

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/osiris-hdb/osiris/internal/data"
)

const (
	// silenceTime is how long a server may say nothing. One that decodes a huge transaction answers every 30 s.
	silenceTime = 90 * time.Second
	verifyEvery = 3 * time.Second
	// maxPleas is how often in one beat the server may ask for a confirmation. One that is shutting down asks
	// without end until all is confirmed, and waits for that or for the session's end.
	maxPleas = 100
)

var errSilent = fmt.Errorf("the server has said nothing for %v", silenceTime)

// pgStream is the parser of pgoutput's messages, and answers the server.
type pgStream struct {
	*pgReader
	out       *batcher
	relations map[uint32]*relation
	row       rowBuilder

	inTransaction bool
	end           uint64 // of the server's log, as last seen
	reported      uint64 // the confirmation that the server has
	pleas         int
	heard         bool // since the last beat
	lastHeard     time.Time
	verified      time.Time
	lost          error // a gap that begins at end, at the latest
}

func (r *pgReader) follow(ctx context.Context, out *batcher) error {
	s := &pgStream{pgReader: r, out: out, relations: map[uint32]*relation{}, end: uint64(r.system.XLogPos), lastHeard: time.Now()}
	out.behind = func() bool { return s.inTransaction || out.mark.Offset < s.end }
	if err := s.verify(ctx); err != nil {
		return err
	}
	err := pglogrepl.StartReplication(ctx, r.stream.PgConn, r.log.Name, pglogrepl.LSN(out.mark.Offset), pglogrepl.StartReplicationOptions{
		Mode: pglogrepl.LogicalReplication, PluginArgs: []string{"proto_version '1'", "publication_names '" + r.log.Name + "'"},
	})
	if err != nil {
		return err
	}
	socket := r.stream.Conn()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	if s.lost == nil {
		err = out.tell()
	}
	for err == nil {
		next := time.Now().Add(beatEvery)
		if err = errors.Join(socket.SetReadDeadline(next), socket.SetWriteDeadline(next.Add(silenceTime))); err == nil {
			err = s.receiveUntil(ctx, next)
		}
		if err == nil {
			err = s.beat(ctx)
		}
	}
	if pgState(err) == stateUndefined {
		return gapf("the publication %s is gone", r.log.Name)
	}
	return err
}

func (s *pgStream) receiveUntil(ctx context.Context, next time.Time) error {
	for {
		if s.stream.Frontend().ReadBufferLen() == 0 {
			if err := s.pause(ctx); err != nil || time.Now().After(next) {
				return err
			}
		}
		message, err := s.stream.ReceiveMessage(context.Background()) // a context would cost a watcher for each message
		if pgconn.Timeout(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("the connection was lost: %w", err)
		}
		switch s.heard = true; message := message.(type) {
		case *pgproto3.CopyData:
			err = s.receive(ctx, message.Data)
		case *pgproto3.ErrorResponse:
			err = pgconn.ErrorResponseToPgError(message)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			err = errors.New("the server is shutting down")
		}
		if err != nil {
			return err
		}
	}
}

// pause does what should not wait for the server's next message.
func (s *pgStream) pause(ctx context.Context) error {
	if s.lost != nil && !s.out.behind() {
		return s.lost
	}
	if err := s.out.flush(); err != nil || s.confirmed() == s.reported {
		return err
	}
	return s.report(ctx, false)
}

func (s *pgStream) confirmed() uint64 { return min(s.log.confirmed.Load(), s.out.mark.Offset) }

func (s *pgStream) report(ctx context.Context, wantsAnswer bool) error {
	s.reported = s.confirmed()
	return pglogrepl.SendStandbyStatusUpdate(ctx, s.stream.PgConn, pglogrepl.StandbyStatusUpdate{
		WALWritePosition: pglogrepl.LSN(s.reported), ReplyRequested: wantsAnswer,
	})
}

func (s *pgStream) beat(ctx context.Context) error {
	if s.heard {
		s.lastHeard = time.Now()
	} else if time.Since(s.lastHeard) > silenceTime {
		return errSilent
	}
	if s.heard, s.pleas = false, 0; s.lost == nil && time.Since(s.verified) > verifyEvery {
		if err := s.verify(ctx); err != nil {
			return err
		}
	}
	return s.report(ctx, true)
}

// verify looks for tables that have left the publication, of which the log says nothing.
func (s *pgStream) verify(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, silenceTime)
	defer cancel()
	s.verified = time.Now()
	for i, given := range s.log.Tables {
		t, err := s.catalog.find(ctx, given)
		if err != nil {
			return err
		}
		rows, err := s.catalog.query(ctx, `SELECT pg_current_wal_flush_lsn() - '0/0', EXISTS (
			SELECT FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE pubname = $1 AND prrelid = $2)`, s.log.Name, t.id)
		if err != nil {
			return err
		}
		if t.id != s.out.mark.Relations[i] || rows[0][1] != "t" {
			s.end, s.lost = number(rows[0][0]), gapf("the table %q was dropped, renamed or taken out of the publication %s", given, s.log.Name)
		}
	}
	return nil
}

func (s *pgStream) receive(ctx context.Context, message []byte) error {
	switch message[0] {
	case pglogrepl.PrimaryKeepaliveMessageByteID:
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(message[1:])
		if err != nil {
			return err
		}
		return s.keepAlive(ctx, keepalive)
	case pglogrepl.XLogDataByteID:
		record, err := pglogrepl.ParseXLogData(message[1:])
		if err != nil {
			return err
		}
		parsed, err := pglogrepl.Parse(record.WALData)
		if err != nil {
			return err
		}
		return s.parse(ctx, parsed)
	}
	return nil
}

func (s *pgStream) keepAlive(ctx context.Context, k pglogrepl.PrimaryKeepaliveMessage) error {
	if !s.inTransaction { // then every commit before that place has been sent
		s.out.mark.Offset = max(s.out.mark.Offset, uint64(k.ServerWALEnd))
	}
	switch {
	case !k.ReplyRequested && s.lost != nil:
		return nil
	case !k.ReplyRequested:
		return s.out.beat()
	case s.pleas > maxPleas:
		return errors.New("the server is shutting down")
	}
	if s.pleas++; s.pleas == 1 {
		if err := s.out.tell(); err != nil {
			return err
		}
	}
	return s.report(ctx, false)
}

func (s *pgStream) parse(ctx context.Context, message pglogrepl.Message) error {
	switch m := message.(type) {
	case *pglogrepl.BeginMessage:
		s.inTransaction = true
	case *pglogrepl.CommitMessage:
		s.inTransaction, s.out.mark.Offset = false, uint64(m.TransactionEndLSN)
		return s.out.commit()
	case *pglogrepl.RelationMessage:
		return s.learn(ctx, m)
	case *pglogrepl.InsertMessage:
		return s.change(Insert, m.RelationID, nil, false, m.Tuple)
	case *pglogrepl.UpdateMessage:
		if m.OldTuple == nil { // the key has not changed
			return s.change(Update, m.RelationID, m.NewTuple, true, m.NewTuple)
		}
		return s.change(Update, m.RelationID, m.OldTuple, m.OldTupleType == pglogrepl.UpdateMessageTupleTypeKey, m.NewTuple)
	case *pglogrepl.DeleteMessage:
		return s.change(Delete, m.RelationID, m.OldTuple, m.OldTupleType == pglogrepl.DeleteMessageTupleTypeKey, nil)
	case *pglogrepl.TruncateMessage:
		for _, id := range m.RelationIDs {
			if err := s.change(Truncate, id, nil, false, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// learn takes a table's columns, which come before its first change and after whatever may have altered them.
func (s *pgStream) learn(ctx context.Context, m *pglogrepl.RelationMessage) error {
	at := slices.Index(s.out.mark.Relations, m.RelationID)
	if at < 0 { // a partition, whose changes come as its parent's
		return nil
	}
	columns := make([]pgColumn, len(m.Columns))
	for i, c := range m.Columns {
		columns[i] = pgColumn{c.Name, c.DataType, c.Flags&1 != 0}
	}
	ctx, cancel := context.WithTimeout(ctx, silenceTime)
	defer cancel()
	described, err := s.catalog.describe(ctx, s.log.Tables[at], m.RelationID, columns, m.ReplicaIdentity == 'f')
	if err != nil {
		return err
	}
	if known := s.relations[m.RelationID]; known != nil && slices.Equal(known.table.Columns, described.table.Columns) {
		described.table = known.table
	}
	s.relations[m.RelationID] = described
	return nil
}

func (s *pgStream) change(op Op, id uint32, before *pglogrepl.TupleData, onlyKey bool, after *pglogrepl.TupleData) error {
	r := s.relations[id]
	if r == nil || s.out.replayed() {
		return nil
	}
	for _, tuple := range [...]*pglogrepl.TupleData{before, after} {
		if tuple != nil && len(tuple.Columns) != len(r.columns) {
			return fmt.Errorf("the log has a row of %d values for the %d columns of the table %q", len(tuple.Columns), len(r.columns), r.table.Name)
		}
	}
	return s.out.add(Change{Op: op, Table: r.table, Before: s.parseRow(r, before, onlyKey), After: s.parseRow(r, after, false)})
}

func (s *pgStream) parseRow(r *relation, tuple *pglogrepl.TupleData, onlyKey bool) Row {
	if tuple == nil {
		return nil
	}
	for i, c := range tuple.Columns {
		switch {
		case onlyKey && !r.columns[i].identity: // the log has null for these
		case c.DataType == pglogrepl.TupleDataTypeNull:
			s.row.text = data.AppendPostgres(s.row.text, r.types[i], nil)
		case c.DataType == pglogrepl.TupleDataTypeText:
			s.row.text = data.AppendPostgres(s.row.text, r.types[i], c.Data)
		}
		s.row.next()
	}
	return s.row.take()
}

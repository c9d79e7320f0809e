// Package capture follows the committed row changes of a database's tables, in PostgreSQL's logical
// replication or in the row binlog of MySQL and MariaDB.
//
// A reader stores each batch's position in the same commit as what it makes of the batch, and then
// confirms it. Following from the stored position neither repeats nor misses a change.
//
// For each kind of database a tracker finds a place in the log and reads on from there, and a parser
// turns what it reads into changes, which a batcher gathers. The Keeper stores which logs a peer has.
package capture

import (
	"context"
	"encoding/json"
	"errors"
)

// A transaction that reaches one of these is delivered in parts. Smaller ones are gathered until they do.
const (
	maxBatchChanges = 1024
	maxBatchBytes   = 1 << 20
)

// ErrGap is in the error of a Follow whose position the database can no longer serve: changes are
// lost, and only Begin or a snapshot helps. Any other error may pass, and is worth another try.
var ErrGap = errors.New("there is a gap in the changes")

// Logs has a peer's logs, by owner. An owner, such as "trigger/alarm", has one log at a time.
type Logs interface {
	// Open returns the owner's log of some tables of one of this peer's sources. It stores that the
	// owner has one, and does not connect. A table is NAME or SCHEMA.NAME. The positions of a log that
	// the owner had of another source or other tables are gaps.
	Open(owner, source string, tables []string) (Log, error)
	// Owners returns those that begin with prefix and have a log, also from before a restart.
	Owners(prefix string) []string
	// Drop gives up the owner's log, which must not be followed any more. What the database keeps for
	// it is removed now, or else as soon as the database answers, also after a restart.
	Drop(ctx context.Context, owner string) error
}

// Log is the changes of some tables of one source. Begin and Follow are called one at a time. Their
// errors name the cause and the remedy, and never a password.
type Log interface {
	// Begin returns the present position, and has the database keep what follows it. Earlier
	// positions are given up.
	Begin(ctx context.Context) (Position, error)
	// Follow delivers the changes after a position, in commit order, until ctx ends or something fails,
	// deliver included. It never returns nil. The log waits while deliver runs, so memory is bounded
	// however large a table or a transaction is. Deliver may keep the batch.
	//
	// From nil it gives up earlier positions, and first delivers a snapshot, as if it were one
	// transaction: for each table a Truncate and an Insert of each row. The changes after it meet it
	// with no gap or overlap.
	Follow(ctx context.Context, from Position, deliver func(Batch) error) error
	// Confirm says that a position is durable at the reader, so that the database may forget what comes
	// before it. It does not block, and may be called from any goroutine, also within deliver. Follow
	// takes the position that it starts from as confirmed.
	Confirm(Position)
}

// Position is a place in a log, which may be within a transaction. It is opaque, and can be stored and sent.
type Position []byte

// Batch is whole transactions, or a part of one that is too large for a batch.
//
// A batch without changes tells that the log is alive: one comes as soon as Follow has connected, and
// about every second while the tables are quiet. Its position moves with the changes of other tables,
// and is worth storing and confirming now and then, or the database's log grows.
type Batch struct {
	Changes []Change
	// Partial says that all of Changes belong to a transaction that goes on in the next batch. Otherwise
	// the batch ends between transactions. Each transaction that is delivered has committed.
	Partial bool
	// Position is after Changes. It is nil in the partial batches of a snapshot, which cannot be resumed.
	Position Position
	// Behind says that the database is known to have later changes, of any table.
	Behind bool
}

// Op is what a change does.
type Op string

// The ops. A Truncate removes all rows of its table, and has neither Before nor After.
const (
	Insert   Op = "insert"
	Update   Op = "update"
	Delete   Op = "delete"
	Truncate Op = "truncate"
)

// Change is a change of one row, or a Truncate.
type Change struct {
	Op    Op
	Table *Table
	// Before is the old row of an Update or a Delete. It has at least the table's key, which an Update
	// may change.
	Before Row
	// After is the new row of an Insert or an Update. What an Update's leaves out has not changed.
	After Row
	// Last marks the end of a transaction that another may follow in the same batch.
	Last bool
}

// Table is a table as it was at a change. It is never modified: after an ALTER TABLE, changes have
// another. The log has no changes for what ALTER TABLE does to existing rows, such as a new column's default.
type Table struct {
	Name    string // as it was given to Open
	Columns []Column
}

// Column is a column of a table.
type Column struct {
	Name string
	Type string // the database's name for it, in lower case and without a size: "int4", "varchar", "decimal"
	// Key marks the columns that tell a row from all others. A table with none may have equal rows,
	// and the Before of its changes has every column.
	Key bool
}

// Row has a value for each column of its table, as JSON and as a sql service gives it. SQL's NULL is
// null. A value that the log left out is nil.
type Row []json.RawMessage

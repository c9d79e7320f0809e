package data

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

const (
	// lockTime is how long a statement waits for another program's lock, in turns of lockTurn.
	lockTime, lockTurn = 10 * time.Second, 20 * time.Millisecond

	pointerSize = 8           // at most
	copyBound   = ^uintptr(0) // SQLITE_TRANSIENT
	floatDigits = 15          // that a float64 always keeps
)

// sqliteStates gives SQLite's result codes, extended or else primary, the SQLSTATE that PostgreSQL would.
var sqliteStates = map[int32]string{
	sqlite3.SQLITE_CONSTRAINT_UNIQUE: "23505", sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY: "23505", sqlite3.SQLITE_CONSTRAINT_ROWID: "23505",
	sqlite3.SQLITE_CONSTRAINT_NOTNULL: "23502", sqlite3.SQLITE_CONSTRAINT_FOREIGNKEY: "23503", sqlite3.SQLITE_CONSTRAINT_CHECK: "23514",
	sqlite3.SQLITE_CONSTRAINT: "23000", sqlite3.SQLITE_ERROR: "42000", sqlite3.SQLITE_READONLY: stateReadOnly,
	sqlite3.SQLITE_MISMATCH: "22000", sqlite3.SQLITE_TOOBIG: "22001", sqlite3.SQLITE_BUSY: "55P03", sqlite3.SQLITE_LOCKED: "55P03",
	sqlite3.SQLITE_FULL: "53100", sqlite3.SQLITE_NOMEM: "53200",
}

var prepareSQLite = sync.OnceFunc(sqlite3.PatchIssue199) // as the driver does when it is loaded

// sqliteConn calls SQLite's own interface. The database/sql driver cannot stop a statement after its first row,
// runs whatever follows a semicolon, and rewrites the text in columns of dates.
type sqliteConn struct {
	tls      *libc.TLS
	db       uintptr
	readOnly bool
}

func (s *Source) openSQLite(readOnly bool) (conn, error) {
	dsn, err := s.dsn()
	if err != nil {
		return nil, err
	}
	if strings.Contains(dsn, "://") {
		return nil, fmt.Errorf("the dsn of a %s source is a path, and not a URL", SQLite)
	}
	path := source.Resolve(s.Stored.Dir, dsn)
	if _, err := os.Stat(path); err != nil { // a mistyped path must not become an empty database
		return nil, fmt.Errorf("%w; an empty file is a new database", err)
	}
	name, err := libc.CString(path)
	if err != nil {
		return nil, err
	}
	prepareSQLite()
	c := &sqliteConn{tls: libc.NewTLS(), readOnly: readOnly}
	out := c.tls.Alloc(pointerSize)
	code := sqlite3.Xsqlite3_open_v2(c.tls, name, out, sqlite3.SQLITE_OPEN_READWRITE|sqlite3.SQLITE_OPEN_EXRESCODE, 0)
	c.db = libc.AtomicLoadPUintptr(out)
	c.tls.Free(pointerSize)
	if libc.Xfree(c.tls, name); code != sqlite3.SQLITE_OK {
		defer c.close()
		return nil, fmt.Errorf("%s: %s", path, c.message())
	}
	sqlite3.Xsqlite3_busy_timeout(c.tls, c.db, int32(lockTurn.Milliseconds()))
	sqlite3.Xsqlite3_limit(c.tls, c.db, sqlite3.SQLITE_LIMIT_ATTACHED, 0)
	// A reader opens the file for writing too, or it could not roll back what a crashed writer has left.
	setting := "PRAGMA foreign_keys = ON"
	if readOnly {
		setting = "PRAGMA query_only = ON"
	}
	if err := command(context.Background(), c, setting); err != nil {
		c.close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func (c *sqliteConn) run(ctx context.Context, statement string, args []json.RawMessage, rows *rowWriter) (int64, error) {
	defer c.interruptWith(ctx)()
	prepared, err := c.prepare(ctx, statement)
	if err != nil {
		return 0, err
	}
	defer sqlite3.Xsqlite3_finalize(c.tls, prepared)
	if c.readOnly && sqlite3.Xsqlite3_stmt_readonly(c.tls, prepared) == 0 {
		return 0, errNotARead
	}
	if err := c.bind(prepared, args); err != nil {
		return 0, err
	}
	before := sqlite3.Xsqlite3_total_changes64(c.tls, c.db)
	code := patiently(ctx, func() int32 { return sqlite3.Xsqlite3_step(c.tls, prepared) })
	if code != sqlite3.SQLITE_ROW && code != sqlite3.SQLITE_DONE {
		return 0, c.classify(code)
	}
	count := sqlite3.Xsqlite3_column_count(c.tls, prepared)
	names, types := make([]string, count), make([]string, count)
	for i := range count {
		names[i] = libc.GoString(sqlite3.Xsqlite3_column_name(c.tls, prepared, i))
		types[i] = strings.ToUpper(libc.GoString(sqlite3.Xsqlite3_column_decltype(c.tls, prepared, i)))
	}
	for rows.setColumns(names); code == sqlite3.SQLITE_ROW; code = sqlite3.Xsqlite3_step(c.tls, prepared) {
		if err := rows.write(func(out []byte, i int) []byte { return c.appendColumn(out, prepared, int32(i), types[i]) }); err != nil {
			return 0, err
		}
	}
	switch {
	case code != sqlite3.SQLITE_DONE:
		return 0, c.classify(code)
	case sqlite3.Xsqlite3_total_changes64(c.tls, c.db) == before:
		return 0, nil
	}
	return sqlite3.Xsqlite3_changes64(c.tls, c.db), nil
}

// interruptWith repeats the interruption, since one that comes before a statement has begun is lost.
func (c *sqliteConn) interruptWith(ctx context.Context) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	forestall := context.AfterFunc(ctx, func() {
		defer close(stopped)
		tls := libc.NewTLS()
		defer tls.Close()
		for {
			sqlite3.Xsqlite3_interrupt(tls, c.db)
			select {
			case <-stopping:
				return
			case <-time.After(lockTurn):
			}
		}
	})
	return func() {
		if !forestall() {
			close(stopping)
			<-stopped
		}
	}
}

// patiently tries again while the file is locked. SQLite's own wait cannot be interrupted.
func patiently(ctx context.Context, try func() int32) int32 {
	for deadline := time.Now().Add(lockTime); ; time.Sleep(time.Millisecond) {
		if code := try(); code&0xff != sqlite3.SQLITE_BUSY || ctx.Err() != nil || time.Now().After(deadline) {
			return code
		}
	}
}

func (c *sqliteConn) prepare(ctx context.Context, statement string) (uintptr, error) {
	text, err := libc.CString(statement)
	if err != nil {
		return 0, disconnected(err)
	}
	defer libc.Xfree(c.tls, text)
	out := c.tls.Alloc(2 * pointerSize)
	defer c.tls.Free(2 * pointerSize)
	code := patiently(ctx, func() int32 { return sqlite3.Xsqlite3_prepare_v2(c.tls, c.db, text, -1, out, out+pointerSize) })
	if code != sqlite3.SQLITE_OK {
		return 0, c.classify(code)
	}
	prepared, rest := libc.AtomicLoadPUintptr(out), libc.GoString(libc.AtomicLoadPUintptr(out+pointerSize))
	if prepared == 0 || skipFiller(SQLite, rest, ";") != "" {
		sqlite3.Xsqlite3_finalize(c.tls, prepared)
		return 0, refusal(stateBadSyntax, "give exactly one statement")
	}
	return prepared, nil
}

func (c *sqliteConn) bind(prepared uintptr, args []json.RawMessage) error {
	count := sqlite3.Xsqlite3_bind_parameter_count(c.tls, prepared)
	if err := checkArgs(int(count), len(args)); err != nil {
		return err
	}
	for place := int32(1); place <= count; place++ {
		arg := args[place-1]
		// SQLite takes $2 for a name, and would give it the first value if it came first.
		name := libc.GoString(sqlite3.Xsqlite3_bind_parameter_name(c.tls, prepared, place))
		if n, err := strconv.Atoi(strings.TrimPrefix(name, "$")); err == nil && n >= 1 && n <= len(args) {
			arg = args[n-1]
		}
		if code := c.bindOne(prepared, place, arg); code != sqlite3.SQLITE_OK {
			return c.classify(code)
		}
	}
	return nil
}

func (c *sqliteConn) bindOne(prepared uintptr, place int32, arg json.RawMessage) int32 {
	switch v := scalar(arg).(type) {
	case bool:
		return sqlite3.Xsqlite3_bind_int(c.tls, prepared, place, libc.Bool32(v))
	case int64:
		return sqlite3.Xsqlite3_bind_int64(c.tls, prepared, place, v)
	case string:
		if f, exact := asFloat(string(arg)); exact {
			return sqlite3.Xsqlite3_bind_double(c.tls, prepared, place, f)
		}
		text, err := libc.CString(v)
		if err != nil {
			return sqlite3.SQLITE_NOMEM
		}
		defer libc.Xfree(c.tls, text)
		return sqlite3.Xsqlite3_bind_text(c.tls, prepared, place, text, int32(len(v)), copyBound)
	}
	return sqlite3.Xsqlite3_bind_null(c.tls, prepared, place)
}

// asFloat reports whether some JSON is a number that a float64 gives back with no digit lost.
func asFloat(text string) (f float64, exact bool) {
	f, err := strconv.ParseFloat(text, 64)
	mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
	digits := strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
	return f, err == nil && (len(digits) <= floatDigits || string(appendFloat(nil, f, 64)) == text)
}

// appendColumn goes by the value's own type, and by the declared one for what SQLite has no type for.
func (c *sqliteConn) appendColumn(out []byte, prepared uintptr, i int32, declared string) []byte {
	content := func(at uintptr) []byte {
		return libc.GoBytes(at, int(sqlite3.Xsqlite3_column_bytes(c.tls, prepared, i)))
	}
	switch sqlite3.Xsqlite3_column_type(c.tls, prepared, i) {
	case sqlite3.SQLITE_INTEGER:
		n := sqlite3.Xsqlite3_column_int64(c.tls, prepared, i)
		if strings.HasPrefix(declared, "BOOL") && (n == 0 || n == 1) {
			return strconv.AppendBool(out, n == 1)
		}
		return strconv.AppendInt(out, n, 10)
	case sqlite3.SQLITE_FLOAT:
		return appendFloat(out, sqlite3.Xsqlite3_column_double(c.tls, prepared, i), 64)
	case sqlite3.SQLITE_BLOB:
		return appendBinary(out, content(sqlite3.Xsqlite3_column_blob(c.tls, prepared, i)))
	case sqlite3.SQLITE_TEXT:
		text := content(sqlite3.Xsqlite3_column_text(c.tls, prepared, i))
		if declared == "JSON" {
			return appendJSON(out, text)
		}
		return appendText(out, text)
	}
	return append(out, value.Null...)
}

func (c *sqliteConn) message() string { return libc.GoString(sqlite3.Xsqlite3_errmsg(c.tls, c.db)) }

func (c *sqliteConn) classify(code int32) error {
	message := c.message()
	if strings.HasPrefix(message, "no such table") {
		return refusal(stateNoTable, "%s", message)
	}
	for _, known := range []int32{code, code & 0xff} {
		if state, ok := sqliteStates[known]; ok {
			return refusal(state, "%s", message)
		}
	}
	return &Error{Message: message, Transient: true}
}

func (c *sqliteConn) close() {
	sqlite3.Xsqlite3_close_v2(c.tls, c.db)
	c.tls.Close()
}

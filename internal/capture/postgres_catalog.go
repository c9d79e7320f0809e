package capture

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	partingTime = time.Second
	// heldTooMuch is how much of the write-ahead log a slot that is being read may hold back.
	heldTooMuch = 1 << 30
	// oldestPostgres is the first that can publish a partitioned table as one.
	oldestPostgres = 13
)

// pgSession is a connection to PostgreSQL. One for replication can only run statements, and not query.
type pgSession struct{ *pgconn.PgConn }

func (p postgres) connect(ctx context.Context, replication bool) (pgSession, error) {
	config, err := p.source.PostgresConfig()
	if err != nil {
		return pgSession{}, err
	}
	// A snapshot may take long, and must fail if a policy would hide rows that the log has.
	settings := config.RuntimeParams
	settings["statement_timeout"], settings["idle_in_transaction_session_timeout"], settings["row_security"] = "0", "0", "off"
	if replication {
		settings["replication"] = "database"
	}
	c, err := pgconn.ConnectConfig(ctx, config)
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		err = errors.New(refused.Message)
	}
	if err != nil {
		lines := strings.Split(err.Error(), "\n") // one for each address, with and without TLS
		return pgSession{}, fmt.Errorf("cannot connect: %s", strings.TrimSpace(lines[len(lines)-1]))
	}
	return pgSession{c}, nil
}

func (c pgSession) close() {
	ctx, cancel := context.WithTimeout(context.Background(), partingTime)
	defer cancel()
	_ = c.Close(ctx) // it is closed either way
}

func (c pgSession) run(ctx context.Context, statements string) error {
	return c.Exec(ctx, statements).Close()
}

// query returns rows as text, in which NULL is empty.
func (c pgSession) query(ctx context.Context, statement string, args ...any) ([][]string, error) {
	params := make([][]byte, len(args))
	for i, arg := range args {
		params[i] = fmt.Append([]byte{}, arg)
	}
	result := c.ExecParams(ctx, statement, params, nil, nil, nil).Read()
	rows := make([][]string, len(result.Rows))
	for i, values := range result.Rows {
		for _, v := range values {
			rows[i] = append(rows[i], string(v))
		}
	}
	return rows, result.Err
}

func pgState(err error) string {
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refused.Code
	}
	return ""
}

func pgQuote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// number reads one that the server has written.
func number(text string) uint64 {
	n, _ := strconv.ParseUint(text, 10, 64)
	return n
}

// settings says what keeps the server from giving its changes to this user.
func (c pgSession) settings(ctx context.Context) (string, error) {
	rows, err := c.query(ctx, `SELECT current_setting('server_version_num')::int / 10000, current_setting('wal_level'),
		current_setting('max_replication_slots'), current_setting('max_wal_senders'), quote_ident(current_user),
		EXISTS (SELECT FROM pg_roles WHERE rolname = current_user AND (rolsuper OR rolreplication)
			OR rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE'))`)
	if err != nil {
		return "", err
	}
	var faults []string
	row := rows[0]
	if number(row[0]) < oldestPostgres {
		faults = append(faults, fmt.Sprintf("it is PostgreSQL %s; upgrade it to %d or later", row[0], oldestPostgres))
	}
	if row[1] != "logical" {
		faults = append(faults, fmt.Sprintf("wal_level is %s; run ALTER SYSTEM SET wal_level = logical, and restart the server", row[1]))
	}
	if row[2] == "0" || row[3] == "0" {
		faults = append(faults, "max_replication_slots or max_wal_senders is 0; raise both, and restart the server")
	}
	if row[5] != "t" {
		faults = append(faults, fmt.Sprintf("its user may not replicate; run ALTER ROLE %s REPLICATION", row[4]))
	}
	return strings.Join(faults, ". Also, "), nil
}

func errSettings(faults string) error {
	return fmt.Errorf("its server is not set up for change capture: %s", faults)
}

// pgTable is a table as the catalog has it now.
type pgTable struct {
	id        uint32
	qualified string // quoted
	kind      string
	logged    bool
}

// only names the table's own rows, which for a partitioned one are those of its partitions.
func (t pgTable) only() string {
	if t.kind == "p" {
		return t.qualified
	}
	return "ONLY " + t.qualified
}

// find prefers the name as it is written to one in another letter case. The id is 0 if there is none.
func (c pgSession) find(ctx context.Context, given string) (pgTable, error) {
	schema, name := splitTable(given)
	rows, err := c.query(ctx, `SELECT c.oid, format('%I.%I', nspname, relname), relkind, relpersistence = 'p'
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE lower(relname::text) = lower($2::text) AND relkind IN ('r', 'p', 'v', 'm', 'f')
			AND CASE $1::text WHEN '' THEN pg_table_is_visible(c.oid) ELSE lower(nspname::text) = lower($1) END
		ORDER BY nspname = $1 DESC, relname = $2 DESC, relname = lower($2) DESC, c.oid LIMIT 1`, schema, name)
	if err != nil || len(rows) == 0 {
		return pgTable{}, err
	}
	return pgTable{id: uint32(number(rows[0][0])), qualified: rows[0][1], kind: rows[0][2], logged: rows[0][3] == "t"}, nil
}

// admit returns the tables, if they and the server are fit to be followed.
func (c pgSession) admit(ctx context.Context, names []string) (tables []pgTable, err error) {
	if faults, err := c.settings(ctx); err != nil {
		return nil, err
	} else if faults != "" {
		return nil, errSettings(faults)
	}
	for _, given := range names {
		t, err := c.find(ctx, given)
		switch {
		case err != nil:
			return nil, err
		case t.id == 0:
			return nil, errNoTable(given)
		case t.kind != "r" && t.kind != "p":
			return nil, fmt.Errorf("%q is a view or a foreign table, which has no changes of its own; follow the tables behind it", given)
		case !t.logged:
			return nil, fmt.Errorf("the table %q is unlogged; run ALTER TABLE %s SET LOGGED", given, t.qualified)
		case slices.Contains(tables, t):
			return nil, errSameTable(given)
		}
		if err := c.checkIdentity(ctx, t); err != nil {
			return nil, err
		}
		tables = append(tables, t)
	}
	return tables, nil
}

// checkIdentity protects the table's users: once it is published, the server would refuse their updates and deletes.
func (c pgSession) checkIdentity(ctx context.Context, t pgTable) error {
	rows, err := c.query(ctx, `SELECT c.oid::regclass FROM pg_class c
		WHERE (c.oid = $1::oid OR c.oid IN (SELECT relid FROM pg_partition_tree($1::oid))) AND relreplident <> 'f' AND NOT EXISTS (
			SELECT FROM pg_index WHERE indrelid = c.oid AND indimmediate
				AND (relreplident = 'd' AND indisprimary OR relreplident = 'i' AND indisreplident))`, t.id)
	if err != nil || len(rows) == 0 {
		return err
	}
	return fmt.Errorf("the log cannot tell the rows of the table %s apart; give it a primary key, or run ALTER TABLE %[1]s REPLICA IDENTITY FULL", rows[0][0])
}

// pgColumn is a column as the log names it.
type pgColumn struct {
	name     string
	typeID   uint32
	identity bool // it is in the old row of a change
}

// columns returns those that the log would have now, and whether old rows have them all.
func (c pgSession) columns(ctx context.Context, id uint32) (columns []pgColumn, full bool, err error) {
	rows, err := c.query(ctx, `SELECT attname, atttypid, relreplident = 'f', EXISTS (
			SELECT FROM pg_index WHERE indrelid = c.oid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])
				AND (relreplident = 'd' AND indisprimary OR relreplident = 'i' AND indisreplident))
		FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
		WHERE c.oid = $1 AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum`, id)
	for _, row := range rows {
		full = row[2] == "t"
		columns = append(columns, pgColumn{row[0], uint32(number(row[1])), full || row[3] == "t"})
	}
	return columns, full, err
}

// relation is what the parser needs to know of a table.
type relation struct {
	table   *Table
	columns []pgColumn
	types   []uint32 // with the base type for a domain
}

func (c pgSession) describe(ctx context.Context, given string, id uint32, columns []pgColumn, full bool) (*relation, error) {
	ids := make([]string, len(columns))
	for i, column := range columns {
		ids[i] = fmt.Sprint(column.typeID)
	}
	types, err := c.query(ctx, `WITH RECURSIVE chain (id, base) AS (
			SELECT oid, oid FROM pg_type WHERE oid = ANY ($1::oid[])
			UNION SELECT id, typbasetype FROM chain JOIN pg_type ON oid = base AND typtype = 'd')
		SELECT id, base, lower(typname::text) FROM chain JOIN pg_type ON oid = base AND typtype <> 'd'`, "{"+strings.Join(ids, ",")+"}")
	if err != nil {
		return nil, err
	}
	var primary [][]string
	if full { // then the log marks every column
		primary, err = c.query(ctx, `SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid
			WHERE indrelid = $1 AND indisprimary AND indimmediate AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])`, id)
	}
	r, keys := &relation{table: &Table{Name: given}, columns: columns}, 0
	for i, column := range columns {
		described, base := Column{Name: column.name, Type: "text", Key: column.identity && !full}, column.typeID
		if at := slices.IndexFunc(types, func(row []string) bool { return row[0] == ids[i] }); at >= 0 { // else it has been dropped since
			described.Type, base = types[at][2], uint32(number(types[at][1]))
		}
		if slices.ContainsFunc(primary, func(row []string) bool { return row[0] == column.name }) {
			described.Key = true
			keys++
		}
		r.table.Columns, r.types = append(r.table.Columns, described), append(r.types, base)
	}
	for i := 0; keys < len(primary) && i < len(columns); i++ { // a part of a key is none
		r.table.Columns[i].Key = false
	}
	return r, err
}

func (p postgres) examine(ctx context.Context, logs []entry) (settings string, findings []Finding, err error) {
	c, err := p.connect(ctx, false)
	if err != nil {
		return "", nil, err
	}
	defer c.close()
	if settings, err = c.settings(ctx); err != nil {
		return "", nil, err
	}
	slots, err := c.query(ctx, `SELECT slot_name, active, held, pg_size_pretty(held) FROM pg_replication_slots, coalesce(pg_wal_lsn_diff(
			CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END, restart_lsn), 0) held
		WHERE database = current_database() AND restart_lsn IS NOT NULL ORDER BY slot_name`)
	for _, slot := range slots {
		finding := Finding{Code: "slot_holds_log", Cause: fmt.Sprintf("its replication slot %s holds back %s of the write-ahead log", slot[0], slot[3])}
		if slot[1] != "t" {
			finding.Cause += ", and nothing reads it"
		} else if number(slot[2]) < heldTooMuch {
			continue
		}
		finding.Remedy = fmt.Sprintf("The log grows until the slot is read. Start its reader, or if that is gone for good run SELECT pg_drop_replication_slot('%s').", slot[0])
		if slices.ContainsFunc(logs, func(e entry) bool { return e.Name == slot[0] }) {
			finding.Remedy = "The log grows until the slot is read. Mend or unregister its trigger or view, which `osiris triggers` or `osiris view list` shows with an error."
		}
		findings = append(findings, finding)
	}
	return settings, findings, err
}

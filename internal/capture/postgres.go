package capture

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/osiris-hdb/osiris/internal/data"
)

// The SQLSTATEs that are told apart here.
const (
	stateUndefined  = "42704"
	stateInUse      = "55006"
	stateNotAllowed = "42501"
)

// releaseEvery is the pause while a slot's last reader ends.
const releaseEvery = 20 * time.Millisecond

// postgres is the tracker of PostgreSQL. A log there is a publication and a replication slot of its name.
type postgres struct{ source *data.Source }

func (p postgres) check(ctx context.Context, tables []string) error {
	c, err := p.connect(ctx, false)
	if err != nil {
		return err
	}
	defer c.close()
	admitted, err := c.admit(ctx, tables)
	if err != nil {
		return err
	}
	return c.publish(ctx, "BEGIN; %s; ROLLBACK", newLogName("check"), admitted)
}

func (p postgres) describe(ctx context.Context, table string) (*Table, error) {
	c, err := p.connect(ctx, false)
	if err != nil {
		return nil, err
	}
	defer c.close()
	admitted, err := c.admit(ctx, []string{table})
	if err != nil {
		return nil, err
	}
	columns, full, err := c.columns(ctx, admitted[0].id)
	if err != nil {
		return nil, err
	}
	described, err := c.describe(ctx, table, admitted[0].id, columns, full)
	if err != nil {
		return nil, err
	}
	return described.table, nil
}

func (p postgres) drop(ctx context.Context, name string) error {
	c, err := p.connect(ctx, false)
	if err != nil {
		return err
	}
	defer c.close()
	return c.drop(ctx, name)
}

// drop ends the slot's reader first. That is a session of this log, which the server has not yet found dead.
func (c pgSession) drop(ctx context.Context, name string) error {
	for {
		_, err := c.query(ctx, "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = $1 AND active", name)
		if err == nil {
			_, err = c.query(ctx, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1", name)
		}
		if err == nil {
			return c.run(ctx, "DROP PUBLICATION IF EXISTS "+pgQuote(name))
		}
		if state := pgState(err); state != stateInUse && state != stateUndefined {
			return err
		}
		time.Sleep(releaseEvery)
	}
}

// publish runs a script that has the publication's creation in it.
func (c pgSession) publish(ctx context.Context, script, name string, tables []pgTable) error {
	listed := make([]string, len(tables))
	for i, t := range tables {
		listed[i] = t.only()
	}
	create := fmt.Sprintf("CREATE PUBLICATION %s FOR TABLE %s WITH (publish_via_partition_root = true)", pgQuote(name), strings.Join(listed, ", "))
	err := c.run(ctx, fmt.Sprintf(script, create))
	if pgState(err) == stateNotAllowed {
		return fmt.Errorf("its user cannot publish the changes: %w; grant it CREATE on the database, and the role that owns the tables", err)
	}
	return err
}

// pgReader is the two sessions of a log that is being read: one for the catalog, and one for replication.
type pgReader struct {
	log             *log
	catalog, stream pgSession
	system          pglogrepl.IdentifySystemResult
}

func (p postgres) read(ctx context.Context, l *log, work func(*pgReader) error) (err error) {
	r := &pgReader{log: l}
	if r.catalog, err = p.connect(ctx, false); err != nil {
		return err
	}
	defer r.catalog.close()
	if faults, err := r.catalog.settings(ctx); err != nil {
		return err
	} else if faults != "" {
		return errSettings(faults)
	}
	if r.stream, err = p.connect(ctx, true); err != nil {
		return err
	}
	defer r.stream.close()
	if r.system, err = pglogrepl.IdentifySystem(ctx, r.stream.PgConn); err != nil {
		return err
	}
	return work(r)
}

func (p postgres) begin(ctx context.Context, l *log) (m mark, err error) {
	err = p.read(ctx, l, func(r *pgReader) (err error) {
		m, _, err = r.create(ctx, "NOEXPORT_SNAPSHOT")
		return err
	})
	return m, err
}

func (p postgres) follow(ctx context.Context, l *log, out *batcher) error {
	return p.read(ctx, l, func(r *pgReader) error {
		prepare := r.checkSlot
		if out.snapshot {
			prepare = r.snapshot
		}
		if err := prepare(ctx, out); err != nil {
			return err
		}
		return r.follow(ctx, out)
	})
}

// create makes the log anew. The server waits for the transactions that are under way.
func (r *pgReader) create(ctx context.Context, snapshotAction string) (mark, []pgTable, error) {
	tables, err := r.catalog.admit(ctx, r.log.Tables)
	if err == nil {
		err = r.catalog.drop(ctx, r.log.Name)
	}
	if err == nil {
		err = r.catalog.publish(ctx, "%s", r.log.Name, tables) // the slot must find it in the past
	}
	if err != nil {
		return mark{}, nil, err
	}
	slot, err := pglogrepl.CreateReplicationSlot(ctx, r.stream.PgConn, r.log.Name, "pgoutput",
		pglogrepl.CreateReplicationSlotOptions{Mode: pglogrepl.LogicalReplication, SnapshotAction: snapshotAction})
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		return mark{}, nil, fmt.Errorf("cannot create a replication slot: %s. %s", refused.Message, refused.Hint)
	} else if err != nil {
		return mark{}, nil, err
	}
	start, err := pglogrepl.ParseLSN(slot.ConsistentPoint)
	m := mark{Log: r.log.Name, Origin: r.system.SystemID, Offset: uint64(start)}
	for _, t := range tables {
		m.Relations = append(m.Relations, t.id)
	}
	return m, tables, err
}

// checkSlot is needed since the server, asked for changes that it no longer has, silently sends later ones.
func (r *pgReader) checkSlot(ctx context.Context, out *batcher) error {
	slots, err := r.catalog.query(ctx, `SELECT confirmed_flush_lsn - '0/0', wal_status = 'lost' FROM pg_replication_slots
		WHERE slot_name = $1 AND database = current_database()`, r.log.Name)
	switch {
	case err != nil:
		return err
	case out.mark.Origin != r.system.SystemID || len(out.mark.Relations) != len(r.log.Tables):
		return gapf("the position is of another server")
	case len(slots) == 0:
		return gapf("the replication slot %s is gone", r.log.Name)
	case slots[0][1] == "t":
		return gapf("the server has removed the log that the replication slot %s held; see its max_slot_wal_keep_size", r.log.Name)
	case number(slots[0][0]) > out.mark.Offset:
		return gapf("the replication slot %s is ahead of the position, as after this peer is restored from a backup", r.log.Name)
	case out.mark.Offset > uint64(r.system.XLogPos):
		return gapf("the server's log ends before the position, as after the database is restored from a backup")
	}
	return nil
}

// snapshot reads the tables in the transaction that creates the slot, which sees just what comes before its start.
func (r *pgReader) snapshot(ctx context.Context, out *batcher) error {
	if err := r.stream.run(ctx, "BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ"); err != nil {
		return err
	}
	m, tables, err := r.create(ctx, "USE_SNAPSHOT")
	if err != nil {
		return err
	}
	out.mark = m
	for _, t := range tables {
		if err := r.hold(ctx, t); err != nil {
			return err
		}
	}
	for i, t := range tables {
		if err := r.copy(ctx, r.log.Tables[i], t, out); err != nil {
			return err
		}
	}
	if err := r.stream.run(ctx, "COMMIT"); err != nil {
		return err
	}
	if r.system, err = pglogrepl.IdentifySystem(ctx, r.stream.PgConn); err != nil {
		return err
	}
	return out.commit()
}

// hold keeps a table from being altered. One that was rewritten since the snapshot's start would look empty.
func (r *pgReader) hold(ctx context.Context, t pgTable) error {
	results, err := r.stream.Exec(ctx, fmt.Sprintf(`LOCK TABLE %s IN ACCESS SHARE MODE; SELECT 1 FROM pg_class
		WHERE (oid = %d OR oid IN (SELECT relid FROM pg_partition_tree(%[2]d))) AND relfilenode <> pg_relation_filenode(oid)`, t.only(), t.id)).ReadAll()
	if err == nil && len(results[1].Rows) > 0 {
		return fmt.Errorf("the table %s was rewritten as its snapshot began", t.qualified)
	}
	return err
}

func (r *pgReader) copy(ctx context.Context, given string, t pgTable, out *batcher) error {
	columns, full, err := r.catalog.columns(ctx, t.id)
	if err != nil {
		return err
	}
	described, err := r.catalog.describe(ctx, given, t.id, columns, full)
	if err != nil {
		return err
	}
	if err := out.take(Change{Op: Truncate, Table: described.table}); err != nil {
		return err
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = pgQuote(column.name)
	}
	var row rowBuilder
	results := r.stream.Exec(ctx, fmt.Sprintf("SELECT %s FROM %s", strings.Join(names, ", "), t.only()))
	for results.NextResult() {
		for result := results.ResultReader(); result.NextRow(); {
			for i, text := range result.Values() {
				row.text = data.AppendPostgres(row.text, described.types[i], text)
				row.next()
			}
			if err := out.take(Change{Op: Insert, Table: described.table, After: row.take()}); err != nil {
				return err // closing the results would read the rest, and the session is closed anyway
			}
		}
	}
	return results.Close()
}

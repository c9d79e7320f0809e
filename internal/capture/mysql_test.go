//go:build unix

package capture

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/testbed/database"
	"github.com/osiris-hdb/osiris/internal/wire"
)

func (r *rig) mark() (m mark) {
	testbed.Must(r.t, wire.Decode(r.at, &m))
	return m
}

func TestAlterTableGivesWhatTheCatalogHas(t *testing.T) {
	r := newRig(t, database.MariaDB(t))
	r.Exec("CREATE TABLE a (id int PRIMARY KEY, x int, y varchar(9))")
	r.begin("a")
	c, err := binlog{source: r.source}.connect(t.Context())
	testbed.Must(t, err)
	defer c.close()
	for _, statement := range []string{
		"alter table a add z integer unsigned not null default (1 + 2) comment 'first, key' first",
		"/* a, */ ALTER TABLE `" + r.Name + "`.`a` ADD COLUMN (`odd ``name` bool, d dec(5,2)), ADD INDEX i (x, y), ALGORITHM=COPY",
		"ALTER TABLE a CHANGE x y int, CHANGE y x varchar(9)",
		"ALTER TABLE a MODIFY COLUMN z bigint AFTER y, DROP d, ADD d enum('a', 'b,c') AFTER z # a comment",
		"ALTER TABLE a ADD IF NOT EXISTS z text, DROP COLUMN IF EXISTS nothing, DROP INDEX i",
		"ALTER TABLE a DROP PRIMARY KEY, ADD CONSTRAINT pk PRIMARY KEY (y, x(3))",
		"ALTER TABLE a RENAME COLUMN y TO `key`, ALTER id SET DEFAULT 1, ADD u int UNIQUE KEY",
		"ALTER TABLE a ADD l character varying(5), DEFAULT CHARSET = latin1",
		"ALTER TABLE a /*!50100 ADD b char(3) CHARACTER SET binary, */ ADD c tinytext COLLATE cp1251_bin",
		"SET STATEMENT lock_wait_timeout = 5 FOR ALTER IGNORE TABLE a NOWAIT DROP b, DROP c, DROP d",
		"ALTER TABLE a CONVERT TO CHARACTER SET utf8mb4",
	} {
		r.Exec(statement)
		r.drain()
		want, err := c.define(t.Context(), "a")
		if testbed.Must(t, err); !reflect.DeepEqual(r.mark().Definitions[0], want) {
			t.Fatalf("after %s\ngot  %+v\nwant %+v", statement, r.mark().Definitions[0], want)
		}
	}
}

func TestWhatTheBinlogTakesBackIsNotDelivered(t *testing.T) {
	r := newRig(t, database.MariaDB(t))
	r.Exec("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE plain (id int) ENGINE = MyISAM")
	r.begin("a")
	r.Exec(`BEGIN; INSERT INTO a VALUES (1); SAVEPOINT s; INSERT INTO a VALUES (2); INSERT INTO plain VALUES (1); ROLLBACK TO s;
		INSERT INTO a VALUES (3); COMMIT; FLUSH BINARY LOGS; INSERT INTO a VALUES (4)`)
	r.expect(r.drain(), "insert a {id:1}", "insert a {id:3}", "insert a {id:4}")
}

func TestAMinimalImageLeavesValuesOut(t *testing.T) {
	r := newRig(t, database.MariaDB(t))
	r.Exec("CREATE TABLE a (id int PRIMARY KEY, n int, big text); INSERT INTO a VALUES (1, 0, 'kept')")
	r.begin("a")
	r.Exec("SET binlog_row_image = MINIMAL; UPDATE a SET n = 1")
	r.expect(r.drain(), "update a {id:1} {id:1,n:1}")
}

func TestGapsInTheBinlog(t *testing.T) {
	r := newRig(t, database.MariaDB(t))
	for i, c := range [][2]string{
		{"SET binlog_format = STATEMENT; INSERT INTO $ VALUES (1)", "binlog_format is not ROW"},
		{"XA START 'x'; INSERT INTO $ VALUES (1); XA END 'x'; XA PREPARE 'x'; XA ROLLBACK 'x'", "XA"},
		{"RENAME TABLE $ TO $_old", "renamed"},
		{"SET sql_log_bin = 0; ALTER TABLE $ ADD n int FIRST; SET sql_log_bin = 1; INSERT INTO $ VALUES (1, 2)", "other columns"},
		{"SET timestamp = 1000000000; RESET MASTER; INSERT INTO $ VALUES (1)", "binlog"},
	} {
		table := fmt.Sprint("t", i)
		r.Exec("CREATE TABLE " + table + " (id int PRIMARY KEY)")
		r.begin(table)
		r.Exec(strings.ReplaceAll(c[0], "$", table))
		r.expect(r.gap(c[1]))
	}
	r.begin("t0")
	other := r.mark()
	other.Origin = "2/1"
	r.at = wire.Encode(&other)
	r.gap("another server")
}

func TestTheSettingsOfTheBinlogAreExamined(t *testing.T) {
	r := newRig(t, database.MariaDB(t))
	r.Exec("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (a int, CONSTRAINT of_a FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE)")
	r.begin("b")
	r.Exec("SET GLOBAL binlog_format = MIXED")
	defer r.Exec("SET GLOBAL binlog_format = ROW")
	says(t, r.follow(func(Batch) bool { return false }), "binlog_format is MIXED; set binlog_format = 'ROW'")
	if report := r.keeper.Examine(t.Context(), r.source); !strings.Contains(report.Settings, "MIXED") || !strings.Contains(fmt.Sprint(report.Findings), "of_a") {
		t.Errorf("got %+v", report)
	}
}

package data

import (
	"cmp"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
)

// connectTime bounds a connection's making, unless the dsn does.
const connectTime = 10 * time.Second

// The parsers' own errors quote the dsn, so these stand in for them.
var (
	errPostgresDSN = errors.New("its dsn cannot be read, or names a file that cannot: write it like postgres://USER:PASSWORD@HOST:5432/DATABASE, " +
		"with signs in the password percent-encoded")
	errMySQLDSN = errors.New("its dsn cannot be read: write it like mysql://USER:PASSWORD@HOST:3306/DATABASE, with signs in the password " +
		"percent-encoded, or like USER:PASSWORD@tcp(HOST:3306)/DATABASE")
)

// PostgresConfig returns a new configuration whose sessions give values in the form that AppendPostgres reads.
func (s *Source) PostgresConfig() (*pgconn.Config, error) {
	dsn, err := s.dsn()
	if err != nil {
		return nil, err
	}
	config, err := pgconn.ParseConfig(dsn)
	if err != nil || splitsPassword(dsn) {
		return nil, errPostgresDSN
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTime)
	settings := config.RuntimeParams
	settings["application_name"] = cmp.Or(settings["application_name"], "osiris")
	settings["client_encoding"], settings["DateStyle"], settings["IntervalStyle"] = "UTF8", "ISO", "iso_8601"
	settings["bytea_output"], settings["extra_float_digits"] = "hex", "3"
	return config, nil
}

// MySQLConfig returns a new configuration whose sessions give values in the form that AppendMySQL reads.
func (s *Source) MySQLConfig() (*mysql.Config, error) {
	dsn, err := s.dsn()
	if err != nil {
		return nil, err
	}
	config, err := parseMySQL(dsn)
	if err != nil {
		return nil, errMySQLDSN
	}
	config.Timeout, config.Logger = cmp.Or(config.Timeout, connectTime), &mysql.NopLogger{}
	config.MultiStatements, config.InterpolateParams, config.AllowAllFiles, config.ParseTime = false, false, false, false
	config.ClientFoundRows = true // as the others count them
	if config.Params == nil {
		config.Params = map[string]string{}
	}
	config.Params["time_zone"] = "'+00:00'"
	return config, nil
}

// parseMySQL takes a URL, or the driver's own form.
func parseMySQL(dsn string) (*mysql.Config, error) {
	if scheme, _, _ := strings.Cut(strings.ToLower(dsn), "://"); scheme != "mysql" && scheme != "mariadb" {
		config, err := mysql.ParseDSN(dsn)
		if err == nil && !strings.HasPrefix(config.Net, "tcp") && config.Net != "unix" {
			return nil, errMySQLDSN // without an "@", that is where the password has gone
		}
		return config, err
	}
	u, err := url.Parse(dsn)
	if err != nil || splitsPassword(dsn) {
		return nil, errMySQLDSN
	}
	config, err := mysql.ParseDSN("tcp(" + u.Host + ")/?" + u.RawQuery)
	if err != nil {
		return nil, err
	}
	config.User, config.DBName = u.User.Username(), strings.TrimPrefix(u.Path, "/")
	config.Passwd, _ = u.User.Password()
	return config, nil
}

// splitsPassword reports whether a sign in a URL's password ends its authority too soon. The rest would be taken
// for a host or a database, which errors name.
func splitsPassword(dsn string) bool {
	scheme, rest, _ := strings.Cut(dsn, "://")
	end := strings.IndexAny(rest, "/?#")
	if end < 0 || strings.Contains(scheme, "=") {
		return false
	}
	path, query, _ := strings.Cut(rest[end:], "?")
	beforeValues, _, _ := strings.Cut(query, "=")
	return strings.Contains(path+beforeValues, "@")
}

// password returns that of the dsn, if it can be read.
func (s *Source) password() string {
	switch s.Driver {
	case Postgres:
		if config, err := s.PostgresConfig(); err == nil {
			return config.Password
		}
	case MySQL:
		if config, err := s.MySQLConfig(); err == nil {
			return config.Passwd
		}
	}
	return ""
}

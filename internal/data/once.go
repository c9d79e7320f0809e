package data

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/value"
)

const (
	// callsKept is how long the table remembers a call.
	callsKept = 30 * 24 * time.Hour
	// pruneDelay comes between a call and the pruning that it causes. So a peer that was off for longer than
	// callsKept repeats its calls in doubt while their rows are still there.
	pruneDelay = time.Hour
	pruneTime  = 10 * time.Minute
	pruneBatch = 10_000
)

// The table of calls, with PostgreSQL's placeholders.
const (
	createCalls      = "CREATE TABLE IF NOT EXISTS osiris_calls (call_key CHAR(64) PRIMARY KEY, made BIGINT NOT NULL, output TEXT)"
	indexCalls       = "CREATE INDEX IF NOT EXISTS osiris_calls_made ON osiris_calls (made)"
	createCallsMySQL = "CREATE TABLE IF NOT EXISTS osiris_calls (call_key CHAR(64) PRIMARY KEY, made BIGINT NOT NULL, output LONGTEXT, " +
		"INDEX (made)) ENGINE = InnoDB CHARACTER SET utf8mb4"
	claimCall    = "INSERT INTO osiris_calls (call_key, made) VALUES ($1, $2)"
	completeCall = "UPDATE osiris_calls SET output = $1 WHERE call_key = $2"
	recallCall   = "SELECT output FROM osiris_calls WHERE call_key = $1"
	pruneCalls   = "DELETE FROM osiris_calls WHERE call_key IN (SELECT call_key FROM (SELECT call_key FROM osiris_calls WHERE made < $1 LIMIT $2) old)"
)

var placeholder = regexp.MustCompile(`\$\d`)

func (s *Source) dialect(statement string) string {
	if s.Driver == MySQL {
		return placeholder.ReplaceAllString(statement, "?")
	}
	return statement
}

// once has execute fill output, unless the key's row does. The row is inserted first, so an attempt that is still
// under way, as one of a killed peer may be, holds this one up until its outcome is settled.
func (s *Source) once(ctx context.Context, key string, output *json.RawMessage, execute func(conn) error) error {
	digest := sha256.Sum256([]byte(key))
	id := value.String(hex.EncodeToString(digest[:]))
	var ofClaim error
	attempt := func(c conn) error {
		if ofClaim = command(ctx, c, s.dialect(claimCall), id, unixSeconds(time.Now())); ofClaim != nil {
			return fmt.Errorf("cannot note the call in the table osiris_calls: %w", ofClaim)
		}
		if err := execute(c); err != nil {
			return err
		}
		return command(ctx, c, s.dialect(completeCall), value.String(string(*output)), id)
	}
	err := s.transact(ctx, true, attempt)
	if state := stateOf(ofClaim); state == stateNoTable || state == stateNoTableToo {
		ofCreation := s.createCalls(ctx) // it may fail because another call has just done it
		if err = s.transact(ctx, true, attempt); ofCreation != nil && stateOf(ofClaim) == state {
			return fmt.Errorf("exactly_once needs the table osiris_calls, which cannot be created: %w", ofCreation)
		}
	}
	if strings.HasPrefix(stateOf(ofClaim), "23") { // the key is there
		return s.recall(ctx, id, output)
	}
	if err == nil {
		s.pruner.schedule(s)
	}
	return err
}

func unixSeconds(t time.Time) json.RawMessage { return strconv.AppendInt(nil, t.Unix(), 10) }

func (s *Source) createCalls(ctx context.Context) error {
	return s.transact(ctx, true, func(c conn) error {
		if s.Driver == MySQL {
			return command(ctx, c, createCallsMySQL)
		}
		if err := command(ctx, c, createCalls); err != nil {
			return err
		}
		return command(ctx, c, indexCalls)
	})
}

func (s *Source) recall(ctx context.Context, id json.RawMessage, output *json.RawMessage) error {
	var stored string
	err := s.transact(ctx, false, func(c conn) error {
		_, err := c.run(ctx, s.dialect(recallCall), []json.RawMessage{id}, &rowWriter{take: func(row json.RawMessage) error {
			field, _ := value.Field(row, "output")
			stored, _ = value.Text(field)
			return nil
		}})
		return err
	})
	if err == nil {
		if *output, err = value.Parse([]byte(stored)); err != nil {
			err = refusal("25000", "the call has been made, but its output in the table osiris_calls cannot be read")
		}
	}
	if failure, ok := errors.AsType[*Error](err); ok {
		failure.Unknown = true
	}
	return err
}

// prune forgets the calls from before a time, in transactions that are short.
func (s *Source) prune(ctx context.Context, before time.Time) (err error) {
	for gone := int64(pruneBatch); gone == pruneBatch && err == nil; {
		err = s.transact(ctx, true, func(c conn) (err error) {
			gone, err = c.run(ctx, s.dialect(pruneCalls), []json.RawMessage{unixSeconds(before), value.Int(pruneBatch)}, &rowWriter{})
			return err
		})
	}
	return err
}

// pruner runs at most one pruning in each pruneDelay, and none for a source that is not in use.
type pruner struct {
	mu      sync.Mutex
	timer   *time.Timer
	stopped bool
}

func (p *pruner) schedule(s *Source) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil || p.stopped {
		return
	}
	p.timer = time.AfterFunc(pruneDelay, func() {
		ctx, cancel := context.WithTimeout(context.Background(), pruneTime)
		defer cancel()
		_ = s.prune(ctx, time.Now().Add(-callsKept)) // what is left goes the next time
		p.mu.Lock()
		defer p.mu.Unlock()
		p.timer = nil
	})
}

func (p *pruner) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped = true; p.timer != nil {
		p.timer.Stop()
	}
}

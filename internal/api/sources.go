package api

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"
)

// SourceColumn is the first field of each row of a query: the name of the source that gave it.
const SourceColumn = "_source"

// QueryTime is how long a query may take by default.
const QueryTime = 30 * time.Second

// Databases is the part of a Backend that reaches the cluster's SQL sources.
type Databases interface {
	Sources(ctx context.Context) (Sources, error)
	// Query delivers rows as they come, never none, and so leaves them out of the result. If it is refused, it has
	// delivered nothing.
	Query(ctx context.Context, query Query, deliver func(rows []json.RawMessage) error) (QueryResult, error)
}

// Sources lists the source blocks of all peers.
type Sources struct {
	Sources []Source `json:"sources" doc:"By name, and then by peer."`
}

// Source is a source block on one peer.
type Source struct {
	Name   string   `json:"name" doc:"Unique on its peer."`
	Peer   string   `json:"peer" doc:"The peer that reaches the database."`
	Driver string   `json:"driver" doc:"The kind of database: postgres, mysql or sqlite."`
	Topics []string `json:"topics" doc:"It answers the queries on these."`
	Allow  []string `json:"allow,omitempty" doc:"The roles that it admits beside admin, unless it admits all."`
	Up     bool     `json:"up" doc:"True if its peer has just connected to it."`
	Error  string   `json:"error,omitempty" doc:"Why it is not up."`
}

// Query is a statement for every source on a topic.
type Query struct {
	Topic string            `json:"topic" doc:"Every source that has it among its topics is asked."`
	Query string            `json:"query" doc:"One statement that only reads, of at most 1 MiB. Each source gets it as it is."`
	Args  []json.RawMessage `json:"args,omitempty" doc:"The values of its placeholders."`

	Timeout time.Duration `json:"-"` // 0: QueryTime
}

// NewQuery is for the Go APIs, whose time-out is that of a context.
func NewQuery(ctx context.Context, topic, statement string, args []any) (Query, error) {
	query := Query{Topic: topic, Query: statement, Timeout: QueryTimeWithin(ctx)}
	for i, arg := range args {
		text, err := Encode(arg)
		if err != nil {
			return query, Errorf(CodeInvalid, "argument %d cannot be encoded: %v", i+1, err)
		}
		query.Args = append(query.Args, text)
	}
	return query, nil
}

// QueryTimeWithin returns a time-out that leaves a moment to name the missing before ctx ends.
func QueryTimeWithin(ctx context.Context) time.Duration {
	deadline, bounded := ctx.Deadline()
	if !bounded {
		return QueryTime
	}
	left := time.Until(deadline)
	return max(time.Millisecond, (left - min(left/5, time.Second)).Round(time.Millisecond))
}

// EachRow delivers rows one at a time.
func EachRow(take func(json.RawMessage) error) func([]json.RawMessage) error {
	return func(rows []json.RawMessage) error {
		for _, row := range rows {
			if err := take(row); err != nil {
				return err
			}
		}
		return nil
	}
}

// QueryResult is the answer of all sources. Its rows come first, so that they can be sent as they arrive.
type QueryResult struct {
	Rows    []json.RawMessage `json:"rows" doc:"An object for each, whose first field, _source, names its source. Those of one source keep their order."`
	Missing []MissingSource   `json:"missing" doc:"The sources that did not answer in full. Rows that one gave before it failed are among the rows."`
	Columns []string          `json:"columns" doc:"The fields that the rows of the other sources have, even if there are no rows."`
}

// MissingSource is one whose rows a result lacks.
type MissingSource struct {
	Source string `json:"source" doc:"Its name."`
	Peer   string `json:"peer" doc:"The peer that has it."`
	Error  string `json:"error" doc:"What went wrong."`
}

func (s Sources) filled() Sources {
	s.Sources = list(s.Sources)
	for i := range s.Sources {
		s.Sources[i].Topics = list(s.Sources[i].Topics)
	}
	return s
}

func (s *server) sourceRoutes() []route {
	return []route{{
		line: "GET /v1/sources", id: "listSources", needs: viewer, handle: s.sources,
		summary: "List the SQL sources",
		about:   "Each peer tries to connect to its own, for up to 2 s.",
		answer:  Sources{}, answers: "Those of all peers.",
	}, {
		line: "POST /v1/query", id: "query", needs: viewer, handle: s.query,
		summary: "Ask every source on a topic",
		about:   "The sources are asked at once, and can change nothing. The answer is sent as their rows arrive, one on each line.",
		params:  []param{durationParam("timeout", "A source that has not given all its rows by then is missing. The default is 30s.")},
		body:    Query{}, answer: QueryResult{}, answers: "The rows, which are all there are only if `missing` is empty.",
		refusals: when{
			CodeDenied:   "The token lacks the role `viewer`, or no source on the topic admits it.",
			CodeNotFound: "No source has the topic.",
		},
	}}
}

func (s *server) sources(r *request) (any, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	return filled(s.backend.Sources(r.Context()))
}

func (s *server) query(r *request) (any, error) {
	var query Query
	r.decode(&query)
	if query.Timeout = r.duration("timeout", QueryTime); query.Timeout == 0 {
		r.fail(Errorf(CodeInvalid, "timeout must be above zero"))
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	return rowStream(func(deliver func([]json.RawMessage) error) (QueryResult, error) {
		return s.backend.Query(r.Context(), query, deliver)
	}), nil
}

// A rowStream is an answer whose rows are sent as they come.
type rowStream func(deliver func([]json.RawMessage) error) (QueryResult, error)

// send fails only if it has written nothing.
func (stream rowStream) send(w http.ResponseWriter) error {
	control, encoder := http.NewResponseController(w), ResultEncoder{}
	write := func(text []byte) error {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("X-Accel-Buffering", "no")               // or nginx would hold rows back
		_ = control.SetWriteDeadline(time.Now().Add(stallTime)) // every server of ours can
		if _, err := w.Write(text); err != nil {
			return err
		}
		return control.Flush()
	}
	result, err := stream(func(rows []json.RawMessage) error { return write(encoder.Rows(rows)) })
	switch {
	case err == nil:
		_ = write(encoder.End(result.Missing, list(result.Columns))) // nobody is left to tell
		_ = control.SetWriteDeadline(time.Time{})                    // the connection may be used again
	case encoder.Begun():
		panic(http.ErrAbortHandler) // so that the client does not take a part for the whole
	}
	return err
}

// ResultEncoder makes the JSON of a QueryResult piece by piece, with each row on a line of its own.
type ResultEncoder struct{ begun bool }

// Begun reports whether it has given any text.
func (e *ResultEncoder) Begun() bool { return e.begun }

// Rows returns the text that adds them. A comma comes before a row, so that each line is whole when it is sent.
func (e *ResultEncoder) Rows(rows []json.RawMessage) (text []byte) {
	for _, row := range rows {
		if e.begun {
			text = append(text, ',')
		} else {
			text, e.begun = append(text, "{\"rows\":[\n"...), true
		}
		text = append(append(text, row...), '\n')
	}
	return text
}

// End returns the rest. With nil columns it leaves that field out.
func (e *ResultEncoder) End(missing []MissingSource, columns []string) []byte {
	rest, _ := Encode(struct { // strings always encode
		Missing []MissingSource `json:"missing"`
		Columns []string        `json:"columns,omitzero"`
	}{list(missing), columns})
	if !e.begun {
		return append([]byte(`{"rows":[],`), rest[1:]...)
	}
	return append([]byte("],"), rest[1:]...)
}

// Sources lists those of all peers.
func (c *Client) Sources(ctx context.Context) (Sources, error) {
	return ask[Sources](ctx, c, answerTime, http.MethodGet, "/v1/sources", nil)
}

// Query asks every source on a topic. If the answer breaks off, the error is an *UnreachableError.
func (c *Client) Query(ctx context.Context, q Query, deliver func([]json.RawMessage) error) (result QueryResult, err error) {
	sent, err := Encode(q)
	if err != nil {
		return result, Errorf(CodeInvalid, "the request cannot be encoded: %v", err)
	}
	body, err := c.openWith(ctx, http.MethodPost, "/v1/query"+query("timeout", unlessZero(q.Timeout)), sent, answerTime+cmp.Or(q.Timeout, QueryTime))
	if err != nil {
		return result, err
	}
	defer body.Close()
	body.stall += cmp.Or(q.Timeout, QueryTime)
	var rows []json.RawMessage
	for lines := bufio.NewReaderSize(body, 64<<10); ; {
		line, err := lines.ReadBytes('\n')
		switch line = bytes.TrimPrefix(bytes.TrimSpace(line), []byte(",")); {
		case err != nil && ctx.Err() != nil:
			return result, ctx.Err()
		case err != nil:
			return result, body.explain(errors.New("its answer has broken off, so rows may be missing"))
		case bytes.HasPrefix(line, []byte(`{"`+SourceColumn+`"`)):
			rows = append(rows, line)
		case string(line) != `{"rows":[`:
			if rest, closes := bytes.CutPrefix(line, []byte("],")); closes {
				line = append([]byte("{"), rest...)
			}
			if err := json.Unmarshal(line, &result); err != nil {
				return result, body.explain(err)
			}
			if len(rows) > 0 {
				return result, deliver(rows)
			}
			return result, nil
		}
		if ahead, _ := lines.Peek(lines.Buffered()); len(rows) > 0 && bytes.IndexByte(ahead, '\n') < 0 {
			if err := deliver(rows); err != nil {
				return result, err
			}
			rows = nil
		}
	}
}

package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/data"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

// Statement is a sql block.
type Statement struct {
	Source string
	// Find returns this peer's source of a name, or nil. It must be set before the service is started.
	Find func(name string) *data.Source

	query string
	args  attribute[[]json.RawMessage]
	once  bool
}

var sqlSchema = source.Schema{Required: []string{"source", "query"}, Optional: []string{"args", "exactly_once"}}

func (d *decoder) sql(body *hclsyntax.Body) *Statement {
	d.diags = append(d.diags, sqlSchema.Check(body, "a sql block")...)
	st := &Statement{
		Source: decodeAttribute(d, body, "source", nil, readSourceName).fixed,
		args:   decodeAttribute(d, body, "args", beforeCall, optional(readArgs)),
		once:   setting(d, body, "exactly_once", readFlag),
	}
	if query := body.Attributes["query"]; query != nil && len(query.Expr.Variables()) > 0 {
		d.errorf(query.Expr.Range(), "Constant required",
			`Values cannot be written into "query". Put placeholders there, $1 for PostgreSQL or ? for the others, and list the values in "args".`)
	} else {
		st.query = decodeAttribute(d, body, "query", nil, readQuery).fixed
	}
	return st
}

func readSourceName(v json.RawMessage) (string, error) {
	name, _ := value.Text(v)
	if !source.ValidName(name) {
		return "", errors.New("must be the name of a source block, in quotes")
	}
	return name, nil
}

func readQuery(v json.RawMessage) (string, error) {
	query, _ := value.Text(v)
	if strings.TrimSpace(query) == "" {
		return "", errors.New("must be a string with one SQL statement")
	}
	return query, nil
}

func readArgs(v json.RawMessage) ([]json.RawMessage, error) {
	args, ok := value.Elements(v)
	if !ok {
		return nil, fmt.Errorf("must be a list such as [input.code], not %s", value.Describe(v))
	}
	return args, nil
}

func readFlag(v json.RawMessage) (bool, error) {
	if text := string(v); text != "true" && text != "false" {
		return false, errors.New("must be true or false, without quotes")
	}
	return v[0] == 't', nil
}

func (st *Statement) run(ctx context.Context, s *scope) call.Outcome {
	from := st.Find(st.Source)
	if from == nil {
		return unavailable(fmt.Sprintf("the peer has no source %q; register its source block there", st.Source))
	}
	if by := s.request.By; !from.Allow.Admits(by) {
		return call.Outcome{Kind: call.Permanent, Code: call.CodeDenied, Message: fmt.Sprintf("the source %q %s", st.Source, from.Allow.Refusal(by))}
	}
	args, key := st.args.get(s), ""
	if s.err != nil {
		return s.refusal()
	}
	if st.once {
		key = s.request.Key
	}
	output, err := from.Write(ctx, st.query, args, key)
	failure, failed := errors.AsType[*data.Error](err)
	if !failed {
		return call.Outcome{Kind: call.Succeeded, Output: output}
	}
	outcome := call.Outcome{
		Kind: call.Permanent, Code: "sql_" + failure.State, Message: fmt.Sprintf("the source %q: %v", st.Source, err), Unknown: failure.Unknown,
	}
	switch {
	case errors.Is(err, value.ErrTooLarge):
		outcome.Code = call.CodeTooLarge
	case errors.As(err, new(source.MissingError)):
		return unavailable(outcome.Message)
	case failure.State == "":
		outcome.Kind, outcome.Code = call.Transient, call.CodeConnection
	case failure.Transient:
		outcome.Kind = call.Transient
	}
	return outcome
}

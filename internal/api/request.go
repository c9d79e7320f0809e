package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/duration"
	"github.com/osiris-hdb/osiris/internal/value"
)

// maxBody leaves room for the largest value beside the largest file, however that is escaped.
const maxBody = 48 << 20

// A request reads the parts of an HTTP request and keeps the first fault, which check returns.
type request struct {
	*http.Request
	query url.Values // the parameters that nothing has read yet
	known []string
	err   error
}

func newRequest(r *http.Request) *request {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		err = Errorf(CodeInvalid, "the query cannot be read: %v", err)
	}
	return &request{Request: r, query: query, err: err}
}

func (r *request) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// check is called once every parameter has been read, so whatever is left is unknown.
func (r *request) check() error {
	r.fail(keyEnded(r.Context())) // the body may have taken long
	if r.err != nil || len(r.query) == 0 {
		return r.err
	}
	known := "none"
	if len(r.known) > 0 {
		known = strings.Join(r.known, ", ")
	}
	return Errorf(CodeInvalid, "unknown query parameter %q: this route takes %s", slices.Min(slices.Collect(maps.Keys(r.query))), known)
}

// text returns a parameter. An empty one counts as absent.
func (r *request) text(name string) string {
	if len(r.query[name]) > 1 {
		r.fail(Errorf(CodeInvalid, "the query parameter %q is given more than once", name))
	}
	text := r.query.Get(name)
	delete(r.query, name)
	r.known = append(r.known, name)
	return text
}

func (r *request) flag(name string, absent bool) bool {
	text := r.text(name)
	if text == "" {
		return absent
	}
	set, err := strconv.ParseBool(text)
	if err != nil {
		r.fail(Errorf(CodeInvalid, "%s must be true or false, not %q", name, text))
	}
	return set
}

func (r *request) count(name string) int {
	text := r.text(name)
	if text == "" {
		return 0
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		r.fail(Errorf(CodeInvalid, "%s must be a whole number from 1, not %q", name, text))
	}
	return n
}

func (r *request) duration(name string, absent time.Duration) time.Duration {
	text := r.text(name)
	if text == "" {
		return absent
	}
	d, ok := duration.Parse(text)
	if !ok || d < 0 {
		r.fail(Errorf(CodeInvalid, "%s must be a duration such as 30s, 5m or 2d, not %q", name, text))
	}
	return d
}

// body returns nil for a body that is empty or refused.
func (r *request) body() []byte {
	if r.ContentLength > maxBody {
		r.fail(errBodyTooLarge)
	}
	if r.err != nil {
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	switch {
	case err != nil:
		r.fail(Errorf(CodeInvalid, "the request's body cannot be read: %v", err))
	case len(body) > maxBody:
		r.fail(errBodyTooLarge)
	case len(bytes.TrimSpace(body)) > 0:
		return body
	}
	return nil
}

var errBodyTooLarge = Errorf(CodeTooLarge,
	"the request is larger than the limit of %d MiB; within it, a value may take %d MiB", maxBody>>20, value.MaxSize>>20)

// decode reads a body that is one JSON object. An empty body leaves into as it is.
func (r *request) decode(into any) {
	body := bytes.TrimPrefix(r.body(), []byte("\ufeff"))
	if body == nil {
		return
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mistyped.Field == "" {
			r.fail(Errorf(CodeInvalid, "the body must be a JSON object, not a JSON %s", mistyped.Value))
		}
		r.fail(Errorf(CodeInvalid, "the field %q cannot be a JSON %s", mistyped.Field, mistyped.Value))
	} else if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		r.value("the body", body) // says where, and names the limit on nesting
	}
	if err != nil {
		r.fail(Errorf(CodeInvalid, "the body cannot be read: %s", strings.TrimPrefix(err.Error(), "json: ")))
	} else if len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		r.fail(Errorf(CodeInvalid, "the body goes on after its JSON object"))
	}
}

// value checks a user's value; a missing one stays nil.
func (r *request) value(what string, text []byte) json.RawMessage {
	if text == nil || r.err != nil {
		return nil
	}
	parsed, err := ParseValue(what, text)
	r.fail(err)
	return parsed
}

// ParseValue is value.Parse with its refusal as an Error that names what was given.
func ParseValue(what string, text []byte) (json.RawMessage, error) {
	parsed, err := value.Parse(text)
	switch {
	case errors.Is(err, value.ErrTooLarge):
		return nil, Errorf(CodeTooLarge, "%s: %v", what, err)
	case err != nil:
		return nil, Errorf(CodeInvalid, "%s: %v", what, err)
	}
	return parsed, nil
}

package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/access"
)

// drainTime bounds how long the rest of a refused request is read and dropped.
const drainTime = 10 * time.Second

// retryAfter is the seconds that a client is asked to wait under overload.
const retryAfter = "2"

// An operation answers one method of one route with the value to send.
type operation func(*request) (any, error)

type methods map[string]operation

type server struct {
	backend Backend
	gate    gate
	logger  hclog.Logger
	mux     *http.ServeMux
}

// NewHandler serves the HTTP API of backend. Everything under /v1 needs as its bearer token the peer's
// own, one on the keyring, or a session that was opened with either.
func NewHandler(backend Backend, token string, keyring *access.Keyring, logger hclog.Logger) http.Handler {
	s := &server{backend: backend, gate: gate{ownDigest: access.DigestOf(token), own: access.OwnerKey(), keyring: keyring}, logger: logger, mux: http.NewServeMux()}
	for pattern, operations := range byPath(s.table()) {
		s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.dispatch(w, r, http.StatusOK, operations) })
	}
	s.mux.HandleFunc("/", s.noRoute)
	return s
}

func byPath(table []section) map[string]methods {
	paths := map[string]methods{}
	for _, section := range table {
		for _, route := range section.routes {
			if route.needs == "" {
				panic("the route " + route.line + " does not say which role it needs")
			}
			if method, path := route.split(); route.handle != nil {
				if path = route.pattern(path); paths[path] == nil {
					paths[path] = methods{}
				}
				paths[path][method] = route.guarded()
			}
		}
	}
	return paths
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, done, err := s.gate.admit(r)
	defer done()
	switch escaped := r.URL.EscapedPath(); {
	case err != nil:
		s.refuse(w, r, err)
	case !path.IsAbs(escaped) || path.Clean(escaped) != escaped: // the mux would redirect, in HTML
		s.noRoute(w, r)
	default:
		admitted := r.WithContext(ctx)
		s.mux.ServeHTTP(w, admitted)
		r.Pattern = admitted.Pattern // by which requests are counted
	}
}

func (s *server) noRoute(w http.ResponseWriter, r *http.Request) {
	if key, isItem := strings.CutPrefix(r.URL.Path, itemsRoute+"/"); isItem {
		s.refuse(w, r, Errorf(CodeInvalid, `the key %.200q has a segment that is empty, "." or ".."; write it like lift/7/floor`, key))
		return
	}
	s.refuse(w, r, Errorf(CodeNotFound, "there is no route %q", r.URL.Path))
}

func (s *server) dispatch(w http.ResponseWriter, r *http.Request, status int, operations methods) {
	method := r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	operate := operations[method]
	if operate == nil {
		allowed := strings.Join(slices.Sorted(maps.Keys(operations)), ", ")
		w.Header().Set("Allow", allowed)
		s.refuse(w, r, Errorf(CodeMethod, "%q takes %s, not %s", r.URL.Path, allowed, r.Method))
		return
	}
	answer, err := operate(newRequest(r))
	if file, ok := answer.(download); ok && err == nil {
		file.send(r.Context(), w)
	} else if stream, ok := answer.(eventStream); ok && err == nil {
		err = stream.send(w)
	} else if stream, ok := answer.(rowStream); ok && err == nil {
		err = stream.send(w)
	} else if err == nil {
		err = send(w, status, answer)
	}
	if err != nil {
		s.refuse(w, r, err)
	}
}

// refuse answers at once, then reads what is left of the request: closing the connection on a
// client that is still sending would reset it before it has read the answer.
func (s *server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	refusal := s.explain(r, cmp.Or(keyEnded(r.Context()), err))
	switch refusal.Code {
	case CodeUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case CodeOverloaded:
		w.Header().Set("Retry-After", retryAfter)
	}
	control := http.NewResponseController(w)
	drain := r.ContentLength != 0 && control.EnableFullDuplex() == nil
	if drain {
		w.Header().Set("Connection", "close")
	}
	_ = send(w, refusal.status(), errorBody{refusal}) // two strings always encode
	if drain && control.Flush() == nil && control.SetReadDeadline(time.Now().Add(drainTime)) == nil {
		_, _ = io.Copy(io.Discard, r.Body)
	}
}

func (s *server) explain(r *http.Request, err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return &Error{Code: refusal.Code, Message: err.Error()}
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return Errorf(CodeUnavailable, "the request ended before its outcome was known (%v); try again", err)
	}
	s.logger.Error("request failed", "method", r.Method, "path", r.URL.Path, "error", err)
	return Errorf(CodeInternal, "%v", err)
}

// send fails only if it has written nothing.
func send(w http.ResponseWriter, status int, answer any) error {
	body, err := Encode(answer)
	if err != nil {
		return err
	}
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(body) // nobody is left to tell
	return nil
}

// Encode is json.Marshal without the HTML escapes, which would change users' values.
func Encode(v any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return buffer.Bytes(), err
}

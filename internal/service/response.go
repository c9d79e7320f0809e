package service

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/value"
)

// maxBody bounds the output that is read. It is above the limit of a value, which does not count white space.
const maxBody = value.MaxSize + value.MaxSize/2

var errBodyTooLarge = value.CheckSize(maxBody)

// response is what a program or a server answered.
type response struct {
	status int
	body   []byte
	parse  func([]byte) (json.RawMessage, error)
	kind   call.Kind // what the status means unless the block says otherwise
	code   string    // of a failure, unless the body or the block has a better one
	detail string    // the message of a failure, unless the body has a better one
}

// rules are the attributes, common to exec and http, that say what a response means.
type rules struct {
	kinds     map[int]call.Kind
	result    attribute[json.RawMessage]
	errorCode attribute[string]
}

var ruleAttributes = []string{"ok", "permanent", "transient", "result", "error_code"}

// rules decodes them for statuses from least to most.
func (d *decoder) rules(body *hclsyntax.Body, least, most int) rules {
	r := rules{
		kinds:     map[int]call.Kind{},
		result:    decodeAttribute(d, body, "result", afterCall, readAny),
		errorCode: decodeAttribute(d, body, "error_code", afterCall, optional(readText)),
	}
	lists := map[call.Kind]string{call.Succeeded: "ok", call.Permanent: "permanent", call.Transient: "transient"}
	for _, kind := range []call.Kind{call.Succeeded, call.Permanent, call.Transient} {
		for _, status := range setting(d, body, lists[kind], statusReader(least, most)) {
			if other, listed := r.kinds[status]; listed && other != kind {
				d.errorf(body.Attributes[lists[kind]].Expr.Range(), "Conflicting lists",
					"%d is in both %q and %q. Remove it from one of them.", status, lists[other], lists[kind])
			}
			r.kinds[status] = kind
		}
	}
	return r
}

func statusReader(least, most int) reader[[]int] {
	return func(v json.RawMessage) ([]int, error) {
		var statuses []int
		err := json.Unmarshal(v, &statuses)
		if err != nil || slices.ContainsFunc(statuses, func(s int) bool { return s < least || s > most }) {
			return nil, fmt.Errorf("must be a list of whole numbers from %d to %d", least, most)
		}
		return statuses, nil
	}
}

func (r rules) judge(s *scope, answer response) call.Outcome {
	kind := cmp.Or(r.kinds[answer.status], answer.kind)
	if kind == call.Succeeded {
		return r.succeed(s, answer)
	}
	outcome := call.Outcome{Kind: kind, Code: answer.code, Message: answer.detail}
	if code, message := declaredError(answer.body); code != "" {
		outcome.Message = cmp.Or(message, answer.detail)
		if kind == call.Permanent {
			outcome.Code = code
		}
	}
	if r.errorCode.expr != nil {
		body, err := answer.parse(answer.body)
		if err != nil {
			body = value.String(head(string(answer.body)))
		}
		s.respond(answer.status, body)
	}
	// A failure need not have the shape that error_code expects, such as a proxy's page. It is still that failure.
	outcome.Code = cmp.Or(clipCode(r.errorCode.get(s)), outcome.Code)
	if s.err != nil {
		outcome.Message += " (error_code: " + s.err.Error() + ")"
	}
	return outcome
}

func (r rules) succeed(s *scope, answer response) call.Outcome {
	var body json.RawMessage
	if r.needsBody() {
		var err error
		if body, err = answer.parse(answer.body); err != nil {
			return unreadable(err)
		}
	}
	if r.result.expr != nil {
		s.respond(answer.status, body)
	}
	output := r.result.get(s)
	if s.err != nil {
		outcome := s.refusal()
		if outcome.Kind == call.Unavailable {
			outcome.Kind, outcome.Code = call.Permanent, call.CodeExpression
		}
		outcome.Unknown = true
		return outcome
	}
	if output == nil {
		return call.Outcome{Kind: call.Succeeded, Output: body}
	}
	// A small part must not keep a large response in memory.
	return call.Outcome{Kind: call.Succeeded, Output: slices.Clone(output)}
}

// needsBody is false if the result is made without it, so that it does not matter whether it can be read.
func (r rules) needsBody() bool {
	if r.result.expr == nil {
		return r.result.fixed == nil
	}
	return slices.ContainsFunc(r.result.expr.Refs(), func(ref expr.Ref) bool {
		return ref.Name == "response" && ref.Field != "status"
	})
}

func (s *scope) respond(status int, body json.RawMessage) {
	s.response = value.Object(value.Member{Key: "status", Value: value.Int(status)}, value.Member{Key: "body", Value: body})
}

// declaredError reads a body of the form {"error": {"code": ..., "message": ...}}. The code is empty for any other.
func declaredError(body []byte) (code, message string) {
	v, _ := value.Parse(body)
	declared, _ := value.Field(v, "error")
	codeValue, _ := value.Field(declared, "code")
	messageValue, _ := value.Field(declared, "message")
	code, _ = readText(codeValue)
	message, _ = value.Text(messageValue)
	return clipCode(code), head(message)
}

func clipCode(code string) string { return head(code[:min(len(code), maxCode)]) }

func parseJSON(body []byte) (json.RawMessage, error) {
	if len(bytes.TrimSpace(body)) == 0 {
		return value.Null, nil
	}
	return value.Parse(body)
}

// parseText refuses what is not UTF-8, because a string would silently change it.
func parseText(body []byte) (json.RawMessage, error) {
	if !utf8.Valid(body) {
		return nil, errors.New("it is not UTF-8 text; have the service encode binary data, for example as base64")
	}
	if err := value.CheckSize(len(body)); err != nil {
		return nil, err
	}
	text := value.String(string(body))
	return text, value.Check(text)
}

func withDetail(message, detail string) string {
	if detail == "" {
		return message
	}
	return message + ": " + detail
}

package api

import (
	"cmp"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// An object is a JSON object of the OpenAPI document.
type object = map[string]any

// The ways in which a caller proves itself.
const (
	tokenScheme         = "token"
	hookSecretScheme    = "webhookSecret"
	hookSignatureScheme = "webhookSignature"
)

const introduction = "Every peer of an Osiris cluster serves this API, and answers for the whole cluster.\n\n" +
	"- Later versions may add fields to answers. An empty list is `[]`.\n" +
	"- Unknown fields and query parameters are refused. An empty parameter counts as absent.\n" +
	"- Inputs, outputs and payloads keep every digit and every code point, so do not decode their numbers as floats where that matters.\n" +
	"- A value may take 16 MiB and nest 256 deep, a file 4 MiB, and a whole request 48 MiB.\n" +
	"- Every error has the same shape, but for those of `/metrics`. An unknown path is `404 not_found`, and another method is `405 method_not_allowed`."

// A param is a parameter of a route: a header, else of its path if that names it, else of its query.
type param struct {
	name, about string
	schema      object
	header      bool
	rest        bool // of the path: it may have slashes
}

func textParam(name, about string) param {
	return param{name: name, about: about, schema: object{"type": "string"}}
}

func headerParam(name, about string) param {
	return param{name: name, about: about, schema: object{"type": "string"}, header: true}
}

func choiceParam(name, about string, choices ...string) param {
	return param{name: name, about: about, schema: object{"type": "string", "enum": choices}}
}

func flagParam(name, about string, absent bool) param {
	return param{name: name, about: about, schema: object{"type": "boolean", "default": absent}}
}

func countParam(name, about string) param {
	return param{name: name, about: about, schema: object{"type": "integer", "minimum": 1}}
}

func durationParam(name, about string) param {
	return param{name: name, about: about + " A duration such as `500ms`, `30s`, `1h30m` or `7d`.", schema: object{"type": "string"}}
}

func (s *server) openAPI(r *request) (any, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	return document(s.table()), nil
}

func document(table []section) object {
	var tags []object
	paths, types := map[string]object{}, newSchemas()
	for _, section := range table {
		tags = append(tags, object{"name": section.name, "description": section.about})
		for _, route := range section.routes {
			method, path := route.split()
			if paths[path] == nil {
				paths[path] = object{}
			}
			paths[path][strings.ToLower(method)] = route.describe(section.name, types)
		}
	}
	return object{
		"openapi": "3.1.0",
		"info":    object{"title": "Osiris", "version": "1", "description": introduction},
		"servers": []object{{"url": "/", "description": "The peer that served this document."}},
		"tags":    tags,
		"paths":   paths,
		"components": object{"schemas": types.described, "securitySchemes": object{
			tokenScheme:      object{"type": "http", "scheme": "bearer", "description": "A named token, the `token` of `api.json` in the peer's data folder, or that of a session. An operation names the role that it needs."},
			hookSecretScheme: object{"type": "http", "scheme": "bearer", "description": "The `secret` of the trigger's `webhook` block."},
			hookSignatureScheme: object{"type": "apiKey", "in": "header", "name": "X-Hub-Signature-256",
				"description": "`sha256=HEX`, the HMAC-SHA256 of the body under the webhook's secret."},
		}},
	}
}

func (r route) split() (method, path string) {
	method, path, _ = strings.Cut(r.line, " ")
	return method, path
}

// pattern returns a route's path as the mux takes it.
func (r route) pattern(path string) string {
	if slices.ContainsFunc(r.params, func(p param) bool { return p.rest }) {
		return strings.TrimSuffix(path, "}") + "...}"
	}
	return path
}

func (r route) schemes() []string {
	if _, path := r.split(); r.credentials == nil && needsToken(path) {
		return []string{tokenScheme}
	}
	return r.credentials
}

func (r route) describe(tag string, types *schemas) object {
	security := []object{}
	for _, scheme := range r.schemes() {
		roles := []string{}
		if r.needs.isRole() {
			roles = append(roles, string(r.needs))
		}
		security = append(security, object{scheme: roles})
	}
	operation := object{"operationId": r.id, "tags": []string{tag}, "summary": r.summary, "security": security, "responses": r.responses(types)}
	if r.about != "" {
		operation["description"] = r.about
	}
	if r.body != nil {
		operation["requestBody"] = object{"required": !r.optionalBody, "content": content(r.body, types, true)}
	}
	var params []object
	for _, p := range r.params {
		in := r.place(p)
		params = append(params, object{"name": p.name, "in": in, "required": in == "path", "description": p.about, "schema": p.schema})
	}
	if params != nil {
		operation["parameters"] = params
	}
	return operation
}

func (r route) place(p param) string {
	switch {
	case p.header:
		return "header"
	case strings.Contains(r.line, "{"+p.name+"}"):
		return "path"
	}
	return "query"
}

func (r route) responses(types *schemas) object {
	answer := object{"description": r.answers}
	if r.answer != nil {
		answer["content"] = content(r.answer, types, false)
	}
	if r.events != nil {
		var data []object
		for _, event := range r.events {
			data = append(data, types.of(reflect.TypeOf(event), false))
		}
		answer["content"].(object)[eventsType] = object{"schema": object{"type": "string"}, "x-data": object{"oneOf": data}}
	}
	responses := object{strconv.Itoa(cmp.Or(r.status, http.StatusOK)): answer}
	if r.plainRefusals != nil {
		for status, about := range r.plainRefusals {
			responses[strconv.Itoa(status)] = object{"description": about, "content": content(media("text/plain"), types, false)}
		}
		return responses
	}
	refusals, reasons := r.allRefusals(), map[int][]string{}
	for _, code := range slices.Sorted(maps.Keys(refusals)) {
		status := (&Error{Code: code}).status()
		reasons[status] = append(reasons[status], "`"+code+"`: "+refusals[code])
	}
	for status, lines := range reasons {
		refusal := object{"description": strings.Join(lines, "\n\n"), "content": content(errorBody{}, types, false)}
		if status == http.StatusTooManyRequests {
			refusal["headers"] = object{"Retry-After": object{
				"description": "The seconds to wait before trying again.", "required": true, "schema": object{"type": "integer"},
			}}
		}
		responses[strconv.Itoa(status)] = refusal
	}
	return responses
}

func (r route) allRefusals() when {
	refusals := when{
		CodeInvalid:  "The request is malformed or cannot be met as it stands, such as a file with errors or an input of the wrong type.",
		CodeInternal: "A fault of the peer; see its log.",
	}
	if len(r.schemes()) > 0 {
		refusals[CodeUnauthorized] = "The token is missing or wrong, has expired or was revoked."
		refusals[CodeUnavailable] = "The peer is stopping, or what it needs is out of reach. A change may have been made all the same."
	}
	if r.needs.isRole() {
		refusals[CodeDenied] = "The token lacks the role `" + string(r.needs) + "`."
	}
	if method, _ := r.split(); method != http.MethodGet {
		refusals[CodeTooLarge] = "Past a limit, which the message names."
		refusals[CodeDiskFull] = "The peer's disk is full, or nearly so. Nothing was changed."
	}
	maps.Copy(refusals, r.refusals)
	return refusals
}

func content(body any, types *schemas, request bool) object {
	if kind, ok := body.(media); ok {
		return object{string(kind): object{}}
	}
	return object{"application/json": object{"schema": types.of(reflect.TypeOf(body), request)}}
}

package node

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"

	"github.com/osiris-hdb/osiris/internal/api"
)

var pathParameter = regexp.MustCompile(`\{\w+\}`)

// A contract holds each exchange with a peer to the OpenAPI document that the peer serves.
type contract struct {
	t           *testing.T
	document    *openapi3.T
	router      routers.Router
	succeeded   map[string]bool // by operation id
	url, bearer string
}

func newContract(t *testing.T, n *Node) *contract {
	c := &contract{t: t, url: n.URL(), succeeded: map[string]bool{}}
	_, _, text := c.send("GET /openapi.json", "")
	document := must(openapi3.NewLoader().LoadFromData(text))
	if err := document.Validate(t.Context()); err != nil {
		t.Fatalf("the document is not valid: %v", err)
	}
	// Answers may gain fields in later versions, but this version describes all that it has.
	var closed map[string]any
	if err := json.Unmarshal(text, &closed); err != nil {
		t.Fatal(err)
	}
	for _, schema := range closed["components"].(map[string]any)["schemas"].(map[string]any) {
		schema.(map[string]any)["additionalProperties"] = false
		for _, property := range schema.(map[string]any)["properties"].(map[string]any) {
			if property := property.(map[string]any); len(property) == 1 { // a description alone: any value
				property["type"] = []string{"null", "boolean", "number", "string", "array", "object"} // or the validator refuses null
			}
		}
	}
	c.document = must(openapi3.NewLoader().LoadFromData(must(json.Marshal(closed))))
	c.router = must(gorillamux.NewRouter(c.document))
	return c.at(n)
}

// at asks another peer.
func (c contract) at(n *Node) *contract {
	c.url, c.bearer = n.URL(), n.Token()
	return &c
}

// as asks with another bearer token, or with none.
func (c contract) as(bearer string) *contract {
	c.bearer = bearer
	return &c
}

func (c *contract) request(line, body string) *http.Request {
	method, target, _ := strings.Cut(line, " ")
	request := must(http.NewRequestWithContext(c.t.Context(), method, c.url+target, strings.NewReader(body)))
	if c.bearer != "" {
		request.Header.Set("Authorization", "Bearer "+c.bearer)
	}
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	return request
}

func (c *contract) send(line, body string) (int, http.Header, []byte) {
	response := must(http.DefaultTransport.RoundTrip(c.request(line, body))) //nolint:bodyclose // must hides it
	defer response.Body.Close()
	return response.StatusCode, response.Header, must(io.ReadAll(response.Body))
}

// asks sends a request that the document allows, such as "GET /v1/peers", and returns the answer.
func (c *contract) asks(status int, line, body string) []byte {
	c.t.Helper()
	input, err := c.checkRequest(line, body)
	if err != nil {
		c.t.Fatalf("%s: the document does not allow it: %v", line, err)
	}
	return c.exchange(input, status, line, body)
}

// errs sends a request that both the document and the peer refuse.
func (c *contract) errs(status int, line, body string) {
	c.t.Helper()
	input, err := c.checkRequest(line, body)
	if err == nil || input == nil {
		c.t.Fatalf("%s %s: the document should have the route, and refuse the request: %v", line, body, err)
	}
	c.exchange(input, status, line, body)
}

func (c *contract) exchange(input *openapi3filter.RequestValidationInput, want int, line, body string) []byte {
	c.t.Helper()
	status, header, answer := c.send(line, body)
	if status != want {
		c.t.Fatalf("%s: %d %.500s, want %d", line, status, answer, want)
	}
	if err := c.checkAnswer(input, status, header, answer); err != nil {
		c.t.Errorf("%s: the document does not allow the answer %.500s: %v", line, answer, err)
	}
	if status < http.StatusBadRequest {
		c.succeeded[input.Route.Operation.OperationID] = true
	}
	return answer
}

func (c *contract) checkRequest(line, body string) (*openapi3filter.RequestValidationInput, error) {
	request := c.request(line, body)
	route, parameters, err := c.router.FindRoute(request)
	if err != nil {
		return nil, err
	}
	input := &openapi3filter.RequestValidationInput{Request: request, Route: route, PathParams: parameters, Options: &openapi3filter.Options{
		IncludeResponseStatus: true, RejectWhenRequestBodyNotSpecified: true, SkipSettingDefaults: true,
		AuthenticationFunc: func(context.Context, *openapi3filter.AuthenticationInput) error {
			if c.bearer == "" {
				return errors.New("it has no credentials")
			}
			return nil
		},
	}}
	for name := range request.URL.Query() {
		if route.Operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
			return input, fmt.Errorf("there is no parameter %s", name)
		}
	}
	return input, openapi3filter.ValidateRequest(c.t.Context(), input)
}

func (c *contract) checkAnswer(input *openapi3filter.RequestValidationInput, status int, header http.Header, answer []byte) error {
	err := openapi3filter.ValidateResponse(c.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Options: input.Options, Status: status, Header: header, Body: io.NopCloser(bytes.NewReader(answer)),
	})
	if err != nil || status < http.StatusBadRequest {
		return err
	}
	code := decoded[struct{ Error api.Error }](answer).Error.Code
	if !strings.Contains(*input.Route.Operation.Responses.Status(status).Value.Description, "`"+code+"`") {
		return fmt.Errorf("it does not name the code %s", code)
	}
	return nil
}

// eachPath gives the paths with something in place of their parameters.
func (c *contract) eachPath(visit func(path string, operations map[string]*openapi3.Operation)) {
	paths := c.document.Paths.Map()
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		visit(pathParameter.ReplaceAllString(path, "1"), paths[path].Operations())
	}
}

func decoded[T any](text []byte) (value T) {
	err := json.Unmarshal(text, &value)
	return must(value, err)
}

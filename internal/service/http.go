package service

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"golang.org/x/net/http/httpguts"

	"github.com/osiris-hdb/osiris/internal/source"
)

// endpoint is an http block.
type endpoint struct {
	url       attribute[*url.URL]
	method    attribute[string]
	headers   attribute[map[string]string]
	body      attribute[json.RawMessage]
	rules     rules
	transport *http.Transport
}

var httpSchema = source.Schema{
	Required: []string{"url"},
	Optional: slices.Concat([]string{"method", "headers", "body"}, ruleAttributes),
}

func (d *decoder) http(body *hclsyntax.Body, concurrency int) *endpoint {
	d.diags = append(d.diags, httpSchema.Check(body, "an http block")...)
	return &endpoint{
		url:       decodeAttribute(d, body, "url", beforeCall, readURL),
		method:    decodeAttribute(d, body, "method", beforeCall, optional(readMethod)),
		headers:   decodeAttribute(d, body, "headers", beforeCall, optional(readHeaders)),
		body:      decodeAttribute(d, body, "body", beforeCall, readAny),
		rules:     d.rules(body, 200, 599),
		transport: newTransport(concurrency),
	}
}

func readURL(v json.RawMessage) (*url.URL, error) {
	text, err := readText(v)
	if err != nil {
		return nil, err
	}
	u, err := url.Parse(strings.ReplaceAll(strings.TrimSpace(text), " ", "%20"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("must be a valid URL that starts with http:// or https://; " +
			"pass values that go into it through urlencode()")
	}
	return u, nil
}

func readMethod(v json.RawMessage) (string, error) {
	method, err := readText(v)
	if err != nil || !httpguts.ValidHeaderFieldName(method) { // both are tokens
		return "", errors.New(`must be an HTTP method, such as "GET" or "PUT"`)
	}
	return strings.ToUpper(method), nil
}

func readHeaders(v json.RawMessage) (map[string]string, error) {
	headers, err := readTexts(v)
	for name, text := range headers {
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, fmt.Errorf("has %q, which is not a valid name for a header", head(name))
		}
		// A token that was read from a file ends in a line break.
		if headers[name] = strings.TrimSpace(text); !httpguts.ValidHeaderFieldValue(headers[name]) {
			return nil, fmt.Errorf("entry %q must not contain line breaks or control characters", head(name))
		}
	}
	return headers, err
}

// newRequest returns the request and the headers that the block set, or leaves an error in s.err.
func (e *endpoint) newRequest(ctx context.Context, s *scope) (*http.Request, map[string]string) {
	target, headers := e.url.get(s), e.headers.get(s)
	request := &http.Request{Method: cmp.Or(e.method.get(s), http.MethodPost), URL: target, Header: http.Header{
		"User-Agent": {"osiris"},
		"Accept":     {"application/json, */*;q=0.8"},
	}}
	if request.Method != http.MethodGet && request.Method != http.MethodHead {
		body := e.body.get(s)
		if body == nil {
			body = s.input()
		}
		// The body is never empty and has no GetBody, or net/http would silently send the request again when a
		// reused connection drops.
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		request.Header.Set("Content-Type", "application/json")
	}
	for _, d := range callData(s.request) {
		if !httpguts.ValidHeaderFieldValue(d.text) {
			d.text = url.PathEscape(d.text)
		}
		if d.text != "" {
			request.Header.Set(d.header, d.text)
		}
	}
	for name, text := range headers {
		request.Header.Set(name, text)
	}
	request.Host = request.Header.Get("Host")
	return request.WithContext(ctx), headers
}

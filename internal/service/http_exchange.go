package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/value"
)

const (
	connectTimeout = 10 * time.Second
	// idleTimeout is below that of common servers. A request that crosses the server's closing of an idle
	// connection would have an unknown outcome.
	idleTimeout  = time.Second
	maxRedirects = 10
)

func newTransport(concurrency int) *http.Transport {
	return &http.Transport{
		Proxy:                  proxyFor,
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		MaxIdleConnsPerHost:    concurrency,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: 1 << 20,
	}
}

// proxyFor follows the environment, except for any name of this machine, which a proxy would take for its own.
func proxyFor(request *http.Request) (*url.URL, error) {
	host := strings.TrimSuffix(strings.ToLower(request.URL.Hostname()), ".")
	if ip := net.ParseIP(host); ip.IsLoopback() || ip.IsUnspecified() || strings.HasSuffix("."+host, ".localhost") {
		return nil, nil
	}
	return http.ProxyFromEnvironment(request)
}

func (e *endpoint) run(ctx context.Context, s *scope) call.Outcome {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, headers := e.newRequest(ctx, s)
	if s.err != nil {
		return s.refusal()
	}
	host := request.URL.Host
	client := http.Client{Transport: e.transport, CheckRedirect: e.redirectPolicy(headers)}
	reply, err := client.Do(request)
	if err != nil && !connected.Load() {
		outcome := unavailable(fmt.Sprintf("cannot connect to %s: %s", host, withoutURL(err)))
		outcome.Code = call.CodeConnection
		return outcome
	}
	if err != nil {
		return lost(call.CodeConnection, fmt.Sprintf("no answer from %s after the request was sent: %s", host, withoutURL(err)))
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxBody+1))
	if err != nil {
		return lost(call.CodeConnection, fmt.Sprintf("the answer from %s broke off: %s", host, withoutURL(err)))
	}
	outcome := e.rules.judge(s, answered(host, reply, body))
	outcome.Message = redact(outcome.Message, credentials(request, headers))
	if outcome.Kind != call.Succeeded && !outcome.Unknown {
		outcome.Conflict = reply.StatusCode == http.StatusConflict
		outcome.RetryAfter = retryAfter(reply.Header, time.Now())
	}
	return outcome
}

// redirectPolicy follows redirects for GET only, and keeps the block's headers from other servers.
func (e *endpoint) redirectPolicy(private map[string]string) func(*http.Request, []*http.Request) error {
	return func(next *http.Request, via []*http.Request) error {
		_, listed := e.rules.kinds[next.Response.StatusCode]
		if via[0].Method != http.MethodGet || listed || len(via) > maxRedirects {
			return http.ErrUseLastResponse
		}
		if !trusts(via[0].URL, next.URL) {
			for name := range private {
				next.Header.Del(name)
			}
		}
		if via[0].Header.Get("Referer") == "" {
			next.Header.Del("Referer") // it would give the query away
		}
		return nil
	}
}

func trusts(from, to *url.URL) bool {
	return strings.EqualFold(from.Host, to.Host) && (from.Scheme == to.Scheme || to.Scheme == "https")
}

// credentials returns the parts of a request that a server's error page may repeat, and that may be secret.
func credentials(request *http.Request, headers map[string]string) []string {
	password, _ := request.URL.User.Password()
	secrets := []string{request.URL.RawQuery, password}
	for name, text := range headers {
		if name = strings.ToLower(name); !strings.HasPrefix(name, "accept") && !strings.HasPrefix(name, "content-") {
			_, token, _ := strings.Cut(text, " ")
			secrets = append(secrets, text, token)
		}
	}
	return secrets
}

func withoutURL(err error) string {
	if wrapped := new(url.Error); errors.As(err, &wrapped) {
		err = wrapped.Err
	}
	return head(err.Error())
}

func answered(host string, reply *http.Response, body []byte) response {
	status := reply.StatusCode
	r := response{status: status, body: body, kind: call.Permanent, code: "http_" + strconv.Itoa(status)}
	r.parse = func(body []byte) (json.RawMessage, error) { return parseBody(reply.Header.Get("Content-Type"), body) }
	switch {
	case status >= 200 && status < 300:
		r.kind = call.Succeeded
	case status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests:
		r.kind = call.Transient
	}
	const excerpt = 300
	r.detail = withDetail(
		strings.TrimSpace(fmt.Sprintf("%s answered %d %s", host, status, http.StatusText(status))),
		head(strings.Join(strings.Fields(string(body[:min(len(body), excerpt)])), " ")))
	return r
}

func parseBody(contentType string, body []byte) (json.RawMessage, error) {
	if len(body) == 0 {
		return value.Null, nil
	}
	if len(body) > maxBody {
		return nil, errBodyTooLarge
	}
	mediaType, params, _ := mime.ParseMediaType(contentType) // without one, the body is text
	isJSON := strings.HasSuffix(mediaType, "/json") || strings.HasSuffix(mediaType, "+json")
	// Servers often declare a legacy charset and send UTF-8; real legacy text is rarely valid UTF-8.
	if charset, err := htmlindex.Get(params["charset"]); err == nil && charset != unicode.UTF8 && !utf8.Valid(body) {
		if body, err = charset.NewDecoder().Bytes(body); err != nil {
			return nil, err
		}
	}
	if isJSON {
		return parseJSON(body)
	}
	return parseText(body)
}

// retryAfter reads a number of seconds or a date. A date is measured against the server's own clock if it can be.
func retryAfter(header http.Header, now time.Time) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	if serverNow, err := http.ParseTime(header.Get("Date")); err == nil {
		now = serverNow
	}
	return max(until.Sub(now), 0)
}

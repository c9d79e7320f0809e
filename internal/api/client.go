package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/value"
)

const (
	// answerTime is how long a peer may take to answer, beyond the wait that it was asked for.
	answerTime = 2 * time.Minute
	// healthTime is shorter, since a peer answers Health without asking anyone.
	healthTime = 10 * time.Second
	// idleConnections lets many concurrent callers each keep their connection.
	idleConnections = 1024
)

// Client is the Backend of a peer, reached over HTTP. It is safe for concurrent use. Its errors
// are *Error if the peer refused, and *UnreachableError if none answered.
type Client struct {
	endpoint Endpoint
	http     *http.Client
}

var _ Backend = (*Client)(nil)

// NewClient returns a client of the peer at endpoint. It uses no proxy and follows no redirect,
// so that the token goes to that peer alone.
func NewClient(endpoint Endpoint) *Client {
	return NewClientOver(endpoint, http.Client{
		Transport: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: healthTime}).DialContext,
			TLSClientConfig:     endpoint.TLSConfig(),
			MaxIdleConnsPerHost: idleConnections,
			IdleConnTimeout:     30 * time.Second,
			DisableCompression:  true,
		},
	})
}

// NewClientOver is NewClient with the caller's own way to make requests.
func NewClientOver(endpoint Endpoint, client http.Client) *Client {
	endpoint.URL = strings.TrimRight(endpoint.URL, "/")
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{endpoint: endpoint, http: &client}
}

// Close drops the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Health succeeds if the peer is ready.
func (c *Client) Health(ctx context.Context) error {
	_, err := ask[struct{}](ctx, c, healthTime, http.MethodGet, "/healthz", nil)
	return err
}

// Peers returns the roster.
func (c *Client) Peers(ctx context.Context) (Peers, error) {
	return ask[Peers](ctx, c, answerTime, http.MethodGet, "/v1/peers", nil)
}

// Invite returns a ticket that lasts for ttl.
func (c *Client) Invite(ctx context.Context, ttl time.Duration) (Ticket, error) {
	return ask[Ticket](ctx, c, answerTime, http.MethodPost, "/v1/tickets"+query("ttl", ttl.String()), nil)
}

// Replica returns what the peer holds.
func (c *Client) Replica(ctx context.Context) (Replica, error) {
	return ask[Replica](ctx, c, answerTime, http.MethodGet, "/v1/replica", nil)
}

// Register registers the files' service, trigger, source and view blocks on the peer.
func (c *Client) Register(ctx context.Context, files []File) (Registered, error) {
	return ask[Registered](ctx, c, answerTime, http.MethodPost, "/v1/services", filesBody{files})
}

// Unregister takes a service or a trigger off the peer.
func (c *Client) Unregister(ctx context.Context, name string) error {
	_, err := ask[Removed](ctx, c, answerTime, http.MethodDelete, "/v1/services/"+segment(name), nil)
	return err
}

// Services lists the providers of every service.
func (c *Client) Services(ctx context.Context) (Services, error) {
	return ask[Services](ctx, c, answerTime, http.MethodGet, "/v1/services", nil)
}

// Deploy deploys the files' process blocks.
func (c *Client) Deploy(ctx context.Context, files []File) (Deployment, error) {
	return ask[Deployment](ctx, c, answerTime, http.MethodPost, "/v1/processes", filesBody{files})
}

// Undeploy withdraws a process.
func (c *Client) Undeploy(ctx context.Context, process string) error {
	_, err := ask[Removed](ctx, c, answerTime, http.MethodDelete, "/v1/processes/"+segment(process), nil)
	return err
}

// Processes lists what is deployed.
func (c *Client) Processes(ctx context.Context) (Processes, error) {
	return ask[Processes](ctx, c, answerTime, http.MethodGet, "/v1/processes", nil)
}

// Start starts an instance.
func (c *Client) Start(ctx context.Context, request StartRequest, wait time.Duration) (Instance, error) {
	target := "/v1/instances" + query("wait", unlessZero(wait))
	return ask[Instance](ctx, c, answerTime+wait, http.MethodPost, target, request)
}

// Inspect returns an instance with its steps.
func (c *Client) Inspect(ctx context.Context, id string, options InspectOptions) (Instance, error) {
	target := "/v1/instances/" + segment(id) + query(
		"wait", unlessZero(options.Wait), "last", unlessZero(options.Last), "values", strconv.FormatBool(!options.NoValues), "call", options.Call)
	return ask[Instance](ctx, c, answerTime+options.Wait, http.MethodGet, target, nil)
}

// Instances returns one page of a listing.
func (c *Client) Instances(ctx context.Context, f Filter) (Instances, error) {
	target := "/v1/instances" + query(
		"process", f.Process, "status", f.Status, "key", f.Key, "trigger", f.Trigger, "prefix", f.Prefix, "after", f.After,
		"active", unlessZero(f.Active), "waiting", unlessZero(f.Waiting), "limit", unlessZero(f.Limit), "values", strconv.FormatBool(!f.NoValues),
		"oldest", unlessZero(f.Oldest))
	return ask[Instances](ctx, c, answerTime, http.MethodGet, target, nil)
}

// Signal sends a signal to an instance.
func (c *Client) Signal(ctx context.Context, id, name, key string, payload json.RawMessage) (Receipt, error) {
	target := "/v1/instances/" + segment(id) + "/signals/" + segment(name) + query("key", key)
	return ask[Receipt](ctx, c, answerTime, http.MethodPost, target, payload)
}

// Cancel stops an instance.
func (c *Client) Cancel(ctx context.Context, id string, force bool) (Receipt, error) {
	target := "/v1/instances/" + segment(id) + "/cancel" + query("force", unlessZero(force))
	return ask[Receipt](ctx, c, answerTime, http.MethodPost, target, nil)
}

// Retry frees a stuck instance.
func (c *Client) Retry(ctx context.Context, id string, skip bool, output json.RawMessage) (Receipt, error) {
	target := "/v1/instances/" + segment(id) + "/retry" + query("skip", unlessZero(skip))
	return ask[Receipt](ctx, c, answerTime, http.MethodPost, target, retryBody{output})
}

func ask[T any](ctx context.Context, c *Client, patience time.Duration, method, target string, body any) (answer T, err error) {
	var sent []byte
	if body != nil {
		if sent, err = Encode(body); err != nil {
			return answer, Errorf(CodeInvalid, "the request cannot be encoded: %v", err)
		}
	}
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	status, received, err := c.exchange(bounded, method, target, bytes.TrimSpace(sent))
	var refusal errorBody
	switch {
	case err != nil && ctx.Err() != nil:
		return answer, ctx.Err()
	case err != nil && bounded.Err() != nil:
		err = fmt.Errorf("it was silent for %v", patience)
	case err != nil:
	case status/100 == 2 && value.Decode(received, &answer) == nil:
		return answer, nil
	case json.Unmarshal(received, &refusal) == nil && refusal.Error != nil && refusal.Error.Code != "":
		return answer, refusal.Error
	case status == http.StatusBadRequest && bytes.Contains(received, []byte("HTTPS")): // as net/http and proxies word it
		err = ErrNeedsHTTPS
	default:
		err = fmt.Errorf("what listens there is not an Osiris peer (HTTP %d)", status)
	}
	return answer, &UnreachableError{URL: c.endpoint.URL, Err: err}
}

func (c *Client) send(ctx context.Context, method, target string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.endpoint.URL+target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if target != "/healthz" { // which comes first, so a mistaken http:// does not give the token away
		request.Header.Set("Authorization", "Bearer "+c.endpoint.Token)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // without the URL, which UnreachableError names
	}
	return response, err
}

func (c *Client) exchange(ctx context.Context, method, target string, body []byte) (int, []byte, error) {
	response, err := c.send(ctx, method, target, body)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	received, err := io.ReadAll(response.Body)
	return response.StatusCode, received, err
}

// segment keeps a name one segment of a path, even "..".
func segment(name string) string {
	if strings.Trim(name, ".") == "" {
		return strings.Repeat("%2E", len(name))
	}
	return url.PathEscape(name)
}

// query encodes pairs of name and value, leaving out those with no value.
func query(pairs ...string) string {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			values.Set(pairs[i], pairs[i+1])
		}
	}
	if len(values) == 0 {
		return ""
	}
	return "?" + values.Encode()
}

func unlessZero[T comparable](v T) string {
	var zero T
	if v == zero {
		return ""
	}
	return fmt.Sprint(v)
}

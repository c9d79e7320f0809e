// Package client starts and controls the instances of an Osiris cluster, through the HTTP API of one of its peers.
//
// Inputs, outputs and payloads go through encoding/json. A number that is decoded into an interface is a
// json.Number, and a json.RawMessage is passed as it is, so no digit is lost.
//
// A request that the peer refuses, or does not answer, gives an [*Error]. An instance that does not complete
// gives a [*Failure]. A request with a key is repeated for up to 30 seconds while the peer or what it needs
// is out of reach. One without is sent once, since a repeat could take effect twice.
package client

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

const (
	keyedPatience = 30 * time.Second
	firstPause    = 50 * time.Millisecond
	lastPause     = 2 * time.Second
	// longPoll stays below the minute after which many proxies give up.
	longPoll = 30 * time.Second
)

// Config says how to reach a peer: by URL and Token, or by DataDir.
type Config struct {
	// URL is the address of the peer's API, such as "http://127.0.0.1:7470".
	URL string
	// Token is a named token, or the one in api.json in the peer's data folder.
	Token string

	// DataDir is the data folder of a peer that runs on this machine. The address, the token and the certificates
	// to trust are read from it, and again whenever the peer does not answer, so it may restart on another port.
	DataDir string

	// HTTPClient, if set, makes the requests, and decides which certificates to trust. The default uses no
	// proxy. Redirects are never followed.
	HTTPClient *http.Client
}

// Client talks to one peer, which answers for the whole cluster. It is safe for concurrent use.
type Client struct {
	config Config
	poll   time.Duration
	peer   atomic.Pointer[connection]
}

type connection struct {
	*api.Client
	endpoint api.Endpoint
}

// New returns a client. It sends no request yet.
func New(config Config) (*Client, error) {
	endpoint, err := config.endpoint()
	if err != nil {
		return nil, err
	}
	c := &Client{config: config, poll: longPoll}
	if own := config.HTTPClient; own != nil && own.Timeout > 0 {
		c.poll = min(c.poll, own.Timeout/2)
	}
	c.peer.Store(c.connect(endpoint))
	return c, nil
}

// Close drops the client's idle connections. It leaves those of a Config.HTTPClient alone.
func (c *Client) Close() {
	if c.config.HTTPClient == nil {
		c.peer.Load().Close()
	}
}

func (config Config) endpoint() (api.Endpoint, error) {
	if config.DataDir != "" {
		if config.URL != "" || config.Token != "" {
			return api.Endpoint{}, invalidf("give Config either DataDir, or URL and Token, but not both")
		}
		endpoint, err := api.ReadEndpoint(config.DataDir)
		if err != nil {
			message := fmt.Sprintf(`found no running peer in %s (%v); start one there with "osiris up"`, config.DataDir, err)
			return endpoint, &Error{Code: CodeUnreachable, Message: message, cause: err}
		}
		return endpoint, nil
	}
	if u, err := url.Parse(config.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return api.Endpoint{}, invalidf("Config.URL is %q: give one such as http://127.0.0.1:7470, or else DataDir", config.URL)
	}
	token := strings.TrimSpace(config.Token) // it may come from a file
	if token == "" {
		return api.Endpoint{}, invalidf("Config.Token is empty: give one from `osiris token create`, or the one in api.json in the peer's data folder")
	}
	return api.Endpoint{URL: config.URL, Token: token}, nil
}

func (c *Client) connect(endpoint api.Endpoint) *connection {
	if c.config.HTTPClient != nil {
		return &connection{api.NewClientOver(endpoint, *c.config.HTTPClient), endpoint}
	}
	return &connection{api.NewClient(endpoint), endpoint}
}

// once sends a request, and prepares the next for a peer that has moved.
func once[T any](c *Client, request func(*api.Client) (T, error)) (T, error) {
	peer := c.peer.Load()
	answer, err := request(peer.Client)
	if err = present(err); hasCode(err, CodeUnreachable, CodeUnauthorized) {
		if endpoint, err := c.config.endpoint(); err == nil && endpoint != peer.endpoint {
			c.Close()
			c.peer.CompareAndSwap(peer, c.connect(endpoint))
		}
	}
	return answer, err
}

// persist repeats a request while its trouble may pass and patience lasts. A patience of zero sends it once.
func persist[T any](ctx context.Context, c *Client, patience time.Duration, request func(*api.Client) (T, error)) (T, error) {
	began := time.Now()
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		answer, err := once(c, request)
		if !mayPass(err) || time.Since(began) >= patience {
			return answer, err
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return answer, errors.Join(ctx.Err(), err)
		}
	}
}

func patienceFor(key string) time.Duration {
	if key == "" {
		return 0
	}
	return keyedPatience
}

// Deployment is the result of a deploy.
type Deployment struct {
	// Versions has the current version of each process in the file.
	Versions map[string]int
	// Warnings say what may not work as meant, such as a service that nobody provides.
	Warnings []string
}

// Deploy gives the cluster the processes in the text of an HCL file. Errors call the file by name.
// An unchanged process keeps its version, so a program may deploy each time it starts.
func (c *Client) Deploy(ctx context.Context, name, text string) (Deployment, error) {
	if err := checkText(name, text); err != nil {
		return Deployment{}, err
	}
	answer, err := once(c, func(peer *api.Client) (api.Deployment, error) {
		return peer.Deploy(ctx, []api.File{{Name: name, Text: text}})
	})
	if err != nil {
		return Deployment{}, err
	}
	deployment := Deployment{Versions: map[string]int{}, Warnings: answer.Warnings}
	for _, process := range answer.Processes {
		deployment.Versions[process.Name] = process.Version
	}
	return deployment, nil
}

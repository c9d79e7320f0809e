package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	// stallTime is how long either end of a download waits for the other to take or give a piece.
	stallTime = 2 * time.Minute
	// spoolTime is how long a peer may take to copy its store.
	spoolTime  = 30 * time.Minute
	maxRefusal = 1 << 20
)

// download is an answer that is not JSON.
type download struct{ io.ReadCloser }

func (s *server) backup(r *request) (any, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	body, err := s.backend.Backup(r.Context())
	return download{body}, err
}

func (d download) send(ctx context.Context, w http.ResponseWriter) {
	defer d.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Cache-Control", "no-store")
	control := http.NewResponseController(w)
	for {
		_ = control.SetWriteDeadline(time.Now().Add(stallTime)) // every server of ours can
		switch _, err := io.CopyN(w, d, 64<<10); {
		case err == io.EOF: //nolint:errorlint // CopyN returns it bare
			return
		case err != nil, ctx.Err() != nil:
			panic(http.ErrAbortHandler) // so that the client does not take a part for the whole
		}
	}
}

// Backup returns a backup of the peer, which the caller must close.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	body, err := c.open(ctx, "/v1/backup", spoolTime)
	if err != nil {
		return nil, err
	}
	return body, nil
}

// open gets an answer that may take any time to read, once it has begun within patience.
func (c *Client) open(ctx context.Context, target string, patience time.Duration) (*watchedBody, error) {
	return c.openWith(ctx, http.MethodGet, target, nil, patience)
}

func (c *Client) openWith(ctx context.Context, method, target string, sent []byte, patience time.Duration) (*watchedBody, error) {
	watched, cancel := context.WithCancelCause(ctx)
	body := &watchedBody{ctx: ctx, url: c.endpoint.URL, cancel: cancel, stall: stallTime}
	body.watchdog = time.AfterFunc(patience, func() { cancel(errors.New("it has fallen silent")) })
	response, err := c.send(watched, method, target, sent) //nolint:bodyclose // body closes it
	if body.watchdog.Stop(); err != nil {
		cancel(nil)
		return nil, body.explain(err)
	}
	if body.body = response.Body; response.StatusCode == http.StatusOK {
		return body, nil
	}
	defer body.Close()
	var refusal errorBody
	if json.NewDecoder(io.LimitReader(body, maxRefusal)).Decode(&refusal) == nil && refusal.Error != nil {
		return nil, refusal.Error
	}
	return nil, body.explain(fmt.Errorf("what listens there is not an Osiris peer (HTTP %d)", response.StatusCode))
}

// watchedBody gives up on a peer that stops sending.
type watchedBody struct {
	ctx      context.Context
	url      string
	body     io.ReadCloser
	stall    time.Duration
	watchdog *time.Timer
	cancel   context.CancelCauseFunc
}

func (b *watchedBody) Read(buffer []byte) (int, error) {
	b.watchdog.Reset(b.stall)
	defer b.watchdog.Stop()
	n, err := b.body.Read(buffer)
	if err != nil && err != io.EOF { //nolint:errorlint // readers return it bare
		err = b.explain(err)
	}
	return n, err
}

func (b *watchedBody) explain(err error) error {
	if b.ctx.Err() != nil {
		return b.ctx.Err()
	}
	return &UnreachableError{URL: b.url, Err: err}
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}

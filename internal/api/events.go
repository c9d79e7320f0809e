package api

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"
)

const (
	eventsType  = "text/event-stream"
	lastEventID = "Last-Event-ID"
)

// An eventStream is an answer of server-sent events. Until its first flush, its error is a refusal like any other.
// It flushes more often than stallTime.
type eventStream func(*eventWriter) error

type eventWriter struct {
	w       http.ResponseWriter
	pending bytes.Buffer
	begun   bool
	err     error
}

// send fails only if it has written nothing. A client finds out why a stream ended by asking again.
func (stream eventStream) send(w http.ResponseWriter) error {
	events := &eventWriter{w: w}
	if err := stream(events); !events.begun {
		return err
	}
	return nil
}

// add takes an event whose name may be empty. With no data, clients note the id and show nothing.
func (e *eventWriter) add(id, name string, data any) {
	e.pending.WriteString("id: " + id + "\n")
	if name != "" {
		e.pending.WriteString("event: " + name + "\n")
	}
	if data != nil {
		line, err := Encode(data)
		e.err = errors.Join(e.err, err)
		e.pending.WriteString("data: ")
		e.pending.Write(line)
	}
	e.pending.WriteByte('\n')
}

func (e *eventWriter) flush() error {
	if e.err != nil {
		return e.err
	}
	if !e.begun {
		e.begun = true
		header := e.w.Header()
		header.Set("Content-Type", eventsType)
		header.Set("Cache-Control", "no-store")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("X-Accel-Buffering", "no") // or nginx would hold events back
	}
	control := http.NewResponseController(e.w)
	_ = control.SetWriteDeadline(time.Now().Add(stallTime)) // every server of ours can
	if _, err := e.pending.WriteTo(e.w); err != nil {
		return err
	}
	return control.Flush()
}

// stream reads a peer's server-sent events until take or the stream fails.
func (c *Client) stream(ctx context.Context, target string, take func(id, name string, data []byte) error) error {
	body, err := c.open(ctx, target, answerTime)
	if err != nil {
		return err
	}
	defer body.Close()
	var id, name string
	var data []byte
	for lines := bufio.NewReader(body); ; {
		line, err := lines.ReadBytes('\n')
		if err == io.EOF {
			return body.explain(errors.New("it has ended the stream"))
		} else if err != nil {
			return err
		}
		line = bytes.TrimRight(line, "\r\n")
		switch field, text, _ := bytes.Cut(line, []byte(": ")); string(field) {
		case "id":
			id = string(text)
		case "event":
			name = string(text)
		case "data":
			data = text
		}
		if len(line) == 0 {
			if err := take(id, name, data); err != nil {
				return err
			}
			name, data = "", nil
		}
	}
}

package node

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/service"
)

const (
	// builtinConcurrency is high because these calls mostly wait for a commit, which they share.
	builtinConcurrency = 512
	builtinTimeout     = time.Minute
	builtinPause       = 250 * time.Millisecond
)

// builtinFunctions has the function of each of call.Builtins.
func (p *peer) builtinFunctions() map[string]builtin {
	return map[string]builtin{
		"osiris.catalog.lookup": p.callLookup,
		"osiris.item.get":       p.callItemGet,
		"osiris.item.put":       p.callItemPut,
		"osiris.item.revoke":    p.callItemRevoke,
		"osiris.query":          p.callQuery,
	}
}

// A builtin makes one try at a call, and must be safe to repeat. It returns what is to be encoded as the
// output. A refusal with which the API would answer 429 or 503 is tried again for as long as the attempt may
// last. Any other *api.Error is permanent, and keeps its code, except that "invalid" becomes "bad_input".
type builtin func(ctx context.Context, request call.Request) (output any, err error)

func (p *peer) builtinServices() map[string]*service.Service {
	services := map[string]*service.Service{}
	for name, function := range p.builtinFunctions() {
		services[name] = &service.Service{Offer: call.Offer{Service: name, Concurrency: builtinConcurrency}, Timeout: builtinTimeout, Runner: function}
	}
	return services
}

// Run ends a little ahead of its deadline, so that the outcome names the hindrance, and not just the time-out.
func (b builtin) Run(ctx context.Context, request call.Request) call.Outcome {
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithDeadline(ctx, deadline.Add(-min(time.Until(deadline)/10, builtinPause)))
	defer cancel()
	for hindrance := ""; ; {
		output, err := b(ctx, request)
		refusal, refused := errors.AsType[*api.Error](err)
		switch {
		case err == nil:
			return succeeded(output)
		case refused && refusal.Code == api.CodeInvalid:
			return call.Outcome{Kind: call.Permanent, Code: codeBadInput, Message: refusal.Message}
		case refused && !refusal.Temporary():
			return call.Outcome{Kind: call.Permanent, Code: refusal.Code, Message: refusal.Message}
		case ctx.Err() == nil:
			hindrance = err.Error()
		}
		if !pause(ctx, builtinPause) {
			return call.Outcome{Kind: call.Transient, Code: call.CodeTimeout, Message: cmp.Or(hindrance, err.Error()), Unknown: true}
		}
	}
}

func succeeded(output any) call.Outcome {
	text, err := api.Encode(output)
	if err != nil {
		return call.Outcome{Kind: call.Permanent, Code: call.CodeBadOutput, Message: err.Error(), Unknown: true}
	}
	return call.Outcome{Kind: call.Succeeded, Output: bytes.TrimSpace(text)}
}

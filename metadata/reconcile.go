package metadata

import (
	"context"
	"errors"

	core "github.com/osiris-hdb/osiris/internal/replica"
	"github.com/osiris-hdb/osiris/internal/transport"
)

const (
	compareCall = "metadata-compare"
	tradeCall   = "metadata-trade"
)

// link waits on behalf of the core, until its context ends.
type link struct {
	r   *replica
	ctx context.Context
}

func (l link) Notify() error { return l.r.notifier.Run(l.ctx) }

func (l link) Compare(peer transport.PeerID, request core.CompareRequest) (core.CompareReply, error) {
	return ask[core.CompareReply](l.ctx, l.r, peer, compareCall, request)
}

func (l link) Trade(peer transport.PeerID, request core.TradeRequest) (core.TradeReply, error) {
	return ask[core.TradeReply](l.ctx, l.r, peer, tradeCall, request)
}

func ask[Reply any](ctx context.Context, r *replica, peer transport.PeerID, call string, request any) (Reply, error) {
	reply, err := transport.Ask[Reply](ctx, r.host, peer, call, request)
	if ctx.Err() == nil {
		r.core.SetDown(peer, errors.Is(err, transport.ErrUnreachable) && !errors.Is(err, transport.ErrRefused))
	}
	if err != nil {
		r.log.Trace("call failed", "call", call, "peer", peer, "reason", err)
	}
	return reply, err
}

func (r *replica) serveCompare(ctx context.Context, from transport.PeerID, request core.CompareRequest) (core.CompareReply, error) {
	reply := r.core.ServeCompare(link{r, ctx}, from, request)
	return reply, r.acknowledge(ctx, request.Flush)
}

func (r *replica) serveTrade(ctx context.Context, _ transport.PeerID, request core.TradeRequest) (core.TradeReply, error) {
	reply := r.core.ServeTrade(link{r, ctx}, request)
	return reply, r.acknowledge(ctx, request.Flush)
}

func (r *replica) acknowledge(ctx context.Context, flushed []string) error {
	if len(flushed) == 0 {
		return nil
	}
	return r.settle(ctx)
}

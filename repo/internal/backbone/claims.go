package backbone

import (
	"context"
	"slices"

	"github.com/osiris-hdb/osiris/internal/cluster"
)

const maxClaimBatch = 1024

type pendingClaim struct {
	ctx   context.Context
	claim cluster.Claim
	done  chan claimOutcome
}

type claimOutcome struct {
	holder cluster.Claim
	err    error
}

// Claim returns the claim that holds the key: this one, or an earlier.
func (b *Backbone) Claim(ctx context.Context, claim cluster.Claim) (cluster.Claim, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	pending := pendingClaim{ctx: ctx, claim: claim, done: make(chan claimOutcome, 1)}
	for queue := b.claims; ; {
		select {
		case queue <- pending:
			queue = nil
		case outcome := <-pending.done:
			return outcome.holder, outcome.err
		case <-ctx.Done():
			return cluster.Claim{}, ErrNoLeader
		case <-b.ctx.Done():
			return cluster.Claim{}, ErrNoLeader
		}
	}
}

// batchClaims commits, as one entry, the claims that came while the entry before was under way.
func (b *Backbone) batchClaims() {
	for {
		var batch []pendingClaim
		select {
		case first := <-b.claims:
			batch = append(batch, first)
		case <-b.ctx.Done():
			return
		}
		for range min(len(b.claims), maxClaimBatch-1) {
			batch = append(batch, <-b.claims)
		}
		if batch = slices.DeleteFunc(batch, func(p pendingClaim) bool { return p.ctx.Err() != nil }); len(batch) > 0 {
			b.commitClaims(batch)
		}
	}
}

func (b *Backbone) commitClaims(batch []pendingClaim) {
	claims := make([]cluster.Claim, len(batch))
	for i, p := range batch {
		claims[i] = p.claim
	}
	result, err := b.Write(b.ctx, Command{Claim: claims})
	for i, p := range batch {
		if err != nil {
			p.done <- claimOutcome{err: err}
		} else {
			p.done <- claimOutcome{holder: result.Holders[i]}
		}
	}
}

// Release drops those of the claims that are held by the instance that they name.
func (b *Backbone) Release(ctx context.Context, claims []cluster.Claim) error {
	for batch := range slices.Chunk(claims, maxClaimBatch) {
		if _, err := b.Write(ctx, Command{Release: batch}); err != nil {
			return err
		}
	}
	return nil
}

package repo

import (
	"context"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
	"github.com/osiris-hdb/osiris/repo/internal/schema"
)

func (r *repo) Keyring() *access.Keyring { return &r.keyring }

func (r *repo) Directory(ctx context.Context) (access.Directory, bool) {
	if d, err := r.directoryRoute.Try(ctx, struct{}{}, readTime); err == nil {
		return d, false
	}
	return r.keyring.Directory(), true
}

func (r *repo) reportDirectory(context.Context, transport.PeerID, struct{}) (access.Directory, error) {
	return r.backbone.Directory(), nil
}

func (r *repo) CreateToken(ctx context.Context, token access.Token, ttl time.Duration) (access.Directory, error) {
	return r.amend(ctx, backbone.Amendment{Create: &token, TTL: ttl})
}

func (r *repo) RevokeToken(ctx context.Context, name string) error {
	_, err := r.amend(ctx, backbone.Amendment{Revoke: name})
	return err
}

func (r *repo) CreateRole(ctx context.Context, role access.Role) error {
	_, err := r.amend(ctx, backbone.Amendment{AddRole: &role})
	return err
}

func (r *repo) RemoveRole(ctx context.Context, name string) error {
	_, err := r.amend(ctx, backbone.Amendment{RemoveRole: name})
	return err
}

func (r *repo) amend(ctx context.Context, a backbone.Amendment) (access.Directory, error) {
	ctx = context.WithoutCancel(ctx) // a token may revoke itself, which ends its request
	result, err := r.backbone.Write(ctx, backbone.Command{Amend: &a})
	if err != nil {
		return access.Directory{}, err
	}
	r.keyring.Adopt(*result.Directory)
	r.awaitSpread(ctx)
	return *result.Directory, nil
}

// directoryRecords returns what the leader has to publish of the directory.
func (r *repo) directoryRecords() []record.Record {
	d := r.backbone.Directory()
	if held, _ := r.replica.Get(schema.DirectoryID); d.Index <= held.Version {
		return nil
	}
	return []record.Record{{ID: schema.DirectoryID, Version: d.Index, Value: wire.Encode(d)}}
}

func (r *repo) loadDirectory() {
	var d access.Directory
	if rec, ok := r.replica.Get(schema.DirectoryID); ok && rec.Version > r.keyring.Directory().Index && r.decode(rec, &d) {
		r.keyring.Adopt(d)
	}
}

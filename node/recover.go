package node

import (
	"context"
	"errors"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/repo"
)

// Recover is the work of `osiris recover` on a stopped peer's folder. Programs run that command.
func Recover(ctx context.Context, dir string, approve func(cluster.Recovery) error) (err error) {
	if !datadir.Exists(dir) {
		return api.Errorf(api.CodeInvalid, "the data folder %s holds no peer; name a surviving peer's with --data", dir)
	}
	p := &peer{}
	if p.db, err = datadir.Open(dir); refusedAs(err, api.CodeConflict) {
		return api.Errorf(api.CodeConflict, "the data folder %s is in use; stop its peer, leave the others running, and recover it then", dir)
	} else if err != nil {
		return datadir.Explain(dir, err)
	}
	defer func() { err = datadir.Explain(dir, errors.Join(err, p.db.Close())) }()
	self, err := p.loadIdentity()
	if err != nil {
		return err
	}
	// It only calls others.
	host, err := transport.New(transport.Config{Key: self.Key, Listen: "127.0.0.1:0", Logger: hclog.NewNullLogger()})
	if err != nil {
		return err
	}
	return errors.Join(repo.Recover(ctx, cluster.Config{Dir: dir, DB: p.db, Host: host}, approve), host.Close())
}

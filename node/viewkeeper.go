package node

import (
	"path/filepath"

	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/view"
)

func (p *peer) openViews() (err error) {
	p.views, err = view.Open(view.Config{
		Dir: filepath.Join(p.config.DataDir, "views"), Host: p.host, Repo: p.repo, Source: p.registry.databases.get, Logs: p.logs,
		Retain: p.config.Retain, Leaving: p.leaving, Logger: p.log.Named("views"),
		Room: func() error { return p.space.Refusal(datadir.Low) },
	}, p.registry.views.sorted())
	if err != nil {
		return err
	}
	p.ViewSpace = p.views
	p.onClose(p.views.Close)
	return nil
}

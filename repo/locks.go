package repo

import "github.com/osiris-hdb/osiris/internal/cluster"

func (r *repo) Arbiter() cluster.Arbiter { return r.backbone }

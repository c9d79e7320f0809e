package repo

import "github.com/osiris-hdb/osiris/internal/cluster"

func (r *repo) ItemDirectory() cluster.ItemDirectory { return r.backbone.ItemDirectory() }

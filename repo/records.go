package repo

import (
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
	"github.com/osiris-hdb/osiris/repo/internal/catalog"
	"github.com/osiris-hdb/osiris/repo/internal/schema"
)

// maxName bounds the names of processes and services, which become topics.
const maxName = 512

func checkName(kind, name string) error {
	if name == "" || len(name) > maxName {
		return api.Errorf(api.CodeInvalid, "the name of %s %.40q has %d bytes; give it from 1 to %d", kind, name, len(name), maxName)
	}
	return nil
}

func (r *repo) mayWrite(rec record.Record) bool {
	roster := r.roster.Load()
	_, member := roster.byID[rec.Signer]
	switch rec.Class {
	case schema.RosterClass:
		// Its signer may have joined while this peer was away. Only members can pass it on.
		var offered backbone.Roster
		if rec.Owner != "" || wire.Decode(rec.Value, &offered) != nil || offered.Cluster != roster.Cluster {
			return false
		}
		_, listed := offered.Find(rec.Signer)
		return listed
	case schema.DirectoryClass, schema.DefinitionClass, schema.FragmentClass, catalog.DocumentClass, catalog.PageClass:
		_, former := roster.FindFormer(rec.Signer)
		return (member || former) && rec.Owner == "" // a record outlasts its signer's term, and its membership
	}
	return member && rec.Owner != ""
}

// decode reports whether a record's value could be read.
func (r *repo) decode(rec record.Record, value any) bool {
	err := wire.Decode(rec.Value, value)
	if err != nil {
		r.log.Warn("passing over a record that cannot be read", "topic", rec.Topic, "class", rec.Class, "error", err)
	}
	return err == nil
}

// publish is for records whose loss nobody waits to hear of.
func (r *repo) publish(rec record.Record) {
	if err := r.replica.Publish(rec); err != nil && r.ctx.Err() == nil {
		r.log.Warn("cannot publish", "topic", rec.Topic, "class", rec.Class, "error", err)
	}
}

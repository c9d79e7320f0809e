package repo

import (
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
)

// The topics. All but the first are followed by a name.
const (
	rosterTopic     = "roster"
	processTopics   = "process/"   // the current definition of a process
	fragmentTopics  = "fragments/" // a service's fragment of each process that uses it
	providersTopics = "providers/" // a service's offers, load and suspicions
)

// The backbone's records. Their version is the index of the log entry that made them.
const (
	rosterClass     record.Class = "roster"     // a backbone.Roster
	definitionClass record.Class = "definition" // a deployment
	fragmentClass   record.Class = "fragment"   // a deployment; the key is the process
)

// The records that a peer owns.
const (
	addressClass   record.Class = "address"   // an addressList
	offerClass     record.Class = "offer"     // a call.Offer
	loadClass      record.Class = "load"      // a report
	suspicionClass record.Class = "suspicion" // a suspicion; the key is the seat
)

// maxName bounds the names of processes and services, which become topics.
const maxName = 512

var rosterID = record.ID{Class: rosterClass, Topic: rosterTopic}

func addressID(owner transport.PeerID) record.ID {
	return record.ID{Class: addressClass, Topic: rosterTopic, Owner: owner}
}

func definitionID(process string) record.ID {
	return record.ID{Class: definitionClass, Topic: processTopics + process}
}

func fragmentID(process, service string) record.ID {
	return record.ID{Class: fragmentClass, Topic: fragmentTopics + service, Key: process}
}

func providerID(class record.Class, service string, owner transport.PeerID) record.ID {
	return record.ID{Class: class, Topic: providersTopics + service, Owner: owner}
}

// splitTopic returns one of the constants above, and the name that follows it.
func splitTopic(topic string) (kind, name string) {
	slash := strings.IndexByte(topic, '/')
	if slash < 0 {
		return topic, ""
	}
	return topic[:slash+1], topic[slash+1:]
}

func checkName(kind, name string) error {
	if name == "" || len(name) > maxName {
		return api.Errorf(api.CodeInvalid, "the name of %s %.40q has %d bytes; give it from 1 to %d", kind, name, len(name), maxName)
	}
	return nil
}

// deployment is a version of a process, whole or as a fragment.
type deployment struct {
	Number   int       `cbor:"1,keyasint,omitempty"`
	Deployed time.Time `cbor:"2,keyasint"`
	Plan     []byte    `cbor:"3,keyasint,omitempty"`
}

func decodeDeployment(value []byte) (d deployment, p *plan.Process, err error) {
	if err = wire.Decode(value, &d); err == nil {
		p, err = plan.Decode(d.Plan)
	}
	return d, p, err
}

type addressList struct {
	Addrs []string `cbor:"1,keyasint,omitempty"`
}

// report is a provider's load, and its sign of life.
type report struct {
	Load   call.Load `cbor:"1,keyasint"`
	Serial int64     `cbor:"2,keyasint,omitempty"`
}

// suspicion holds until its provider publishes a report with a higher serial.
type suspicion struct {
	Seat   wire.Seat `cbor:"1,keyasint,omitempty"`
	Serial int64     `cbor:"2,keyasint,omitempty"`
}

func durable(class record.Class) bool { return class != loadClass && class != suspicionClass }

func (r *repo) mayWrite(rec record.Record) bool {
	roster := r.roster.Load()
	_, member := roster.byID[rec.Signer]
	switch rec.Class {
	case rosterClass:
		// Its signer may have joined while this peer was away. Only members can pass it on.
		var offered backbone.Roster
		if rec.Owner != "" || wire.Decode(rec.Value, &offered) != nil || offered.Cluster != roster.Cluster {
			return false
		}
		_, listed := offered.Find(rec.Signer)
		return listed
	case definitionClass, fragmentClass:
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

// Package schema says what the records of the repositories are, and which of them a peer needs. It
// is pure, so that a simulation can use it too.
package schema

import (
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/process"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
)

// The topics. All but the first are followed by a name.
const (
	RosterTopic     = "roster"
	ProcessTopics   = "process/"   // the current definition of a process
	FragmentTopics  = "fragments/" // a service's fragment of each process that uses it
	ProvidersTopics = "providers/" // a service's offers, load and suspicions
)

// The backbone's records. Their version is the index of the log entry that made them.
const (
	RosterClass     record.Class = "roster"     // a backbone.Roster
	DirectoryClass  record.Class = "directory"  // an access.Directory
	DefinitionClass record.Class = "definition" // a Deployment
	FragmentClass   record.Class = "fragment"   // a Deployment; the key is the process
)

// The records that a peer owns.
const (
	AddressClass   record.Class = "address"   // an AddressList
	SourcesClass   record.Class = "sources"   // a SourceList
	OfferClass     record.Class = "offer"     // a call.Offer
	LoadClass      record.Class = "load"      // a Report
	SuspicionClass record.Class = "suspicion" // a Suspicion; the key is the seat
)

// RosterID names the roster.
var RosterID = record.ID{Class: RosterClass, Topic: RosterTopic}

// DirectoryID names the tokens and roles, which every member needs as it does the roster.
var DirectoryID = record.ID{Class: DirectoryClass, Topic: RosterTopic}

// AddressID names the addresses of a member that has moved since it joined.
func AddressID(owner transport.PeerID) record.ID {
	return record.ID{Class: AddressClass, Topic: RosterTopic, Owner: owner}
}

// SourcesID names a member's sources. Every member holds them, so that a query can name the missing with no backbone in reach.
func SourcesID(owner transport.PeerID) record.ID {
	return record.ID{Class: SourcesClass, Topic: RosterTopic, Owner: owner}
}

// DefinitionID names the current version of a process.
func DefinitionID(process string) record.ID {
	return record.ID{Class: DefinitionClass, Topic: ProcessTopics + process}
}

// FragmentID names a service's part of that.
func FragmentID(process, service string) record.ID {
	return record.ID{Class: FragmentClass, Topic: FragmentTopics + service, Key: process}
}

// ProviderID names a peer's offer, load or suspicion.
func ProviderID(class record.Class, service string, owner transport.PeerID) record.ID {
	return record.ID{Class: class, Topic: ProvidersTopics + service, Owner: owner}
}

// SplitTopic returns one of the constants above, and the name that follows it.
func SplitTopic(topic string) (kind, name string) {
	slash := strings.IndexByte(topic, '/')
	if slash < 0 {
		return topic, ""
	}
	return topic[:slash+1], topic[slash+1:]
}

// Deployment is a version of a process, whole or as a fragment.
type Deployment struct {
	Number   int            `cbor:"1,keyasint,omitempty"`
	Deployed time.Time      `cbor:"2,keyasint"`
	Plan     []byte         `cbor:"3,keyasint,omitempty"`
	By       *access.Caller `cbor:"4,keyasint,omitempty"`
}

// DecodeDeployment reads a definition or a fragment.
func DecodeDeployment(value []byte) (d Deployment, p *plan.Process, err error) {
	if err = wire.Decode(value, &d); err == nil {
		p, err = plan.Decode(d.Plan)
	}
	return d, p, err
}

// AddressList is where a member listens.
type AddressList struct {
	Addrs []string `cbor:"1,keyasint,omitempty"`
}

// SourceList is the databases that a member reaches.
type SourceList struct {
	Sources []cluster.SourceOffer `cbor:"1,keyasint,omitempty"`
}

// Report is a provider's load, and its sign of life.
type Report struct {
	Load   call.Load `cbor:"1,keyasint"`
	Serial int64     `cbor:"2,keyasint,omitempty"`
}

// Suspicion holds until its provider publishes a report with a higher serial.
type Suspicion struct {
	Seat   wire.Seat `cbor:"1,keyasint,omitempty"`
	Serial int64     `cbor:"2,keyasint,omitempty"`
}

// Durable tells whether records of a class are stored.
func Durable(class record.Class) bool { return class != LoadClass && class != SuspicionClass }

// RecordsOf returns a process's definition and fragments, with tombstones for those that are gone.
func RecordsOf(p backbone.Process, encoded []byte) ([]record.Record, error) {
	var whole *plan.Process // a recovery may have lost that of an undeployed process
	if !p.Undeployed {
		var err error
		if whole, err = plan.Decode(encoded); err != nil {
			return nil, err
		}
	}
	recordOf := func(id record.ID, part *plan.Process) record.Record {
		if part == nil {
			return record.Record{ID: id, Version: p.Index, Deleted: true}
		}
		value := Deployment{Number: p.Number, Deployed: p.Deployed, Plan: wire.Encode(part), By: p.By}
		return record.Record{ID: id, Version: p.Index, Value: wire.Encode(value)}
	}
	records := []record.Record{recordOf(DefinitionID(p.Name), whole)}
	for _, service := range p.Services {
		var part *plan.Process
		if whole != nil {
			part = process.Fragment(whole, service)
		}
		records = append(records, recordOf(FragmentID(p.Name, service), part))
	}
	return records, nil
}

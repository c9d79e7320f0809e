package doctor

import "github.com/osiris-hdb/osiris/internal/api"

func (e Evidence) sources(x *exam) string {
	for _, s := range e.Sources.Sources {
		if _, answered := e.Checkups[s.Peer]; !answered { // the check of the peers has that
			x.incomplete = true
		} else if !s.Up {
			x.find(api.Problem, "source_down", remedy{"Bring the database back, or mend the source block and register it again on " + s.Peer + ". Then see:", "osiris sources"},
				"The source %q on %s cannot be used: %s", s.Name, s.Peer, s.Error)
		}
	}
	return Count(len(e.Sources.Sources), "source")
}

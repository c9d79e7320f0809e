package doctor

import "github.com/osiris-hdb/osiris/internal/api"

func (e Evidence) hasLogs() bool {
	for _, c := range e.answered {
		if len(c.Logs) > 0 {
			return true
		}
	}
	return false
}

func (e Evidence) changes(x *exam) string {
	logs, notes := 0, ""
	for name, c := range e.answered {
		for _, r := range c.Logs {
			if logs += r.Logs; r.Settings != "" && r.Logs > 0 {
				x.find(api.Problem, "capture_not_set_up", remedy{"Mend that on the database's server, and then see:", "osiris doctor"},
					"The source %q on %s is not set up for change capture: %s.", r.Source, name, r.Settings)
			} else if r.Settings != "" { // nothing needs it yet
				notes += "; " + r.Source + " on " + name + " could not be followed, since " + r.Settings
			}
			for _, f := range r.Findings {
				x.find(api.Warning, f.Code, remedy{f.Remedy + " Then see:", "osiris doctor"}, "The source %q on %s: %s.", r.Source, name, f.Cause)
			}
		}
	}
	return Count(logs, "log") + " followed" + notes
}

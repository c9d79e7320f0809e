package render

import (
	"fmt"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
)

const maxActions = 20

func starter(instance api.Instance) string {
	if instance.StartedBy == access.Owner || len(instance.Roles) == 0 {
		return instance.StartedBy
	}
	return fmt.Sprintf("%s (%s)", instance.StartedBy, strings.Join(instance.Roles, ", "))
}

// actions lists who has signalled, cancelled and retried an instance.
func actions(taken []api.Action, now time.Time, all bool) (rows []Row) {
	if earlier := len(taken) - maxActions; earlier > 0 && !all {
		rows, taken = append(rows, Row{{fmt.Sprintf("  … %d earlier; use --all", earlier), Faint}}), taken[earlier:]
	}
	for _, a := range taken {
		what := strings.TrimSpace(a.Action + " " + a.Signal)
		if a.Force {
			what += " --force"
		}
		if a.Skip {
			what += " --skip"
		}
		rows = append(rows, Row{{Text: "  " + what}, {Text: "by " + a.By}, {Moment(a.At, now), Faint}})
	}
	return rows
}

package plan

import "github.com/osiris-hdb/osiris/internal/api"

// Describe returns what the API shows of a definition, but for what only a deploy gives it.
func (p *Process) Describe() api.Process {
	described := api.Process{
		Name: p.Name, Hash: p.Hash, Description: p.Description, Failover: p.Failover, Allow: p.Allow,
		Inputs: make([]api.Input, len(p.Inputs)), Services: append([]string{}, p.Services()...),
	}
	for i, input := range p.Inputs {
		described.Inputs[i] = api.Input(input)
	}
	if s := p.Schedule; s != nil {
		described.Schedule = &api.Schedule{Cron: s.Cron, Timezone: s.Timezone, Input: s.Input, Overlap: string(s.Overlap), CatchUp: s.CatchUp.String()}
	}
	return described
}

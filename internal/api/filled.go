package api

// A filler returns a copy of itself with no nil list or map, so that clients never meet null where
// they loop. The original may be shared, and is left alone.
type filler[T any] interface{ filled() T }

func filled[T filler[T]](answer T, err error) (any, error) { return answer.filled(), err }

func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func fillEach[T filler[T]](items []T) []T {
	copies := make([]T, len(items))
	for i, item := range items {
		copies[i] = item.filled()
	}
	return copies
}

func (p Peers) filled() Peers { return Peers{Peers: fillEach(p.Peers)} }

func (p Peer) filled() Peer {
	p.Addresses = list(p.Addresses)
	return p
}

func (s Services) filled() Services {
	s.Services = fillEach(s.Services)
	return s
}

func (s Service) filled() Service {
	s.Providers = fillEach(s.Providers)
	return s
}

func (p Provider) filled() Provider {
	if p.Labels == nil {
		p.Labels = map[string]string{}
	}
	return p
}

func (r Registered) filled() Registered {
	r.Services, r.Triggers, r.Sources, r.Views, r.Warnings = list(r.Services), list(r.Triggers), list(r.Sources), list(r.Views), list(r.Warnings)
	return r
}

func (d Deployment) filled() Deployment {
	d.Processes, d.Warnings = list(d.Processes), list(d.Warnings)
	return d
}

func (p Processes) filled() Processes {
	p.Processes = fillEach(p.Processes)
	return p
}

func (p Process) filled() Process {
	p.Inputs, p.Services = list(p.Inputs), list(p.Services)
	return p
}

func (r Replica) filled() Replica {
	providers := make(map[string][]string, len(r.Providers))
	for service, peers := range r.Providers {
		providers[service] = list(peers)
	}
	r.Fragments, r.Providers, r.Subscriptions = fillEach(r.Fragments), providers, list(r.Subscriptions)
	return r
}

func (f Fragment) filled() Fragment {
	f.Steps = list(f.Steps)
	return f
}

func (i Instance) filled() Instance {
	i.Waiting, i.Steps, i.Actions = list(i.Waiting), list(i.Steps), list(i.Actions)
	return i
}

func (i Instances) filled() Instances {
	i.Instances, i.Unreachable = list(i.Instances), list(i.Unreachable)
	return i
}

package cluster

// Recovery is what making one peer the backbone's only voter would come to. It lists peers and
// processes by name.
type Recovery struct {
	Peer          string
	HasLog        bool     // else the state is rebuilt from the survivors' replicas
	Voters        []string // until now
	Survivors     []string // the other members that answered
	Silent        []string
	Processes     []string // that stay deployed
	LostProcesses []string // of whose current version no survivor has the definition
}

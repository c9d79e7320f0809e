package sim

import "testing"

func TestReplicaSeeds(t *testing.T) {
	t.Parallel()
	explore(t, RunReplicas, 500, []string{
		"lost message", "repeated gossip", "gossiped stamp", "partition", "one-way partition", "lost write", "failed save",
		"clock jump", "unsubscribed", "new source", "former source", "new member", "removal", "refused record", "former life",
	})
}

// In these a crash loses a subscription that others have heard of, and its owner then unsubscribes.
func TestAnUnsubscribeOutbidsALostSubscription(t *testing.T) {
	for _, seed := range []uint64{3041, 16592} {
		simulate(t, RunReplicas, seed, Options{})
	}
}

func TestAReplicaSeedReplaysExactly(t *testing.T) {
	t.Parallel()
	digests := map[uint64]bool{}
	for seed := range uint64(50) {
		digest := simulate(t, RunReplicas, seed, Options{}).Digest
		if simulate(t, RunReplicas, seed, Options{}).Digest != digest || digests[digest] {
			t.Errorf("seed %d does not have one run of its own", seed)
		}
		digests[digest] = true
	}
}

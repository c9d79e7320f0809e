package node

import (
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
)

// BenchmarkRoles is BenchmarkChain with `allow` on every service, for the peer's own token and for a named one.
func BenchmarkRoles(b *testing.B) {
	request := api.StartRequest{Process: "p", Input: []byte(`{"counter":0,"pad":"` + strings.Repeat("x", 178) + `"}`)}
	for _, by := range []*access.Caller{nil, {Name: "billing", Roles: []string{"finance", access.Operator, access.Viewer}}} {
		b.Run(by.String(), func(b *testing.B) {
			home := start(b, loopback(b, "a", nil, allowing(echo("on.a"), "finance")))
			start(b, loopback(b, "b", home, allowing(echo("on.b"), "finance")))
			start(b, loopback(b, "c", home, allowing(echo("on.c"), "finance")))
			deploy(b, home, chainOf("p", "bcabc", "LAST"))
			ctx := access.With(b.Context(), by)
			b.SetParallelism(256)
			b.ReportAllocs()
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if instance, err := home.peer.Start(ctx, request, time.Hour); err != nil || instance.Status != api.Completed {
						b.Errorf("%s: %v, %v", instance.Status, instance.Error, err)
					}
				}
			})
		})
	}
}

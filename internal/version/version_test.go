package version

import (
	"runtime/debug"
	"testing"
)

func TestRecorded(t *testing.T) {
	const hash, madeUp = "0123456789abcdef0123456789abcdef01234567", "v1.2.4-0.20260102030405-0123456789ab"
	osiris := func(version string) debug.Module { return debug.Module{Path: modulePath, Version: version} }
	checkout := []debug.BuildSetting{{Key: "vcs.revision", Value: hash}}
	for name, c := range map[string]struct {
		info debug.BuildInfo
		want Build
	}{
		"nothing":          {debug.BuildInfo{}, Build{"(devel)", ""}},
		"checkout":         {debug.BuildInfo{Main: osiris("v1.2.3+dirty"), Settings: checkout}, Build{"v1.2.3+dirty", hash}},
		"installed commit": {debug.BuildInfo{Main: osiris(madeUp)}, Build{madeUp, hash[:12]}},
		"installed tag":    {debug.BuildInfo{Main: osiris("v1.2.3")}, Build{"v1.2.3", ""}},
		"embedded": {
			debug.BuildInfo{Main: debug.Module{Path: "example.com/shop", Version: "v9.0.0"}, Deps: []*debug.Module{new(osiris("v1.2.3"))}, Settings: checkout},
			Build{"v1.2.3", ""},
		},
	} {
		if got := recorded(&c.info); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

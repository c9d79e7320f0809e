package trial

// bounds are counted and not timed, so that a slow machine gives the same verdict.
type bounds struct {
	work     int // of one run: attempts, and ticks that change something
	attempts int // at one call
	// Engines look again every 2 s for a missing provider or a stopped token, which changes nothing.
	// After idle such ticks in a row, an instance counts as at rest.
	idle int

	faults      int
	exploration int // work, over all the runs of one
}

var defaultBounds = bounds{work: 250_000, attempts: 10_000, idle: 1_500_000, faults: 2000, exploration: 200_000}

const (
	// computation is the work of a tick that only evaluates, since the engine makes those long.
	computation = 100
	// idleWhenStuck stands for bounds.idle once the instance is stuck, which most faults can cause.
	idleWhenStuck = 100
)

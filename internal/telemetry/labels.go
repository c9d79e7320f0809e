package telemetry

// Label values that no name can be.
const (
	labelOther      = "(other)"
	labelUndeployed = "(undeployed)"
)

// maxNames is how many processes, services or peers get series of their own.
const maxNames = 500

// byName holds something for each of the first maxNames names, and one for all the rest.
type byName[T any] struct {
	known map[string]T
	make  func(label string) T
}

func newByName[T any](make func(label string) T) byName[T] { return byName[T]{map[string]T{}, make} }

func (b byName[T]) get(name string) T {
	held, ok := b.known[name]
	if !ok && len(b.known) >= maxNames {
		name = labelOther
		held, ok = b.known[name]
	}
	if !ok {
		held = b.make(name)
		b.known[name] = held
	}
	return held
}

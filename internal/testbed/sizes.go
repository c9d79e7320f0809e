package testbed

import "testing"

// Sizes returns a size and ten times it, for a benchmark that shows how a cost grows. With -short
// they are only large enough to show that it runs.
func Sizes() []int {
	if testing.Short() {
		return []int{100, 1000}
	}
	return []int{10_000, 100_000}
}

package testbed

import (
	"os"
	"testing"
	"time"
)

// Patience bounds every wait. Only a failure uses it up, so it suits the slowest machine.
const Patience = 2 * time.Minute

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Lacks skips a test that this machine cannot run. With CI=true it fails instead.
func Lacks(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI may skip no test, and this one needs "+format, args...)
	}
	t.Skipf("needs "+format, args...)
}

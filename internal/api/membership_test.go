package api

import (
	"context"
	"time"
)

func (f *fakeBackend) Away(_ context.Context, name string, length time.Duration) (Absence, error) {
	return Absence{}, f.record("Away", name, length)
}

func (f *fakeBackend) Back(_ context.Context, name string) (Absence, error) {
	return Absence{}, f.record("Back", name)
}

func (f *fakeBackend) Leave(_ context.Context, wait time.Duration) (Departure, error) {
	return Departure{}, f.record("Leave", wait)
}

func (f *fakeBackend) Departure(context.Context) (Departure, error) {
	return Departure{}, f.record("Departure")
}

func (f *fakeBackend) Stakes(_ context.Context, names []string) (Stakes, error) {
	return Stakes{}, f.record("Stakes", names)
}

func (f *fakeBackend) Remove(_ context.Context, names []string) (Removal, error) {
	return Removal{}, f.record("Remove", names)
}

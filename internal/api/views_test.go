package api

import "context"

func (f *fakeBackend) Views(context.Context) (Views, error) { return Views{}, f.record("Views") }

func (f *fakeBackend) ViewRows(_ context.Context, filter ViewFilter) (ViewRows, error) {
	return ViewRows{}, f.record("ViewRows", filter)
}

func (f *fakeBackend) WatchView(_ context.Context, watch ViewWatch, _ func([]ViewEvent) error) error {
	return f.record("WatchView", watch)
}

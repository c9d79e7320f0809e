package api

import (
	"context"
	"encoding/json"
	"reflect"
	"testing"
)

func (f *fakeBackend) Views(context.Context) (Views, error) { return Views{}, f.record("Views") }

func (f *fakeBackend) ViewRows(_ context.Context, filter ViewFilter) (ViewRows, error) {
	return ViewRows{}, f.record("ViewRows", filter)
}

func (f *fakeBackend) WatchView(_ context.Context, watch ViewWatch, deliver func([]ViewEvent) error) error {
	if err := f.record("WatchView", watch); err != nil {
		return err
	}
	return deliver(viewEvents)
}

var viewEvents = []ViewEvent{
	{ID: "1", Change: &ViewChange{Op: "insert", Before: json.RawMessage(`null`), After: json.RawMessage(`{"a":1.10}`), Present: true, Last: true}},
	{ID: "2", Status: &View{Name: "v", State: ViewLagging, Lag: 2.5, Columns: []string{"a"}, Sources: []ViewSource{{Name: "s", Error: "two\nlines"}}}},
	{ID: "3", Gap: &ViewGap{Op: "gap", Message: "why"}},
	{ID: "4"},
}

func TestAWatchOfAViewCarriesEveryEvent(t *testing.T) {
	backend, watch := &fakeBackend{}, ViewWatch{Name: "a b", After: "x-1", OnlyChanges: true}
	var got []ViewEvent
	err := NewClient(serve(t, backend)).WatchView(t.Context(), watch, func(events []ViewEvent) error {
		got = append(got, events...)
		return nil
	})
	if !reflect.DeepEqual(got, viewEvents) || !reflect.DeepEqual(backend.called(), []any{"WatchView", watch}) {
		t.Errorf("%v gives %+v, and then %v", backend.called(), got, err)
	}
}

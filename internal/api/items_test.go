package api

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"testing"
)

func (f *fakeBackend) PutItem(_ context.Context, write ItemWrite) (Item, error) {
	return Item{Value: write.Value}, f.record("PutItem", write)
}

func (f *fakeBackend) RevokeItem(_ context.Context, write ItemWrite) (Item, error) {
	return Item{}, f.record("RevokeItem", write)
}

func (f *fakeBackend) GetItem(_ context.Context, key string) (Item, error) {
	return Item{}, f.record("GetItem", key)
}

func (f *fakeBackend) Items(_ context.Context, filter ItemFilter) (Items, error) {
	return Items{}, f.record("Items", filter)
}

var watchedEvents = []ItemEvent{
	{ID: "1", Change: &ItemChange{Item: Item{Key: "a", Value: json.RawMessage(`["<\n\ndata: 1>",1.10]`)}, Change: ItemPublished, Present: true}},
	{ID: "2", Status: &WatchStatus{Unreachable: []string{"b"}}},
	{ID: "3", Gap: &ItemGap{Change: ItemsMissed, Message: "two\nlines"}},
	{ID: "4"},
}

func (f *fakeBackend) WatchItems(_ context.Context, watch ItemWatch, deliver func([]ItemEvent) error) error {
	if err := f.record("WatchItems", watch); err != nil {
		return err
	}
	return errors.Join(deliver(watchedEvents), errors.New("it has ended"))
}

func TestAWatchCarriesEveryKindOfEvent(t *testing.T) {
	backend := &fakeBackend{}
	client := NewClient(serve(t, backend))
	var events []ItemEvent
	watch := ItemWatch{Pattern: "a/**", After: "0", OnlyChanges: true}
	err := client.WatchItems(t.Context(), watch, func(more []ItemEvent) error {
		events = append(events, more...)
		return nil
	})
	if _, broken := errors.AsType[*UnreachableError](err); !broken || !reflect.DeepEqual(events, watchedEvents) || backend.called()[1] != watch {
		t.Errorf("%+v gave %+v, and then %v", backend.called(), events, err)
	}
}

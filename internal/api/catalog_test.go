package api

import "context"

func (f *fakeBackend) AddDocuments(_ context.Context, texts []DocumentText, private bool) (AddedDocuments, error) {
	return AddedDocuments{}, f.record("AddDocuments", texts, private)
}

func (f *fakeBackend) RemoveDocument(_ context.Context, name, scope string) (RemovedDocument, error) {
	return RemovedDocument{}, f.record("RemoveDocument", name, scope)
}

func (f *fakeBackend) Subscribe(_ context.Context, name, rule string) (Subscription, error) {
	return Subscription{}, f.record("Subscribe", name, rule)
}

func (f *fakeBackend) Unsubscribe(_ context.Context, name string) error {
	return f.record("Unsubscribe", name)
}

func (f *fakeBackend) Contents(context.Context) (Contents, error) {
	return Contents{}, f.record("Contents")
}

func (f *fakeBackend) Lookup(_ context.Context, query Lookup) (Resources, error) {
	return Resources{}, f.record("Lookup", query)
}

func (f *fakeBackend) Explain(_ context.Context, rule string) (Explanation, error) {
	return Explanation{}, f.record("Explain", rule)
}

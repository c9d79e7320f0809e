package api

import "context"

func (f *fakeBackend) PreviewCancel(_ context.Context, selector Selector) (Preview, error) {
	return Preview{}, f.record("PreviewCancel", selector)
}

func (f *fakeBackend) PreviewRetry(_ context.Context, selector Selector) (Preview, error) {
	return Preview{}, f.record("PreviewRetry", selector)
}

func (f *fakeBackend) CancelMany(_ context.Context, request BulkCancel) (Tally, error) {
	return Tally{}, f.record("CancelMany", request)
}

func (f *fakeBackend) RetryMany(_ context.Context, request BulkRetry) (Tally, error) {
	return Tally{}, f.record("RetryMany", request)
}

package operation

import "context"

type progressKey struct{}

// WithProgress returns a context in which long operations report their progress to f. Calls of f may come from any
// goroutine, but never overlap.
func WithProgress(ctx context.Context, f func(done, total uint64)) context.Context {
	return context.WithValue(ctx, progressKey{}, f)
}

// ReportProgress calls the function that [WithProgress] set, if there is one.
func ReportProgress(ctx context.Context, done, total uint64) {
	if f, ok := ctx.Value(progressKey{}).(func(done, total uint64)); ok {
		f(done, total)
	}
}

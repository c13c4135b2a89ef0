package httpserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"

	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/problem"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

// Querier runs one emission through the topology that reads its stream, and returns the JSON of each result.
type Querier interface {
	Query(ctx context.Context, emission pipeline.Emission) (results [][]byte, err error)
}

// runQuery runs the request's single emission through its topology, and sets the response body to the result.
func (x *exchange) runQuery() error {
	if len(x.emissions) == 0 && (x.isRejectedByHandler() || x.reply.Body != nil) {
		return nil // the handler has supplied the response
	}
	if len(x.emissions) != 1 {
		return newProblem(http.StatusUnprocessableEntity, "a query is one item, not %d", len(x.emissions))
	}
	options := x.route.query
	ctx, cancel := context.WithTimeout(x.request.Context(), options.Timeout)
	defer cancel()
	results, err := x.server.options.Querier.Query(ctx, x.emissions[0])
	switch {
	case err == nil && len(results) == 1 && !options.List:
		x.reply.Body = results[0]
	case err == nil:
		x.reply.Body = fmt.Appendf(nil, "[%s]", bytes.Join(results, []byte(",")))
	case ctx.Err() != nil:
		return newProblem(http.StatusGatewayTimeout, "the query had no answer within %v", options.Timeout)
	case errors.Is(err, engine.ErrBusy):
		return newProblem(http.StatusServiceUnavailable, "%v", err)
	case pipeline.IsPermanent(err) && !errors.As(err, new(*routes.Problem)):
		return newProblem(http.StatusUnprocessableEntity, "%s", problem.Truncate(err.Error()))
	}
	x.emissions = nil // a query stores no emissions
	return err
}

package httpserver

import (
	"bytes"

	"example.com/headgate/internal/handle"
	"example.com/headgate/routes"
)

// initRequest sets r to describe x's request. r.Raw and r's caller point into x, so they are valid only until x is reset.
func initRequest[T any](x *exchange, r *routes.Request[T]) {
	*r = routes.Request[T]{Item: 1, Raw: x.body, Header: x.request.Header, Zone: x.route.zone}
	state := handle.Pointer(r)
	state.Params, state.Server, state.Request = x.params, x.server, x.request
	if x.auth.Caller.Scheme != "" {
		state.Caller = &x.auth.Caller
	}
	if x.request.URL.RawQuery != "" {
		r.Query = x.request.URL.Query()
	}
}

// prepareTemplate returns the template for the requests of a typed handler. It shares no memory with x's buffers,
// because such a handler may keep its request.
func (x *exchange) prepareTemplate() *routes.Request[routes.Object] {
	template := &x.handlerRequest
	initRequest(x, template)
	template.Raw = bytes.Clone(template.Raw)
	if state := handle.Pointer(template); state.Caller != nil {
		state.Caller = new(*state.Caller)
	}
	return template
}

// handleUndecoded calls the handler once, for a route whose body type is []byte or [routes.NoBody].
func (x *exchange) handleUndecoded() error {
	template := x.prepareTemplate()
	request, body := x.route.newRequest(template)
	if raw, ok := body.(*[]byte); ok {
		*raw = template.Raw
	}
	return x.addReply(x.route.callHandler(x.request.Context(), request))
}

// handleTyped decodes and validates every item of the body, and then calls the handler for each.
func (x *exchange) handleTyped() error {
	type decodedItem struct {
		number  int
		request any
	}
	template := x.prepareTemplate()
	var decoded []decodedItem
	text, err := x.GetText()
	if err != nil {
		return err
	}
	err = x.forEachItem(text, func(number int, o routes.Object) error {
		template.Item = number
		request, body := x.route.newRequest(template)
		err := x.decode(o, body)
		if err == nil {
			decoded = append(decoded, decodedItem{number, request})
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, item := range decoded {
		reply, err := x.route.callHandler(x.request.Context(), item.request)
		if err != nil && x.deadLetterItem(item.number, err) {
			continue
		} else if err != nil && len(decoded) > 1 {
			err = attributeToItem(err, item.number)
		} else if x.items != nil {
			x.items[item.number-1].emissionCount = len(reply.Emissions)
		}
		if err = x.addReply(reply, err); err != nil || x.isRejectedByHandler() {
			return err
		}
	}
	return nil
}

package httpserver

import (
	"cmp"
	"net/http"

	"example.com/headgate/internal/handle"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

// maxEncodedBytes is the maximum total size of one request's payloads, which is the log's limit on a batch.
const maxEncodedBytes = 64 << 20

// handleTranscoded makes one emission of each item, with the payload that the route's transcoder writes.
func (x *exchange) handleTranscoded() error {
	text, transcode, err := x.unwrap()
	if err != nil {
		return err
	} else if transcode == nil {
		transcode = x.route.transcoder
	}
	initRequest(x, &x.handlerRequest)
	x.encoded, x.payloads = x.encoded[:0], x.payloads[:0]
	err = x.forEachItem(text, func(item int, o routes.Object) error {
		x.handlerRequest.Item, x.handlerRequest.Body = item, o
		encoded, err := transcode(x.encoded, &x.handlerRequest)
		if err != nil {
			return err
		} else if len(encoded) > maxEncodedBytes {
			return newProblem(http.StatusRequestEntityTooLarge, "the request's events take more than the limit of %d MiB", maxEncodedBytes>>20)
		}
		x.payloads = append(x.payloads, payload{&x.encoded, len(x.encoded), len(encoded)})
		if x.encoded = encoded; x.items != nil {
			x.items[item-1].emissionCount = 1
		}
		return nil
	})
	// Payloads can be much larger than the body, so reserve the difference too.
	if err := cmp.Or(err, x.reserveBytes(max(0, len(x.encoded)-len(x.body)))); err != nil {
		return err
	}
	for i := range x.payloads {
		x.emissions = append(x.emissions, pipeline.Emission{Stream: x.route.streams[0].Name, Value: &x.payloads[i]})
	}
	return nil
}

func (x *exchange) unwrap() (items []byte, transcode routes.Transcoder, err error) {
	if x.route.unwrapper == nil {
		items, err = x.GetText()
		return items, nil, err
	}
	e := new(routes.Envelope)
	initRequest(x, &e.Request)
	*handle.Pointer(e) = x
	e.Body = e.Raw
	return x.route.unwrapper(e)
}

// payload is a range of a buffer. It stores offsets, because the buffer may be reallocated as it grows.
type payload struct {
	buffer     *[]byte
	start, end int
}

// AppendJSON implements [pipeline.JSONAppender].
func (p *payload) AppendJSON(dst []byte) []byte { return append(dst, (*p.buffer)[p.start:p.end]...) }

// Redact implements [routes.Envelope.Redact].
func (x *exchange) Redact(object []byte) []byte { return x.route.redactor.apply(object) }

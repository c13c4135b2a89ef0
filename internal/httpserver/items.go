package httpserver

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"net/http"

	"example.com/headgate/internal/handle"
	"example.com/headgate/internal/httpserver/jsonscan"
	"example.com/headgate/internal/problem"
	"example.com/headgate/routes"
)

// itemSplitter splits a body into items. The body is an object, an array of objects, or a sequence of either.
type itemSplitter struct {
	*exchange
	text           []byte
	visit          func(visitItem int, o routes.Object) error
	hasItemOptions bool
	itemNumber     int // of the current item, counting from 1
	faults         []routes.Fault
}

// forEachItem calls visit with each item, which is valid only during the call. It continues after a 422 from visit, so
// that one response lists all the faults, and stops at any other error.
func (x *exchange) forEachItem(text []byte, visit func(item int, o routes.Object) error) (err error) {
	s := itemSplitter{exchange: x, text: text, visit: visit, hasItemOptions: x.route.hasItemOptions()}
	if s.hasItemOptions {
		initRequest(x, &x.optionRequest)
	}
	i := s.skipSeparators(0)
	if i == len(text) {
		return newProblem(http.StatusBadRequest, "the body is empty; send a JSON object")
	}
	for i < len(text) {
		if text[i] == '[' {
			i, err = s.splitArray(i)
		} else {
			i, err = s.visitItem(i)
		}
		if err != nil {
			return err
		}
		i = s.skipSeparators(i)
	}
	if len(s.faults) > 0 {
		return routes.Invalid(s.faults...)
	}
	return nil
}

// skipSeparators returns the offset after any white space, RFC 7464 record separators and byte order marks from offset
// i. Concatenated files may each start with a byte order mark.
func (s *itemSplitter) skipSeparators(i int) int {
	const byteOrderMark = "\uFEFF"
	for {
		switch i = jsonscan.SkipSpace(s.text, i); {
		case jsonscan.ByteAt(s.text, i) == 0x1E:
			i++
		case bytes.HasPrefix(s.text[i:], []byte(byteOrderMark)):
			i += len(byteOrderMark)
		default:
			return i
		}
	}
}

func (s *itemSplitter) splitArray(i int) (end int, err error) {
	if i = jsonscan.SkipSpace(s.text, i+1); jsonscan.ByteAt(s.text, i) == ']' {
		return i + 1, nil
	}
	for {
		if i, err = s.visitItem(i); err != nil {
			return 0, err
		}
		switch i = jsonscan.SkipSpace(s.text, i); jsonscan.ByteAt(s.text, i) {
		case ',':
			i = jsonscan.SkipSpace(s.text, i+1)
		case ']':
			return i + 1, nil
		default:
			return 0, s.newSyntaxError(i, "", `"," or "]" must follow an item of an array`)
		}
	}
}

func (s *itemSplitter) visitItem(start int) (end int, err error) {
	limits := &s.server.options.Limits
	if s.itemNumber++; s.itemNumber > limits.Emissions {
		return 0, s.newTooManyEventsError()
	}
	s.scanner.Members = s.scanner.Members[:0]
	isObject := jsonscan.ByteAt(s.text, start) == '{'
	if isObject {
		end = s.scanner.ScanObject(s.text, start, limits.Depth)
	} else {
		end = s.scanner.ScanValue(s.text, start, limits.Depth)
	}
	if s.hasItemOptions {
		s.items = append(s.items, itemState{})
	}
	switch {
	case end < 0:
		return s.handleInvalidItem(start, end == jsonscan.TooDeep)
	case isObject:
		o := s.newObject(s.text[start:end])
		if s.hasItemOptions {
			o, err = s.applyItemOptions(s.itemNumber, o)
		}
		if err == nil {
			err = s.visit(s.itemNumber, o)
		}
	default:
		if s.hasItemOptions {
			s.items[s.itemNumber-1].json = s.route.redactor.apply(s.text[start:end])
		}
		err = routes.Invalid(routes.Fault{Cause: "must be an object, not " + describeKind(jsontext.Value(s.text[start:end]).Kind())})
	}
	if err == nil || s.deadLetterItem(s.itemNumber, err) {
		return end, nil
	}
	return end, s.collectFaults(attributeToItem(err, s.itemNumber))
}

// handleInvalidItem makes a dead letter of the item at start, which the scanner rejected, and returns its end offset.
// If the route or the item does not allow that, it returns a 400.
func (s *itemSplitter) handleInvalidItem(start int, isTooDeep bool) (end int, err error) {
	cause := "has a key twice, or text that is not valid Unicode"
	if isTooDeep {
		cause = fmt.Sprintf("is nested past the limit of %d levels", s.server.options.Limits.Depth)
	}
	if s.route.deadLetterInvalid {
		if size, ok := s.deadLetterMalformedItem(s.itemNumber, s.text[start:], cause); ok {
			return start + size, nil
		}
	}
	if isTooDeep {
		return 0, newFaultProblem(http.StatusBadRequest, routes.Fault{Item: s.itemNumber, Cause: cause})
	}
	return 0, s.describeSyntaxError(start)
}

// collectFaults appends the faults of a 422 to s.faults. It returns an error if err is not a 422, or the fault limit is
// reached.
func (s *itemSplitter) collectFaults(err error) error {
	p, ok := errors.AsType[*routes.Problem](err)
	if !ok || p.Status != http.StatusUnprocessableEntity {
		return err
	}
	if s.faults = append(s.faults, p.Faults...); len(s.faults) >= problem.MaxFaults {
		return routes.Invalid(s.faults...)
	}
	return nil
}

// describeSyntaxError returns a 400 that says why the item at offset start is not valid JSON.
func (s *itemSplitter) describeSyntaxError(start int) error {
	_, err := jsontext.NewDecoder(bytes.NewBuffer(s.text[start:])).ReadValue()
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || errors.Is(err, io.ErrUnexpectedEOF) {
		return s.newSyntaxError(len(s.text), "", "the body ends too soon")
	}
	return s.newSyntaxError(start+int(syntax.ByteOffset), formatFieldPath(syntax.JSONPointer), syntax.Err.Error())
}

func (s *itemSplitter) newSyntaxError(offset int, field, cause string) error {
	before := s.text[:offset]
	line, column := 1+bytes.Count(before, []byte("\n")), offset-bytes.LastIndexByte(before, '\n')
	return newFaultProblem(http.StatusBadRequest, routes.Fault{
		Item: s.itemNumber, Field: field, Cause: fmt.Sprintf("bad JSON at line %d, byte %d: %s", line, column, cause),
	})
}

func describeKind(kind jsontext.Kind) string {
	switch kind {
	case '"':
		return "text"
	case '0':
		return "a number"
	case '[':
		return "a list"
	case '{':
		return "an object"
	}
	return kind.String() // true, false or null
}

// newObject returns the Object for text, which x.scanner has just scanned.
func (x *exchange) newObject(text []byte) routes.Object {
	x.object.JSON, *handle.Pointer(&x.object) = text, x.scanner.Members
	return x.object
}

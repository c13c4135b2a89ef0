package config

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"example.com/headgate/handlers"
	"example.com/headgate/internal/httpserver"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
	"example.com/headgate/routes"
)

// route is one item under routes in headgate.yaml.
type route struct {
	Path    string         `json:"path"`
	Method  string         `json:"method"`
	Handler string         `json:"handler"`
	Stream  stream         `json:"stream"`
	Fields  pipeline.Names `json:"fields"`
	With    jsontext.Value `json:"with"`
	routeOptions
}

// stream is a route's `stream`: a name, or a mapping with an expression that selects among several names.
type stream struct {
	name  string
	By    string         `json:"by"`
	Among pipeline.Names `json:"among"`
}

// UnmarshalJSONFrom accepts both the long form, a mapping, and the short form.
func (s *stream) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	type choice stream
	err := decodeLongOrShortForm(d, (*choice)(s), &s.name)
	if len(s.Among) > 0 {
		s.name = s.Among[0]
	} else if s.By != "" {
		return errors.New("by needs among, the list of the streams that it may choose")
	}
	return err
}

func (c *Config) addRoutes(app App, doc *document, f mainFile) error {
	c.Routes = slices.Clone(app.Routes)
	var errs []error
	lookups := map[*routes.Route]value.FieldLookup{}
	proxy, _ := parseProxy(string(f.Proxy)) // addResources reports an invalid proxy
	for i, entry := range f.Routes {
		r, handler, err := readRoute(app, doc, jsontext.Pointer("/routes/"+strconv.Itoa(i)), entry, proxy)
		if errs = append(errs, err); r != nil {
			c.Routes = append(c.Routes, r)
			if emitsItemsUnchanged(handler) {
				lookups[r] = httpserver.NewFieldLookup(r)
			}
		}
	}
	choice := cmp.Or(f.Stock, &stock{enabled: len(app.Routes)+len(f.Routes) == 0})
	if c.Stock = choice.enabled; c.Stock {
		for _, r := range handlers.Stock() {
			if err := choice.apply(r, doc, "/stock", proxy); err != nil {
				return errors.Join(append(errs, err)...)
			}
			c.Routes = append(c.Routes, r)
		}
	}
	c.addFieldLookups(lookups)
	return errors.Join(errs...)
}

func readRoute(app App, doc *document, pointer jsontext.Pointer, entry jsontext.Value, proxy *url.URL) (*routes.Route, routes.Handler, error) {
	var r route
	if err := doc.decode(pointer, entry, &r); err != nil {
		return nil, nil, err
	}
	if r.Path == "" || r.Handler == "" || r.Stream.name == "" {
		return nil, nil, doc.errorf(pointer, "a route needs a path, a handler and a stream")
	}
	handler, err := instantiateComponent(doc, pointer, "handler", app.handlers(), r.Handler, r.With)
	if err != nil {
		return nil, nil, err
	}
	built, err := handler.Route(cmp.Or(strings.ToUpper(r.Method), http.MethodPost), r.Path, r.Stream.name)
	if err != nil {
		return nil, nil, doc.errorf(pointer, "%w", err)
	}
	if len(r.Fields) > 0 {
		built.Fields(r.Fields...)
	}
	if len(r.Stream.Among) > 0 {
		built.StreamBy(r.Stream.By, r.Stream.Among...)
	}
	return built, handler, r.apply(built, doc, pointer, proxy)
}

package deployment

import (
	"errors"
	"slices"

	"example.com/headgate/internal/config"
	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/httpserver"
	"example.com/headgate/pipeline"
)

// Check returns every mistake in a configuration. c and loadErr are the results of [config.Load]. It opens no store.
func Check(c *config.Config, loadErr error) error {
	if c == nil || slices.Contains(c.Routes, nil) { // without valid routes, every topology would report missing streams
		return loadErr
	} else if loadErr != nil && slices.ContainsFunc(c.Topologies, func(s pipeline.Spec) bool { return len(s.Bolts) == 0 }) {
		return loadErr // a file that could not be parsed would also be reported as having no bolts
	}
	_, _, compileErr := Compile(c, NewPlaceholderStores(c))
	_, routesErr := httpserver.OpenAPI(c.Routes)
	errs := []error{loadErr, routesErr, c.CheckExposure(), compileErr}
	for name := range c.Stores {
		errs = append(errs, checkStore(c, name))
	}
	return errors.Join(errs...)
}

// NewOfflineEnvironment is [NewEnvironment] with placeholder stores, for topologies that are checked and never run.
func NewOfflineEnvironment(c *config.Config) engine.Environment {
	return NewEnvironment(c, NewPlaceholderStores(c))
}

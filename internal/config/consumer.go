package config

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"slices"
	"strings"
	"time"

	"example.com/headgate/internal/consumers"
	"example.com/headgate/pipeline"
)

// consumer is one item under consumers in headgate.yaml.
type consumer struct {
	From     pipeline.Names `json:"from"`
	Token    expandedList   `json:"token"`
	Start    string         `json:"start"`
	Timeout  time.Duration  `json:"timeout"`
	Attempts int            `json:"attempts"`
}

// addConsumers adds the topology and the routes of each consumer.
func (c *Config) addConsumers(doc *document, parts pipeline.Pairs[jsontext.Value]) error {
	var errs []error
	for _, entry := range parts {
		errs = append(errs, c.addConsumer(doc, entry))
	}
	slices.SortFunc(c.Topologies, func(a, b pipeline.Spec) int { return strings.Compare(a.Name, b.Name) })
	return errors.Join(errs...)
}

func (c *Config) addConsumer(doc *document, entry pipeline.Pair[jsontext.Value]) error {
	pointer := jsontext.Pointer("/consumers").AppendToken(entry.Name)
	var settings consumer
	if err := doc.decode(pointer, entry.Value, &settings); err != nil {
		return err
	}
	if other := c.FindTopology(entry.Name); other.Name != "" {
		return doc.errorf(pointer, "consumer %q has the name of a topology in %s; rename one", entry.Name, cmp.Or(other.Origin, "Go"))
	}
	spec, served, err := c.consumers.Declare(entry.Name, consumers.Options{
		Streams: settings.From, Tokens: toStrings(settings.Token), Timeout: settings.Timeout, Attempts: settings.Attempts,
	})
	if err != nil {
		return doc.errorf(pointer, "consumer %q: %w", entry.Name, err)
	}
	spec.Origin = doc.formatOrigin(pointer)
	spec.StartOldest, err = parseStart(doc, pointer, settings.Start)
	c.Consumers, c.Topologies, c.Routes = append(c.Consumers, entry.Name), append(c.Topologies, spec), append(c.Routes, served...)
	return err
}

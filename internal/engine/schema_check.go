package engine

import (
	"fmt"
	"slices"

	"example.com/headgate/internal/handle"
	"example.com/headgate/internal/suggest"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// DeclarePassThrough declares the output of a bolt that emits only tuples that it received. The fields and the JSON
// Schemas of its inputs then describe its outputs too.
func DeclarePassThrough(d *pipeline.Declaration) {
	(*handle.Pointer(d)).(*boltDeclaration).node.passesThrough = true
	d.Output(d.Fields()...)
}

// checkReads compares the undeclared fields that n reads with the JSON Schemas of its input streams. A field that they
// forbid is an error, and one that they do not list is a warning.
func (c *compiler) checkReads(n *node, reads []value.FieldRead) {
	for _, read := range reads {
		lookups := c.findFieldLookups(read.Streams)
		if lookups == nil {
			continue
		}
		presence, candidates := value.MergeLookups(lookups)(read.Path)
		switch suggestion := suggest.Among(read.Path, candidates); presence {
		case value.Forbidden:
			c.addBoltError(n.BoltSpec, fmt.Errorf("the JSON Schema of stream %q allows no field %q%s", read.Streams[0], read.Path, suggestion))
		case value.Unlisted:
			n.warnings = append(n.warnings,
				c.wrapBoltError(n.BoltSpec, fmt.Errorf("the JSON Schema of stream %q lists no field %q%s", read.Streams[0], read.Path, suggestion)))
		case value.Possible:
		}
	}
}

// findFieldLookups returns the lookup of each of streamNames, or nil if one of them has none.
func (c *compiler) findFieldLookups(streamNames []string) (lookups []value.FieldLookup) {
	for _, name := range streamNames {
		if producer := c.streams[name].producer; producer != nil && producer.passesThrough {
			var inputNames []string
			for _, input := range producer.inputs {
				inputNames = append(inputNames, input.Name)
			}
			upstream := c.findFieldLookups(inputNames)
			if upstream == nil {
				return nil
			}
			lookups = append(lookups, value.MergeLookups(upstream))
			continue
		}
		i := slices.IndexFunc(c.env.Resources, func(r NamedResource) bool {
			_, isLookup := r.Value.(value.FieldLookup)
			return isLookup && r.Name == name
		})
		if i < 0 || c.streams[name].producer != nil { // a partitioned spout may reuse the name of a route's stream
			return nil
		}
		lookups = append(lookups, c.env.Resources[i].Value.(value.FieldLookup))
	}
	return lookups
}

// Warnings returns the probable mistakes that did not stop the topology from compiling.
func (t *Topology) Warnings() (warnings []error) {
	for _, n := range t.nodes {
		warnings = append(warnings, n.warnings...)
	}
	return warnings
}

package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"example.com/headgate/internal/suggest"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// Environment is what a topology may refer to.
type Environment struct {
	// Streams are the streams in the log.
	Streams []pipeline.Schema
	// Queries are the streams of query routes. A topology that reads one answers its queries, and reads no other
	// stream.
	Queries   []pipeline.Schema
	Resources []NamedResource
	// MemoryBudget, if set, is shared with other topologies.
	MemoryBudget *MemoryBudget
	// DescribeReset, if set, returns the command that deletes a bolt's state, for error messages.
	DescribeReset func(topology, bolt string) string
}

// Names become file names and parts of stream names.
var validName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_-]{0,63}$`)

const nameRule = "a name is 1 to 64 letters, digits, '_' and '-'"

// CheckName returns an error if name is not valid for a topology or a bolt.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return errors.New(nameRule)
	}
	return nil
}

// Compile checks spec and builds its graph. The error lists every mistake that it found.
func Compile(spec pipeline.Spec, env Environment) (*Topology, error) {
	c := compiler{Topology: newTopology(spec, env), failed: map[string]bool{}}
	for _, schema := range slices.Concat(env.Streams, env.Queries) {
		c.streams[schema.Name] = newStream(schema)
		c.streams[schema.Name].logName = schema.Name
	}
	switch {
	case !validName.MatchString(spec.Name):
		c.addTopologyError(nameRule)
	case len(spec.Bolts) == 0:
		c.addTopologyError("no bolts are declared; add at least one")
	case spec.MaxPending < 0 || c.timeout < 10*time.Millisecond:
		c.addTopologyError("max_pending must be above zero, and timeout at least 10ms")
	}
	for _, s := range spec.Spouts {
		c.declareSpout(s)
	}
	// A bolt's outputs follow from its inputs, so bolts are declared in graph order.
	waiting := c.filterValidBolts()
	for {
		i := slices.IndexFunc(waiting, c.hasAllInputs)
		if i < 0 {
			break
		}
		c.declareBolt(waiting[i])
		waiting = slices.Delete(waiting, i, i+1)
	}
	c.reportUnresolvedInputs(waiting)
	if len(c.errs) == 0 {
		c.checkGraph()
		c.markPathsToState()
	}
	if len(c.errs) > 0 {
		return nil, errors.Join(c.errs...)
	}
	return c.Topology, nil
}

type compiler struct {
	*Topology
	errs   []error
	failed map[string]bool
}

func (c *compiler) addTopologyError(format string, args ...any) {
	where := strings.TrimPrefix(fmt.Sprintf("%s: topology %q", c.spec.Origin, c.spec.Name), ": ")
	c.errs = append(c.errs, fmt.Errorf("%s: %w", where, fmt.Errorf(format, args...)))
}

func (c *compiler) addBoltError(b pipeline.BoltSpec, err error) {
	c.failed[b.Name] = true
	c.errs = append(c.errs, c.wrapBoltError(b, err))
}

// wrapBoltError prefixes err with the origin and the name of b.
func (c *compiler) wrapBoltError(b pipeline.BoltSpec, err error) error {
	kind := "bolt"
	if b.Bolt == nil {
		kind = "spout"
	}
	origin := cmp.Or(b.Origin, c.spec.Origin, fmt.Sprintf("topology %q", c.spec.Name))
	return fmt.Errorf("%s: %s %q: %w", origin, kind, b.Name, err)
}

// findStreams returns the stream called name or, if there is none, every stream called "BOLT.name".
func (c *compiler) findStreams(name string) (found []*stream) {
	if s := c.streams[name]; s != nil {
		return []*stream{s}
	}
	for full, s := range c.streams {
		if full == s.Name && strings.HasSuffix(full, "."+name) {
			found = append(found, s)
		}
	}
	return found
}

// filterValidBolts reports the bolts whose name, inputs or parallelism are invalid, and returns the others.
func (c *compiler) filterValidBolts() (bolts []pipeline.BoltSpec) {
	seen := map[string]bool{}
	for _, b := range c.spec.Bolts {
		switch {
		case !validName.MatchString(b.Name):
			c.addBoltError(b, errors.New(nameRule))
		case seen[b.Name]:
			c.addBoltError(b, errors.New("another bolt has this name"))
		case len(b.From) == 0:
			c.addBoltError(b, errors.New("no input is declared; name a stream in `from`"))
		case b.Parallelism < 0 || b.Parallelism > maxParallelism:
			c.addBoltError(b, fmt.Errorf("parallelism must be between 1 and %d", maxParallelism))
		default:
			bolts = append(bolts, b)
		}
		seen[b.Name] = true
	}
	return bolts
}

func (c *compiler) hasAllInputs(b pipeline.BoltSpec) bool {
	return !slices.ContainsFunc(b.From, func(in pipeline.Input) bool { return len(c.findStreams(in.Stream.Name)) == 0 })
}

func (c *compiler) newNode(b pipeline.BoltSpec) *node {
	b.Parallelism = max(b.Parallelism, 1)
	return &node{
		BoltSpec: b, index: len(c.nodes), firstTask: c.tasks, salt: xxhash.Sum64String(c.spec.Name + "/" + b.Name),
		outputs: map[string]*stream{}, batchSize: defaultBatchSize, stats: new(boltStats),
	}
}

func (c *compiler) declareBolt(b pipeline.BoltSpec) {
	n := c.newNode(b)
	d, recorder := c.newDeclaration(n), new(value.ReadRecorder)
	for _, in := range b.From {
		s := c.findStreams(in.Stream.Name)[0]
		if err := n.subscribe(s, in.Grouping); err != nil {
			c.addBoltError(b, err)
		}
		input := value.WithRecorder(s.Schema, recorder)
		for _, field := range in.Grouping.Fields {
			_, _ = value.CheckField([]pipeline.Schema{input}, field) // records the read; subscribe has reported any error
		}
		d.public.Inputs = append(d.public.Inputs, input)
	}
	declared := c.declareComponent(n, b.Bolt, func() (err error) {
		if n.executor, err = b.Bolt.Declare(&d.public); err == nil {
			err = n.classifyExecutor(d)
		}
		return err
	})
	reads := recorder.Stop()
	c.checkReads(n, reads)
	if !declared {
		return
	}
	n.stats.sampler.setReads(reads)
	if c.nodes, c.tasks = append(c.nodes, n), c.tasks+n.Parallelism; n.state != nil {
		c.statefulTaskCount += n.Parallelism
	}
	if next := d.nextBolt; next != nil {
		next.From, next.Origin, next.Parallelism = []pipeline.Input{{Stream: pipeline.Schema{Name: b.Name}}}, b.Origin, b.Parallelism
		c.declareBolt(*next)
	}
}

// declareComponent validates a bolt's or spout's properties, calls declare, and registers its output streams. It
// reports whether that succeeded.
func (c *compiler) declareComponent(n *node, component any, declare func() error) bool {
	n.component = component
	err := checkProperties(component)
	if err == nil {
		err = recoverPanic(declare)
	}
	if err == nil {
		err = n.applyDeclaredFields()
	}
	for _, s := range n.outputs {
		// A partitioned topology cannot read a route's stream, so its spout may reuse that stream's name.
		if err == nil && c.streams[s.Name] != nil && n.group == nil {
			err = fmt.Errorf("another stream is also named %q; rename this one", s.Name)
		}
	}
	if err != nil {
		c.addBoltError(n.BoltSpec, err)
		return false
	}
	for _, s := range n.outputs {
		s.producer, c.streams[s.Name] = n, s
	}
	return true
}

// checkGraph makes the checks that need every bolt to be declared.
func (c *compiler) checkGraph() {
	if c.tasks > maxTasks {
		c.addTopologyError("%d tasks exceed the limit of %d; lower the parallelism", c.tasks, maxTasks)
	}
	for _, n := range c.nodes {
		for _, in := range n.From {
			if found := c.findStreams(in.Stream.Name); len(found) > 1 {
				c.addBoltError(n.BoltSpec, fmt.Errorf("several bolts emit on %q; say which, as in %q", in.Stream.Name, found[0].Name))
			}
		}
	}
	for _, s := range c.spouts {
		for _, out := range s.outputs {
			if len(out.subscribers) == 0 {
				c.addBoltError(s.BoltSpec, fmt.Errorf("nothing reads its stream %q", out.Name))
			}
		}
		if s.group != nil {
			c.checkPartitioned(s)
		}
	}
	if slices.ContainsFunc(c.env.Queries, func(q pipeline.Schema) bool { return len(c.streams[q.Name].subscribers) > 0 }) {
		c.checkQuery()
	}
}

// reportUnresolvedInputs adds an error for each input of unresolved that no stream matches, unless an earlier error
// explains it.
func (c *compiler) reportUnresolvedInputs(unresolved []pipeline.BoltSpec) {
	isUnresolved := func(name string) bool {
		return slices.ContainsFunc(unresolved, func(b pipeline.BoltSpec) bool { return b.Name == name })
	}
	for _, b := range unresolved {
		for _, in := range b.From {
			name := in.Stream.Name
			producer, _, _ := strings.Cut(name, ".")
			switch {
			case len(c.findStreams(name)) > 0 || c.failed[producer] || isUnresolved(producer):
			case slices.ContainsFunc(c.nodes, func(n *node) bool { return n.Name == name && len(n.outputs) == 0 }):
				c.addBoltError(b, fmt.Errorf("input %q is a bolt that emits nothing", name))
			default:
				c.addBoltError(b, fmt.Errorf("input stream %q does not exist%s", name, suggest.Among(name, slices.Collect(maps.Keys(c.streams)))))
			}
		}
	}
	if len(unresolved) > 0 && len(c.errs) == 0 {
		var names []string
		for _, b := range unresolved {
			names = append(names, b.Name)
		}
		c.addBoltError(unresolved[0], fmt.Errorf("there is a cycle among %s", strings.Join(names, ", ")))
	}
}

package cli_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate"
	"example.com/headgate/internal/config"
	"example.com/headgate/internal/testserver"
	"example.com/headgate/pipeline"
)

func TestCheckListsEveryMistakeWithItsLine(t *testing.T) {
	s := newTestGateway(t, `bolts:
  a: {use: fliter, from: in}
  b: {use: filter, from: in, with: {wher: x}}
  c: {use: filter, from: inn, with: {where: x}}
  d: {use: filter, from: in, with: {where: totl > 1}}
  e: {use: filter, from: in, with: {where: "total >"}}
  f: {use: filter, from: in, with: {where: 1 + 2}}
  g: {use: write, from: a, with: {key: k}}`)
	s.writeFile("topologies/u.yaml", "bolts:\n  a: {use: log, from: b}\n  b: {use: log, from: a}")
	s.writeFile("headgate.yaml", "routes: [{path: /in, handler: json, stream: in, fields: [total]}]\nstores: {other: cassandra://db}")
	output := s.mustFail("check")
	for _, expected := range []string{
		`t.yaml:2: .*did you mean "filter"`, `t.yaml:3: .*did you mean "where"`, `t.yaml:4: .*did you mean "in"`, `t.yaml:5: .*did you mean "total"`,
		`t.yaml:6: .*at column`, `t.yaml:7: .*1 \+ 2`, `t.yaml:8: .*"table" is required`, `u.yaml:2: .*cycle`, `store "other": .*needs a keyspace`,
	} {
		assert.Regexp(t, expected, output)
	}
	assert.NoDirExists(t, s.path("data"))
}

func TestInitWritesAProjectThatChecksAndPassesItsTest(t *testing.T) {
	s := newTestGateway(t, "")
	assert.Contains(t, s.mustFail("init", s.dir), "is not empty")
	s.dir = t.TempDir()
	s.mustRun("init", s.dir)
	s.mustRun("check")
	assert.Regexp(t, `^ok .*orders.yaml\n$`, s.mustRun("test"))
	s.writeFile("topologies/orders.yaml", "bolts: {save: {use: write, from: orders, with: {table: big_orders, key: id}}}")
	assert.Regexp(t, `FAIL .*\n +table big_orders: unexpected .*"total":40.*\n +there is no table "sales"`, s.mustFail("test"))
}

func TestATestGivesTablesAndTimeAndExpectsDeadLetters(t *testing.T) {
	s := newTestGateway(t, `bolts:
  city: {use: lookup, from: in, with: {table: shops, key: shop, miss: dead_letter}}
  five: {use: window, from: city, with: {key: city, size: 5m, values: {n: count()}}}
  hour: {use: window, from: five, with: {time: start, size: 1h, values: {most: max(n)}}}`)
	s.writeFile("test.yaml", `topology: t
tables: {shops: {key: shop, rows: [{shop: north, city: Oslo}]}}
events:
  - {stream: in, at: 2026-03-04T05:00:00Z, value: {shop: north}}
  - {stream: in, after: 1m, value: {shop: north}}
  - {stream: in, after: 5m, value: {shop: north}}
  - {stream: in, value: {shop: south}}
advance: 1h
expect:
  streams:
    five: [{city: Oslo}, {n: 2.0, start: 2026-03-04T05:00:00Z}]
    hour: [{most: 2}]
  dead: [{bolt: city, error: no row}]`)
	s.mustRun("test", s.path("test.yaml"))
}

type greet struct {
	_ pipeline.About `label:"Greeter" help:"Adds a greeting." in:"people" out:"the greeted; rude: the rest"`

	Word  string        `json:"word" default:"hello" help:"What to say."`
	Pause time.Duration `json:"pause" label:"Delay"`
	Tone  string        `json:"tone" validate:"required,oneof=warm cold"`
}

func (g greet) Declare(d *pipeline.Declaration) (pipeline.Executor, error) {
	d.Output()
	return pipeline.Open(func(task *pipeline.Task) (pipeline.Executor, error) {
		return pipeline.Auto(func(_ context.Context, _ *pipeline.Tuple, out *pipeline.Output) error {
			out.Emit(map[string]any{"word": g.Word, "all": task.Properties(), "proxy": d.Proxy().Host})
			return nil
		}), nil
	}), nil
}

func TestAComponentIsDescribedAndConfiguredByItsStruct(t *testing.T) {
	s := newTestGateway(t, "bolts: {hi: {use: greet, from: in, with: {tone: warm}}}")
	s.app.Components(headgate.Set{Name: "manners", Version: "1.2", Bolts: map[string]pipeline.Bolt{"greet": greet{Pause: time.Second}}})
	s.writeFile("headgate.yaml", inRoute+"proxy: 127.0.0.1:3128")
	assert.Regexp(t, `\ngreet +bolt +manners 1.2 +Adds a greeting.\n`, s.mustRun("components"))
	assert.Regexp(t, `\nword +text +hello +What to say.\npause +duration +1s *\ntone +warm, cold +required`, s.mustRun("components", "greet"))
	assert.Contains(t, s.mustRun("components", "--format", "json"), `"outputs":[{"key":"default","description":"the greeted"},{"key":"rude","description":"the rest"}]`)

	s.writeFile("test.yaml", `{topology: t, events: [{stream: in, value: {}}],
  expect: {streams: {hi: [{word: hello, proxy: "127.0.0.1:3128", all: {word: hello, tone: warm, pause: 1000000000}}]}}}`)
	s.mustRun("test", s.path("test.yaml"))
}

func TestTheSchemaTakesOurTopologiesAndRefusesMistakes(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile("../../api/topology.schema.json")
	require.NoError(t, err)
	validate := func(text string) error {
		model, err := config.ConvertToJSON(config.File{Text: text})
		require.NoError(t, err)
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(string(model)))
		require.NoError(t, err)
		return schema.Validate(value)
	}
	paths, _ := filepath.Glob("../../examples/*/topologies/*.yaml")
	require.NotEmpty(t, paths)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		if !strings.Contains(path, "python-bolt") { // it has a component of its own
			assert.NoError(t, validate(string(text)), path)
		}
	}
	for _, bolt := range []string{"use: fliter", "use: filter", "use: filter, with: {where: x, wher: y}", "use: join, with: {key: k, kind: outer}"} {
		assert.Error(t, validate("bolts: {b: {from: in, "+bolt+"}}"), bolt)
	}
}

func TestAManifestsProgramGetsItsPropertiesAndTheProxy(t *testing.T) {
	testserver.Require(t, testserver.CheckPystorm())
	s := newTestGateway(t, "bolts: {conf: {use: echo, from: in, with: {name: 007, ratio: 0.5}}}")
	s.writeFile("echo.py", "import pystorm\nclass Echo(pystorm.Bolt):\n  def process(self, tup): self.emit([self.storm_conf])\nEcho().run()")
	s.writeFile("framework.yml", `name: samples
version: ${project.version}
components:
  - name: echo
    type: storm-bolt
    icon: echo.png
    command: [python3, echo.py]
    outputs: [{key: default, description: the conf, fields: conf}]
    properties:
      - {name: name, type: textarea, required: true}
      - {name: ratio, type: float}
      - {name: loud, type: boolean, defaultValue: true}
      - {name: mode, type: select, options: {listItems: [a, b]}, defaultValue: }`)
	for proxy, expected := range map[string]string{"": "http.proxy.host: null, http.proxy.port: -1", "127.0.0.1:3128": "http.proxy.host: 127.0.0.1, http.proxy.port: 3128"} {
		s.writeFile("headgate.yaml", "routes: [{path: /in, handler: json, stream: in, fields: n}]\ncomponents: framework.yml\nproxy: "+proxy)
		s.writeFile("test.yaml", `{topology: t, events: [{stream: in, value: {n: 1}}],
  expect: {streams: {conf: [{conf: {name: "007", ratio: 0.5, loud: true, mode: null, `+expected+`}}]}}}`)
		s.mustRun("test", s.path("test.yaml"))
	}
	s.writeFile("topologies/t.yaml", "bolts:\n  a: {use: echo, from: in, with: {nam: x}}\n  b: {use: echo, from: in, with: {ratio: half, mode: c}}")
	assert.Regexp(t, `(?s)t.yaml:2: .*did you mean "name".*t.yaml:3: .*"name": a value is required.*"half" is not a number.*"mode": invalid value "c"`, s.mustFail("check"))
}

func TestATestSendsNothingToKafka(t *testing.T) {
	s := newTestGateway(t, "bolts: {seen: {use: log, from: in}, out: {use: kafka, from: seen, with: {topic: t, key: k}}}")
	s.writeFile("headgate.yaml", "routes: [{path: /in, handler: json, stream: in}]\nkafka: {default: {brokers: 127.0.0.1:1}}")
	s.writeFile("test.yaml", `{topology: t, events: [{stream: in, value: {k: 1}}], expect: {streams: {seen: [{k: 1}]}}}`)
	assert.Regexp(t, `^ok `, s.mustRun("test", s.path("test.yaml")))
}

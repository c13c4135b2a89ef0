package pipeline

import (
	"log/slog"
	"time"
)

// TaskInfo describes a running bolt or spout. [Task] implements it and documents each method; [Feeder] embeds it.
type TaskInfo interface {
	Index() int
	ID() int
	Bolt() string
	Topology() string
	Timeout() time.Duration
	Logger() *slog.Logger
	Output(stream string) (Schema, bool)
	Components() map[int]string
	Subscribers(stream string) []int
	Properties() map[string]any
}

// Index returns the task's index among its bolt's tasks, from 0.
func (t *Task) Index() int { return t.runtime().Index() }

// ID returns the task's id in its topology, from 2. The log and the spouts have id 1.
func (t *Task) ID() int { return t.runtime().ID() }

// Bolt returns the name of the bolt or spout.
func (t *Task) Bolt() string { return t.runtime().Bolt() }

// Topology returns the name of the topology.
func (t *Task) Topology() string { return t.runtime().Topology() }

// Timeout returns how long a bolt may hold a tuple without acking it.
func (t *Task) Timeout() time.Duration { return t.runtime().Timeout() }

// Logger returns a logger that adds the names of the topology and the bolt.
func (t *Task) Logger() *slog.Logger { return t.runtime().Logger() }

// Output returns the schema of one of the component's streams. "" names its own stream.
func (t *Task) Output(stream string) (Schema, bool) { return t.runtime().Output(stream) }

// Components returns the bolt's name for every task id in the topology.
func (t *Task) Components() map[int]string { return t.runtime().Components() }

// Subscribers returns the ids of the tasks that read one of the component's streams. "" names its own stream.
func (t *Task) Subscribers(stream string) []int { return t.runtime().Subscribers(stream) }

// Properties returns the exported fields of the bolt or spout, by their names under `with` in YAML.
func (t *Task) Properties() map[string]any { return t.runtime().Properties() }

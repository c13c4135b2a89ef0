package engine

import (
	"log/slog"
	"time"

	"example.com/headgate/pipeline"
)

// Task ids are Storm's: 0 means none.
const (
	logTaskID   = 1 // the sender of every tuple from the log, whether a route or a spout appended it
	firstTaskID = 2
)

// taskInfo implements [pipeline.TaskInfo].
type taskInfo struct {
	topology *Topology
	node     *node
	index    int
	logger   *slog.Logger
}

func (t *Topology) newTaskInfo(n *node, index int) taskInfo {
	return taskInfo{t, n, index, t.log.With("bolt", n.Name)}
}

func (i taskInfo) Index() int { return i.index }

func (i taskInfo) ID() int {
	if i.node.Bolt == nil {
		return logTaskID
	}
	return firstTaskID + i.node.firstTask + i.index
}

func (i taskInfo) Bolt() string { return i.node.Name }

func (i taskInfo) Topology() string { return i.topology.spec.Name }

func (i taskInfo) Timeout() time.Duration { return i.topology.timeout }

func (i taskInfo) Logger() *slog.Logger { return i.logger }

func (i taskInfo) Output(stream string) (pipeline.Schema, bool) {
	if s := i.node.outputs[stream]; s != nil {
		return s.Schema, true
	}
	return pipeline.Schema{}, false
}

func (i taskInfo) Components() map[int]string {
	names := map[int]string{}
	for _, n := range i.topology.nodes {
		for index := range n.Parallelism {
			names[firstTaskID+n.firstTask+index] = n.Name
		}
	}
	return names
}

func (i taskInfo) Subscribers(stream string) (ids []int) {
	if s := i.node.outputs[stream]; s != nil {
		for _, to := range s.subscribers {
			for index := range to.node.Parallelism {
				ids = append(ids, firstTaskID+to.node.firstTask+index)
			}
		}
	}
	return ids
}

package engine

import "example.com/headgate/internal/value"

// tupleOverhead estimates the bytes of a tuple and its root, excluding the value.
const tupleOverhead = 256

// router sends tuples to their subscribers' tasks, in batches. It belongs to one goroutine.
type router struct {
	g            *generation
	outgoing     [][]*trackedTuple // by task
	pendingTasks []*boltTask
	bytes        int
	slab         []trackedTuple
	roundRobin   []uint // by node, for shuffling
	key          value.KeyEncoder
	chosen       []int  // the tasks of the last send
	loads        []uint // by task, for partial keys
	combiner     combiner
}

func (g *generation) newRouter() *router {
	return &router{g: g, outgoing: make([][]*trackedTuple, len(g.tasks)), roundRobin: make([]uint, len(g.nodes)), loads: make([]uint, len(g.tasks))}
}

// sendRoot sends the first tuple of root's tree to the subscribers of its stream, or just to the bolt only if that is
// not nil.
func (r *router) sendRoot(root *root, only *node) {
	// This edge keeps the tree from looking empty between one subscriber and the next.
	edge := newEdge()
	root.xorEdge(edge)
	t := root.newFirstTuple(r.g.streams[root.Stream])
	if only != nil {
		r.deliver(&t, r.chooseTask(only, &t))
	} else if root.Partition != nil && root.Partition.Err != nil {
		r.deadLetterInvalidEntry(t)
	} else {
		r.send(&t, 0)
	}
	r.g.releaseEdge(root, edge)
}

// newFirstTuple returns the first tuple of r's tree, on stream s.
func (r *root) newFirstTuple(s *stream) trackedTuple {
	return trackedTuple{json: r.Payload, stream: s, id: r.tuple, root: r, size: uint32(r.size())}
}

// send delivers t to each subscriber of its stream, or to the task with the id direct if that is not 0. It blocks while
// a queue is full.
func (r *router) send(t *trackedTuple, direct int) {
	if r.g.isTracingTuples() {
		r.g.notifyWatchers(*t)
	}
	if t.stream == r.g.result {
		r.g.addResult(*t)
	}
	r.chosen = r.chosen[:0]
	for _, s := range t.stream.subscribers {
		if t.root.redriveTarget == nil || t.root.redriveTarget.allowsDelivery(t, s.node) {
			r.chooseTasks(s, t, direct)
		}
	}
	for _, index := range r.chosen {
		r.deliver(t, index)
	}
}

// deliver gives one task its own copy of a tuple.
func (r *router) deliver(sent *trackedTuple, index int) {
	task := r.g.tasks[index]
	t := r.copyOrCombine(sent, task.node)
	if t == nil {
		return
	}
	t.addToTrees()
	if task.node.gathers {
		task.queue.waitForCapacity()
		bufferForGather(t, task)
		return
	}
	if len(r.outgoing[index]) == 0 {
		r.pendingTasks = append(r.pendingTasks, task)
	}
	r.outgoing[index] = append(r.outgoing[index], t)
	if r.bytes += int(t.size); r.bytes >= queueBytes/8 {
		r.flush()
	}
}

// largeTuple is the size above which a tuple, or a tuple of such an entry, is not allocated in the slab. One live tuple
// keeps its whole slab, and the slab's entries, in memory.
const largeTuple = 32 << 10

func (r *router) copyTuple(t *trackedTuple) *trackedTuple {
	if t.size > largeTuple || t.root != nil && t.root.size() > largeTuple {
		return new(*t)
	}
	if len(r.slab) == 0 {
		r.slab = make([]trackedTuple, 32)
	}
	own := &r.slab[0]
	*own, r.slab = *t, r.slab[1:]
	return own
}

// flush moves the buffered tuples to their tasks' queues, and notifies the generation that trees may have completed.
func (r *router) flush() {
	for _, task := range r.pendingTasks {
		tuples := &r.outgoing[task.node.firstTask+task.index]
		task.queue.waitForCapacity()
		task.queue.put(*tuples)
		clear(*tuples)
		*tuples = (*tuples)[:0]
	}
	r.pendingTasks, r.bytes = r.pendingTasks[:0], 0
	r.g.acked.notify()
}

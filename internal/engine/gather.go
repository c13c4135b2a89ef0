package engine

import "slices"

// bufferForGather holds t in its root until the rest of that tuple tree is acked. t stays pending in its other trees.
func bufferForGather(t *trackedTuple, task *boltTask) {
	t.root.mu.Lock()
	t.root.gathered = append(t.root.gathered, delivery{t, task})
	t.root.mu.Unlock()
	t.root.xorEdge(t.edge)
}

// deliverGathered delivers the gathered tuples of the first bolt in graph order, which may emit more for later bolts.
// It reports whether there were any.
func (g *generation) deliverGathered(r *root) bool {
	if len(r.gathered) == 0 { // no lock is needed: the tree has no tuple in flight
		return false
	}
	slices.SortFunc(r.gathered, func(a, b delivery) int {
		if a.task != b.task {
			return a.task.ID() - b.task.ID()
		}
		return compareTuples(a.tuple, b.tuple)
	})
	n := 1
	for n < len(r.gathered) && r.gathered[n].task.node == r.gathered[0].task.node {
		n++
	}
	due := r.gathered[:n:n]
	if r.gathered = r.gathered[n:]; n > 1 {
		due = slices.DeleteFunc(due, func(d delivery) bool { return d.tuple.isEmptyMarker })
	}
	tuples := make([]*trackedTuple, len(due))
	for i, d := range due {
		tuples[i] = d.tuple
		r.xorEdge(d.tuple.edge)
	}
	for start, i := 0, 1; i <= len(due); i++ {
		if i == len(due) || due[i].task != due[start].task {
			due[start].task.queue.put(tuples[start:i]) // the senders have already waited for capacity
			start = i
		}
	}
	return true
}

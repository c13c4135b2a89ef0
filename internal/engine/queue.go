package engine

import "sync"

// queueBytes bounds a task's queue. A sender waits while it holds more.
const queueBytes = 4 << 20

// queue carries tuples to one task. The task takes all that is waiting, so batches grow with the load.
type queue struct {
	mu            sync.Mutex
	capacityFreed sync.Cond
	tuples        []*trackedTuple
	bytes         int
	closed        bool
	arrived       signal
}

func newQueue() *queue {
	q := &queue{arrived: newSignal()}
	q.capacityFreed.L = &q.mu
	return q
}

// waitForCapacity blocks while the queue is full. Each sender may overshoot the bound by one put.
func (q *queue) waitForCapacity() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.bytes >= queueBytes && !q.closed {
		q.capacityFreed.Wait()
	}
}

// put adds tuples, which the task will take together.
func (q *queue) put(tuples []*trackedTuple) {
	q.mu.Lock()
	if !q.closed {
		q.tuples = append(q.tuples, tuples...)
		for _, t := range tuples {
			q.bytes += int(t.size)
		}
	}
	q.mu.Unlock()
	q.arrived.notify()
}

// take removes and returns all tuples. The queue reuses the memory of reusable, the result of the previous call.
func (q *queue) take(reusable []*trackedTuple) []*trackedTuple {
	clear(reusable)
	q.mu.Lock()
	defer q.mu.Unlock()
	tuples := q.tuples
	q.tuples, q.bytes = reusable[:0], 0
	q.capacityFreed.Broadcast()
	return tuples
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed, q.tuples = true, nil
	q.capacityFreed.Broadcast()
}

// signal wakes one goroutine. Notifications before it wakes are coalesced.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// utilization returns how full the queue is, from 0 to 1. At 1, senders block.
func (q *queue) utilization() float64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return min(float64(q.bytes)/queueBytes, 1)
}

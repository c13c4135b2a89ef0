package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"example.com/headgate/internal/engine"
	"example.com/headgate/internal/engine/state"
	"example.com/headgate/pipeline"
)

// partition implements [engine.Partition]. An entry's sequence number is its offset plus one. The checkpoint is stored
// in the state topic, and read from a local cache.
type partition struct {
	*member
	index   int32
	running sync.WaitGroup
	// fetchedEnd is the last stable offset from the latest fetch, which may be newer than the member's metadata.
	fetchedEnd atomic.Int64
	// runCtx ends when the partition is revoked, and commitCtx when the time for its last commit has run out.
	runCtx, commitCtx       context.Context
	cancelRun, cancelCommit context.CancelFunc

	mu      sync.Mutex
	loadCtx context.Context
	*stagingCache
	// Set by Load, and valid until a commit fails:
	saved        position
	writer       *writer
	reader       *reader
	deduplicator *deduplicator
}

func newPartition(m *member, index int32) *partition {
	p := &partition{member: m, index: index}
	p.commitCtx, p.cancelCommit = context.WithCancel(context.Background())
	p.runCtx, p.cancelRun = context.WithCancel(p.commitCtx)
	return p
}

// Index returns the partition's number in its topic.
func (p *partition) Index() int { return int(p.index) }

// Attach sets the partition's local cache. ctx limits later calls of Load.
func (p *partition) Attach(ctx context.Context, cache engine.PartitionCache) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.loadCtx, p.stagingCache = ctx, &stagingCache{PartitionCache: cache}
}

// Load fences the partition's previous owner, restores the cache from the state topic, and returns the committed
// cursor.
func (p *partition) Load() (cursor uint64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.disconnectLocked()
	ctx, cancel := context.WithCancel(p.loadCtx)
	defer cancel()
	defer context.AfterFunc(p.runCtx, cancel)()
	if err := p.load(ctx); err != nil {
		p.disconnectLocked()
		return 0, fmt.Errorf("loading partition %d from topic %q: %w", p.index, p.stateTopic(), addHint(err))
	}
	return p.saved.Cursor, nil
}

func (p *partition) load(loadCtx context.Context) (err error) {
	if _, err := p.stagingCache.Load(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(loadCtx, commitTimeout)
	defer cancel()
	topic, topicErr := describeTopic(ctx, p.admin, p.Topic)
	state, stateErr := describeTopic(ctx, p.admin, p.stateTopic())
	if err := cmp.Or(topicErr, stateErr); err != nil {
		return err
	}
	settings, err := p.readStateSettings(ctx)
	if err != nil {
		return err
	}
	if p.writer, err = p.newWriter(settings.maxBytes); err != nil {
		return err
	}
	claim, err := p.writer.claimPartition(ctx)
	if err != nil {
		return err
	}
	if p.saved, err = p.restore(loadCtx, state.id, claim, settings.tombstoneRetention); err != nil {
		return err
	}
	p.deduplicator = newDeduplicator(p.stagingCache, p.Remember, p.saved.Horizon)
	if p.saved.Cursor == 0 {
		err = p.commitInitialCursor(loadCtx, topic.id)
	} else if p.saved.Topic != topic.id {
		err = fmt.Errorf("topic %q was deleted and made again since this checkpoint; read it with a new `group`", p.Topic)
	}
	if err == nil {
		p.reader, err = p.newReader()
	}
	return err
}

// commitInitialCursor commits the first cursor of a new partition, so that records that retention removes before they
// are read are detected.
func (p *partition) commitInitialCursor(ctx context.Context, topic pipeline.ID) error {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	if hasOffset, err := p.hasOffset(ctx); err != nil {
		return err
	} else if hasOffset {
		return fmt.Errorf("the partition has no checkpoint, though %s has read it; restore the state topic, or start again with another `group`", p.Name())
	}
	start := p.Oldest()
	if start == 0 {
		return errors.New("the partition's first offset is not known yet")
	}
	p.saved.Topic = topic
	return p.commit(state.Checkpoint{Cursor: start})
}

// Commit writes c to Kafka and then to the cache. If the cache write fails, the next Load restores the cache.
func (p *partition) Commit(c state.Checkpoint) error {
	if err := p.ValidateCommit(c); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.commit(c); err != nil {
		p.disconnectLocked()
		// Do not wrap err: if it is an outage, the engine would retry this commit instead of calling Load.
		return pipeline.Permanent(fmt.Errorf("committing partition %d: %s", p.index, addHint(err).Error()))
	}
	return nil
}

func (p *partition) commit(c state.Checkpoint) (err error) {
	if p.writer == nil {
		return errors.New("the previous commit failed, and the partition has not been loaded since")
	}
	next := p.saved
	if next.Format, next.Cursor = stateFormat, c.Cursor; c.Last != nil {
		next.Last = entryTime{c.Last.Received, c.Last.Version}
	}
	if next.Horizon, err = p.deduplicator.prepareCommit(next.Last.Received); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(p.commitCtx, commitTimeout)
	defer cancel()
	if err := p.writer.commit(ctx, p.stagingCache, c, &next); err != nil {
		return err
	}
	p.saved = next
	return p.commitCache(c, next)
}

func (p *partition) disconnect() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.disconnectLocked()
}

func (p *partition) disconnectLocked() {
	if p.writer != nil {
		p.writer.Close()
	}
	if p.reader != nil {
		p.reader.Close()
	}
	p.writer, p.reader = nil, nil
}

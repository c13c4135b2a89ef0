package kafka

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/value"
	"example.com/headgate/pipeline"
)

// restorePageBytes is about how many bytes of the state topic are applied to the cache in one commit.
const restorePageBytes = 16 << 20

var errStale = errors.New("the cache is behind, and deletions that it lacks may have been compacted away")

// restore brings the cache up to offset claim in the state topic, whose id is state. It clears the cache first if the
// cache is from another topic, ahead of claim, or so old that tombstones may have been compacted away.
func (p *partition) restore(ctx context.Context, state pipeline.ID, claim int64, tombstoneRetention time.Duration) (at position, err error) {
	encoded, err := p.Get(positionKey)
	if err != nil {
		return at, err
	}
	if encoded != nil && value.DecodeJSON(encoded, &at) == nil && at.State == state && at.Next <= claim {
		if err = p.catchUp(ctx, &at, claim, time.Since(at.Time) > tombstoneRetention/2); !errors.Is(err, errStale) {
			return at, err
		}
	}
	if at, err = (position{State: state}), p.Clear(); err == nil {
		err = p.catchUp(ctx, &at, claim, false)
	}
	return at, err
}

// catchUp applies the state topic's records from at.Next up to claim. If isOld, it returns errStale at the first record
// that would change the cache.
func (p *partition) catchUp(ctx context.Context, at *position, claim int64, isOld bool) error {
	client, err := p.newConsumer(p.stateTopic(), kgo.NewOffset().At(at.Next), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()))
	if err != nil {
		return err
	}
	defer client.Close()
	start, page := time.Now(), newRestorePage()
	for at.Next <= claim {
		ctx, cancel := context.WithTimeout(ctx, commitTimeout)
		fetches := client.PollFetches(ctx)
		if cancel(); fetches.Err() != nil {
			return fetches.Err()
		}
		for r := range fetches.RecordsAll() {
			// Records after the claim belong to a newer owner. Ignore them: this worker's first commit will be fenced.
			if at.Next = min(r.Offset, claim) + 1; r.Offset >= claim {
				at.Time = start
			} else if !bytes.Equal(r.Key, []byte{claimKind}) {
				if isOld {
					return errStale
				} else if err := page.add(r, &at.progress); err != nil {
					return fmt.Errorf("state record at offset %d: %w", r.Offset, err)
				}
			}
		}
		if at.Next > claim || page.bytes >= restorePageBytes {
			if err := p.applyPage(page, *at); err != nil {
				return err
			}
			page = newRestorePage()
		}
	}
	return nil
}

// restorePage holds the latest value of each key in a range of the state topic's records.
type restorePage struct {
	items map[string][]byte
	dead  map[string]*pipeline.DeadLetter
	bytes int
}

func newRestorePage() *restorePage {
	return &restorePage{items: map[string][]byte{}, dead: map[string]*pipeline.DeadLetter{}}
}

func (g *restorePage) add(r *kgo.Record, latest *progress) (err error) {
	g.bytes += len(r.Key) + len(r.Value) + 64
	switch key := string(r.Key[min(1, len(r.Key)):]); {
	case len(r.Key) == 0:
		err = errors.New("the record has no key")
	case r.Key[0] == itemKind:
		g.items[key] = r.Value
	case r.Key[0] == deadKind && len(key) >= len(pipeline.ID{}):
		if g.dead[key] = nil; r.Value != nil {
			g.dead[key] = new(pipeline.DeadLetter)
			err = value.DecodeJSON(r.Value, g.dead[key])
		}
	case r.Key[0] == progressKind:
		if err = value.DecodeJSON(r.Value, latest); err == nil && (latest.Format < 1 || latest.Format > stateFormat) {
			err = fmt.Errorf("the checkpoint has format version %d, and this release reads %d", latest.Format, stateFormat)
		}
	default:
		err = fmt.Errorf("the record's kind, %q, is unknown to this release or its key is truncated", r.Key[0])
	}
	return err
}

func (p *partition) applyPage(g *restorePage, at position) error {
	var c state.Checkpoint
	for key, letter := range g.dead {
		if id := pipeline.ID([]byte(key)); letter == nil {
			c.Cleared = append(c.Cleared, pipeline.DeadLetter{ID: id, Bolt: key[len(id):]})
		} else {
			c.Dead = append(c.Dead, *letter)
		}
	}
	slices.SortFunc(c.Dead, func(a, b pipeline.DeadLetter) int {
		return cmp.Or(a.Failed.Compare(b.Failed), cmp.Compare(a.Seq, b.Seq))
	})
	if err := p.PartitionCache.WriteBatch(sortedItems(g.items)); err != nil {
		return err
	}
	return p.commitCache(c, at)
}

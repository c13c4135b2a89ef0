package kafka

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
	"uuid"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/engine/state"
	"example.com/headgate/internal/statestore"
)

func TestOnlyDuplicatesAreFoundThroughEvictionsAndCrashes(t *testing.T) {
	random, now := rand.New(rand.NewPCG(1, 2)), time.Now().UnixMicro()
	var records []envelope
	var expectedDuplicates []bool
	for i := range 3 * maxCachedIDs {
		e := envelope{id: uuid.New(), received: now + int64(i*20-random.IntN(2)*300_000)} // two gateways, one behind
		isDuplicate := i > 0 && random.IntN(50) == 0
		if isDuplicate {
			e = records[i-1-random.IntN(min(i, 100_000))]
		} else if random.IntN(20) == 0 {
			e.duplicateKey = strconv.Itoa(i)
		}
		if e.duplicateKey != "" {
			e.id, e.received = uuid.New(), e.received+1
		}
		records, expectedDuplicates = append(records, e), append(expectedDuplicates, isDuplicate)
	}
	items, cursor, crashes := new(statestore.Memory), 0, 0
	for r, next := newDeduplicator(items, time.Hour, 0), 0; next < len(records); {
		for end := min(next+maxPollRecords, len(records)); next < end; next++ {
			isDuplicate, err := r.checkDuplicate(&records[next], nil, uint64(next+1))
			if err != nil || isDuplicate != expectedDuplicates[next] {
				require.FailNow(t, "wrong result", "record %d: %v, %v", next, isDuplicate, err)
			}
		}
		require.NoError(t, r.evictIfFull())
		switch random.IntN(40) {
		case 0, 1: // the cursor is behind what has been read
			cursor = max(cursor, next-random.IntN(2*maxPollRecords))
			_, err := r.prepareCommit(now)
			require.NoError(t, err)
			require.NoError(t, items.Commit(state.Checkpoint{}))
		case 2:
			_, err := items.Load()
			require.NoError(t, err)
			r, next, crashes = newDeduplicator(items, time.Hour, 0), cursor, crashes+1
		}
	}
	assert.Positive(t, crashes)
	kept, err := items.Scan("", "z", len(records))
	require.NoError(t, err)
	for _, item := range kept {
		require.Less(t, len(item.Key)+len(item.Value), 1000)
	}
}

func TestAReusedKeyGivesTheSameResultsOnAReplay(t *testing.T) {
	r := newDeduplicator(new(statestore.Memory), time.Minute, 0)
	for range 2 {
		var results []bool
		for seq, second := range []int64{1, 2, 100, 101} {
			isDuplicate, err := r.checkDuplicate(&envelope{received: second * 1e6, duplicateKey: "k"}, nil, uint64(seq+1))
			require.NoError(t, err)
			results = append(results, isDuplicate)
		}
		assert.Equal(t, []bool{false, true, false, true}, results)
		_, err := r.prepareCommit(0)
		require.NoError(t, err)
	}
}

func TestADuplicateKeyExpiresByItsRoutesPeriodNotTheWindow(t *testing.T) {
	for _, period := range []int64{10, 1000} {
		r := newDeduplicator(new(statestore.Memory), time.Minute, 0)
		var results []bool
		for seq, second := range []int64{1, period, period + 1, period + 2} {
			_, err := r.checkDuplicate(&envelope{received: second * 1e6, duplicateKey: strconv.Itoa(seq)}, nil, uint64(2*seq+1)) // a new key triggers the scan for expired keys
			require.NoError(t, err)
			_, err = r.prepareCommit(second * 1e6)
			require.NoError(t, err)
			e := envelope{received: second * 1e6, duplicateKey: "k", meta: fmt.Sprintf(`{"key":"k","key_expires":%d}`, second+period)}
			isDuplicate, err := r.checkDuplicate(&e, nil, uint64(2*seq+2))
			require.NoError(t, err)
			results = append(results, isDuplicate)
		}
		assert.Equal(t, []bool{false, true, false, true}, results, "a period of %d s", period)
	}
}

func TestATupleCountsOnceUnderEachRecordKey(t *testing.T) {
	for _, duplicateKey := range []string{"", "k"} {
		r, e := newDeduplicator(new(statestore.Memory), time.Minute, 0), envelope{id: uuid.New(), received: 1, duplicateKey: duplicateKey}
		var results []bool
		for seq, key := range []string{"a", "b", "a"} {
			isDuplicate, err := r.checkDuplicate(&e, []byte(key), uint64(seq+1))
			require.NoError(t, err)
			results = append(results, isDuplicate)
		}
		assert.Equal(t, []bool{false, false, true}, results)
	}
}

func TestDeduplicationStateDoesNotGrowWithTime(t *testing.T) {
	items := new(statestore.Memory)
	r := newDeduplicator(items, time.Minute, 0)
	for second := range int64(1000) {
		for i, key := range []string{"", strconv.FormatInt(second, 10)} {
			_, err := r.checkDuplicate(&envelope{id: uuid.New(), received: second * 1e6, duplicateKey: key}, nil, uint64(2*second)+uint64(i))
			require.NoError(t, err)
		}
		_, err := r.prepareCommit(second * 1e6)
		require.NoError(t, err)
	}
	kept, err := items.Scan("", "z", 2000)
	require.NoError(t, err)
	assert.Less(t, len(kept), 5*60)
}

func FuzzSeenIDs(f *testing.F) {
	f.Add(marshalSeenIDs([]seenID{{uuid.New(), 1 << 40}, {uuid.New(), 3}}))
	f.Fuzz(func(t *testing.T, b []byte) {
		if read, err := appendSeenIDs(nil, b); err == nil {
			again, err := appendSeenIDs(nil, marshalSeenIDs(read))
			require.NoError(t, err)
			require.Equal(t, read, again)
		}
	})
}

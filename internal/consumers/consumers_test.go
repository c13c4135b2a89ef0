package consumers_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/internal/consumers"
	"example.com/headgate/internal/engine"
)

func TestAPendingEntryGoesToNobodyElseUntilItsClientFailsIt(t *testing.T) {
	runWithFixture(t, consumers.Options{}, func(r *fixture) {
		r.add(3)
		assert.Equal(r, []int{1, 2}, r.open("a", 2, 0))
		assert.Equal(r, []int{3}, r.open("b", 0, 0))
		assert.Zero(r, r.fail("b", 1), "it is not b's")
		assert.Empty(r, r.open("b", 0, 30))
		assert.Equal(r, 1, r.fail("a", 1, 1))
		assert.Equal(r, []int{1}, r.open("b", 0, 1))
		assert.Zero(r, r.fail("a", 1), "it is b's now")
		assert.Equal(r, 2, r.ack(2, 3, 3, 99))
		assert.Equal(r, 1, r.waitForCursor())
		r.ack(1)
		assert.Equal(r, 4, r.waitForCursor())
	})
}

func TestALongPollEndsWithTheFirstEntry(t *testing.T) {
	runWithFixture(t, consumers.Options{}, func(r *fixture) {
		start := time.Now()
		time.AfterFunc(7*time.Second, func() { r.add(1) })
		assert.Equal(r, []int{1}, r.open("a", 0, 30))
		assert.Equal(r, 7*time.Second, time.Since(start))
	})
}

func TestAnEntryTimesOutOnlyWhileItIsPendingAndALateAckCounts(t *testing.T) {
	runWithFixture(t, consumers.Options{Timeout: 10 * time.Second}, func(r *fixture) {
		r.add(2)
		time.Sleep(time.Hour)
		assert.Equal(r, []int{1, 2}, r.open("a", 0, 0))
		assert.Empty(r, r.open("b", 0, 9.9))
		time.Sleep(time.Second)
		assert.Equal(r, 1, r.ack(1))
		assert.Equal(r, []int{2}, r.open("b", 0, 0))
	})
}

func TestADisconnectedClientLosesOnlyItsOwnLeases(t *testing.T) {
	for _, request := range []string{"watch", "open"} {
		runWithFixture(t, consumers.Options{Timeout: time.Hour}, func(r *fixture) {
			r.add(2)
			r.open("a", 1, 0)
			r.open("b", 1, 0)
			call[struct{}](r.Context(), r, "watch", consumers.Watch{Client: "a"})
			assert.Empty(r, r.open("b", 0, 5), "a wait that ends by itself is no disconnection")
			ctx, disconnect := context.WithTimeout(r.Context(), time.Second)
			defer disconnect()
			r.send(ctx, request, "secret", `{"client":"a","wait":30}`)
			assert.Equal(r, []int{1}, r.open("b", 0, 0.2))
			assert.Empty(r, r.open("b", 0, 5))
		})
	}
}

func TestNoClientIsAnOutage(t *testing.T) {
	runWithFixture(t, consumers.Options{}, func(r *fixture) {
		time.Sleep(time.Minute)
		assert.NoError(r, r.topology.Status().Blocker, "nothing waits")
		r.add(5)
		time.Sleep(time.Hour)
		assert.ErrorContains(r, r.topology.Status().Blocker, "no client")
		assert.Len(r, r.consumeAll("a", func(int) bool { return true }), 5)
		assert.NoError(r, r.topology.Status().Blocker)
		assert.Zero(r, r.topology.Status().Bolts[0].Failed)
	})
}

func TestClientsThatFailEverythingAreAnOutage(t *testing.T) {
	runWithFixture(t, consumers.Options{}, func(r *fixture) {
		r.add(20)
		recoveryTime := time.Now().Add(10 * time.Minute)
		time.AfterFunc(5*time.Minute, func() { assert.ErrorContains(r, r.topology.Status().Blocker, `client "a" failed the entry: no`) })
		assert.Len(r, r.consumeAll("a", func(int) bool { return time.Now().After(recoveryTime) }), 20)
		assert.Equal(r, 21, r.waitForCursor())
		assert.Empty(r, r.checkpoints.DeadLetters())
		assert.NoError(r, r.topology.Status().Blocker)
	})
}

func TestAnOutageMakesNoDeadLettersOfEntriesThatWereOvertakenBeforeIt(t *testing.T) {
	runWithFixture(t, consumers.Options{}, func(r *fixture) {
		r.add(20)
		slow := r.open("slow", 10, 0)
		r.ack(r.open("quick", 0, 0)...)
		r.fail("slow", slow...)
		recoveryTime := time.Now().Add(10 * time.Minute)
		assert.Len(r, r.consumeAll("a", func(int) bool { return time.Now().After(recoveryTime) }), 10)
		assert.Empty(r, r.checkpoints.DeadLetters())
	})
}

func TestOneAckInTheMidstOfAnOutageMakesNoDeadLetters(t *testing.T) {
	runWithFixture(t, consumers.Options{}, func(r *fixture) {
		r.add(20)
		start := time.Now()
		assert.Len(r, r.consumeAll("a", func(n int) bool {
			return n == 20 && time.Since(start) > time.Minute || time.Since(start) > 10*time.Minute
		}), 20)
		assert.Empty(r, r.checkpoints.DeadLetters())
	})
}

func TestAnEntryThatAlwaysFailsIsADeadLetterThoughItHasStalledTheRest(t *testing.T) {
	runWithFixture(t, consumers.Options{Attempts: 3}, func(r *fixture) {
		r.addPadded(48, 1<<20) // more bytes than the engine reads past an unacked entry
		assert.Len(r, r.open("a", 1, 0), 1)
		stalled := r.consumeAll("b", func(int) bool { return true })
		require.Less(r, len(stalled), 47)
		r.fail("a", 1)
		assert.Len(r, r.consumeAll("b", func(n int) bool { return n != 1 }), 47-len(stalled))
		assert.Equal(r, 49, r.waitForCursor())
		require.Len(r, r.checkpoints.DeadLetters(), 1)
		assert.Equal(r, `failed 3 times, last with: client "b" failed the entry: no`, r.checkpoints.DeadLetters()[0].Error)
	})
}

func TestOnlyTheEntryThatFailsWholeBatchesIsADeadLetter(t *testing.T) {
	runWithFixture(t, consumers.Options{Attempts: 2}, func(r *fixture) {
		r.add(20)
		for batch := r.open("a", 10, 10); len(batch) > 0; batch = r.open("a", 10, 10) {
			if time.Sleep(10 * time.Second); slices.Contains(batch, 3) {
				r.fail("a", batch...)
			} else {
				r.ack(batch...)
			}
		}
		require.Len(r, r.checkpoints.DeadLetters(), 1)
		assert.EqualValues(r, 3, r.checkpoints.DeadLetters()[0].Seq)
	})
}

func TestARedrivenEntryThatFailsAgainBlocksNothing(t *testing.T) {
	runWithFixture(t, consumers.Options{Attempts: 3}, func(r *fixture) {
		r.add(1)
		r.open("a", 0, 0)
		call[consumers.Settled](r.Context(), r, "fail", consumers.Fail{Client: "a", IDs: ids(1), Permanent: true})
		r.waitForCursor()
		r.stop()
		require.NoError(r, r.topology.Redrive(&r.checkpoints, []engine.Redrive{{DeadLetter: r.checkpoints.DeadLetters()[0]}}))
		r.start()
		time.AfterFunc(3*time.Second, func() { r.log.Add("in", `{"n":2}`, time.Now()) })
		assert.Equal(r, map[int]int{2: 1}, r.consumeAll("a", func(n int) bool { return n != 1 }))
		require.Len(r, r.checkpoints.DeadLetters(), 1)
		assert.Contains(r, r.checkpoints.DeadLetters()[0].Error, "times, last with")
	})
}

func TestEveryEntryEndsAckedOrDeadWhateverTheClientsDo(t *testing.T) {
	for seed := range uint64(20) {
		runWithFixture(t, consumers.Options{Timeout: 3 * time.Second, Attempts: 3}, func(r *fixture) {
			random := rand.New(rand.NewPCG(seed, 0))
			type expectedLease struct {
				client string
				until  time.Time
			}
			leases, ended := map[int]expectedLease{}, map[int]bool{}
			for range 300 {
				client := fmt.Sprint(random.IntN(3))
				switch n := 1 + random.IntN(int(r.log.End())); random.IntN(30) {
				case 0:
					r.stop()
					r.start()
					clear(leases)
				case 1, 2, 3:
					r.add(3)
				case 4, 5, 6:
					time.Sleep(time.Duration(random.IntN(2000)) * time.Millisecond)
				case 7, 8, 9, 10, 11:
					for _, n := range r.open(client, 4, 0) {
						require.False(r, time.Now().Before(leases[n].until), "seed %d: entry %d is pending with two clients", seed, n)
						leases[n] = expectedLease{client, time.Now().Add(3 * time.Second)}
					}
				default:
					if h, ok := leases[n]; ok && random.IntN(2) == 0 {
						ended[n] = r.ack(n) == 1 || ended[n]
					} else if r.fail(client, n); h.client == client {
						delete(leases, n)
					}
				}
			}
			for n := range r.consumeAll("last", func(int) bool { return true }) {
				ended[n] = true
			}
			require.EqualValues(r, r.log.End(), r.waitForCursor(), "seed %d", seed)
			for _, letter := range r.checkpoints.DeadLetters() {
				ended[int(letter.Seq)] = true
			}
			for n := 1; n < int(r.log.End()); n++ {
				require.True(r, ended[n], "seed %d: entry %d was passed over", seed, n)
			}
		})
	}
}

func TestABatchEndsAtItsLimitOfBytes(t *testing.T) {
	runWithFixture(t, consumers.Options{}, func(r *fixture) {
		r.addPadded(3, 5<<20)
		assert.Equal(r, []int{1}, r.open("a", 0, 0))
	})
}

func TestABadRequestIsRefusedAndLeasesNothing(t *testing.T) {
	runWithFixture(t, consumers.Options{}, func(r *fixture) {
		r.add(1)
		assert.Equal(r, http.StatusUnauthorized, r.send(r.Context(), "open", "other", `{"client":"a"}`).Code)
		for body, expected := range map[string]string{
			``: "the body is empty", `{}`: "client", `[]`: "one object, not 0", `{"client":"a"}{"client":"a"}`: "one object, not 2",
			`{"client":"a","max":10001}`: "max", `{"client":"a","wait":31}`: "wait", `{"client":"a","wait":"5s"}`: "must be a number",
			strings.Repeat(" ", 1<<20+1): "past the limit of 1.0 MiB",
		} {
			reply := r.send(r.Context(), "open", "secret", body)
			assert.Equal(r, 4, reply.Code/100, expected)
			assert.Contains(r, reply.Body.String(), expected)
		}
		assert.Contains(r, r.send(r.Context(), "open", "secret", "\uFEFF{\"Client\": \"a\"}\r\n").Body.String(), `"attempt":1`)
	})
}

func TestWaitingRequestsAreBoundedAndEndAtShutdown(t *testing.T) {
	runWithFixture(t, consumers.Options{}, func(r *fixture) {
		replies := make(chan string)
		for range 1025 {
			go func() { replies <- r.send(r.Context(), "watch", "secret", `{"client":"a"}`).Body.String() }()
		}
		assert.Contains(r, <-replies, "limit of 1024 requests")
		synctest.Wait()
		require.NoError(r, r.server.Shutdown(r.Context()))
		for range 1024 {
			require.Contains(r, <-replies, "shutting down")
		}
	})
}

package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var (
	ambiguousFailure = &Failure{Cause: errors.New("500"), Ambiguous: true}
	outageFailure    = &Failure{Cause: errors.New("503")}
)

// fakeService fails every call while outage is set, and always fails calls whose name starts with "poison".
type fakeService struct {
	*Dispatcher
	mu                     sync.Mutex
	outage                 error
	attempts               int
	inFlight, peakInFlight int
	delivered, dead        []string
}

func runWithService(t *testing.T, inFlight int, test func(s *fakeService)) {
	synctest.Test(t, func(t *testing.T) {
		test(&fakeService{Dispatcher: New(t.Context(), inFlight, &Health{}, slog.New(slog.DiscardHandler))})
	})
}

func (s *fakeService) withLock(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *fakeService) failWith(err error) { s.withLock(func() { s.outage = err }) }

// sleepAndCollect sleeps for d, and returns the names of the delivered and the abandoned calls.
func (s *fakeService) sleepAndCollect(d time.Duration) (delivered, dead []string) {
	time.Sleep(d)
	s.withLock(func() { delivered, dead = s.delivered, s.dead })
	return delivered, dead
}

func (s *fakeService) add(key string, names ...string) {
	for _, name := range names {
		s.Add(&Call{Key: key, Send: func(context.Context) (err error) {
			s.withLock(func() { s.attempts++; s.inFlight++; s.peakInFlight = max(s.peakInFlight, s.inFlight) })
			time.Sleep(time.Millisecond)
			s.withLock(func() { s.inFlight--; err = s.outage })
			if err == nil && strings.HasPrefix(name, "poison") {
				return ambiguousFailure
			}
			return err
		}, Done: func(err error) {
			s.withLock(func() {
				if err == nil {
					s.delivered = append(s.delivered, name)
				} else {
					s.dead = append(s.dead, name)
				}
			})
		}})
	}
}

func makeNames(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

func TestALongOutageAbandonsNothingKeepsOrderAndLimitsRetries(t *testing.T) {
	for _, outage := range []error{ambiguousFailure, outageFailure} {
		for _, n := range []int{1, 300} {
			for _, key := range []string{"", "k"} {
				runWithService(t, 4, func(s *fakeService) {
					s.add(key, "before")
					s.sleepAndCollect(time.Second)
					s.failWith(outage)
					s.add(key, makeNames("", n)...)
					s.sleepAndCollect(time.Hour)
					s.withLock(func() { assert.Less(t, s.attempts, 2*3600+2*n) })
					s.failWith(nil)
					delivered, dead := s.sleepAndCollect(3 * time.Second)
					assert.Empty(t, dead)
					assert.ElementsMatch(t, makeNames("", n), delivered[1:])
					if key != "" {
						assert.Equal(t, makeNames("", n), delivered[1:])
					}
					assert.LessOrEqual(t, s.peakInFlight, 4)
				})
			}
		}
	}
}

func TestOneSuccessDuringAnOutageAbandonsNothing(t *testing.T) {
	runWithService(t, 4, func(s *fakeService) {
		s.failWith(ambiguousFailure)
		s.add("", makeNames("", 5)...)
		s.sleepAndCollect(time.Minute + 500*time.Millisecond)
		s.Add(&Call{Send: func(context.Context) error { return nil }, Done: func(error) {}})
		_, dead := s.sleepAndCollect(time.Hour)
		assert.Empty(t, dead)
	})
}

func TestASinglePoisonCallIsAbandonedOnlyAfterAnotherSucceeds(t *testing.T) {
	runWithService(t, 1, func(s *fakeService) {
		s.add("a", "poison")
		_, dead := s.sleepAndCollect(time.Hour)
		assert.Empty(t, dead)
		s.add("b", "good")
		delivered, _ := s.sleepAndCollect(10 * time.Millisecond)
		assert.Equal(t, []string{"good"}, delivered)
		_, dead = s.sleepAndCollect(3 * time.Second)
		assert.Equal(t, []string{"poison"}, dead)
	})
}

func TestPoisonCallsDoNotBlockTheirOwnKeyForEver(t *testing.T) {
	runWithService(t, 4, func(s *fakeService) {
		s.add("k", "poison1", "poison2", "a", "b", "c")
		delivered, dead := s.sleepAndCollect(time.Minute)
		assert.Equal(t, []string{"a", "b", "c"}, delivered)
		assert.Equal(t, []string{"poison1", "poison2"}, dead)
	})
}

func TestOnlyAmbiguouslyFailedCallsAndTheirQueuesAreStuck(t *testing.T) {
	runWithService(t, 4, func(s *fakeService) {
		var stuck []string
		add := func(name, key string, outcome error) {
			s.Add(&Call{
				Key: key, Send: func(context.Context) error { return outcome },
				Done: func(error) {}, Stuck: func() { stuck = append(stuck, name) },
			})
		}
		add("doubted", "a", ambiguousFailure)
		add("behind", "a", nil)
		add("refused", "b", outageFailure)
		s.sleepAndCollect(stuckThreshold / 2)
		s.ReportStuck()
		assert.Empty(t, stuck)
		s.sleepAndCollect(stuckThreshold)
		s.ReportStuck()
		assert.Equal(t, []string{"doubted", "behind"}, stuck)
	})
}

func TestRetryAfterDelaysEveryCall(t *testing.T) {
	runWithService(t, 4, func(s *fakeService) {
		s.failWith(&Failure{Cause: errors.New("429"), RetryAfter: time.Minute})
		s.add("", "a")
		s.sleepAndCollect(time.Second)
		s.failWith(nil)
		s.add("", "b")
		delivered, _ := s.sleepAndCollect(58 * time.Second)
		assert.Empty(t, delivered)
		delivered, _ = s.sleepAndCollect(2 * time.Second)
		assert.Len(t, delivered, 2)
	})
}

func TestUnderTrafficAndOutagesOnlyPoisonCallsAreAbandoned(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		steps := rapid.SliceOfN(rapid.IntRange(0, 19), 1, 60).Draw(r, "steps")
		var good, poison, delivered, dead []string
		runWithService(t, 3, func(s *fakeService) {
			for i, step := range steps {
				name := fmt.Sprint("call", i)
				switch step {
				case 0, 1, 2:
					name = fmt.Sprint("poison", i)
					poison = append(poison, name)
				case 3:
					s.failWith(ambiguousFailure)
					fallthrough
				default:
					good = append(good, name)
				}
				s.add(fmt.Sprint(i%5), name)
				if s.sleepAndCollect(time.Duration(step) * 10 * time.Millisecond); step == 3 {
					s.sleepAndCollect(time.Minute)
					s.failWith(nil)
					s.sleepAndCollect(3 * time.Second)
				}
			}
			for _, name := range makeNames("later", 200) {
				good = append(good, name)
				s.add("", name)
				delivered, dead = s.sleepAndCollect(time.Second)
			}
		})
		require.ElementsMatch(r, poison, dead)
		require.ElementsMatch(r, good, delivered)
	})
}

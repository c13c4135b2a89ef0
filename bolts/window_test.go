package bolts_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/headgate/bolts"
	"example.com/headgate/internal/engine"
	"example.com/headgate/pipeline"
)

var (
	byK         = pipeline.Names{"k"}
	countValues = bolts.Pairs("n", "count()")
)

func TestAWindowEmitsItsKeyItsSpanAndEveryAggregate(t *testing.T) {
	values := bolts.Pairs("n", "count()", "warm", "count(v > 0.15)", "sum", "sum(v)", "min", "min(v)", "max", "max(ts)", "avg", "avg(v)",
		"first", "first(v)", "last", "last(v)", "kinds", "distinct(v)", "none", "max(gone)", "zero", "sum(gone)")
	withBolt(t, bolts.Window{Key: byK, Time: "ts", Size: 5 * time.Minute, Values: values}, func(r *fixture) {
		r.post("a", `{"k":1,"ts":@12:01:00~,"v":0.1}`, `{"k":1,"ts":@12:04:59.5~}`, `{"k":1,"ts":@12:04:59~,"v":0.1}`, `{"k":1,"ts":@12:00:00~,"v":0.4}`)
		r.expect()
		r.post("a", `{"k":2,"ts":@12:05:00~}`)
		r.expect(`{"k":1,"start":@12:00:00~,"end":@12:05:00~,"n":4,"warm":1,"sum":0.6,"min":0.1,"max":@12:04:59.5~,"avg":0.2,` +
			`"first":0.4,"last":0.1,"kinds":2,"none":null,"zero":0}`)
	})
}

func TestALateTupleCorrectsItsWindowWithinTheAllowedLateness(t *testing.T) {
	withBolt(t, bolts.Window{Time: "ts", Size: time.Hour, Keep: 2 * time.Hour, Values: countValues}, func(r *fixture) {
		r.post("a", `{"ts":@12:10:00~}`, `{"ts":@14:59:00~}`, `{"ts":@12:20:00~}`, `{"ts":@15:00:00~}`, `{"ts":@12:30:00~}`)
		r.expect(`{"start":@12:00:00~,"end":@13:00:00~,"n":1}`, `{"start":@12:00:00~,"end":@13:00:00~,"n":2}`, `{"start":@14:00:00~,"end":@15:00:00~,"n":1}`)
		r.expectDeadLetters(`increase "keep"`)
	})
}

func TestWaitAvoidsCorrections(t *testing.T) {
	withBolt(t, bolts.Window{Time: "ts", Size: time.Hour, Wait: time.Minute, Values: countValues}, func(r *fixture) {
		r.post("a", `{"ts":@12:10:00~}`, `{"ts":@13:00:30~}`, `{"ts":@12:59:00~}`, `{"ts":@13:01:00~}`)
		r.expect(`{"start":@12:00:00~,"end":@13:00:00~,"n":2}`)
	})
}

func TestAnInvalidTupleIsADeadLetterAndChangesNoWindow(t *testing.T) {
	withBolt(t, bolts.Window{Key: byK, Time: "ts", Size: time.Hour, Values: bolts.Pairs("n", "count()", "top", "max(v)", "sum", "sum(w)")}, func(r *fixture) {
		r.post("a", `{"k":1,"ts":@12:10:00~,"v":1}`, `{"k":1,"ts":"2099-01-01T00:00:00Z"}`, `{"k":1}`, `{"ts":@12:10:00~}`, `{"k":1,"ts":"noon"}`)
		r.expect()
		r.post("a", `{"k":1,"ts":@12:11:00~,"v":"21"}`, `{"k":1,"ts":@12:11:00~,"w":"n/a"}`, `{"k":1,"ts":@13:00:00~}`)
		r.expect(`{"k":1,"start":@12:00:00~,"end":@13:00:00~,"n":1,"top":1,"sum":0}`)
		r.expectDeadLetters("after the receive time", "`ts` is missing", `"k" is missing`, "is not a time", "max(v)", "sum(w)")
	})
}

func TestAnIdleWindowClosesByTheTimeThatPasses(t *testing.T) {
	withBolt(t, bolts.Window{Time: "ts", Size: time.Minute, Values: countValues}, func(r *fixture) {
		r.post("a", `{"ts":"1990-01-01T00:00:00Z"}`)
		time.Sleep(30 * time.Second)
		r.post("a", `{"ts":"1990-01-01T00:00:01Z"}`) // a backfill that paused is not late
		r.expect()
		time.Sleep(32 * time.Second)
		r.expect(`{"start":"1990-01-01T00:00:00~,"end":"1990-01-01T00:01:00~,"n":2}`)
	})
}

func TestSlidingWindowsOverlap(t *testing.T) {
	withBolt(t, bolts.Window{Time: "ts", Size: 2 * time.Hour, Slide: time.Hour, Values: bolts.Pairs("n", "count()", "d", "distinct(v)")}, func(r *fixture) {
		r.post("a", `{"ts":@12:10:00~,"v":1}`, `{"ts":@13:10:00~,"v":1}`, `{"ts":@20:00:00~}`)
		r.expect(`{"start":@11:00:00~,"end":@13:00:00~,"n":1,"d":1}`, `{"start":@12:00:00~,"end":@14:00:00~,"n":2,"d":1}`,
			`{"start":@13:00:00~,"end":@15:00:00~,"n":1,"d":1}`)
	})
}

func TestALateTupleThatJoinsTwoSessionsEmptiesTheSecond(t *testing.T) {
	withBolt(t, bolts.Window{Time: "ts", Gap: 30 * time.Minute, Values: bolts.Pairs("n", "count()", "d", "distinct(v)")}, func(r *fixture) {
		r.post("a", `{"ts":@12:00:00~,"v":1}`, `{"ts":@12:10:00~,"v":2}`, `{"ts":@12:40:00~,"v":1}`, `{"ts":@20:00:00~}`)
		r.expect(`{"start":@12:00:00~,"end":@12:40:00~,"n":2,"d":2}`, `{"start":@12:40:00~,"end":@13:10:00~,"n":1,"d":1}`)
		r.post("a", `{"ts":@12:25:00~,"v":3}`)
		r.expect(`{"start":@12:40:00~,"end":@12:40:00~,"n":0,"d":0}`, `{"start":@12:00:00~,"end":@13:10:00~,"n":4,"d":3}`)
	})
}

func TestAWindowByCountIsEmittedWhenFull(t *testing.T) {
	withBolt(t, bolts.Window{Time: "ts", Count: 2, Every: 1, Values: bolts.Pairs("last", "last(v)")}, func(r *fixture) {
		r.post("a", `{"ts":@12:00:00~,"v":1}`, `{"ts":@14:00:00~,"v":2}`, `{"ts":@13:00:00~,"v":3}`)
		r.expect(`{"start":@12:00:00~,"end":@14:00:00~,"last":2}`, `{"start":@13:00:00~,"end":@14:00:00~,"last":3}`)
	})
}

func TestAnotherSizeIsRefusedOnceThereIsState(t *testing.T) {
	withBolt(t, bolts.Window{Size: time.Hour, Values: countValues}, func(r *fixture) {
		r.post("a", `{}`)
		r.waitForLog()
		changed := pipeline.Spec{Name: "test"}
		changed.Bolt("bolt", bolts.Window{Size: time.Minute, Values: countValues}, pipeline.From("a"))
		topology, err := engine.Compile(changed, logStreams)
		require.NoError(r.t, err)
		assert.ErrorContains(r.t, topology.CheckState(&r.Memory), "size 1h0m0s")
	})
}

func TestDedupeDropsDuplicatesUntilTheKeyExpires(t *testing.T) {
	withBolt(t, bolts.Dedupe{Key: byK, For: time.Minute}, func(r *fixture) {
		r.post("a", `{"k":1,"v":1}`, `{"k":2}`, `{"k":1.0,"v":2}`)
		r.expect(`{"k":1,"v":1}`, `{"k":2}`)
		time.Sleep(61 * time.Second)
		r.post("b", `{"k":1,"v":3}`, `{"k":1,"v":4}`)
		r.expect(`{"k":1,"v":3}`)
	})
}

func TestStateDoesNotGrowWithTheTuplesThatHavePassed(t *testing.T) {
	values := bolts.Pairs("d", "distinct(ts)")
	for name, bolt := range map[string]pipeline.Bolt{
		"sliding": bolts.Window{Time: "ts", Size: time.Minute, Slide: 3 * time.Second, Keep: time.Second, Values: values},
		"session": bolts.Window{Time: "ts", Gap: 2 * time.Second, Keep: time.Second, Values: values},
		"count":   bolts.Window{Count: 20, Every: 3, Values: values},
		"join":    bolts.Join{Key: byK, Time: "ts", Kind: "left", Within: time.Second, Keep: time.Second},
		"pattern": bolts.Pattern{Time: "ts", Within: time.Minute, Wait: time.Second, Steps: []bolts.Step{{Times: 3}, {Stream: "b", Absent: true}}},
	} {
		withBolt(t, bolt, func(r *fixture) {
			for i := range 3000 {
				if r.post("a", fmt.Sprintf(`{"k":1,"ts":%d}`, i+i/10*5)); i%250 == 0 {
					r.waitForLog()
				}
			}
			assert.NotEmpty(t, r.takeEmitted(), name)
			items, _ := r.Scan("", "\xff", 1<<20)
			assert.Less(t, len(items), 400, name)
		})
	}
}

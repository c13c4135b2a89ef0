package bolts_test

import (
	"fmt"
	"testing"
	"time"

	"example.com/headgate/bolts"
)

var unpaidOrderSteps = []bolts.Step{{Stream: "a"}, {Stream: "b", Absent: true}}

func TestThreeFailuresAndThenASuccess(t *testing.T) {
	steps := []bolts.Step{{Where: "!ok", Times: 3}, {Where: "ok", Name: "login"}}
	withBolt(t, bolts.Pattern{Key: byK, Time: "ts", Within: 5 * time.Minute, Steps: steps}, func(r *fixture) {
		r.post("a", `{"k":1,"ts":@12:00:00~}`, `{"k":1,"ts":@12:04:00~}`, `{"k":1,"ts":@12:05:00~}`, `{"k":2,"ts":@12:05:00~}`,
			`{"k":1,"ts":@12:06:00~,"ok":true}`)
		r.expect()
		r.post("a", `{"k":1,"ts":@12:07:00~}`, `{"k":1,"ts":@12:09:00~,"ok":true}`, `{"k":1,"ts":@12:09:00~,"ok":true}`)
		r.expect(`{"k":1,"start":@12:04:00~,"end":@12:09:00~,"login":{"k":1,"ts":@12:09:00~,"ok":true}}`)
	})
}

func TestAnOrderWithNoPayment(t *testing.T) {
	withBolt(t, bolts.Pattern{Key: byK, Time: "ts", Within: 10 * time.Minute, Steps: unpaidOrderSteps}, func(r *fixture) {
		r.post("a", `{"k":1,"ts":@12:00:00~}`, `{"k":2,"ts":@12:00:00~}`)
		r.post("b", `{"k":1,"ts":@12:10:00~}`)
		r.expect()
		r.post("b", `{"k":2,"ts":@12:10:01~}`)
		r.expect(`{"k":2,"start":@12:00:00~,"end":@12:10:00~}`)
	})
}

func TestAnInactiveKeyMatchesOnceAndABacklogDoesNotMatch(t *testing.T) {
	withBolt(t, bolts.Pattern{Key: byK, Within: time.Minute, Steps: []bolts.Step{{}, {Absent: true}}}, func(r *fixture) {
		r.post("a", `{"k":1}`)
		r.waitForLog()
		r.stop()
		for range 3600 * 2 / 30 {
			time.Sleep(30 * time.Second)
			r.post("a", `{"k":1}`)
		}
		r.start()
		time.Sleep(55 * time.Second)
		r.expect()
		time.Sleep(10 * time.Minute)
		r.expect(`{"k":1,"start":"2000-01-01T02:00:00~,"end":"2000-01-01T02:01:00~}`)
	})
}

func TestWaitPutsTuplesInOrder(t *testing.T) {
	post := func(r *fixture) {
		r.post("b", `{"ts":@12:00:05~}`)
		r.post("a", `{"ts":@12:00:00~}`, `{"ts":@20:00:00~}`, `{"ts":@19:00:00~}`)
	}
	withBolt(t, bolts.Pattern{Time: "ts", Within: time.Minute, Wait: 10 * time.Second, Steps: unpaidOrderSteps}, func(r *fixture) {
		post(r)
		r.expect()
		r.expectDeadLetters("tuple is too late")
	})
	withBolt(t, bolts.Pattern{Time: "ts", Within: time.Minute, Steps: unpaidOrderSteps}, func(r *fixture) {
		post(r)
		r.expect()
		r.expectDeadLetters("tuple is out of order", "tuple is too late")
	})
}

func TestAnAbsenceBetweenSteps(t *testing.T) {
	steps := []bolts.Step{{Where: `v == "add"`}, {Where: `v == "pay"`, Absent: true}, {Where: `v == "leave"`}}
	withBolt(t, bolts.Pattern{Time: "ts", Within: time.Hour, Steps: steps}, func(r *fixture) {
		for i, v := range []string{"add", "pay", "leave", "add", "look", "leave"} {
			r.post("a", fmt.Sprintf(`{"ts":@12:0%d:00~,"v":%q}`, i, v))
		}
		r.expect(`{"start":@12:03:00~,"end":@12:05:00~}`)
	})
}

func TestAnAbsenceBeforeARepeatedStepEndsAtTheFirstRepetition(t *testing.T) {
	steps := []bolts.Step{{Where: `v == "a"`}, {Where: `v == "x"`, Absent: true}, {Where: `v == "b"`, Times: 2}, {Where: `v == "c"`}}
	withBolt(t, bolts.Pattern{Time: "ts", Within: time.Hour, Steps: steps}, func(r *fixture) {
		for i, v := range "axbbc" + "abxbc" + "abbxbc" {
			r.post("a", fmt.Sprintf(`{"ts":@12:%02d:00~,"v":"%c"}`, i, v))
		}
		r.expect(`{"start":@12:05:00~,"end":@12:09:00~}`, `{"start":@12:10:00~,"end":@12:15:00~}`)
	})
}

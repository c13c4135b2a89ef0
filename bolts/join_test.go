package bolts_test

import (
	"testing"
	"time"

	"example.com/headgate/bolts"
	"example.com/headgate/pipeline"
)

func TestAJoinPairsTuplesThatAreNearInTime(t *testing.T) {
	withBolt(t, bolts.Join{Key: byK, RightKey: pipeline.Names{"of"}, Time: "ts", Within: 10 * time.Minute}, func(r *fixture) {
		r.post("b", `{"of":1,"ts":@11:49:59~}`, `{"of":1,"ts":@11:50:00~}`, `{"of":2,"ts":@12:00:00~}`)
		r.post("a", `{"k":1,"ts":@12:00:00~}`, `{"k":3,"ts":@20:00:00~}`)
		r.post("b", `{"of":1,"ts":@12:10:00~}`, `{"k":1,"ts":@12:00:00~}`)
		r.expect(`{"k":1,"left":{"k":1,"ts":@12:00:00~},"right":{"of":1,"ts":@11:50:00~}}`,
			`{"k":1,"left":{"k":1,"ts":@12:00:00~},"right":{"of":1,"ts":@12:10:00~}}`)
		r.expectDeadLetters(`key field "of" is missing`)
	})
}

func TestALeftJoinEmitsAnUnmatchedTupleAfterItsInterval(t *testing.T) {
	withBolt(t, bolts.Join{Key: byK, Kind: "left", Within: time.Minute}, func(r *fixture) {
		r.post("a", `{"k":1}`, `{"k":2}`)
		time.Sleep(59 * time.Second)
		r.post("b", `{"k":2}`, `{"k":3}`)
		r.expect(`{"k":2,"left":{"k":2},"right":{"k":2}}`)
		time.Sleep(2 * time.Minute)
		r.expect(`{"k":1,"left":{"k":1},"right":null}`)
	})
}

func TestAJoinAgainstAllHistoryUsesTheLatestValue(t *testing.T) {
	withBolt(t, bolts.Join{Key: byK, Kind: "left", Latest: pipeline.Names{"b"}, Time: "ts ?? meta.received"}, func(r *fixture) {
		r.post("a", `{"k":1}`)
		r.post("b", `{"k":1,"ts":1}`, `{"k":1,"ts":3}`, `{"k":1,"ts":2}`)
		r.post("a", `{"k":1}`)
		r.expect(`{"k":1,"left":{"k":1},"right":null}`, `{"k":1,"left":{"k":1},"right":{"k":1,"ts":3}}`)
	})
	withBolt(t, bolts.Join{Key: byK, Latest: pipeline.Names{"a", "b"}}, func(r *fixture) {
		r.post("a", `{"k":1,"v":1}`, `{"k":1,"v":2}`)
		r.post("b", `{"k":1}`)
		r.post("a", `{"k":1,"v":3}`)
		r.expect(`{"k":1,"left":{"k":1,"v":2},"right":{"k":1}}`, `{"k":1,"left":{"k":1,"v":3},"right":{"k":1}}`)
	})
}

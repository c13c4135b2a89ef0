package bolts_test

import (
	"fmt"
	"testing"
	"time"

	"example.com/headgate/bolts"
	"example.com/headgate/pipeline"
)

// BenchmarkBolts times each bolt in a topology in memory, on entries a millisecond apart, with one key and with many.
// The time for an entry should not grow with -benchtime.
func BenchmarkBolts(b *testing.B) {
	basic, distinct := bolts.Pairs("n", "count()", "mean", "avg(v)"), bolts.Pairs("d", "distinct(ts)")
	for _, c := range []pipeline.Pair[pipeline.Bolt]{
		{Name: "filter", Value: bolts.Filter{Where: "v > 50"}},
		{Name: "map", Value: bolts.Map{Set: bolts.Pairs("w", "v * 2")}},
		{Name: "split", Value: bolts.Split{List: `split(text, " ")`, As: "word"}},
		{Name: "dedupe", Value: bolts.Dedupe{Key: byK}},
		{Name: "tumbling", Value: bolts.Window{Key: byK, Time: "ts", Size: time.Minute, Values: basic}},
		{Name: "sliding", Value: bolts.Window{Key: byK, Time: "ts", Size: time.Hour, Slide: time.Minute, Values: basic}},
		{Name: "distinct", Value: bolts.Window{Key: byK, Time: "ts", Size: time.Hour, Slide: time.Minute, Values: distinct}},
		{Name: "session", Value: bolts.Window{Key: byK, Time: "ts", Gap: time.Minute, Values: basic}},
		{Name: "run", Value: bolts.Window{Key: byK, Count: 1000, Every: 100, Values: basic}},
		{Name: "join", Value: bolts.Join{Key: byK, Time: "meta.stream == 'a' ? ts : ts - 7200000", Within: time.Hour}},
		{Name: "latest", Value: bolts.Join{Key: byK, Latest: pipeline.Names{"b"}}},
		{Name: "pattern", Value: bolts.Pattern{Key: byK, Time: "ts", Within: time.Hour, Steps: []bolts.Step{{Times: 1000}, {Where: "v < 0"}}}},
		{Name: "silence", Value: bolts.Pattern{Key: byK, Time: "ts", Within: time.Hour, Steps: []bolts.Step{{}, {Absent: true}}}},
	} {
		for _, keys := range []int{1, 1001} {
			b.Run(fmt.Sprintf("%s,keys=%d", c.Name, keys), func(b *testing.B) {
				r := &fixture{t: b, spec: pipeline.Spec{Name: "bench"}}
				r.spec.Bolt("discard", bolts.Discard{}, r.spec.Bolt("bolt", c.Value, pipeline.From("a"), pipeline.From("b")))
				for i := range b.N {
					r.Add([]string{"a", "b"}[i%2], fmt.Sprintf(`{"k":%d,"ts":%d,"v":%d.5,"text":"ten words are in each of these lines of text"}`,
						i%keys, 1_700_000_000_000+int64(i), i%100), time.Now())
				}
				b.ReportAllocs()
				b.ResetTimer()
				r.start()
				defer r.stop()
				r.waitForLog()
				r.expectDeadLetters()
			})
		}
	}
}

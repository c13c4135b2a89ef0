package torture

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestASoakShowsNoGrowth(t *testing.T) {
	const samples = 40
	g := newGateway(t, nil, smallSegmentSettings)
	g.start()
	stop := g.startLoad(4, 50*time.Millisecond)
	var memory, goroutines, files []float64
	for range samples {
		time.Sleep(*soak / samples)
		memory, goroutines = append(memory, g.readMemoryMiB("VmRSS")), append(goroutines, g.readMetric("go_goroutines"))
		files = append(files, g.readMetric("process_open_fds"))
	}
	stop()
	median := func(s []float64) float64 { return slices.Sorted(slices.Values(s))[len(s)/2] }
	compare := func(name string, s []float64, tolerance float64) {
		early, late := median(s[samples/4:samples/2]), median(s[samples*3/4:])
		t.Logf("%s: %.0f in the second quarter, %.0f in the last", name, early, late)
		assert.LessOrEqual(t, late, early+tolerance, name)
	}
	compare("goroutines", goroutines, 10)
	compare("open files", files, 10)
	if *soak >= 10*time.Minute { // until then, caches are still filling
		compare("MiB of memory", memory, 16)
	}
	g.verify(fmt.Sprint("a soak of ", *soak))
}

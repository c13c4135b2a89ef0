package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// TuneProcess sets the umask, GOMAXPROCS and the garbage collector's pacing. Environment variables override the last
// two.
func TuneProcess() {
	keepFilesPrivate()
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1) // the log's writer spends its time in a sync
	}
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		tuneGC()
	}
}

// minGCHeadroom is the minimum heap growth between two garbage collections.
const minGCHeadroom = 48 << 20

// softLimit makes the garbage collector run more often under overload, so that the process, with its mapped files,
// stays under 512 MiB. tuneGC raises the limit if the live heap needs more.
const softLimit = 384 << 20

// tuneGC lets the heap grow by minGCHeadroom, or by half if that is more. A fixed percentage would collect a small heap
// too often, and let a large heap grow too much.
func tuneGC() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(50, 100*minGCHeadroom/max(live[0].Value.Uint64(), minGCHeadroom/4))))
	debug.SetMemoryLimit(int64(max(softLimit, live[0].Value.Uint64()*3/2)))
	runtime.AddCleanup(new(*int), func(struct{}) { tuneGC() }, struct{}{}) // runs after the next collection
}

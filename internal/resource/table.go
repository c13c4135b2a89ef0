package resource

import "time"

// FencingTokenTable is the table in each store that holds one fencing token for each writer of counts.
const FencingTokenTable = "headgate_marks"

// TableNeed is a table that a bolt writes to. The bolt passes it to pipeline.Declaration.Needs, so that the gateway can
// print the table's DDL without running the bolt. D is always sinks.Definition: it is a type parameter because package
// sinks imports this package. Columns may have the type pipeline.Any.
type TableNeed[D any] struct {
	Store      string // "" for the default store
	Definition D
	TTL        time.Duration // 0 if the bolt sets none
}

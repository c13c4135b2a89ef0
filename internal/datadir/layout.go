// Package datadir manages the data directory as a whole: its lock, format version and ballast, and backup, restore and
// offline repair.
package datadir

// Names in the data directory that other packages use. docs/formats.md describes each.
const (
	LogDir           = "log"
	KeysDir          = "keys"       // the index of idempotency keys
	PartitionsDir    = "partitions" // for each partitioned topology, a cache of each partition's checkpoint
	AdminTokenFile   = "admin.token"
	AdminAddressFile = "admin.address"
)

const (
	lockFile      = "lock"
	formatFile    = "format"
	ballastFile   = "ballast"
	historyDir    = "history"
	quarantineDir = "aside"     // the files that a repair or a restore replaced
	restoringDir  = "restoring" // exists during a restore, so that no gateway starts on a partial one
	backupMarker  = "backup"    // written last in a backup; holds the time
)

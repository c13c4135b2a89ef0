package disk

// IsWritable returns true, because on Windows only an attempt to write can tell.
func IsWritable(string) bool { return true }

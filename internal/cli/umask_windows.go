package cli

// keepFilesPrivate has nothing to do: files take their directory's access list.
func keepFilesPrivate() {}

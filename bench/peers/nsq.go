package main

import "github.com/nsqio/nsq/nsqd"

// serveNSQ runs nsqd with every message on disk.
func serveNSQ(address, dir string, syncEach bool) error {
	options := nsqd.NewOptions()
	options.HTTPAddress, options.TCPAddress, options.HTTPSAddress = address, "127.0.0.1:0", ""
	options.DataPath, options.MemQueueSize = dir, 0
	if syncEach {
		options.SyncEvery = 1
	}
	daemon, err := nsqd.New(options)
	if err != nil {
		return err
	}
	return daemon.Main()
}

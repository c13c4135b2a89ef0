package main

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"example.com/headgate/internal/testserver"
)

var stormServer = testserver.Artifact{Group: "org.apache.storm", Name: "storm-server", Version: "2.8.3"}

// runStormWordCount runs storm/WordCount.java, checks its totals, and returns the time of each round.
func runStormWordCount(ctx context.Context, b *bench, dir string, c corpus) (rounds []time.Duration, err error) {
	log.Print("starting Storm")
	java, err := testserver.FindStormJava(ctx)
	if err != nil {
		return nil, err
	}
	jars, err := testserver.DownloadJars(ctx, stormServer)
	if err != nil {
		return nil, err
	}
	classPath := dir + ":" + filepath.Join(jars, "*")
	if _, err := runProgram(ctx, "javac", "--release", "17", "-proc:none", "-cp", classPath, "-d", dir, "storm/WordCount.java"); err != nil {
		return nil, err
	}
	if err := writeFiles(dir, map[string]string{"lines": joinLines(c.lines)}); err != nil {
		return nil, err
	}
	// Storm's ZooKeeper listens on every interface, so it runs in a separate network namespace with only loopback.
	passCount, results := warmUps+b.rounds, filepath.Join(dir, "results")
	storm, err := testserver.StartProcess(filepath.Join(dir, "storm.log"), "unshare", "--map-root-user", "--net",
		"/bin/sh", "-c", `PATH=$PATH:/usr/sbin:/sbin; ip link set lo up && exec "$@"`, "sh",
		java, "-Xms1g", "-Xmx1g", "-XX:+UseParallelGC", "--add-opens=java.base/java.lang=ALL-UNNAMED",
		"-Djava.io.tmpdir="+dir, "-Dstorm.home="+dir, "-Dstorm.options=storm.local.hostname=localhost",
		"-cp", classPath, "WordCount", filepath.Join(dir, "lines"), strconv.Itoa(passCount), results)
	if err != nil {
		return nil, err
	}
	defer storm.Kill()
	select {
	case <-storm.Exited():
	case <-ctx.Done():
	case <-time.After(rowsTimeout):
	}
	text, err := os.ReadFile(results)
	if err != nil {
		return nil, addLogTail(err, storm)
	}
	times, totals, _ := strings.Cut(string(text), "\n")
	for _, field := range strings.Fields(times) {
		d, err := time.ParseDuration(field + "ns")
		if err != nil {
			return nil, err
		}
		rounds = append(rounds, d)
	}
	return rounds[warmUps:], c.check("Storm", totals, passCount)
}

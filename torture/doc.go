// Package torture injects each fault that docs/reliability.md lists into the real binary, and compares what it stored
// with an external record of its responses. It has only tests, for Linux. `make torture` runs their long form.
package torture

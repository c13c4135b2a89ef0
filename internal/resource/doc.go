// Package resource holds the external services that headgate.yaml declares and that bolts look up by name.
//
// [example.com/headgate/pipeline.Resource] quotes the lower-case type name in its errors, so users see these names.
package resource

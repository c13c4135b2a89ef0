// Package cassandraconfig parses and validates the URL and consistency level of a Cassandra store.
package cassandraconfig

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gocql/gocql"
)

// consistencies lists the accepted levels, with the default first. It omits "any", which confirms a row that no replica has.
var consistencies = []string{"local_quorum", "quorum", "each_quorum", "all", "local_one", "one", "two", "three"}

// ParseConsistency returns the consistency level called level, in any letter case, or local_quorum for "".
func ParseConsistency(level string) (gocql.Consistency, error) {
	name := strings.ToLower(cmp.Or(level, consistencies[0]))
	if !slices.Contains(consistencies, name) {
		return 0, fmt.Errorf("consistency is one of %s, not %q", strings.Join(consistencies, ", "), level)
	}
	return gocql.ParseConsistencyWrapper(name)
}

// Check returns the error that cassandra.Open would return for url and consistency, without connecting.
func Check(url, consistency string) error {
	_, urlErr := ParseURL(url)
	_, consistencyErr := ParseConsistency(consistency)
	return errors.Join(urlErr, consistencyErr)
}

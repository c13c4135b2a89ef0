package cassandraconfig

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAURLListsHostsAndAKeyspace(t *testing.T) {
	actual, err := ParseURL("cassandra://db1:9142, db2,[::1],[::1]:7/shop/")
	require.NoError(t, err)
	assert.Equal(t, Address{[]string{"db1:9142", "db2:9042", "[::1]:9042", "[::1]:7"}, 9142, "shop"}, actual)
}

func TestABadURLIsRefusedWithoutBeingQuoted(t *testing.T) {
	for url, expectedError := range map[string]string{
		"http://db/shop":                    "another scheme",
		"cassandra://db":                    "needs a keyspace",
		"cassandra://db/my-shop":            "needs a keyspace",
		"cassandra:///shop":                 "has a host",
		"cassandra://db,/shop":              "has a host",
		"cassandra://db:70000/shop":         "has a port",
		"cassandra://me:secret/shop":        "has a port",
		"cassandra://me:secret@db/shop":     "no user",
		"cassandra://db/shop?passwd=secret": "no user",
	} {
		_, err := ParseURL(url)
		require.ErrorContains(t, err, expectedError, url)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func FuzzParseURL(f *testing.F) {
	f.Add("cassandra://db1:9042,[::1]/shop")
	f.Fuzz(func(t *testing.T, url string) {
		if a, err := ParseURL(url); err == nil {
			reparsed, err := ParseURL("cassandra://" + strings.Join(a.Hosts, ",") + "/" + a.Keyspace)
			require.NoError(t, err)
			require.Equal(t, a, reparsed)
		}
	})
}

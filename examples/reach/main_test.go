package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachFollowerCountsOnce(t *testing.T) {
	var out strings.Builder
	require.NoError(t, demonstrate("", &out))
	assert.Equal(t, `example.com/weir {"reach":3}
example.com/sluice {"reach":3}
example.com/canal {"reach":4}
example.com/ditch {"reach":0}
`, out.String())
}

package requestmeta

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzRequestMetadataRoundTrip(f *testing.F) {
	seed, _ := (&RequestMetadata{3, []byte(`{"caller":"ada"}`), []Key{{Digest{1}, 1 << 33, 1, 2, []byte("reply")}}}).AppendBinary(nil)
	for i := range len(seed) + 1 {
		f.Add(seed[:i])
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		var first, reread RequestMetadata
		if first.UnmarshalInPlace(b) == nil {
			written, _ := first.AppendBinary(nil)
			require.NoError(t, reread.UnmarshalInPlace(written))
			require.Equal(t, first, reread)
		}
	})
}

func TestDigestSeparatesScopeParts(t *testing.T) {
	require.NotEqual(t, ComputeDigest([]byte("c"), "a", "b"), ComputeDigest([]byte("c"), "ab", ""))
	require.NotEqual(t, ComputeDigest([]byte("bc"), "a", ""), ComputeDigest([]byte("c"), "a", "b"))
}

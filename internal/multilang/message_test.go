package multilang

import (
	"encoding/json/jsontext"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readMessage(r *Reader) (*Message, error) {
	m := new(Message)
	return m, r.Read(m)
}

func TestReaderIgnoresWhitespaceAndLineEndings(t *testing.T) {
	for _, text := range []string{
		`{"command":"emit","id":12345678901234567890,"tuple":["end"]}` + "\nend\n",
		"\r\n{\r\n\"command\": \"emit\",\r\n\"id\": 12345678901234567890, \"stream\": null, \"other\": 1,\r\n\"tuple\": [\r\n\"end\"\r\n]}\r\nend\r\n",
	} {
		r := NewReader(iotest.OneByteReader(strings.NewReader(text + "{")))
		m, err := readMessage(r)
		require.NoError(t, err)
		assert.Equal(t, &Message{Command: "emit", ID: jsontext.Value("12345678901234567890"), Tuple: []jsontext.Value{[]byte(`"end"`)}}, m)
		assert.True(t, m.WantsTasks())
		_, err = readMessage(r)
		assert.ErrorIs(t, err, io.EOF)
	}
}

func TestMessageSizeLimit(t *testing.T) {
	logOf := func(n int) io.Reader { return strings.NewReader(`{"msg":"` + strings.Repeat("x", n) + "\"}\nend\n") }
	m, err := readMessage(NewReader(logOf(1 << 20)))
	require.NoError(t, err)
	assert.Len(t, m.Text, 1<<20)
	_, err = readMessage(NewReader(logOf(MaxMessage)))
	assert.ErrorContains(t, err, "more than 16 MiB")
}

func TestErrorQuotesNonProtocolOutput(t *testing.T) {
	_, err := readMessage(NewReader(strings.NewReader("hello\n{}\nend\n")))
	assert.ErrorContains(t, err, `the process wrote "hello\n{}\n"`)
}

// FuzzReader checks that the outcome does not depend on how the output arrives, and that what is passed on is JSON.
func FuzzReader(f *testing.F) {
	f.Add("{\"command\":\"emit\",\"tuple\":[1,{\"a\":null}],\"anchors\":[\"1\"],\"task\":2}\nend\n{\"pid\":1}\r\nend\r\n")
	f.Add("end\n\n[1]\nend\n")
	f.Fuzz(func(t *testing.T, text string) {
		whole, pieces := NewReader(strings.NewReader(text)), NewReader(iotest.OneByteReader(strings.NewReader(text)))
		for {
			m, err := readMessage(whole)
			actual, actualErr := readMessage(pieces)
			require.Equal(t, m, actual)
			require.Equal(t, err, actualErr)
			if err != nil {
				return
			}
			for _, value := range m.Tuple {
				require.True(t, value.IsValid(), value)
			}
		}
	})
}

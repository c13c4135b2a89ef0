// Package multilang has the messages of Apache Storm's multilang protocol, and runs child processes that speak it:
// JSON on standard input and output, each message followed by a line "end".
package multilang

import (
	"bufio"
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"time"
)

// MaxMessage is the maximum size of one message, in bytes.
const MaxMessage = 16 << 20

// Tuple is an input message for a bolt.
type Tuple struct {
	ID     string         `json:"id"`
	Source string         `json:"comp"`
	Stream string         `json:"stream"`
	Task   int            `json:"task"`
	Values jsontext.Value `json:"tuple"`
}

// Heartbeat asks a bolt to answer with a sync.
var Heartbeat = Tuple{ID: "-1", Source: "__system", Stream: "__heartbeat", Task: -1, Values: jsontext.Value("[]")}

// Tick returns the tick tuple for a bolt that requested one per interval. Its value is interval in seconds.
func Tick(interval time.Duration) Tuple {
	return Tuple{ID: "-2", Source: "__system", Stream: "__tick", Task: -1, Values: fmt.Appendf(nil, "[%g]", interval.Seconds())}
}

// Command is an input message for a spout: activate, next, ack, fail or deactivate.
type Command struct {
	Name string         `json:"command"`
	ID   jsontext.Value `json:"id,omitzero"`
}

// Message is an output message of a child.
type Message struct {
	Command string `json:"command"`
	Pid     int    `json:"pid"`
	// ID is the id of the tuple that a bolt acks or fails, or a spout's own id for an emission.
	ID          jsontext.Value   `json:"id"`
	Anchors     []jsontext.Value `json:"anchors"`
	Stream      string           `json:"stream"`
	Task        int              `json:"task"`
	Tuple       []jsontext.Value `json:"tuple"`
	NeedTaskIDs *bool            `json:"need_task_ids"`
	Text        any              `json:"msg"`
	Level       *int             `json:"level"`
}

// WantsTasks reports whether the child expects a response with the ids of the tasks that received its emission.
func (m *Message) WantsTasks() bool { return m.Task == 0 && (m.NeedTaskIDs == nil || *m.NeedTaskIDs) }

// Append appends message to dst as JSON, followed by the "end" line.
func Append(dst []byte, message any) ([]byte, error) {
	encoded, err := json.Marshal(message)
	if err != nil {
		return dst, err
	}
	return append(append(dst, encoded...), "\nend\n"...), nil
}

// Reader splits a multilang stream, in either direction, into messages.
type Reader struct {
	in   *bufio.Reader
	text []byte
}

// NewReader returns a reader that buffers r.
func NewReader(r io.Reader) *Reader { return &Reader{in: bufio.NewReaderSize(r, 64<<10)} }

// Read decodes the next message into target. It returns io.EOF when the input ends, even within a message.
func (r *Reader) Read(target any) error {
	r.text = r.text[:0]
	for lineStart := 0; ; {
		part, err := r.in.ReadSlice('\n')
		if r.text = append(r.text, part...); len(r.text) > MaxMessage {
			return fmt.Errorf("the process wrote a message of more than %d MiB", MaxMessage>>20)
		} else if errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if err != nil {
			return io.EOF
		}
		if string(bytes.TrimSpace(r.text[lineStart:])) == "end" {
			if json.Unmarshal(r.text[:lineStart], target) != nil {
				return invalidMessageError(r.text[:lineStart])
			}
			return nil
		}
		lineStart = len(r.text)
	}
}

// invalidMessageError holds output that is not a valid multilang message.
type invalidMessageError string

func (n invalidMessageError) Error() string {
	return fmt.Sprintf("standard output must hold only multilang messages in strict JSON, but the process wrote %.200q", string(n))
}

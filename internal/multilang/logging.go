package multilang

import (
	"bufio"
	"fmt"
	"log/slog"
	"strings"
)

// getLogLevel converts Storm's levels 0 to 4 (trace, debug, info, warn, error) to slog's, which are 4 apart with info
// at 0.
func (m *Message) getLogLevel() slog.Level {
	if m.Level == nil {
		return slog.LevelInfo
	}
	return slog.Level(4 * (min(max(*m.Level, 1), 4) - 2))
}

// sanitizeLogText masks secrets in the child's output, and keeps its last maxLogTextBytes as valid UTF-8.
func (c *Child) sanitizeLogText(text any) string {
	masked := c.mask.Replace(fmt.Sprint(text))
	return strings.ToValidUTF8(strings.TrimSpace(masked[max(0, len(masked)-maxLogTextBytes):]), "") // keep the end, where a traceback has its cause
}

func (c *Child) logStderr() {
	defer close(c.stderrDrained)
	lines := bufio.NewReaderSize(c.stderr, 64<<10)
	for inLongLine := false; ; {
		line, more, err := lines.ReadLine()
		if err != nil {
			return
		}
		if more || inLongLine { // drop overlong lines, because a secret split across fragments would not be masked
			if inLongLine = more; more {
				continue
			}
			line = []byte("(a line of more than 64 KiB)")
		}
		if text := c.sanitizeLogText(string(line)); text != "" {
			c.lastStderrLine.Store(text)
			c.Logger.Warn("subprocess output", "text", text)
		}
	}
}

package timeparse

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var daysPrefix = regexp.MustCompile(`^(\d{1,5})d`)

// Duration parses a non-negative Go duration, optionally preceded by whole days, as in 7d or 1d12h.
func Duration(text string) (time.Duration, error) {
	hours := daysPrefix.ReplaceAllStringFunc(strings.ToLower(strings.ReplaceAll(text, " ", "")), func(d string) string {
		n, _ := strconv.Atoi(strings.TrimSuffix(d, "d")) // daysPrefix matches only digits
		return strconv.Itoa(24*n) + "h"
	})
	d, err := time.ParseDuration(hours)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a duration, such as 30s, 5m, 24h or 7d", text)
	}
	return d, nil
}

package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"example.com/headgate/internal/consumers"
	"example.com/headgate/internal/stormspout"
)

const tokenVariable = "HEADGATE_CONSUMER_TOKEN"

// stormSpout is the storm-spout command. It has no flag for the token itself, because other users can read a process's
// arguments.
type stormSpout struct {
	URL       string `arg:"" help:"The consumer, as in https://HOST:8080/consumers/NAME."`
	TokenFile string `help:"A file with the consumer's token, read anew for each request (default: the variable HEADGATE_CONSUMER_TOKEN)." placeholder:"FILE"`
	CA        string `name:"ca" help:"The authorities, in PEM, that sign the gateway's certificate (default: the system's)." placeholder:"FILE"`
	Batch     int    `default:"100" help:"The most entries to lease at once." env:"-"`
}

func (s stormSpout) Run(in *invocation) error {
	if s.Batch < 1 || s.Batch > consumers.MaxBatch {
		return fmt.Errorf("--batch is from 1 to %d", consumers.MaxBatch)
	}
	if _, err := s.readToken(); err != nil {
		return err
	}
	return stormspout.Run(in.ctx, stormspout.Options{URL: s.URL, Token: s.readToken, CA: s.CA, Batch: s.Batch}, in.stdin, in.stdout)
}

func (s stormSpout) readToken() (string, error) {
	text := os.Getenv(tokenVariable)
	if s.TokenFile != "" {
		content, err := os.ReadFile(s.TokenFile)
		if text = strings.TrimPrefix(string(content), "\uFEFF"); err != nil {
			return "", err
		}
	}
	if text = strings.TrimSpace(text); text == "" {
		return "", errors.New("the consumer's token is missing or empty; give it in --token-file or " + tokenVariable)
	}
	return text, nil
}

package resource

import (
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// Cluster is a Kafka cluster that headgate.yaml declares.
type Cluster struct {
	// Brokers are the seed brokers, each as HOST or HOST:PORT.
	Brokers []string
	// TLS, if set, encrypts every connection.
	TLS *tls.Config
	// SASL, if set, is the login.
	SASL *SASL
	// NoCreate disables topic creation. A missing topic is then an outage.
	NoCreate bool
}

// SASL holds the credentials for a Kafka cluster.
type SASL struct {
	// Mechanism is plain, scram-sha-256 or scram-sha-512.
	Mechanism      string
	User, Password string
}

var mechanisms = map[string]func(user, password string) sasl.Mechanism{
	"plain":         func(u, p string) sasl.Mechanism { return plain.Auth{User: u, Pass: p}.AsMechanism() },
	"scram-sha-256": func(u, p string) sasl.Mechanism { return scram.Auth{User: u, Pass: p}.AsSha256Mechanism() },
	"scram-sha-512": func(u, p string) sasl.Mechanism { return scram.Auth{User: u, Pass: p}.AsSha512Mechanism() },
}

var brokerAddress = regexp.MustCompile(`^(?:[\w.-]+|\[[\da-fA-F:.]+\])(?::(\d+))?$`)

// Check returns an error for the first invalid field of c, without connecting. Errors quote no values, since any may
// contain a password.
func (c *Cluster) Check() error {
	if len(c.Brokers) == 0 {
		return errors.New("`brokers` is required, such as [kafka1:9092, kafka2:9092]")
	}
	for i, broker := range c.Brokers {
		match := brokerAddress.FindStringSubmatch(broker)
		if match == nil {
			return fmt.Errorf("broker %d must be HOST:PORT, with no scheme or login", i+1)
		} else if port, err := strconv.ParseUint(match[1], 10, 16); match[1] != "" && (err != nil || port == 0) {
			return fmt.Errorf("the port of broker %d is not from 1 to 65535", i+1)
		}
	}
	switch s := c.SASL; {
	case s == nil:
	case mechanisms[strings.ToLower(s.Mechanism)] == nil:
		return fmt.Errorf("sasl needs a mechanism, one of %s", strings.Join(slices.Sorted(maps.Keys(mechanisms)), ", "))
	case s.User == "" || s.Password == "":
		return errors.New("sasl needs a user and a password")
	}
	return nil
}

// NewMechanism returns the client's authenticator for s, which must have passed [Cluster.Check].
func (s *SASL) NewMechanism() sasl.Mechanism {
	return mechanisms[strings.ToLower(s.Mechanism)](s.User, s.Password)
}

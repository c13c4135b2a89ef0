package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestResourceErrorsOmitSecrets(t *testing.T) {
	for _, c := range []struct{ main, topology, expectedMessage string }{
		{"proxy: ftp://a:hunter2@localhost", "", "headgate.yaml:1: proxy must be HOST:PORT"},
		{"destinations:\n  api: {url: 'localhost/hunter2'}", "", `headgate.yaml:2: destination "api": url must be`},
		{"destinations:\n  api: {url: 'http://localhost', secret: hunter2!}", "", "secret must be base64"},
		{"destinations:\n  api: {url: 'http://localhost', method: GET}", "", "method must be POST, PUT or PATCH"},
		{"destinations:\n  api: {url: 'http://localhost', headers: {a: \"hunter2\\nb: c\"}}", "", "header a contains a control character"},
		{"destinations:\n  api: {uri: hunter2}", "", `headgate.yaml:2: unknown key "uri"; did you mean "url"?`},
		{"programs:\n  py: {env: {A: hunter2}}", "", "headgate.yaml:2: program \"py\": `command` is required"},
		{"programs:\n  py: {command: python3 bolt.py hunter2}", "", "headgate.yaml:2: command must be a list"},
		{"kafka:\n  default: {}", "", "headgate.yaml:2: Kafka cluster \"default\": `brokers` is required"},
		{"kafka:\n  default: {brokers: 'a:1, kafka://me:hunter2@b:9092'}", "", "broker 2 must be HOST:PORT"},
		{"kafka:\n  default: {brokers: ['a:65536']}", "", "the port of broker 1"},
		{"kafka:\n  default: {brokers: a, sasl: {user: me, password: hunter2}}", "", "sasl needs a mechanism, one of plain, scram-sha-256"},
		{"kafka:\n  default: {brokers: a, sasl: {mechanism: PLAIN, password: hunter2}}", "", "sasl needs a user and a password"},
		{"kafka:\n  default: {brokers: a, tls: {ca: absent.pem}}", "", "absent.pem"},
		{"", "bolts:\n  a: {use: kafka, from: events, with: {topic: t, brokers: a}}", `unknown key "brokers"`},
		{"", "bolts:\n  a: {use: http, from: events, with: {url: 'http://localhost'}}", `unknown key "url"`},
		{"", "bolts:\n  a: {use: shell, from: events, with: {command: [ls]}}", `unknown key "command"`},
		{"", "programs: {py: {command: [ls]}}", `unknown key "programs"`},
	} {
		_, err := load(t, c.main, c.topology)
		require.ErrorContains(t, err, c.expectedMessage)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

package config

import (
	"cmp"
	"strings"
	"unicode"

	"example.com/headgate/internal/resource"
	"example.com/headgate/pipeline"
)

// kafkaCluster is one item under kafka in headgate.yaml.
type kafkaCluster struct {
	Brokers pipeline.List[expandedString] `json:"brokers"`
	TLS     *clientTLS                    `json:"tls"`
	SASL    *struct {
		Mechanism expandedString `json:"mechanism"`
		User      expandedString `json:"user"`
		Password  expandedString `json:"password"`
	} `json:"sasl"`
	Create *bool `json:"create"`
}

func (k kafkaCluster) resolve(doc *document) (c *resource.Cluster, err error) {
	c = &resource.Cluster{NoCreate: k.Create != nil && !*k.Create}
	for _, list := range k.Brokers { // one value may list several brokers, as in Kafka's bootstrap.servers
		c.Brokers = append(c.Brokers, strings.FieldsFunc(string(list), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })...)
	}
	if s := k.SASL; s != nil {
		c.SASL = &resource.SASL{Mechanism: string(s.Mechanism), User: string(s.User), Password: string(s.Password)}
	}
	c.TLS, err = k.TLS.load(doc)
	return c, cmp.Or(err, c.Check())
}

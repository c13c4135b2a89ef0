package main

import (
	"context"
	"fmt"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"   // http_server
	_ "github.com/redpanda-data/benthos/v4/public/components/pure" // drop
	"github.com/redpanda-data/benthos/v4/public/service"
)

const benthosConfig = `
http: {enabled: false}
input: {http_server: {address: %q, path: /activity.json}}
output: {drop: {}}
`

// benthosFlow filters and maps each line of a request, on every core.
const benthosFlow = `
pipeline:
  processors:
    - unarchive: {format: lines}
    - mapping: root = if this.context.amount < 100 { deleted() }
    - mapping: 'root = {"who": this.actor.uppercase(), "gross": this.context.amount * 1.2}'
`

// serveBenthos passes each request from Benthos's own HTTP input, through any processors, to its "drop" output.
func serveBenthos(address, processors string) error {
	builder := service.NewStreamBuilder()
	if err := builder.SetYAML(fmt.Sprintf(benthosConfig, address) + processors); err != nil {
		return err
	}
	stream, err := builder.Build()
	if err != nil {
		return err
	}
	return stream.Run(context.Background())
}

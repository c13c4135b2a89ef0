package cli

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
)

// examples are printed at the end of each command's --help. The key "" is the top-level help.
var examples = map[string][]string{
	"": {
		"gateway run          # the stock routes, into SQLite in ./data",
		"gateway query 'SELECT actor, verb, object FROM activities'",
		"gateway status",
		"gateway init shop    # a project with a route and a topology of its own",
	},
	"run": {
		"gateway run",
		"gateway run --config shop/headgate.yaml --data /var/lib/headgate",
		"gateway run --store cassandra://127.0.0.1:9042/headgate",
	},
	"query": {
		"gateway query 'SELECT actor, verb, object FROM activities'",
		"gateway query --in warehouse --json 'SELECT * FROM orders LIMIT 10'",
	},
	"schema":      {"gateway schema --store cassandra://127.0.0.1:9042/headgate > schema.cql"},
	"openapi":     {"gateway openapi > openapi.yaml", "gateway openapi --api admin"},
	"storm-spout": {"gateway storm-spout https://gateway1:8080/consumers/billing --token-file billing.token"},
	"completion": {
		`eval "$(gateway completion bash)"    # in ~/.bashrc`,
		`eval "$(gateway completion zsh)"     # in ~/.zshrc, after compinit`,
		"gateway completion fish > ~/.config/fish/completions/gateway.fish",
	},
	"version":    {"gateway version"},
	"init":       {"gateway init shop", "gateway init ../shop --go --source .    # in a checkout of Headgate"},
	"components": {"gateway components window", "gateway components --format schema > topology.schema.json"},
	"check":      {"gateway check --config shop/headgate.yaml"},
	"test":       {"gateway test", "gateway test tests/orders.yaml"},
	"console":    {"gateway console"},
	"top":        {"gateway top --every 5s"},
	"tap":        {"gateway tap activities", "gateway tap big --topology orders --count 5"},
	"status":     {"gateway status", "gateway status --data /var/lib/headgate --json"},
	"reload":     {"gateway reload"},
	"dead":       {"gateway dead list", "gateway dead redrive --topology orders"},
	"dead list":  {"gateway dead list --topology orders --since 2h"},
	"dead show":  {"gateway dead show 01a2e118-854e-73e7-be0f-9db81e1a3191"},
	"dead redrive": {
		"gateway dead redrive --topology orders --bolt save",
		"gateway dead redrive --error 'is missing' --from-entry    # an earlier bolt was at fault",
	},
	"dead drop":  {"gateway dead drop --topology orders --until 168h"},
	"pause":      {"gateway pause orders"},
	"resume":     {"gateway resume orders"},
	"skip":       {"gateway skip orders          # the damaged entries at its cursor", "gateway skip orders --all    # its whole backlog"},
	"forget":     {"gateway forget orders"},
	"reset":      {"gateway reset orders tally       # one bolt's state", "gateway reset orders --oldest    # all, and process the retained entries again"},
	"replay":     {"gateway replay activities --since 2h"},
	"drain":      {"gateway drain"},
	"log":        {"gateway log verify", "gateway log dump --stream orders"},
	"log verify": {"gateway log verify --data /backups/monday"},
	"log dump":   {"gateway log dump --from 4700 --to 4720 --stream orders"},
	"log repair": {"gateway log repair"},
	"backup":     {"gateway backup /backups/monday"},
	"restore":    {"gateway restore /backups/monday    # with the gateway stopped"},
}

func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil {
		return err
	}
	command := ""
	if node := ctx.Selected(); node != nil {
		command = node.Path()
	}
	_, err := fmt.Fprintf(ctx.Stdout, "\nExamples:\n  %s\n", strings.Join(examples[command], "\n  "))
	return err
}

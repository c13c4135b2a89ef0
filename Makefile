# ARGS goes to the program that a target runs, as in: make run ARGS='--store cassandra://127.0.0.1:9042/headgate'
GOLANGCI_LINT ?= golangci-lint
# The race detector needs a C compiler. The product does not.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
VERSION := $(shell sed -n 's/^const release = "\(.*\)"/\1/p' internal/cli/version.go)
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64

# All but the race detector's builds are static, with the same compiler flags, so that they share Go's build cache.
build dist test-short lint cassandra kafka cluster workers torture: export CGO_ENABLED := 0

.PHONY: build dist run test test-short lint cassandra kafka cluster workers torture openapi bench

build:
	go build -o bin/gateway ./cmd/gateway

dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=headgate-$(VERSION)-$$platform; \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} go build -ldflags '-s -w' -o dist/$$name/ ./cmd/gateway; \
		cp -R LICENSE README.md CHANGELOG.md api deploy docs dist/$$name; \
		case $$platform in \
			windows-*) (cd dist && zip -qr $$name.zip $$name) ;; \
			*) tar -C dist -czf dist/$$name.tar.gz $$name ;; \
		esac; \
		rm -r dist/$$name; \
	done
	cd dist && shasum -a 256 headgate-* > SHA256SUMS

run: build
	bin/gateway run $(ARGS)

# lint runs go vet. Here it would go through every dependency once more.
test:
	go test $(RACE) -vet=off -timeout 15m ./...

# Without the race detector, which makes the tests several times slower. Most of them wait, so 8 packages run at once,
# and the longest starts first.
test-short:
	go test -vet=off -short -p 8 ./internal/cli ./...

lint:
	$(GOLANGCI_LINT) run ./...
	go vet ./...
	cd bench && $(GOLANGCI_LINT) run ./... && go vet ./...
	ruff check --no-cache .
	ruff format --no-cache --check --exclude '*.md' .
	mypy
	cd e2e/clients && node_modules/.bin/tsc
	e2e/clients/node_modules/.bin/tsc -p internal/console

cassandra kafka:
	go run ./internal/cmd/server $@ $(ARGS)

cluster:
	go test ./e2e -count 1 -timeout 20m -v -run Cluster -cluster

workers:
	go test ./e2e -count 1 -timeout 30m -v -run WorkersOnKafka -fault-rounds 10 $(ARGS)

torture:
	go test ./torture -count 1 -timeout 2h -v -cuts 200 -kills 1000 -failed-syncs 20 -fills 10 -flips 200 \
		-backlog 20000000 -connections 10000 -overload 15s -soak 20m -startup 2s -wait-timeout 10m $(ARGS)

openapi: build
	cd api && ../bin/gateway openapi > openapi.yaml && ../bin/gateway openapi --api admin > admin.yaml
	cd api && ../bin/gateway components --format schema > topology.schema.json
	cd docs && ../bin/gateway components --format markdown > components.md

bench: build
	cd bench && go run . -gateway ../bin/gateway $(ARGS)

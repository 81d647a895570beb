export CGO_ENABLED := 0
export AWS_EC2_METADATA_DISABLED := true

# Every Go module of ours. Tools are pinned apart from them, one module each, under .tools.
MODULES := . $(patsubst %/go.mod,%,$(wildcard internal/*/go.mod))
# Without the commit stamped in, go build leaves a binary alone until its sources change.
BUILD := go build -buildvcs=false

.PHONY: run test test-install build collector lint fuzz generate bench dist clean
# Targets that belong to one part of the project are beside it.
-include $(wildcard internal/*/targets.mk)
.DEFAULT_GOAL := build
.DELETE_ON_ERROR:
.NOTPARALLEL:

build: collector
	$(BUILD) -o bin/typehouse ./cmd/typehouse

# ocb writes the sources and go build compiles them, sharing its cache with the tests.
collector: .build/.generated
	cd .build && $(BUILD) -mod=mod -ldflags='-s -w' -o ../bin/otelcol-typehouse .

.build/.generated: builder-config.yaml go.mod bin/builder
	@echo "Generating the collector with ocb. Its first build takes a few minutes."
	bin/builder --config builder-config.yaml --skip-compilation
	@touch $@

# exec leaves no shell between Ctrl-C and the demo.
run:
	@echo "Building the demo."
	@cd internal/dev && $(BUILD) -o ../../bin/demo ./demo
	@exec bin/demo $(ARGS)

# -count=1 because go test cannot see that a result depends on a server or the built collector. `make lint` runs go vet.
test: build
	@status=0; for module in $(MODULES); do go -C $$module test -count=1 -vet=off -timeout 40m $(ARGS) ./... || status=1; done; exit $$status

lint: bin/golangci-lint
	@status=0; for module in $(MODULES); do \
		echo "Linting $$module"; \
		go -C $$module vet -tags install,jaeger,replicator ./... || status=1; \
		(cd $$module && "$(CURDIR)/bin/golangci-lint" run ./...) || status=1; \
	done; exit $$status

FUZZTIME ?= 10s
fuzz:
	@set -e; for file in $$(git grep -l '^func Fuzz' -- '*_test.go'); do \
		for name in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\).*/\1/p' $$file); do \
			go test ./$$(dirname $$file) -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME); \
		done; \
	done

generate: bin/mdatagen exporter/metadata.yaml
	@for dir in exporter $(patsubst %/metadata.yaml,%,$(wildcard extension/*/metadata.yaml)); do \
		echo "Generating $$dir"; \
		(cd $$dir && "$(CURDIR)/bin/mdatagen" metadata.yaml) || exit 1; \
	done

# mdatagen writes beside its input.
exporter/metadata.yaml:
	ln -s ../metadata.yaml $@

# Builds collectors from the last commit as a user would, from a git tag and from a module archive.
test-install: bin/builder
	go -C internal/dev test -count=1 -tags install -run TestInstallFromOutside -timeout 20m ./e2e

bench: build
	cd internal/dev/bench && go run . $(ARGS)

# An archive of both binaries for each platform, and their checksums, in bin/dist.
VERSION := $(shell sed -n 's/^  version: //p' builder-config.yaml)
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
dist: .build/.generated
	rm -rf bin/dist
	@set -e; for platform in $(PLATFORMS); do \
		name=typehouse-$(VERSION)-$$platform; out="$(CURDIR)/bin/dist/$$name"; echo "Packing $$name"; \
		export GOOS=$${platform%-*} GOARCH=$${platform#*-}; \
		(cd .build && $(BUILD) -mod=mod -trimpath -ldflags='-s -w' -o "$$out/otelcol-typehouse" .); \
		$(BUILD) -trimpath -ldflags='-s -w -X main.version=$(VERSION)' -o "$$out/typehouse" ./cmd/typehouse; \
		cp LICENSE README.md "$$out"; \
		tar -C bin/dist -czf "$$out.tar.gz" "$$name"; rm -r "$$out"; \
	done
	cd bin/dist && shasum -a 256 *.tar.gz > SHA256SUMS

# Keeps the data of `make run`, which is in .data.
clean:
	rm -rf bin .build

bin/%: .tools/%/go.mod
	@echo "Building $* (once)."
	cd .tools/$* && $(BUILD) -o ../../$@ tool
	@touch $@

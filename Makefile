SHELL := bash
.SHELLFLAGS := -euo pipefail -c

OLDEST_KUBE_VERSION := 1.29.4
# Cluster tests spend most of their time waiting, so many more of them run at once than there are cores.
TEST_THREADS ?= 12
CLUSTER_TESTS := cargo test --locked --test cluster -- --test-threads=$(TEST_THREADS)
# Exported, so that no cargo configuration file can put the programs where these rules do not look.
export CARGO_TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)
OPERATOR := "$(CARGO_TARGET_DIR)/debug/bundle-operator"
IMAGE ?= localhost/bundle-operator:dev
VERSION := $(shell sed -n 's/^version = "\(.*\)"$$/\1/p' Cargo.toml | head -n 1)
# Where a release is going to be published. Without a registry, it uses the image that `make image` names.
REGISTRY ?=
RELEASE_IMAGE = $(if $(REGISTRY),$(REGISTRY)/bundle-operator:$(VERSION),$(IMAGE))
DOWNLOAD_URL ?= https://example.com/releases/download/v$(VERSION)
PLATFORM ?= $(shell uname -sm | tr 'A-Z ' 'a-z-' | sed -e s/x86_64/amd64/ -e s/aarch64/arm64/)
RELEASE_PROGRAMS := "$(CARGO_TARGET_DIR)/$(CARGO_BUILD_TARGET)/release"
SHELL_SCRIPTS = $(shell grep -rlE '^#!/usr/bin/env bash' .ci scripts tests)

.PHONY: bench fuzz build test test-unit test-scripts test-cluster test-oldest lint lint-rust lint-shell lint-crds crds demo
.PHONY: image test-node test-simulation lint-generated lint-packaging generate
.PHONY: check dist dist-programs lint-dependencies audit recording

# The simulation has a clock of its own, so it can take just the processor time that the others spend waiting.
test: test-unit
	nice -n 19 $(MAKE) test-simulation & \
	$(MAKE) test-node test-scripts test-oldest test-cluster || { wait; exit 1; }; \
	wait $$!

# For each commit. `make lint test` is the whole of it.
check: lint-rust
	SIMULATION_SEEDS=50 $(MAKE) test-unit test-simulation
	$(CLUSTER_TESTS) stories:: drift::

# With the examples, dependencies get the same features as in tests, and are compiled only once.
build:
	cargo build --locked --bins --examples

test-unit:
	cargo test --locked --lib --bins --test cli -- --skip simulation::

test-simulation:
	cargo test --locked --lib simulation::

test-scripts: build
	cargo test --locked --test scripts

test-cluster:
	$(CLUSTER_TESTS) $(ONLY)

test-oldest:
	KUBE_VERSION=$(OLDEST_KUBE_VERSION) $(CLUSTER_TESTS) webhook_order:: webhook_outage:: stories:: drift:: at_rest

# A node and its pods keep a core busy, so few of these run at once.
test-node: build image
	cargo test --locked --test node -- --test-threads=4 $(ONLY)

lint: lint-rust lint-dependencies lint-shell lint-crds lint-generated lint-packaging

lint-rust:
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cp Cargo.lock fuzz/
	cargo fmt --check --manifest-path fuzz/Cargo.toml
	cargo clippy --manifest-path fuzz/Cargo.toml -- -D warnings

lint-dependencies:
	PATH=$$PATH:$$(scripts/tools cargo-deny); cargo deny --locked check licenses sources bans

# It needs the RustSec database, which is on GitHub.
audit:
	PATH=$$PATH:$$(scripts/tools cargo-deny); cargo deny --locked check advisories

lint-shell:
	PATH=$$(scripts/tools shellcheck):$$PATH; shellcheck $(SHELL_SCRIPTS)

lint-crds: build
	$(OPERATOR) crd | diff -u crds/manifestbundles.yaml - \
		|| { echo "crds/ is stale: run 'make crds'" >&2; exit 1; }

lint-generated:
	PATH=$$(scripts/tools helm):$$PATH; scripts/generate --check

lint-packaging:
	PATH=$$(scripts/tools helm actionlint shellcheck selene tofu):$$PATH; \
	helm lint --quiet --strict charts/bundle-operator; \
	helm lint --quiet --strict charts/bundle --set-file manifests=examples/greetings/manifests.yaml \
		--set wait.enabled=true; \
	actionlint .github/workflows/*.yaml; \
	selene --quiet examples/argocd tests/node/data; \
	tofu fmt -check -diff examples/opentofu

generate: crds
	PATH=$$(scripts/tools helm):$$PATH; scripts/generate
	UPDATE_DOCS=1 cargo test --locked --lib the_docs_list_every_rule

image:
	cargo build --locked --release --bin bundle-operator
	scripts/image archive dist/image.tar $(IMAGE) "$(CARGO_TARGET_DIR)/release/bundle-operator"

dist-programs:
	cargo build --locked --release --bins
	scripts/release pack dist $(RELEASE_PROGRAMS) $(RELEASE_IMAGE) $(PLATFORM)

# It takes in the programs of other platforms that are in dist/ already.
dist: dist-programs image
	PATH=$$(scripts/tools helm syft):$$PATH; scripts/release assemble dist $(RELEASE_PROGRAMS) $(RELEASE_IMAGE) \
		$(DOWNLOAD_URL)

recording: build
	scripts/demo --record docs/demo.svg

crds: build
	$(OPERATOR) crd >crds/manifestbundles.yaml

demo: build
	scripts/demo $(if $(KEEP),--keep)

bench:
	ONLY="$(ONLY)" RUNS="$(RUNS)" cargo bench --locked --bench compare

fuzz:
	scripts/fuzz $(or $(FUZZ_SECONDS),600)

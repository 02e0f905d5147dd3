SHELL := bash
.SHELLFLAGS := -euo pipefail -c

OLDEST_KUBE_VERSION := 1.29.4
# Cluster tests spend most of their time waiting, so many more of them run at once than there are cores.
TEST_THREADS ?= 12
CLUSTER_TESTS := cargo test --locked --test cluster -- --test-threads=$(TEST_THREADS)
OPERATOR := $(or $(CARGO_TARGET_DIR),target)/debug/bundle-operator
SHELL_SCRIPTS = $(shell grep -rlE '^#!/usr/bin/env bash' .ci scripts tests)

.PHONY: build test test-unit test-scripts test-cluster test-oldest lint lint-rust lint-shell lint-crds crds demo

test: test-unit test-scripts test-cluster test-oldest

# With the examples, dependencies get the same features as in tests, and are compiled only once.
build:
	cargo build --locked --bins --examples

test-unit:
	cargo test --locked --lib --bins --test cli

test-scripts: build
	cargo test --locked --test scripts

test-cluster:
	$(CLUSTER_TESTS) $(ONLY)

test-oldest:
	KUBE_VERSION=$(OLDEST_KUBE_VERSION) $(CLUSTER_TESTS) webhook drift at_rest

lint: lint-rust lint-shell lint-crds

lint-rust:
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings

lint-shell:
	PATH=$$(scripts/tools shellcheck):$$PATH; shellcheck $(SHELL_SCRIPTS)

lint-crds: build
	$(OPERATOR) crd | diff -u crds/manifestbundles.yaml - \
		|| { echo "crds/ is stale: run 'make crds'" >&2; exit 1; }

crds: build
	$(OPERATOR) crd >crds/manifestbundles.yaml

demo: build
	scripts/demo $(if $(KEEP),--keep)

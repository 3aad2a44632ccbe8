#!/usr/bin/env bash
# Runs the tests of games' scripts again on Node, and then those that need Node, npm packages or esbuild.
set -euo pipefail
cd "$(dirname "$0")/../.."

# 10-javascript.sh has installed the packages. These tests mostly wait for ticks, so several run at once.
run() { tests/testbed/node.sh cargo test --workspace --locked "$@" --test-threads=4; }
ROOMD_TEST_ENGINE=node run --lib --test blackbox -- scripts:: hooks::state::
run --test node -- --ignored

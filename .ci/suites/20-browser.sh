#!/usr/bin/env bash
# Plays the games' pages in headless Chromium, against the debug build.
set -euo pipefail
cd "$(dirname "$0")/../.."

if ! command -v chromium >/dev/null; then
  apt-get update -qq
  apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core
fi
# 10-javascript.sh has installed Node.
[ -d node_modules/playwright-core ] || npm ci --no-audit --no-fund
# With the tests, so that it is the build that `cargo test` has made already.
cargo build --workspace --tests --locked
node --test --test-concurrency=1 tests/browser/*.test.js

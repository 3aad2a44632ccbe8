#!/usr/bin/env bash
# The alert rules and the dashboard, on Debian's Prometheus.
set -euo pipefail

tests/testbed/promtool.sh test rules ops/deploy/monitoring/alerts.test.yml
cargo test --workspace --locked --test blackbox monitoring:: -- --ignored

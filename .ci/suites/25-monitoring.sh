#!/usr/bin/env bash
# The rendered chart, and the alert rules and the dashboard on Debian's Prometheus.
set -euo pipefail

tests/testbed/helm.sh tests/deploy/chart.sh
tests/testbed/promtool.sh test rules ops/deploy/monitoring/alerts.test.yml
cargo test --workspace --locked --test blackbox monitoring:: -- --ignored

#!/usr/bin/env bash
# What the chart renders, with no cluster. It needs helm and PyYAML, which tests/testbed/helm.sh provides.
set -euo pipefail
cd "$(dirname "$0")"

helm lint --quiet --strict --set edge.image=roomd ../../ops/deploy/helm/roomd
python3 chart.py

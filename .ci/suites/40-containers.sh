#!/usr/bin/env bash
# Builds the image, and tests it on a real Docker engine and a real Kubernetes node. Needs root.
#
#   40-containers.sh                  every test, and one round of the benchmark
#   40-containers.sh bench [ROUNDS]   only the failover benchmark on Kubernetes (5 rounds)
set -euo pipefail
cd "$(dirname "$0")/../.."
containers=tests/testbed/containers.sh kubernetes=tests/testbed/kubernetes.sh
case ${1:-all} in
  all) export FAILOVER_ROUNDS=1 ;;
  bench) export FAILOVER_ROUNDS=${2:-5} ;;
  *) sed -n '2,/^set /s/^# \?//p' "$0" >&2; exit 2 ;;
esac
say() { echo "-- $* (at $SECONDS s)"; }

# The test beds have no route out, so cargo cannot run inside them.
tests=$(cargo test --workspace --locked --test containers --no-run --message-format=json-render-diagnostics |
  grep -oP '"executable":"\K[^"]*/containers-[^"]*')

trap '$kubernetes down; $containers down' EXIT
say "building the images"
$containers up
tests/containers/build-images.sh

if [[ ${1:-all} == all ]]; then
  say "testing on Docker"
  $containers exec "$tests" --ignored --test-threads=2 docker::
fi

say "starting Kubernetes"
$kubernetes up
$containers exec docker save localhost/{roomd,postgres,hills:1,hills:2} | $kubernetes load - >/dev/null
$containers down
tests/containers/prepare-cluster.sh

if [[ ${1:-all} == all ]]; then
  say "testing on Kubernetes"
  $kubernetes exec "$tests" --ignored --test-threads=1 kubernetes::tests::
fi
say "measuring failover on Kubernetes"
$kubernetes exec "$tests" --ignored --nocapture kubernetes::bench::

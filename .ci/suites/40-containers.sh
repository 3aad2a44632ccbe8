#!/usr/bin/env bash
# Builds the image, and tests it on a real Docker engine and a real Kubernetes node. Needs root.
#
#   40-containers.sh                  every test, and one round of the benchmark
#   40-containers.sh built            the same, once build-images.sh has run
#   40-containers.sh bench [ROUNDS]   only the failover benchmark on Kubernetes (5 rounds)
set -euo pipefail
cd "$(dirname "$0")/../.."
containers=tests/testbed/containers.sh kubernetes=tests/testbed/kubernetes.sh
mode=${1:-all}
case $mode in
  all | built) export FAILOVER_ROUNDS=1 ;;
  bench) export FAILOVER_ROUNDS=${2:-5} ;;
  *) sed -n '2,/^set /s/^# \?//p' "$0" >&2; exit 2 ;;
esac
say() { echo "-- $* (at $SECONDS s)"; }

# The test beds have no route out, so cargo cannot run inside them.
tests=$(cargo test --workspace --locked --test containers --no-run --message-format=json-render-diagnostics |
  grep -oP '"executable":"\K[^"]*/containers-[^"]*')

trap '$kubernetes down; $containers down' EXIT
if [[ $mode != built ]]; then
  say "building the images"
  tests/containers/build-images.sh bases
  tests/containers/build-images.sh roomd
fi

if [[ $mode != bench ]]; then
  say "testing on Docker"
  $containers exec "$tests" --ignored --test-threads=2 docker::
fi

say "starting Kubernetes"
$kubernetes up
$containers exec docker save localhost/{roomd,postgres,hills:1,hills:2} | $kubernetes load - >/dev/null
$containers down
tests/containers/prepare-cluster.sh

if [[ $mode != bench ]]; then
  say "testing on Kubernetes"
  $kubernetes exec "$tests" --ignored --test-threads=1 kubernetes::tests::
fi
say "measuring failover on Kubernetes"
$kubernetes exec "$tests" --ignored --nocapture kubernetes::bench::

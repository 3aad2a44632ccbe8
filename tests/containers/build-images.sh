#!/usr/bin/env bash
# Builds the images that these tests run, on the test bed's Docker engine.
set -euo pipefail
cd "$(dirname "$0")/../.."
containers=tests/testbed/containers.sh
build() { $containers exec env DOCKER_BUILDKIT=1 docker build --quiet "$@"; }

$containers postgres-image localhost/postgres
$containers rust-image localhost/rust Cargo.toml
build --build-arg BUILDER=localhost/rust --tag localhost/roomd .
$containers node-image localhost/node
build --build-arg BUILDER=localhost/rust --build-arg NODE=localhost/node --target node --tag localhost/roomd:node .

# Two versions of one game, each shipped as docs/deploy.md says.
game=$(mktemp -d)
trap 'rm -rf "$game"' EXIT
printf 'FROM localhost/roomd\nCOPY . /game/hills\n' >"$game/Dockerfile"
for version in 1 2; do
  sed "s/^const VERSION = .*/const VERSION = $version;/" tests/containers/game.js >"$game/game.js"
  build --tag "localhost/hills:$version" "$game"
done

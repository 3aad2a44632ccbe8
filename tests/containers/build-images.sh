#!/usr/bin/env bash
# Builds the images that these tests run, on the test bed's Docker engine.
#
#   build-images.sh bases   starts the engine, and makes stand-ins for the public images
#   build-images.sh roomd   builds roomd's images, and two versions of a game; it installs nothing
set -euo pipefail
cd "$(dirname "$0")/../.."
containers=tests/testbed/containers.sh
build() { $containers exec env DOCKER_BUILDKIT=1 docker build --quiet "$@"; }

bases() {
  $containers up
  $containers postgres-image localhost/postgres
  $containers rust-image localhost/rust Cargo.toml
  $containers node-image localhost/node
}

roomd() {
  build --build-arg BUILDER=localhost/rust --tag localhost/roomd .
  build --build-arg BUILDER=localhost/rust --build-arg NODE=localhost/node --target node --tag localhost/roomd:node .

  # Each version is shipped as docs/deploy.md says.
  game=$(mktemp -d)
  trap 'rm -rf "$game"' EXIT
  printf 'FROM localhost/roomd\nCOPY . /game/hills\n' >"$game/Dockerfile"
  for version in 1 2; do
    sed "s/^const VERSION = .*/const VERSION = $version;/" tests/containers/game.js >"$game/game.js"
    build --tag "localhost/hills:$version" "$game"
  done
}

case ${1:-} in
  bases) bases ;;
  roomd) roomd ;;
  *) sed -n '2,/^set /s/^# \?//p' "$0" >&2; exit 2 ;;
esac

#!/usr/bin/env bash
# Builds each release from git, and plays its fleet, its browser client and its pages against this build.
set -euo pipefail
cd "$(dirname "$0")/../.."
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")

for recording in tests/releases/recorded/*; do
  commit=$(basename "$recording")
  # Inside the repository, so that the release's browser tests find node_modules.
  source=$PWD/target/releases/$commit
  if [ ! -x "$source/roomd" ]; then
    mkdir -p "$source"
    git archive "$commit" | tar --extract --touch --directory "$source"
    # The release shares this build's dependencies, and so its target folder. Another debug level
    # keeps its own crates apart, and --test gives the dependencies the same features.
    (cd "$source" && CARGO_TARGET_DIR=$target CARGO_PROFILE_DEV_DEBUG=false \
      cargo build --workspace --locked --test containers)
    cp "$target/debug/roomd" "$source/roomd"
  fi

  # This also puts this build's binary back in its place.
  ROOMD_RELEASED=$source/roomd cargo test --workspace --locked --test releases -- \
    --ignored --skip record:: --test-threads=1
  # 20-browser.sh has installed Chromium.
  CARGO_TARGET_DIR=$target ROOMD_RELEASED_SOURCE=$source node --test --test-concurrency=1 \
    tests/releases/client.test.js "$source/tests/browser/games.test.js"
done

#!/usr/bin/env bash
# Fills a real file system under a running fleet. The mount needs root, and ends with its namespace.
set -euo pipefail
cd "$(dirname "$0")/../.."

ROOMD_TEST_SMALL_DISK=$(mktemp -d)
export ROOMD_TEST_SMALL_DISK
trap 'rmdir "$ROOMD_TEST_SMALL_DISK"' EXIT
unshare --mount bash -ec '
  mount -t tmpfs -o size=128m small "$ROOMD_TEST_SMALL_DISK"
  cargo test --workspace --locked --test blackbox endurance:: -- --ignored'

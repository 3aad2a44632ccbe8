#!/usr/bin/env bash
# The store's suite on PostgreSQL, directly and through PgBouncer, then the real binary on it.
set -euo pipefail
cd "$(dirname "$0")/../.."

scratch=$(mktemp -d)
chmod 755 "$scratch"
testbed() { TMPDIR=$scratch tests/testbed/postgres.sh "$@"; }
trap 'testbed down; rm -rf "$scratch"' EXIT

direct=$(PORT=24200 testbed up)
pooled=$(PORT=24201 testbed pooler)
for url in "$direct" "$pooled"; do
  ROOMD_TEST_POSTGRES=$url cargo test --workspace --locked --lib suite:: -- --test-threads=2
done

# Each of these starts a server of its own.
cargo test --workspace --locked --test postgres -- --ignored --test-threads=3

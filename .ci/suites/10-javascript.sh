#!/usr/bin/env bash
# Lints and type-checks all JavaScript, and tests the browser client under Node.
set -euo pipefail
cd "$(dirname "$0")/../.."

if ! command -v npm >/dev/null; then
  apt-get update -qq
  apt-get install -y -qq nodejs npm
fi
npm ci --no-audit --no-fund
npm run lint
npm run types
npm test

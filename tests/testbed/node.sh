#!/bin/bash
# node.sh CMD...: runs CMD with Node 22, the oldest that roomd supports, on its PATH.
set -euo pipefail
NAME=node
. "$(dirname "$(readlink -f "$0")")/lib.sh"
need_conda nodejs=22
PATH=$TOOLS/bin:$PATH exec "$@"

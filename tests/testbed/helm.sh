#!/bin/bash
# helm.sh CMD...: runs CMD with helm and a Python that reads YAML on its PATH.
set -euo pipefail
NAME=helm
. "$(dirname "$(readlink -f "$0")")/lib.sh"
need_apt python3-yaml
need_conda kubernetes-helm
PATH=$TOOLS/bin:/usr/bin:$PATH exec "$@"

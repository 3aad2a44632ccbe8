apiVersion: v2
name: roomd
description: Edges and instances for one roomd game, over a PostgreSQL that you provide
version: 0.1.0
appVersion: 0.1.0
# The edges' preStop sleep needs 1.30.
kubeVersion: ">=1.30.0-0"

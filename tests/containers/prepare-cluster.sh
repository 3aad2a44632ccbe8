#!/usr/bin/env bash
# Gives the test bed's Kubernetes what the chart expects to find: PostgreSQL, and a Secret.
set -euo pipefail
kubectl() { "$(dirname "$0")/../testbed/kubernetes.sh" exec kubectl "$@"; }

kubectl apply --filename=- <<'END'
apiVersion: v1
kind: Pod
metadata: {name: postgres}
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: postgres
      image: localhost/postgres
      imagePullPolicy: Never
      env:
        - {name: POSTGRES_USER, value: roomd}
        - {name: POSTGRES_PASSWORD, value: store-password}
      # With no request, a busy node starves it.
      resources: {requests: {cpu: 500m}}
      readinessProbe: {tcpSocket: {port: 5432}, periodSeconds: 2}
END
kubectl wait --for=condition=Ready --timeout=120s pod/postgres
address=$(kubectl get pod postgres --output='jsonpath={.status.podIP}')
kubectl create secret generic roomd \
  --from-literal="store-url=postgres://roomd:store-password@$address/roomd?sslmode=disable" \
  --from-literal=cluster-secret=the-cluster-secret-of-these-tests \
  --from-literal=admin-token=the-admin-token-of-these-tests-only

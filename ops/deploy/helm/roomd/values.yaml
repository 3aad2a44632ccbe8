# The game's name in the store. Rooms belong to it, so it must never change. Default: the release's name.
appId: ""

# An existing Secret with the keys store-url, cluster-secret, admin-token and, unless `anonymous`, join-secret.
secretName: roomd
# Lets players join by name, with no token.
anonymous: false
# Gives the edges the Secret's key admin-tokens too, whose lines are `name role token`.
adminTokens: false
# Players bring only a hosted login's tokens, so the Secret needs no join-secret. Set auth.jwks_url in edge.settings.
hostedLoginOnly: false
# Where games may send webhooks, such as `backend: {url: "https://api.example.com/roomd", results: true}`.
# Each needs the Secret's key endpoint-NAME, with its whsec_ secret. Only edges get these.
endpoints: {}

# The address on which every pod listens. This one takes IPv6 and IPv4. On a kernel without IPv6, use 0.0.0.0.
listenAddress: "::"

# Settings for edges and instances, such as `lease.ttl_ms: 3000`. A change restarts both.
settings: {}
# Opens the routes that break things on purpose.
allowFaults: false

imagePullPolicy: IfNotPresent
imagePullSecrets: []

edge:
  # roomd's own image. It holds no game, so that a new game version restarts no edge.
  image: ""
  # Unless autoscaling is on.
  replicas: 2
  settings: {}
  resources:
    requests: {cpu: 250m, memory: 128Mi}
    limits: {memory: 1Gi}
  # How long an edge that is ending still takes players, while load balancers forget it.
  preStopSeconds: 5
  # Sets edge.drain_ms, the time over which it then closes its players. The grace period follows. Default: up to 3 s.
  drainSeconds: null
  # As for instances, below.
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 8
    cpuPercent: 60
    metrics: []
    setReplicas: true
  disruptionBudget: {enabled: true, maxUnavailable: 1}
  extraEnv: []
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

instance:
  # The game's image. Default: edge.image.
  image: ""
  # A built-in game, or a path in the image. Default: the game that was copied into the image, or sandbox.
  game: ""
  # quickjs or node. For node, the image must be built on roomd's `node` image. Default: what the image says.
  engine: ""
  # Unless autoscaling is on.
  replicas: 3
  settings: {}
  # No CPU limit, because throttling delays ticks.
  resources:
    requests: {cpu: "1", memory: 256Mi}
    limits: {memory: 2Gi}
  # Sets drain.timeout_ms. The grace period is 5 s longer.
  drainSeconds: 25
  # With the whole new fleet started at once, there is a new instance for every room that must move.
  maxSurge: 100%
  autoscaling:
    enabled: false
    minReplicas: 3
    maxReplicas: 16
    # Of the CPU request.
    cpuPercent: 60
    # Further autoscaling/v2 metrics, such as roomd_sim_busy_ratio through an adapter.
    metrics: []
    # Writes the present count into the Deployment, which would otherwise fall to one pod when autoscaling is turned on.
    # `helm template` cannot see that count: see docs/deploy.md.
    setReplicas: true
  disruptionBudget: {enabled: true, maxUnavailable: 1}
  extraEnv: []
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Instances of another game version, beside the stable ones. All else is as under `instance`, but they have no autoscaler
# and no disruption budget. Give the version a share first, or it takes every new room: see docs/deploy.md.
canary:
  enabled: false
  image: ""
  replicas: 1
  # These beat instance.settings.
  settings: {}

# For players. The admin API has a Service of its own, which never leaves the cluster.
service:
  type: ClusterIP
  port: 80
  # PreferDualStack serves both families in a cluster that has both. Default: the cluster's first family.
  ipFamilyPolicy: ""
  annotations: {}

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecretName: ""
  annotations: {}

# Needs the Prometheus Operator.
podMonitor:
  enabled: false
  interval: 15s
  labels: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}

securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}

# For every pod, such as the certificate of PostgreSQL's authority.
extraVolumes: []
extraVolumeMounts: []
# Entries of a container's `env`, such as {name: RUST_LOG, value: info}.
extraEnv: []

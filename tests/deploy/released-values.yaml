# The game's name in the store. Rooms belong to it, so it must never change. Default: the release's name.
appId: ""

# An existing Secret with the keys store-url, cluster-secret, admin-token and, unless `anonymous`, join-secret.
secretName: roomd
# Lets players join by name, with no token.
anonymous: false

# Settings for edges and instances, such as `lease.ttl_ms: 3000`. A change restarts both.
settings: {}
# Opens the routes that break things on purpose.
allowFaults: false

imagePullPolicy: IfNotPresent
imagePullSecrets: []

edge:
  # roomd's own image. It holds no game, so that a new game version restarts no edge.
  image: ""
  replicas: 2
  settings: {}
  resources:
    requests: {cpu: 250m, memory: 128Mi}
    limits: {memory: 1Gi}
  # How long an edge that is ending still takes players, while load balancers forget it.
  preStopSeconds: 5
  disruptionBudget: {enabled: true, maxUnavailable: 1}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

instance:
  # The game's image. Default: edge.image.
  image: ""
  # A built-in game, or a path in the image. Default: the game that was copied into the image, or sandbox.
  game: ""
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
  disruptionBudget: {enabled: true, maxUnavailable: 1}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# For players. The admin API has a Service of its own, which never leaves the cluster.
service:
  type: ClusterIP
  port: 80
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

# Takes one game's events and metrics to an OTLP endpoint. README.md explains the variables, and what has not been run.
receivers:
  file_log:
    include: ["${env:ROOMD_LOG_FILES}"]
    # The stored offsets keep a restart from sending a file twice.
    start_at: beginning
    storage: file_storage
    include_file_path: true
    operators:
      # A container runtime wraps each line, so under Kubernetes this must come first.
      # - type: container
      - type: json_parser
        # A process that cannot start says why in plain text, which is passed on as it is.
        if: 'body startsWith "{"'
        timestamp:
          parse_from: attributes.timestamp
          layout_type: gotime
          layout: "2006-01-02T15:04:05.999999999Z07:00"
        severity:
          parse_from: attributes.level
      - type: move
        if: "attributes.message != nil"
        from: attributes.message
        to: body
      - type: move
        if: "attributes.service != nil"
        from: attributes.service
        to: resource["service.name"]

  prometheus:
    config:
      scrape_configs:
        # The alerts and the dashboard tell games apart by their job.
        - job_name: ${env:ROOMD_JOB:-roomd}
          scrape_interval: 15s
          file_sd_configs:
            - files: ["${env:ROOMD_TARGETS_FILE}"]

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 400
  batch: {}

exporters:
  otlp_http:
    endpoint: ${env:OTLP_ENDPOINT}

extensions:
  file_storage:
    directory: ${env:OTEL_STATE_DIR:-/var/lib/otelcol-contrib/roomd}
    create_directory: true

service:
  extensions: [file_storage]
  pipelines:
    logs:
      receivers: [file_log]
      processors: [memory_limiter, batch]
      exporters: [otlp_http]
    metrics:
      receivers: [prometheus]
      processors: [memory_limiter, batch]
      exporters: [otlp_http]

# `promtool test rules alerts.test.yml`. In each case all is well for ten minutes, and then is not.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'roomd_edge_instances{state="ready"}', values: 2x10 0x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdNoReadyInstance, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdNoReadyInstance
        exp_alerts:
          - exp_labels: {severity: page, state: ready}
            exp_annotations: {summary: An edge has no ready instance to give rooms to}
  - interval: 1m
    input_series:
      - {series: 'roomd_edge_sockets_waiting', values: 5x10 20x10}
      - {series: 'roomd_edge_sockets', values: 100x10 100x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdPlayersWaiting, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdPlayersWaiting
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: Over a tenth of an edge's players wait for their room}
  - interval: 1m
    input_series:
      - {series: 'roomd_store_up', values: 1x10 0x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdStoreUnavailable, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdStoreUnavailable
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: The store takes no writes and nothing is acknowledged}
  - interval: 1m
    input_series:
      - {series: 'roomd_instance_deaths_total{reason="exited"}', values: 0x5 1x4 2 3 4 5x7}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdInstancesDying, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdInstancesDying
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: Three or more instances have died in ten minutes}
  - interval: 1m
    input_series:
      - {series: 'roomd_room_quarantines_total', values: 0x10 0x4 1x5}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdRoomQuarantined, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdRoomQuarantined
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: A room has brought down instances and is quarantined}
  - interval: 1m
    input_series:
      - {series: 'roomd_place_rebuilds_total', values: 0x10 1x10}
      - {series: 'roomd_chunk_rescues_total', values: 0+1x10 10+200x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdPlayersFallThroughGround, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdPlayersFallThroughGround
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: Players keep falling through the ground and self-repair has failed}
  - interval: 1m
    input_series:
      - {series: 'roomd_resim_hot_windows_total', values: 0x8 1x1 1+1x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdRubberBanding, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdRubberBanding
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: Rooms keep correcting their clients' predictions}
  - interval: 1m
    input_series:
      - {series: 'roomd_sim_busy_ratio', values: 0.5x8 0.95x1 0.95x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdSimOverloaded, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdSimOverloaded
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: An instance's sim thread has almost no time left}
  - interval: 1m
    input_series:
      - {series: 'roomd_rooms', values: 100x10 250x10}
      - {series: 'roomd_room_capacity', values: 256x10 256x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdFleetNearlyFull, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdFleetNearlyFull
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: The fleet may have no space for the rooms of a lost instance}
  - interval: 1m
    input_series:
      - {series: 'roomd_script_errors_total', values: 0+1x10 10+60x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdScriptErrors, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdScriptErrors
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: The game's hooks keep failing}
  - interval: 1m
    input_series:
      - {series: 'roomd_log_lines_dropped_total', values: 0x10 0+5x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdLogLinesDropped, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdLogLinesDropped
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: Events are being lost because stdout is blocked}
  - interval: 1m
    input_series:
      - {series: 'roomd_room_store_failures_total{operation="save"}', values: 0x5 1x5 1+6x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdRoomStoreFailing, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdRoomStoreFailing
        exp_alerts:
          - exp_labels: {severity: ticket, operation: save}
            exp_annotations: {summary: The store keeps failing for one room while it works for others}
  - interval: 1m
    input_series:
      - {series: 'roomd_rooms_refused_total', values: 0x10 1+1x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdRoomsRefused, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdRoomsRefused
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: An edge refuses new rooms for lack of capacity}

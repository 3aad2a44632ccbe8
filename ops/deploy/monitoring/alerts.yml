# Prometheus alert rules. docs/runbook.md has an entry for each, and alerts.test.yml a case.
groups:
  - name: roomd
    rules:
      - alert: RoomdNoReadyInstance
        expr: roomd_edge_instances{state="ready"} == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: An edge has no ready instance to give rooms to}
      - alert: RoomdPlayersWaiting
        expr: roomd_edge_sockets_waiting / roomd_edge_sockets > 0.1
        for: 1m
        labels: {severity: page}
        annotations: {summary: Over a tenth of an edge's players wait for their room}
      - alert: RoomdStoreUnavailable
        expr: roomd_store_up == 0 or roomd_edge_store_up == 0
        for: 30s
        labels: {severity: page}
        annotations: {summary: The store takes no writes and nothing is acknowledged}
      - alert: RoomdInstancesDying
        expr: sum without (reason) (increase(roomd_instance_deaths_total[10m])) > 2.5
        labels: {severity: page}
        annotations: {summary: Three or more instances have died in ten minutes}
      - alert: RoomdRoomStoreFailing
        expr: increase(roomd_room_store_failures_total[10m]) > 2.5
        labels: {severity: ticket}
        annotations: {summary: The store keeps failing for one room while it works for others}
      - alert: RoomdRoomQuarantined
        expr: increase(roomd_room_quarantines_total[10m]) > 0
        labels: {severity: page}
        annotations: {summary: A room has brought down instances and is quarantined}
      - alert: RoomdPlayersFallThroughGround
        expr: increase(roomd_place_rebuilds_total[15m]) > 0 and rate(roomd_chunk_rescues_total[2m]) > 0
        labels: {severity: page}
        annotations: {summary: Players keep falling through the ground and self-repair has failed}
      - alert: RoomdRubberBanding
        expr: increase(roomd_resim_hot_windows_total[5m]) > 2.5
        labels: {severity: ticket}
        annotations: {summary: Rooms keep correcting their clients' predictions}
      - alert: RoomdSimOverloaded
        expr: roomd_sim_busy_ratio > 0.9
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: An instance's sim thread has almost no time left}
      - alert: RoomdRoomsRefused
        expr: increase(roomd_rooms_refused_total[2m]) > 0
        for: 5m
        labels: {severity: page}
        annotations: {summary: An edge refuses new rooms for lack of capacity}
      - alert: RoomdFleetNearlyFull
        expr: sum by (job) (roomd_rooms) / sum by (job) (roomd_room_capacity) > 0.85
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: The fleet may have no space for the rooms of a lost instance}
      - alert: RoomdScriptErrors
        expr: rate(roomd_script_errors_total[5m]) > 0.1
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: The game's hooks keep failing}
      - alert: RoomdLogLinesDropped
        expr: increase(roomd_log_lines_dropped_total[10m]) > 0
        labels: {severity: ticket}
        annotations: {summary: Events are being lost because stdout is blocked}

# Prometheus rules, for one `job` a game. docs/runbook.md has an entry for each alert, and alerts.test.yml a case.
groups:
  - name: roomd
    interval: 10s
    rules:
      - record: roomd:edges
        expr: count by (job) (roomd_edge_sockets)
      - record: roomd:instances
        expr: count by (job) (roomd_rooms)
      # Alerts on what an outage causes are held back by this, so that the outage pages once.
      - record: roomd:store_down
        expr: group by (job) (roomd_store_up == 0 or roomd_edge_store_up == 0)
      # Counters over a window still show an outage for a while after it has ended.
      - record: roomd:store_lately_down
        expr: |
          roomd:store_down
          or group by (job) (last_over_time(ALERTS{alertname="RoomdStoreUnavailable", alertstate="firing"}[10m]))
      - record: roomd:parked_hooks
        expr: sum by (job, game_version) (roomd_parked_hooks)
      # The count of rooms has no version, so it borrows the one of its instance.
      - record: roomd:rooms
        expr: sum by (job, game_version) (0 * roomd_parked_hooks + ignoring (game_version) group_left roomd_rooms)

      # A job is known as a game by the metrics that it had, because `up` is the same for all software and vanishes with
      # a pod. A game that has never answered is known only by its name or its pods' label. The last line keeps the
      # alert firing beyond the day, for as long as there are targets and none answers.
      - alert: RoomdDown
        expr: |
          group by (job) (
            (last_over_time(roomd:edges[24h]) unless roomd:edges)
            or (
              (last_over_time(roomd:instances[24h]) or up{job="roomd"} == 0 or up{app_kubernetes_io_name="roomd"} == 0)
              unless on (job) (roomd:edges or roomd:instances)
            )
            or (ALERTS{alertname="RoomdDown", alertstate="firing"} and on (job) max by (job) (up) == 0)
          )
        for: 1m
        labels: {severity: page}
        annotations: {summary: No edge of this game answers}
      # One hook counts only in a game of one or two rooms, so that one odd room of a small canary wakes no one.
      - alert: RoomdHooksParked
        expr: |
          roomd:parked_hooks >= 0.2 * roomd:rooms
          and (roomd:parked_hooks >= 2 or (roomd:parked_hooks > 0 and on (job) sum by (job) (roomd_rooms) <= 2))
        for: 1m
        labels: {severity: page}
        annotations: {summary: Hooks of this game version keep failing and no longer run}
      - alert: RoomdNoReadyInstance
        expr: roomd_edge_instances{state="ready"} == 0 unless on (job) roomd:store_down
        for: 1m
        labels: {severity: page}
        annotations: {summary: An edge has no ready instance to give rooms to}
      - alert: RoomdPlayersWaiting
        expr: roomd_edge_sockets_waiting / roomd_edge_sockets > 0.1 unless on (job) roomd:store_down
        for: 1m
        labels: {severity: page}
        annotations: {summary: Over a tenth of an edge's players wait for their room}
      - alert: RoomdStoreUnavailable
        expr: roomd:store_down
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
        expr: increase(roomd_rooms_refused_total[2m]) > 0 unless on (job) roomd:store_down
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
      - alert: RoomdVersionBlocked
        expr: sum by (job) (increase(roomd_versions_blocked_total[1h])) > 0
        labels: {severity: ticket}
        annotations: {summary: The guard has blocked a game version}
      - alert: RoomdErasureOverdue
        expr: max by (job) (roomd_erasure_age_seconds) > 86400
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: A player's erasure is unfinished after a day}
      # Every edge counts the same outboxes.
      - alert: RoomdMailDelayed
        expr: max by (job, destination) (roomd_mail_age_seconds) > 900
        labels: {severity: ticket}
        annotations: {summary: Mail or an alarm has waited for a quarter of an hour}
      - alert: RoomdMailGivenUp
        expr: max by (job) (roomd_mail_failed) > 0
        labels: {severity: ticket}
        annotations: {summary: A message has been given up and waits for an operator}
      - alert: RoomdLoginKeysStale
        expr: max by (job) (roomd_jwks_failing) > 0
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: An edge cannot fetch the hosted login's keys}

  # docs/slos.md explains these. Each rule reads those above it, so they must stay in one group and in this order.
  - name: roomd-slos
    # `roomd:slo_significant` counts on ten evaluations in five minutes.
    interval: 30s
    rules:
      # The share of events that must be good.
      - {record: "roomd:slo_objective", labels: {slo: joins}, expr: vector(0.995)}
      - {record: "roomd:slo_objective", labels: {slo: ticks}, expr: vector(0.99)}
      - {record: "roomd:slo_objective", labels: {slo: actions}, expr: vector(0.99)}
      - {record: "roomd:slo_objective", labels: {slo: recovery}, expr: vector(0.99)}
      # Fewer misses than this raise no alert, because in a quiet game a handful is a large share.
      - {record: "roomd:slo_min_misses", labels: {slo: joins}, expr: vector(10)}
      - {record: "roomd:slo_min_misses", labels: {slo: ticks}, expr: vector(1000)}
      - {record: "roomd:slo_min_misses", labels: {slo: actions}, expr: vector(50)}
      - {record: "roomd:slo_min_misses", labels: {slo: recovery}, expr: vector(5)}

      # Events, and the good ones among them, in the last five minutes. Prometheus 3 stores le="3" as le="3.0".
      # A join that reached no instance has no version and always fails, so it counts only in the series for the whole game.
      - record: roomd:slo_events
        labels: {slo: joins}
        expr: |
          sum by (job, game_version) (increase(roomd_joins_total{outcome=~"welcomed|failed", game_version!=""}[5m]))
          or sum by (job) (increase(roomd_joins_total{outcome=~"welcomed|failed"}[5m]))
      - record: roomd:slo_good
        labels: {slo: joins}
        expr: |
          sum by (job, game_version) (increase(roomd_join_duration_seconds_bucket{le=~"3|3.0", game_version!=""}[5m]))
          or sum by (job) (increase(roomd_join_duration_seconds_bucket{le=~"3|3.0"}[5m]))
      - record: roomd:slo_events
        labels: {slo: ticks}
        expr: sum by (job, game_version) (increase(roomd_tick_lateness_seconds_count[5m]))
      - record: roomd:slo_good
        labels: {slo: ticks}
        expr: sum by (job, game_version) (increase(roomd_tick_lateness_seconds_bucket{le="0.025"}[5m]))
      - record: roomd:slo_events
        labels: {slo: actions}
        expr: sum by (job, game_version) (increase(roomd_action_duration_seconds_count[5m]))
      - record: roomd:slo_good
        labels: {slo: actions}
        expr: sum by (job, game_version) (increase(roomd_action_duration_seconds_bucket{le="0.25"}[5m]))
      - record: roomd:slo_events
        labels: {slo: recovery}
        expr: sum by (job, game_version, cause) (increase(roomd_recovery_duration_seconds_count[5m]))
      # A death must first be noticed, so it is given longer than a planned move.
      - record: roomd:slo_good
        labels: {slo: recovery}
        expr: |
          sum by (job, game_version, cause) (
            increase(roomd_recovery_duration_seconds_bucket{cause=~"drain|move|rebalance|version", le=~"1|1.0"}[5m])
            or increase(roomd_recovery_duration_seconds_bucket{cause!~"drain|move|rebalance|version", le=~"3|3.0"}[5m])
          )
      - record: roomd:slo_misses
        expr: clamp_min(roomd:slo_events - roomd:slo_good, 0) or roomd:slo_events

      # At a rate of 1, the misses that the objective allows are just used up.
      - record: roomd:slo_burn_rate
        labels: {window: 5m}
        expr: roomd:slo_misses / (roomd:slo_events > 0) / on (slo) group_left () (1 - roomd:slo_objective)
      - record: roomd:slo_burn_rate
        labels: {window: 30m}
        expr: |
          sum_over_time(roomd:slo_misses[30m]) / (sum_over_time(roomd:slo_events[30m]) > 0)
          / on (slo) group_left () (1 - roomd:slo_objective)
      - record: roomd:slo_burn_rate
        labels: {window: 1h}
        expr: |
          sum_over_time(roomd:slo_misses[1h]) / (sum_over_time(roomd:slo_events[1h]) > 0)
          / on (slo) group_left () (1 - roomd:slo_objective)
      - record: roomd:slo_burn_rate
        labels: {window: 6h}
        expr: |
          sum_over_time(roomd:slo_misses[6h]) / (sum_over_time(roomd:slo_events[6h]) > 0)
          / on (slo) group_left () (1 - roomd:slo_objective)
      - record: roomd:slo_burn_rate
        labels: {window: 72h}
        expr: |
          sum_over_time(roomd:slo_misses[72h]) / (sum_over_time(roomd:slo_events[72h]) > 0)
          / on (slo) group_left () (1 - roomd:slo_objective)
      # Each miss is in ten samples.
      - record: roomd:slo_significant
        labels: {window: 1h}
        expr: sum_over_time(roomd:slo_misses[1h]) / 10 >= on (slo) group_left () roomd:slo_min_misses
      - record: roomd:slo_significant
        labels: {window: 6h}
        expr: sum_over_time(roomd:slo_misses[6h]) / 10 >= on (slo) group_left () roomd:slo_min_misses
      - record: roomd:slo_significant
        labels: {window: 72h}
        expr: sum_over_time(roomd:slo_misses[72h]) / 10 >= on (slo) group_left () roomd:slo_min_misses
      # The long window says that it matters, and the short one that it has not ended.
      - record: roomd:slo_burning
        labels: {speed: fast}
        expr: |
          max without (window) (
            roomd:slo_burn_rate{window="1h"} > 14.4 and roomd:slo_significant
            and ignoring (window) roomd:slo_burn_rate{window="5m"} > 14.4
          )
      - record: roomd:slo_burning
        labels: {speed: slow}
        expr: |
          max without (window) (
            (
              roomd:slo_burn_rate{window="6h"} > 6 and roomd:slo_significant
              and ignoring (window) roomd:slo_burn_rate{window="30m"} > 6
            ) or (
              roomd:slo_burn_rate{window="72h"} > 1 and roomd:slo_significant
              and ignoring (window) roomd:slo_burn_rate{window="6h"} > 1
            )
          )

      # The whole game is named only if no version is. A slow recovery is over once it is counted, so it never pages.
      - alert: RoomdSloFastBurn
        expr: |
          max without (speed) (
            roomd:slo_burning{speed="fast", slo!="recovery", game_version!=""}
            or on (job, slo) roomd:slo_burning{speed="fast", slo!="recovery"}
          )
          unless on (job) roomd:store_lately_down
        for: 2m
        labels: {severity: page}
        annotations: {summary: At this rate a month's error budget lasts two days or less}
      - alert: RoomdSloSlowBurn
        expr: |
          max without (speed) (
            roomd:slo_burning{speed="slow", game_version!=""} or on (job, slo) roomd:slo_burning{speed="slow"}
          )
          unless on (job, slo) roomd:slo_burning{speed="fast", slo!="recovery"}
          unless on (job) roomd:store_lately_down
        for: 15m
        labels: {severity: ticket}
        annotations: {summary: At this rate the error budget does not last the month}

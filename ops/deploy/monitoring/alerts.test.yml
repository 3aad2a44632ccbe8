# `promtool test rules alerts.test.yml`. In most cases all is well for ten minutes, and then is not.
rule_files: [alerts.yml]
# promtool ignores the groups' own intervals, and the SLO rules depend on this one.
evaluation_interval: 30s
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
  # Static targets fail. Another game plays on with one edge lost, and other software is down too.
  - interval: 1m
    input_series:
      - {series: 'up{job="chess", instance="e"}', values: 1x10 0x10}
      - {series: 'roomd_edge_sockets{job="chess", instance="e"}', values: 5x10 stale}
      - {series: 'up{job="chess", instance="i"}', values: 1x10 0x10}
      - {series: 'roomd_rooms{job="chess", instance="i"}', values: 5x10 stale}
      - {series: 'up{job="go", instance="e1"}', values: 1x10 0x10}
      - {series: 'roomd_edge_sockets{job="go", instance="e1"}', values: 5x10 stale}
      - {series: 'up{job="go", instance="e2"}', values: 1x20}
      - {series: 'roomd_edge_sockets{job="go", instance="e2"}', values: 5x20}
      - {series: 'up{job="roomd-postgres", instance="p"}', values: 1x10 0x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdDown, exp_alerts: []}
      - eval_time: 12m
        alertname: RoomdDown
        exp_alerts:
          - exp_labels: {severity: page, job: chess}
            exp_annotations: {summary: No edge of this game answers}
  # Discovered targets vanish, and come back. In the second game only the edges do.
  - interval: 1m
    input_series:
      - {series: 'roomd_edge_sockets{job="games/chess", instance="e"}', values: 5x10 stale _x8 5x5}
      - {series: 'roomd_rooms{job="games/chess", instance="i"}', values: 5x10 stale _x8 5x5}
      - {series: 'roomd_edge_sockets{job="games/go", instance="e"}', values: 5x10 stale _x8 5x5}
      - {series: 'roomd_rooms{job="games/go", instance="i"}', values: 5x25}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdDown, exp_alerts: []}
      - eval_time: 12m
        alertname: RoomdDown
        exp_alerts:
          - exp_labels: {severity: page, job: games/chess}
            exp_annotations: {summary: No edge of this game answers}
          - exp_labels: {severity: page, job: games/go}
            exp_annotations: {summary: No edge of this game answers}
      - {eval_time: 21m, alertname: RoomdDown, exp_alerts: []}
  # These targets have never answered.
  - interval: 1m
    input_series:
      - {series: 'up{job="roomd", instance="e"}', values: 0x5}
      - {series: 'up{job="games/chess", app_kubernetes_io_name="roomd"}', values: 0x5}
      - {series: 'up{job="node"}', values: 0x5}
    alert_rule_test:
      - eval_time: 2m
        alertname: RoomdDown
        exp_alerts:
          - exp_labels: {severity: page, job: roomd}
            exp_annotations: {summary: No edge of this game answers}
          - exp_labels: {severity: page, job: games/chess}
            exp_annotations: {summary: No edge of this game answers}
  # A canary and a game of one room are parked. Odd rooms of a large fleet or of its small canary are not enough.
  - interval: 1m
    input_series:
      - {series: 'roomd_rooms{job="chess", instance="a"}', values: 200x20}
      - {series: 'roomd_parked_hooks{job="chess", instance="a", game_version="v1"}', values: 0x10 0x10}
      - {series: 'roomd_rooms{job="chess", instance="b"}', values: 20x20}
      - {series: 'roomd_parked_hooks{job="chess", instance="b", game_version="v2"}', values: 0x10 18x10}
      - {series: 'roomd_rooms{job="tiny", instance="a"}', values: 1x20}
      - {series: 'roomd_parked_hooks{job="tiny", instance="a", game_version="v1"}', values: 0x10 1x10}
      - {series: 'roomd_rooms{job="go", instance="a"}', values: 200x20}
      - {series: 'roomd_parked_hooks{job="go", instance="a", game_version="v1"}', values: 0x10 3x10}
      - {series: 'roomd_rooms{job="go", instance="b"}', values: 2x20}
      - {series: 'roomd_parked_hooks{job="go", instance="b", game_version="v2"}', values: 0x10 1x10}
      - {series: 'roomd_rooms{job="empty", instance="a"}', values: 0x20}
      - {series: 'roomd_parked_hooks{job="empty", instance="a", game_version="v1"}', values: 0x10 0x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdHooksParked, exp_alerts: []}
      - eval_time: 13m
        alertname: RoomdHooksParked
        exp_alerts:
          - exp_labels: {severity: page, job: chess, game_version: v2}
            exp_annotations: {summary: Hooks of this game version keep failing and no longer run}
          - exp_labels: {severity: page, job: tiny, game_version: v1}
            exp_annotations: {summary: Hooks of this game version keep failing and no longer run}
  # The store is away for ten minutes. All that follows from it, then and afterwards, makes one page.
  - interval: 1m
    input_series:
      - {series: 'roomd_store_up{job="chess", instance="i1"}', values: 1x9 0x9 1x40}
      - {series: 'roomd_store_up{job="chess", instance="i2"}', values: 1x9 0x9 1x40}
      - {series: 'roomd_edge_store_up{job="chess", instance="e"}', values: 1x9 0x9 1x40}
      - {series: 'roomd_edge_instances{job="chess", instance="e", state="ready"}', values: 2x9 0x9 2x40}
      - {series: 'roomd_edge_sockets{job="chess", instance="e"}', values: 100x60}
      - {series: 'roomd_edge_sockets_waiting{job="chess", instance="e"}', values: 0x9 50x9 0x40}
      - {series: 'roomd_rooms_refused_total{job="chess", instance="e"}', values: 0x9 5+5x9 50x40}
      - {series: 'roomd_joins_total{job="chess", outcome="failed"}', values: 0x9 100+100x9 1000x40}
      - {series: 'roomd_action_duration_seconds_count{job="chess", game_version="v1"}', values: 0+100x9 900x9 2000+100x40}
      - {series: 'roomd_action_duration_seconds_bucket{job="chess", game_version="v1", le="0.25"}', values: 0+100x9 900x9 1000+100x40}
    promql_expr_test:
      - eval_time: 60m
        expr: count by (alertname, job) (last_over_time(ALERTS{severity="page", alertstate="firing"}[2h]))
        exp_samples:
          - {labels: '{alertname="RoomdStoreUnavailable", job="chess"}', value: 1}
  # A rolling restart replaces every process, with a moment in which no edge answers. Nothing fires.
  - interval: 15s
    input_series:
      - {series: 'roomd_edge_sockets{job="chess", instance="old"}', values: 100x19 stale}
      - {series: 'roomd_edge_sockets{job="chess", instance="new"}', values: _x22 100x120}
      - {series: 'roomd_edge_sockets_waiting{job="chess", instance="new"}', values: _x22 60 0x119}
      - {series: 'roomd_edge_store_up{job="chess", instance="new"}', values: _x22 0 1x119}
      - {series: 'roomd_edge_instances{job="chess", instance="new", state="ready"}', values: _x22 0 3x119}
      - {series: 'roomd_rooms{job="chess", instance="i-old"}', values: 20x23 stale}
      - {series: 'roomd_rooms{job="chess", instance="i-new"}', values: _x22 20x120}
      - {series: 'roomd_joins_total{job="chess", instance="new", game_version="v1", outcome="welcomed"}', values: _x22 0 100x119}
      - {series: 'roomd_joins_total{job="chess", instance="new", outcome="failed"}', values: _x22 0 2x119}
      - {series: 'roomd_join_duration_seconds_bucket{job="chess", instance="new", game_version="v1", le="3"}', values: _x22 0 100x119}
      - {series: 'roomd_recovery_duration_seconds_count{job="chess", game_version="v1", cause="drain"}', values: 0x23 20x119}
      - {series: 'roomd_recovery_duration_seconds_bucket{job="chess", game_version="v1", cause="drain", le="1.0"}', values: 0x23 20x119}
    promql_expr_test:
      - eval_time: 35m
        expr: last_over_time(ALERTS{alertstate="firing"}[1h])
        exp_samples: []
  # Joins fail on one version, or before they reach any. A quiet game, refusals and a small share page no one.
  - interval: 1m
    input_series:
      - {series: 'roomd_joins_total{job="chess", game_version="v1", outcome="welcomed"}', values: 0+100x40}
      - {series: 'roomd_join_duration_seconds_bucket{job="chess", game_version="v1", le="3"}', values: 0+100x40}
      - {series: 'roomd_joins_total{job="chess", game_version="v2", outcome="welcomed"}', values: 0+10x10 100x30}
      - {series: 'roomd_join_duration_seconds_bucket{job="chess", game_version="v2", le="3"}', values: 0+10x10 100x30}
      - {series: 'roomd_joins_total{job="chess", game_version="v2", outcome="failed"}', values: 0x10 50+50x9 500x20}
      - {series: 'roomd_joins_total{job="full", game_version="v1", outcome="welcomed"}', values: 0+100x40}
      - {series: 'roomd_join_duration_seconds_bucket{job="full", game_version="v1", le="3.0"}', values: 0+100x40}
      - {series: 'roomd_joins_total{job="full", outcome="failed"}', values: 0x10 100+100x9 1000x20}
      - {series: 'roomd_joins_total{job="quiet", game_version="v1", outcome="welcomed"}', values: 0x40}
      - {series: 'roomd_join_duration_seconds_bucket{job="quiet", game_version="v1", le="3"}', values: 0x40}
      - {series: 'roomd_joins_total{job="quiet", game_version="v1", outcome="failed"}', values: 0x12 3x28}
      - {series: 'roomd_joins_total{job="busy", game_version="v1", outcome="welcomed"}', values: 0+5000x40}
      - {series: 'roomd_join_duration_seconds_bucket{job="busy", game_version="v1", le="3.0"}', values: 0+5000x40}
      - {series: 'roomd_joins_total{job="busy", outcome="failed"}', values: 0+10x40}
      - {series: 'roomd_joins_total{job="busy", outcome="refused"}', values: 0+5000x40}
      - {series: 'roomd_joins_total{job="busy", outcome="abandoned"}', values: 0+5000x40}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdSloFastBurn, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdSloFastBurn
        exp_alerts:
          - exp_labels: {severity: page, job: chess, slo: joins, game_version: v2}
            exp_annotations: {summary: At this rate a month's error budget lasts two days or less}
          - exp_labels: {severity: page, job: full, slo: joins}
            exp_annotations: {summary: At this rate a month's error budget lasts two days or less}
      - {eval_time: 27m, alertname: RoomdSloFastBurn, exp_alerts: []}
  # The ticks and the actions of one version are late.
  - interval: 1m
    input_series:
      - {series: 'roomd_tick_lateness_seconds_count{job="chess", game_version="v1"}', values: 0+90000x20}
      - {series: 'roomd_tick_lateness_seconds_bucket{job="chess", game_version="v1", le="0.025"}', values: 0+89900x20}
      - {series: 'roomd_tick_lateness_seconds_count{job="chess", game_version="v2"}', values: 0+9000x20}
      - {series: 'roomd_tick_lateness_seconds_bucket{job="chess", game_version="v2", le="0.025"}', values: 0+9000x10 90000x10}
      - {series: 'roomd_action_duration_seconds_count{job="chess", game_version="v2"}', values: 0+600x20}
      - {series: 'roomd_action_duration_seconds_bucket{job="chess", game_version="v2", le="0.25"}', values: 0+600x10 6000x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdSloFastBurn, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdSloFastBurn
        exp_alerts:
          - exp_labels: {severity: page, job: chess, slo: ticks, game_version: v2}
            exp_annotations: {summary: At this rate a month's error budget lasts two days or less}
          - exp_labels: {severity: page, job: chess, slo: actions, game_version: v2}
            exp_annotations: {summary: At this rate a month's error budget lasts two days or less}
  # Three actions in a hundred are slow, and so are drains. Two seconds are good enough after a death.
  - interval: 1m
    input_series:
      - {series: 'roomd_action_duration_seconds_count{job="chess", game_version="v1"}', values: 0+1000x40}
      - {series: 'roomd_action_duration_seconds_bucket{job="chess", game_version="v1", le="0.25"}', values: 0+1000x10 10970+970x30}
      - {series: 'roomd_recovery_duration_seconds_count{job="chess", game_version="v1", cause="drain"}', values: 0x10 20x30}
      - {series: 'roomd_recovery_duration_seconds_bucket{job="chess", game_version="v1", cause="drain", le="1"}', values: 0x40}
      - {series: 'roomd_recovery_duration_seconds_bucket{job="chess", game_version="v1", cause="drain", le="3"}', values: 0x10 20x30}
      - {series: 'roomd_recovery_duration_seconds_count{job="chess", game_version="v1", cause="exited"}', values: 0x10 20x30}
      - {series: 'roomd_recovery_duration_seconds_bucket{job="chess", game_version="v1", cause="exited", le="3.0"}', values: 0x10 20x30}
      - {series: 'roomd_recovery_duration_seconds_bucket{job="chess", game_version="v1", cause="exited", le="1.0"}', values: 0x40}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdSloSlowBurn, exp_alerts: []}
      - {eval_time: 15m, alertname: RoomdSloFastBurn, exp_alerts: []}
      - eval_time: 40m
        alertname: RoomdSloSlowBurn
        exp_alerts:
          - exp_labels: {severity: ticket, job: chess, slo: actions, game_version: v1}
            exp_annotations: {summary: At this rate the error budget does not last the month}
          - exp_labels: {severity: ticket, job: chess, slo: recovery, game_version: v1, cause: drain}
            exp_annotations: {summary: At this rate the error budget does not last the month}
  # The guard blocks a version, and two edges see one old erasure.
  - interval: 1m
    input_series:
      - {series: 'roomd_versions_blocked_total{job="chess", instance="e1"}', values: 0x10 1x10}
      - {series: 'roomd_erasure_age_seconds{job="chess", instance="e1"}', values: 85800+60x20}
      - {series: 'roomd_erasure_age_seconds{job="chess", instance="e2"}', values: 85800+60x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdVersionBlocked, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdVersionBlocked
        exp_alerts:
          - exp_labels: {severity: ticket, job: chess}
            exp_annotations: {summary: The guard has blocked a game version}
      - {eval_time: 10m, alertname: RoomdErasureOverdue, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdErasureOverdue
        exp_alerts:
          - exp_labels: {severity: ticket, job: chess}
            exp_annotations: {summary: A player's erasure is unfinished after a day}
  # Two edges see one backend that is down, a message that is given up, and a login that does not answer.
  - interval: 1m
    input_series:
      - {series: 'roomd_mail_age_seconds{job="chess", instance="e1", destination="backend"}', values: 0+60x20}
      - {series: 'roomd_mail_age_seconds{job="chess", instance="e2", destination="backend"}', values: 0+60x20}
      - {series: 'roomd_mail_failed{job="chess", instance="e1"}', values: 0x10 1x10}
      - {series: 'roomd_jwks_failing{job="chess", instance="e1"}', values: 0x8 1x12}
    alert_rule_test:
      - {eval_time: 10m, alertname: RoomdMailDelayed, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdMailDelayed
        exp_alerts:
          - exp_labels: {severity: ticket, job: chess, destination: backend}
            exp_annotations: {summary: Mail or an alarm has waited for a quarter of an hour}
      - {eval_time: 10m, alertname: RoomdMailGivenUp, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdMailGivenUp
        exp_alerts:
          - exp_labels: {severity: ticket, job: chess}
            exp_annotations: {summary: A message has been given up and waits for an operator}
      - {eval_time: 10m, alertname: RoomdLoginKeysStale, exp_alerts: []}
      - eval_time: 20m
        alertname: RoomdLoginKeysStale
        exp_alerts:
          - exp_labels: {severity: ticket, job: chess}
            exp_annotations: {summary: An edge cannot fetch the hosted login's keys}

//! Every setting, with its default. `docs/settings.md` describes each.

/// What a setting holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A whole number from the first to the second, and its default.
    Number(u64, u64, Option<u64>),
    Text(&'static str),
    /// Unset unless it is given.
    Switch,
    List,
    /// Never printed. It can also be given as `…_file`.
    Secret,
}

const DAY_MS: u64 = 86_400_000;

const fn ms(default: u64) -> Kind {
    Kind::Number(1, DAY_MS, Some(default))
}

const fn count(least: u64, most: u64, default: u64) -> Kind {
    Kind::Number(least, most, Some(default))
}

pub(super) const SETTINGS: &[(&str, Kind)] = &[
    ("app.id", Kind::Text("")),
    ("app.game_dir", Kind::Text("")),
    ("store.url", Kind::Text("roomd-data/roomd.db")),
    ("store.url_file", Kind::Text("")),
    ("instance.advertise", Kind::Text("")),
    ("instance.name", Kind::Text("")),
    ("instance.deployment", Kind::Text("")),
    ("heartbeat.interval_ms", ms(250)),
    ("heartbeat.stall_ms", ms(2000)),
    ("heartbeat.timeout_ms", ms(60_000)),
    ("heartbeat.startup_ms", ms(30_000)),
    ("probe.interval_ms", ms(250)),
    ("lease.ttl_ms", ms(2000)),
    ("failover.hold_ms", ms(30_000)),
    ("drain.timeout_ms", ms(25_000)),
    ("pool.max_instances", count(1, 1024, 16)),
    ("pool.rooms_per_instance", count(1, 100_000, 256)),
    ("pool.shrink_after_ms", ms(30_000)),
    ("container.cpu_millis", Kind::Number(10, 1_024_000, None)),
    ("container.memory_bytes", Kind::Number(32 << 20, 1 << 40, None)),
    ("edge.threads", Kind::Number(1, 64, None)),
    ("edge.max_sockets", count(1, 1_000_000, 16_384)),
    ("edge.new_rooms_per_minute", count(1, 1_000_000, 120)),
    ("edge.silence_ms", Kind::Number(100, DAY_MS, Some(30_000))),
    ("room.max_players", count(1, 10_000, 64)),
    ("room.save_interval_ms", ms(500)),
    ("room.idle_ms", count(0, DAY_MS, 30_000)),
    ("room.rejoin_ms", count(0, DAY_MS, 30_000)),
    ("room.retention_ms", Kind::Number(1, 36_500 * DAY_MS, None)),
    ("rescue.cooldown_ms", ms(10_000)),
    ("rescue.warn_interval_ms", ms(60_000)),
    ("rescue.self_heal_ms", ms(600_000)),
    ("resim.window_ms", ms(60_000)),
    ("resim.recording_interval_ms", count(0, DAY_MS, 600_000)),
    ("resim.report_min_interval_ms", count(0, DAY_MS, 5000)),
    ("script.time_ms", count(1, 10_000, 100)),
    ("script.memory_bytes", count(1 << 20, 1 << 31, 32 << 20)),
    ("script.state_bytes", count(2, 1 << 26, 1 << 20)),
    ("auth.join_secret", Kind::Secret),
    ("auth.join_secret_file", Kind::Text("")),
    ("auth.admin_token", Kind::Secret),
    ("auth.admin_token_file", Kind::Text("")),
    ("auth.cluster_secret", Kind::Secret),
    ("auth.cluster_secret_file", Kind::Text("")),
    ("auth.anonymous", Kind::Switch),
    ("auth.origins", Kind::List),
    ("tls.cert_file", Kind::Text("")),
    ("tls.key_file", Kind::Text("")),
];

#[cfg(test)]
mod tests {
    #[test]
    fn the_reference_has_every_setting_with_its_default() {
        let rows = include_str!("../../../docs/settings.md")
            .lines()
            .filter(|line| line.starts_with("| `"));
        let cells = |row: &'static str| row.split('|').map(|cell| cell.trim_matches([' ', '`']));
        let documented: Vec<_> =
            rows.map(|row| cells(row).skip(1).take(2).collect::<Vec<_>>().join("=")).collect();

        let default = |kind| match crate::settings::default_of(kind) {
            serde_json::Value::String(text) => text,
            value => value.as_u64().map(|number| number.to_string()).unwrap_or_default(),
        };
        let real: Vec<_> =
            super::SETTINGS.iter().map(|(key, kind)| format!("{key}={}", default(*kind))).collect();
        assert_eq!(documented, real);
    }
}

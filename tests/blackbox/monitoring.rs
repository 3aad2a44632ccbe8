//! The alerts and the dashboard, held against the runbook and against a real Prometheus.

use crate::harness::*;

const ALERTS: &str = include_str!("../../ops/deploy/monitoring/alerts.yml");

#[test]
fn each_alert_has_a_case_and_an_entry_in_the_runbook() {
    let names: Vec<_> =
        ALERTS.lines().filter_map(|line| line.trim().strip_prefix("- alert: ")).collect();
    assert!(!names.is_empty());
    for name in names {
        assert!(include_str!("../../docs/runbook.md").contains(&format!("| `{name}` |")), "{name}");
        assert!(
            include_str!("../../ops/deploy/monitoring/alerts.test.yml").contains(name),
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs Prometheus; .ci/suites/25-monitoring.sh installs it"]
fn every_query_finds_data_in_a_live_fleet_whose_metrics_pass_promtool() {
    let up = Up::start("--instances 1 --set resim.report_min_interval_ms=0");
    let mut plan = builders(&up.play.url, 1, 2);
    plan.health_interval = std::time::Duration::from_millis(500);
    let _swarm = start_bots(&plan);
    up.connect("bad%20id", "ada").closed();

    let mut targets: Vec<_> =
        up.instances().iter().map(|one| Http::new(one["adminUrl"].as_str().unwrap())).collect();
    targets.push(up.admin.clone());
    let addresses: Vec<_> = targets.iter().map(Http::address).collect();
    let scrape = json!({"job_name": "roomd", "scrape_interval": "1s", "static_configs": [{"targets": addresses}]});
    up.site.write("alerts.yml", ALERTS.replace("interval: 30s", "interval: 1s"));
    let config = json!({"scrape_configs": [scrape], "rule_files": ["alerts.yml"]});
    let prometheus = Prometheus::start(&up.site, &config);

    let dashboard: Value =
        serde_json::from_str(include_str!("../../ops/deploy/monitoring/dashboard.json")).unwrap();
    let panels = dashboard["panels"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|panel| panel["targets"].as_array().unwrap());
    let shown =
        panels.map(|target| target["expr"].as_str().unwrap().replace("$__rate_interval", "1m"));
    let words = ALERTS.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    for query in shown.chain(words.filter(|word| word.starts_with("roomd_")).map(Into::into)) {
        let query = format!("count({})", query.replace("$job", "roomd"));
        until(&query, || !prometheus.query(&query).is_empty());
    }
    for target in targets {
        up.site.write("metrics", target.get("/metrics").body);
        let mut check =
            Process::spawn(up.site.command_of("sh", "-c").arg("promtool check metrics <metrics"));
        assert_eq!(check.wait(), Some(0));
    }
}

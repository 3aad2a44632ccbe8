//! The shipped rules on a real Prometheus that scrapes a real fleet, with their times divided by ten.

use std::collections::BTreeSet;

use crate::harness::*;
use crate::server::Postgres;

const GAME: &str = "export const place = { tickRate: 5, editBoard: 'anyone' };";

fn quickened_rules() -> String {
    let rules = include_str!("../../ops/deploy/monitoring/alerts.yml");
    let quicken = |line: &str| match line.trim().split_once(": ") {
        Some(("for" | "interval", time)) => {
            let (number, unit) = time.split_at(time.len() - 1);
            let seconds = number.parse::<u64>().unwrap() * if unit == "m" { 60 } else { 1 };
            line.replace(time, &format!("{}ms", seconds * 100))
        }
        _ => line.to_owned(),
    };
    Vec::from_iter(rules.lines().map(quicken)).join("\n")
}

/// Targets come and go as pods do.
fn discover(site: &Site, edges: &[Edge], instances: &[Instance]) {
    let admins = edges.iter().map(|one| &one.admin).chain(instances.iter().map(|one| &one.admin));
    let targets = json!([{"targets": Vec::from_iter(admins.map(Http::address))}]);
    site.write("targets.new", targets.to_string());
    std::fs::rename(site.path("targets.new"), site.path("targets.json")).unwrap();
}

fn start_prometheus(site: &Site) -> Prometheus {
    site.write("alerts.yml", quickened_rules());
    let discovery = json!([{"files": ["targets.json"]}]);
    let scrape =
        json!({"job_name": "chess", "scrape_interval": "1s", "file_sd_configs": discovery});
    Prometheus::start(site, &json!({"scrape_configs": [scrape], "rule_files": ["alerts.yml"]}))
}

fn await_scrapes(prometheus: &Prometheus, edges: &[Edge], instances: &[Instance]) {
    let admins = edges.iter().map(|one| &one.admin).chain(instances.iter().map(|one| &one.admin));
    for admin in admins {
        let query = format!(r#"up{{instance="{}"}} == 1"#, admin.address());
        until(&query, || !prometheus.query(&query).is_empty());
    }
}

/// One name for each page that has ever been sent.
fn pages(prometheus: &Prometheus) -> Vec<String> {
    let fired =
        prometheus.query(r#"last_over_time(ALERTS{alertstate="firing", severity="page"}[1h])"#);
    let mut names =
        Vec::from_iter(fired.iter().map(|one| one["alertname"].as_str().unwrap().into()));
    names.sort();
    names
}

fn await_page(prometheus: &Prometheus, name: &str) {
    until(name, || pages(prometheus).iter().any(|page| page == name));
}

#[test]
#[ignore = "needs PostgreSQL and Prometheus"]
fn a_rolling_restart_pages_no_one_and_a_store_outage_a_parked_release_and_a_dead_fleet_each_page_once()
 {
    let postgres = Postgres::start();
    let site = postgres.site().set("app.id", "sandbox").set("heartbeat.stall_ms", 30_000);
    site.write_game("good", GAME);
    let broken = format!(
        "{GAME} export function onTick(room) {{ if (room.id !== 'check') throw new Error('oops'); }}"
    );
    let broken_version = site.write_game("broken", &broken);
    let mut instances = vec![site.instance("good"), site.instance("good")];
    // Players come back to the address of the first edge, as they would to a balancer's.
    let start_edge = |port: u16| {
        let words = format!("edge --listen 127.0.0.1:{port} --admin-listen 127.0.0.1:0");
        Edge::start(&mut site.command(&words))
    };
    let ports = [lasting_port(), lasting_port()];
    let mut edges = Vec::from(ports.map(start_edge));
    discover(&site, &edges, &instances);
    let prometheus = start_prometheus(&site);
    let swarm = start_bots(&builders(&edges[0].play.url, 4, 1));
    await_scrapes(&prometheus, &edges, &instances);

    for (at, port) in ports.into_iter().enumerate() {
        let mut old = std::mem::replace(&mut instances[at], site.instance("good"));
        old.signal(Signal::SIGTERM);
        edges[at].signal(Signal::SIGTERM);
        assert_eq!([old.wait(), edges[at].wait()], [Some(0); 2]);
        edges[at] = start_edge(port);
        discover(&site, &edges, &instances);
        await_scrapes(&prometheus, &edges, &instances);
    }
    await_progress(&swarm);
    until("no alert to be pending", || prometheus.query(r#"ALERTS{severity="page"}"#).is_empty());
    assert_eq!(pages(&prometheus), [""; 0]);

    postgres.order("crash");
    await_page(&prometheus, "RoomdStoreUnavailable");
    postgres.order("up");
    await_progress(&swarm);
    assert_eq!(pages(&prometheus), ["RoomdStoreUnavailable"]);

    instances.push(site.instance("broken"));
    discover(&site, &edges, &instances);
    site.shell(&edges[0], &format!("version {broken_version} --share 100"));
    await_page(&prometheus, "RoomdHooksParked");
    let named = prometheus.query(r#"ALERTS{alertname="RoomdHooksParked"}"#);
    let named = BTreeSet::from_iter(named.iter().map(|one| one["game_version"].as_str()));
    assert_eq!(named, [Some(broken_version.as_str())].into());
    finish_whole(swarm);

    drop((edges, instances));
    await_page(&prometheus, "RoomdDown");
    assert_eq!(pages(&prometheus), ["RoomdDown", "RoomdHooksParked", "RoomdStoreUnavailable"]);
}

//! A fleet of a release is upgraded process by process, under bots, and rolled back half way.
//!
//! `.ci/suites/35-releases.sh` builds each release, and names its binary in `ROOMD_RELEASED`.

use std::path::{Path, PathBuf};

use crate::harness::*;
use crate::server::Postgres;

/// An edge that restarts closes its sockets, and refuses connections until its successor is up.
const RESTART_CLOSES: [&str; 2] = ["1006", "1012"];
const TROUBLE: [&str; 4] = ["room_declined", "script_error", "worker_death", "instance_dead"];

/// Counts in each kind of record, so that a record that one build loses for the other shows.
const COUNT: &str = "
    const counter = room.objects('count')[0] ?? room.spawn({ count: 0 });
    counter.set('count', counter.get('count') + 1);
    room.state.count = (room.state.count ?? 0) + 1;
    room.setTile(room.state.count, 50, 'wall');
    room.setTimer('count', 1, { data: room.state.count });
    [room.state.count, counter.get('count'), room.getTile(1, 50)]";

struct Fleet {
    site: Site,
    edges: Vec<(Edge, u16)>,
    instances: Vec<Instance>,
    counted: u64,
}

fn start_edge(site: &Site, build: &Path, port: u16) -> (Edge, u16) {
    let words = format!("edge --listen :{port} --admin-listen :0");
    (Edge::start(&mut site.command_of(build, &words)), port)
}

fn start_instance(site: &Site, build: &Path) -> Instance {
    Instance::start(&mut site.command_of(build, "supervise game --listen :0 --admin-listen :0"))
}

fn retire(process: &mut Process) {
    process.signal(Signal::SIGTERM);
    assert_eq!(process.wait(), Some(0));
    process.assert_no_events(&TROUBLE);
}

impl Fleet {
    fn start(site: Site, build: &Path) -> Self {
        let instances = vec![start_instance(&site, build), start_instance(&site, build)];
        let edges = [(); 2].map(|()| start_edge(&site, build, lasting_port())).into();
        Self { site, edges, instances, counted: 0 }
    }

    fn replace_instance(&mut self, index: usize, build: &Path) {
        let successor = start_instance(&self.site, build);
        self.edges.iter().for_each(|(edge, _)| drop(edge.await_ready(3)));
        retire(&mut self.instances[index]);
        self.instances[index] = successor;
    }

    fn replace_edge(&mut self, index: usize, build: &Path) {
        let (edge, port) = &mut self.edges[index];
        retire(edge);
        self.edges[index] = start_edge(&self.site, build, *port);
    }

    /// Acts through each edge, in a room that has been through every step so far.
    fn count(&mut self) {
        for (edge, _) in &self.edges {
            let mut ada = edge.join("counted", "ada");
            self.counted += 1;
            let counts = ada.act("eval", json!(COUNT))["result"].take();
            assert_eq!(counts, json!([self.counted, self.counted, "wall"]));
            until("the timer", || {
                ada.act("eval", json!("room.state.fired?.data"))["result"] == self.counted
            });
        }
    }
}

fn upgrade_and_roll_back(site: Site) {
    let old: PathBuf = std::env::var_os("ROOMD_RELEASED").expect("ROOMD_RELEASED is set").into();
    let new = site.program.clone();
    // On a busy machine, unoptimised builds must not be taken for dead.
    let site = site.set("app.id", "game").set("heartbeat.stall_ms", 30_000);
    let site = site.set("lease.ttl_ms", 30_000);
    site.write("game/game.js", include_str!("game/game.js"));
    let mut fleet = Fleet::start(site, &old);
    // The release's own bots, and this build's, share their rooms.
    let words = format!(
        "bots --url {} --rooms 4 --players 2 --actions 5 --seconds 600 --json",
        fleet.edges[0].0.play.url
    );
    let mut old_bots = Process::spawn(&mut fleet.site.command_of(&old, &words));
    let mut plan = builders(&fleet.edges[1].0.play.url, 4, 2);
    plan.login =
        std::sync::Arc::new(|name, _| room_client::Credentials::Name(format!("new-{name}")));
    let new_bots = start_bots(&plan);

    type Step = fn(&mut Fleet, usize, &Path);
    let (instance, edge): (Step, Step) = (Fleet::replace_instance, Fleet::replace_edge);
    let half_way = [(instance, 0), (edge, 0)];
    let all_the_way = [(edge, 1), (instance, 1), (instance, 0), (edge, 0)];
    let stages: [(&[(Step, usize)], &Path); 4] =
        [(&half_way, &new), (&half_way, &old), (&all_the_way, &new), (&all_the_way, &old)];
    for (steps, build) in stages {
        for (replace, index) in steps {
            replace(&mut fleet, *index, build);
            fleet.count();
            for room in 0..4 {
                let room = format!("bots-{room}");
                until("every bot", || fleet.edges[0].0.room(&room)["players"] == 4);
            }
            await_progress(&new_bots);
        }
    }

    old_bots.signal(Signal::SIGINT);
    assert_eq!(old_bots.wait(), Some(0), "{}", old_bots.stdout());
    let old_summary: Value = serde_json::from_str(&old_bots.stdout()).unwrap();
    for summary in [old_summary, json!(finish_whole(new_bots))] {
        assert_eq!(summary["actionsCommitted"], summary["actionsSent"], "{summary}");
        let mut closes = summary["closes"].as_object().unwrap().keys();
        assert!(closes.all(|code| RESTART_CLOSES.contains(&code.as_str())), "{summary}");
    }
    fleet.instances.iter_mut().for_each(|instance| instance.assert_no_events(&TROUBLE));
    fleet.edges.iter_mut().for_each(|(edge, _)| edge.assert_no_events(&TROUBLE));
}

#[test]
#[ignore = "needs PostgreSQL, and a release's binary"]
fn a_fleet_on_postgres_is_upgraded_and_rolled_back_with_nothing_lost_and_no_room_refused() {
    let postgres = Postgres::start();
    upgrade_and_roll_back(postgres.site());
}

#[test]
#[ignore = "needs a release's binary"]
fn a_fleet_on_sqlite_is_upgraded_and_rolled_back_with_nothing_lost_and_no_room_refused() {
    upgrade_and_roll_back(Site::new());
}

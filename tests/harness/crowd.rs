//! Crowds of sockets and rooms that come and go, and what they cost a fleet.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::ops::Range;

use super::site::url_in;
use super::{Http, Site, Up, json, raw, resident_kib, until};

/// Joins wait for a save, so it takes this many at once to keep a fleet busy.
const THREADS: usize = 48;
const SEATS: usize = 64;

/// What an edge and its instances hold.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Usage {
    pub(crate) kib: i64,
    pub(crate) descriptors: usize,
}

impl Usage {
    pub(crate) fn of(pids: &[u32]) -> Self {
        let open = |pid| std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
        Self {
            kib: pids.iter().copied().map(resident_kib).sum(),
            descriptors: pids.iter().map(open).sum(),
        }
    }
}

/// A fleet of fixed size whose game does nothing, and which forgets whoever leaves at once.
pub(crate) struct Venue(pub(crate) Up);

fn in_parallel<T: Send>(numbers: Range<usize>, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let share = |first| numbers.clone().skip(first).step_by(THREADS).map(&work);
        let threads: Vec<_> =
            (0..THREADS).map(share).map(|share| scope.spawn(|| Vec::from_iter(share))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}

impl Venue {
    pub(crate) fn open() -> Self {
        super::raise_descriptor_limit();
        let site = Site::new().set("room.idle_ms", 0).set("room.rejoin_ms", 0);
        let site = site.set("pool.max_instances", 2).set("edge.silence_ms", 600_000);
        let site = site.set("resim.report_min_interval_ms", 0);
        let game = "export const apiVersion = 1;
            export const place = { terrain: { kind: 'heightfield' }, viewDistance: 32 };";
        site.write("game/game.js", game);
        Self(site.into_up("game --instances 2 --spares 0"))
    }

    fn address(&self) -> &str {
        self.0.play.address()
    }

    fn admins(&self) -> Vec<Http> {
        self.0.instances().iter().map(|instance| url_in(instance, "adminUrl")).collect()
    }

    pub(crate) fn usage(&self) -> Usage {
        Usage::of(&self.0.pids())
    }

    /// Waits until no socket and no room is left.
    #[track_caller]
    pub(crate) fn await_empty(&self) {
        until("every socket to be gone", || self.0.admin.metric("roomd_edge_sockets") == 0.0);
        for admin in self.admins() {
            until("every room to be gone", || admin.metric("roomd_rooms") == 0.0);
        }
    }

    /// Every series of every process, with its labels.
    pub(crate) fn series(&self) -> BTreeSet<String> {
        let admins = self.admins().into_iter().chain([self.0.admin.clone()]);
        let page: String = admins.map(|admin| admin.get("/metrics").body).collect();
        let samples = page.lines().filter(|line| !line.starts_with('#'));
        samples.filter_map(|line| Some(line.rsplit_once(' ')?.0.into())).collect()
    }

    /// Fills rooms with players who send nothing.
    pub(crate) fn seat_idlers(&self, count: usize) -> Vec<TcpStream> {
        let mut idlers = in_parallel(0..count, |number| {
            let room = format!("idle-{}", number / SEATS);
            raw::join(self.address(), &room, &format!("p{number}")).unwrap()
        });
        for idler in &mut idlers {
            idler.set_nonblocking(true).unwrap();
            let _ = idler.read_to_end(&mut Vec::new());
        }
        idlers
    }

    /// Each number is a new player, who leaves at one of five stages of a visit.
    pub(crate) fn churn_players(&self, numbers: Range<usize>) {
        in_parallel(numbers, |number| {
            let (room, player) = (format!("churn-{}", number % 4), format!("p{number}"));
            let path = raw::join_path(&room, &player);
            let request = raw::upgrade_request(&path).into_bytes();
            let send = |bytes| raw::connect(self.address())?.write_all(bytes);
            match number % 5 {
                0 => send(&request[..request.len() / 2]),
                1 => send(&request),
                2 => raw::upgrade(self.address(), &path).map(drop),
                3 => raw::join(self.address(), &room, &player).map(drop),
                _ => raw::join(self.address(), &room, &player)
                    .and_then(|socket| raw::write_frame(socket, raw::CLOSE, &[])),
            }
            .unwrap();
        });
    }

    /// Each number is a new room, whose one player reports a component of a new name.
    pub(crate) fn churn_rooms(&self, numbers: Range<usize>) {
        in_parallel(numbers, |number| {
            let mut socket = raw::join(self.address(), &format!("room-{number}"), "ada").unwrap();
            let args = json!({
                "windowMs": 15000, "samples": 450, "drift": 20, "push": 0, "skew": 0, "corrections": 20, "resimMs": 1,
                "components": [{"name": format!("invented-{number}"), "count": 20, "class": "drift"}],
            });
            let report = json!({"type": "command", "name": "engine.clientHealth", "args": args});
            raw::write_frame(&socket, raw::BINARY, format!("\0{report}").as_bytes()).unwrap();
            raw::write_frame(&socket, raw::CLOSE, &[]).unwrap();
            // To close with bytes unread would be a reset, which may overtake the report.
            socket.read_to_end(&mut Vec::new()).unwrap();
        });
    }

    /// Predictions that the instances have been told of.
    pub(crate) fn reported_samples(&self) -> f64 {
        self.admins().iter().map(|admin| admin.metric("roomd_resim_samples_total")).sum()
    }
}

//! A host with a store and an egress thread that the test plays.

use link::save::{FORMAT, Orders, Records};
use link::worker::{Gated, LinkId, RoomOutput};
use link::{Join, Ticket};
use telemetry::Sink;
use wire::{ConnId, Encoding};

use super::*;
use crate::format::RoomData;

const GAME: &str = "export const apiVersion = 1;
    export const onCommand = (player, name, args, room) =>
        name === 'kick' ? room.kick(player) : room.close(name);";

struct Bench {
    host: Host,
    sink: Sink,
    last_conn: u64,
    /// What the saves so far add up to. Each load starts from it.
    records: Records,
}

fn room(name: &str) -> RoomId {
    name.parse().unwrap()
}

fn pin(name: &str, epoch: u64) -> Pin {
    Pin { outbox: Default::default(), room: room(name), epoch, orders: Ok(Orders::default()) }
}

fn describe_request(request: StoreRequest) -> String {
    match request {
        StoreRequest::Claim { room, .. } => format!("claim {room}"),
        StoreRequest::Save(save) if save.release => format!("last save of {}", save.room),
        StoreRequest::Save(save) => format!("save {}", save.room),
        StoreRequest::Abandon { room, epoch } => format!("abandon {room} at {epoch}"),
    }
}

fn describe_parting(message: Outbound) -> Option<String> {
    let (who, why) = match message {
        Outbound::Closed { room, why } => (room.to_string(), why),
        Outbound::Detach(conn, why)
        | Outbound::Room(_, RoomOutput::Gated { item: Gated::Detach(conn, why), .. }) => {
            (format!("conn {}", conn.id.0), why)
        }
        _ => return None,
    };
    Some(match why {
        Detach::Declined { reason } => format!("{who} declined: {reason}"),
        Detach::Close(close) => format!("{who} closed: {}", close.code),
        other => format!("{who}: {other:?}"),
    })
}

impl Bench {
    fn new() -> Self {
        Self::with_game(GAME)
    }

    /// An empty host that an edge has told to be ready for one room.
    fn standing_by(height_at: &str) -> Self {
        let mut bench = Self::with_game(&format!(
            "export const apiVersion = 1;
            export const place = {{ terrain: {{ kind: 'heightfield' }}, viewDistance: 1 }};
            export const heightAt = {height_at};"
        ));
        bench.host.handle_inbound(Inbound::Standby { rooms: 1 }, Time::ZERO);
        bench
    }

    /// Runs the jobs that the host starts next, and gives their chunks.
    fn run_jobs(&mut self) -> Vec<wire::ChunkKey> {
        self.host.handle_batch_end(Time::ZERO);
        self.host.handle_batch_end(Time::ZERO);
        let mut keys = Vec::new();
        for job in self.host.poll_outputs().jobs {
            let result = crate::JobRunner::new(Config::for_tests().script).run(job);
            keys.push(result.order().key);
            self.host.handle_job(result, Time::ZERO);
        }
        keys
    }

    fn with_game(source: &str) -> Self {
        let config = Config { capacity: 2, ..Config::for_tests() };
        let game = Game::load([("game.js".into(), source.to_owned().into())].into(), config.script)
            .unwrap();
        let sink = Sink::memory();
        let log = Log::new(sink.clone(), "", "");
        let metrics = Arc::new(InstanceMetrics::new(log.registry()));
        let host = Host::new(Arc::new(game), config, log, metrics, Activity::default());
        Self { host, sink, last_conn: 0, records: Records::new() }
    }

    /// The room `r` runs at epoch 1, with one player and no save in flight.
    fn running() -> (Self, Conn) {
        let mut bench = Self::new();
        let conn = bench.attach("r");
        bench.load("r", 1);
        assert_eq!(bench.outputs(), ["claim r", "save r"]);
        bench.reply(StoreReply::Saved { room: room("r"), epoch: 1 });
        (bench, conn)
    }

    fn attach(&mut self, name: &str) -> Conn {
        self.last_conn += 1;
        let conn = Conn { link: LinkId(1), id: ConnId(self.last_conn) };
        let player = format!("p{}", self.last_conn).parse().unwrap();
        let join = Join::anonymous(room(name), player, wire::Protocol::Json);
        self.host.handle_inbound(Inbound::Attach(conn, Box::new(join)), Time::ZERO);
        conn
    }

    fn load(&mut self, name: &str, epoch: u64) {
        let claim = Claim {
            is_trusted: false,
            outbox: Default::default(),
            epoch,
            save_seq: 0,
            format: FORMAT,
            bytes: 0,
            incarnation: "one".into(),
            options: "{}".into(),
            orders: Orders::default(),
        };
        let data = Box::new(RoomData::restore(FORMAT, self.records.clone()).unwrap());
        self.reply(StoreReply::Loaded { room: room(name), claim, data });
    }

    fn reply(&mut self, reply: StoreReply) {
        self.host.handle_store(reply, Time::ZERO);
    }

    /// Requests to the store, and then the ends of rooms and attachments.
    fn outputs(&mut self) -> Vec<String> {
        self.host.handle_batch_end(Time::ZERO);
        let Outputs { store, egress, .. } = self.host.poll_outputs();
        for request in &store {
            let StoreRequest::Save(save) = request else { continue };
            save.apply_to(&mut self.records);
        }
        let partings = egress.into_iter().filter_map(describe_parting);
        store.into_iter().map(describe_request).chain(partings).collect()
    }

    fn has_logged(&self, event: &str) -> bool {
        self.sink.take_lines().iter().any(|line| line["event"] == event)
    }

    fn command(&mut self, conn: Conn, name: &str) {
        let json = serde_json::json!({"type": "command", "name": name}).to_string();
        let command = ClientMessage::decode(Encoding::Json, json.as_bytes());
        self.host.handle_inbound(Inbound::Message(conn, command.unwrap()), Time::ZERO);
        self.host.tick(&room("r"), Time::ZERO);
    }
}

#[test]
fn joins_that_come_during_a_load_share_one_claim_and_are_all_seated() {
    let mut bench = Bench::new();
    bench.attach("r");
    bench.attach("r");
    assert_eq!(bench.outputs(), ["claim r"]);
    bench.load("r", 1);
    assert_eq!(bench.host.players(), 2);
}

#[test]
fn a_full_host_declines_a_new_room_but_not_a_new_player() {
    let (mut bench, _) = Bench::running();
    for name in ["second", "third", "r"] {
        bench.attach(name);
    }
    assert_eq!(bench.outputs(), ["claim second", "save r", "conn 3 declined: full"]);
}

#[test]
fn a_pin_whose_load_failed_and_whose_players_left_is_released() {
    let mut bench = Bench::new();
    bench.attach("r");
    bench.reply(StoreReply::Pins(vec![pin("r", 4)]));
    assert_eq!(bench.outputs(), ["claim r"]);

    bench.reply(StoreReply::NotLoaded { room: room("r"), why: Detach::Retry });
    bench.reply(StoreReply::Pins(vec![pin("r", 4)]));

    assert_eq!(bench.outputs(), ["abandon r at 4", "conn 1: Retry"]);
}

#[test]
fn a_room_that_the_pins_list_under_another_epoch_or_not_at_all_is_fenced() {
    for pins in [vec![pin("r", 2)], vec![]] {
        let (mut bench, _) = Bench::running();
        bench.reply(StoreReply::Pins(pins));
        assert!(bench.outputs().contains(&"r declined: fenced".into()));
        assert!(bench.has_logged("room_fenced"));
    }
}

#[test]
fn a_room_whose_orders_cannot_be_read_plays_on() {
    let (mut bench, _) = Bench::running();
    bench.reply(StoreReply::Pins(vec![Pin { orders: Err("junk".into()), ..pin("r", 1) }]));
    assert_eq!((bench.outputs().len(), bench.host.players()), (0, 1));
}

#[test]
fn a_reply_about_an_earlier_epoch_changes_nothing() {
    let (mut bench, _) = Bench::running();
    bench.reply(StoreReply::Saved { room: room("r"), epoch: 0 });
    bench.reply(StoreReply::Fenced { room: room("r"), epoch: 0 });
    bench.reply(StoreReply::Unsavable { room: room("r"), epoch: 0 });
    assert_eq!((bench.outputs().len(), bench.host.players()), (0, 1));
}

#[test]
fn a_room_that_cannot_be_saved_is_given_up_to_another_instance() {
    let (mut bench, _) = Bench::running();
    bench.reply(StoreReply::Unsavable { room: room("r"), epoch: 1 });
    assert_eq!(bench.outputs(), ["abandon r at 1", "r declined: unsavable"]);
}

#[test]
fn a_drain_waits_out_an_outage_and_lets_go_only_after_the_last_save() {
    let (mut bench, _) = Bench::running();
    bench.reply(StoreReply::Away);
    bench.host.set_intake(Intake::Closed);
    assert_eq!(bench.outputs(), [""; 0]);

    bench.reply(StoreReply::Pins(vec![pin("r", 1)]));
    assert_eq!(bench.outputs(), ["last save of r"]);
    bench.reply(StoreReply::Saved { room: room("r"), epoch: 1 });
    assert_eq!(bench.outputs(), ["r declined: drain"]);
}

#[test]
fn a_result_is_logged_once_its_save_is_durable_and_never_if_that_is_refused() {
    let saved = StoreReply::Saved { room: room("r"), epoch: 1 };
    let fenced = StoreReply::Fenced { room: room("r"), epoch: 1 };
    for (reply, is_logged) in [(saved, true), (fenced, false)] {
        let (mut bench, conn) = Bench::running();
        bench.command(conn, "won");
        assert_eq!(bench.outputs(), ["last save of r", "conn 1 closed: 4005"]);
        assert!(!bench.has_logged("room_closed"));

        bench.reply(reply);

        assert_eq!(bench.has_logged("room_closed"), is_logged);
    }
}

#[test]
fn a_socket_whose_kick_was_saved_hears_of_it_from_the_next_owner() {
    let (mut first, conn) = Bench::running();
    first.command(conn, "kick");
    assert_eq!(first.outputs(), ["save r", "conn 1 closed: 4007"]);

    let mut next = Bench { records: first.records, ..Bench::new() };
    let ticket = Some(Ticket { incarnation: "one".into(), number: 1 });
    let join =
        Join { ticket, ..Join::anonymous(room("r"), "p1".parse().unwrap(), wire::Protocol::Json) };
    next.host.handle_inbound(Inbound::Attach(conn, Box::new(join)), Time::ZERO);
    next.load("r", 2);

    assert!(next.outputs().contains(&"conn 1 closed: 4007".into()));
    assert_eq!(next.host.players(), 0);
}

#[test]
fn polling_hands_over_only_what_the_end_of_a_batch_has_made() {
    let (mut bench, conn) = Bench::running();
    bench.command(conn, "won");
    assert!(bench.host.poll_outputs().store.is_empty());

    bench.host.handle_batch_end(Time::ZERO);

    assert_eq!(bench.host.poll_outputs().store.len(), 1);
}

#[test]
fn a_connection_that_attaches_again_as_another_player_holds_one_seat() {
    let (mut bench, conn) = Bench::running();
    let join = Join::anonymous(room("r"), "other".parse().unwrap(), wire::Protocol::Json);

    bench.host.handle_inbound(Inbound::Attach(conn, Box::new(join)), Time::ZERO);
    assert_eq!(bench.host.players(), 1);

    bench.host.handle_inbound(Inbound::Detach(conn), Time::ZERO);
    bench.host.tick(&room("r"), Time::ZERO);
    assert_eq!(bench.host.players(), 0);
}

#[test]
fn a_host_that_stands_by_builds_the_ground_at_the_spawn_one_job_at_a_time() {
    let mut bench = Bench::standing_by("() => 0");
    for (ring, chunks) in [(0, 1), (1, 8), (2, 16)] {
        for _ in 0..chunks {
            let [[x, z]] = bench.run_jobs()[..] else { panic!("one job should be out") };
            assert_eq!(x.abs().max(z.abs()), ring);
        }
    }
    assert!(bench.run_jobs().is_empty());
}

#[test]
fn a_room_that_arrives_waits_behind_no_more_warm_up_jobs() {
    let mut bench = Bench::standing_by("() => 0");
    assert_eq!(bench.run_jobs().len(), 1);
    bench.attach("r");
    assert!(bench.run_jobs().is_empty());
}

#[test]
fn a_generator_that_fails_ends_the_warm_up() {
    let mut bench = Bench::standing_by("() => { throw new Error('no') }");
    assert_eq!(bench.run_jobs().len(), 1);
    assert!(bench.run_jobs().is_empty());
}

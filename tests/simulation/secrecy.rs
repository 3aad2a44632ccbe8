//! Reads every byte that clients of each protocol get, through random play, and finds nothing that is hidden from them.
//!
//! Thick walls split the map into a west, where red plays, a vault and an east, where blue plays. No line of sight
//! crosses them. Every secret has a marker in its text, which says where it lies or whose it is.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use fastrand::Rng;
use link::worker::LinkId;
use link::{Frame, Join, ToEdge, ToInstance};
use room_client::{Controls, Event, Session};
use rooms::Game;
use serde_json::{Value, json};
use store::Store;
use telemetry::{Log, Sink};
use wire::clock::Time;
use wire::{ConnId, Protocol};

use crate::machine::{Machine, game_of_version};
use crate::solo::TICK;

const PLAY_TICKS: u64 = 400;
const LINK: LinkId = LinkId(1);
const REGIONS: [(&str, f64); 3] = [("west", -12.0), ("vault", 0.0), ("east", 12.0)];

const GAME: &str = r#"
    const MIDDLES = { west: -12, vault: 0, east: 12 };
    const HOMES = { red: 'west', blue: 'east' };
    const byRegion = (make) => Object.fromEntries(Object.keys(MIDDLES).map((region) => [`at-${region}`, make]));
    export const place = {
        editBoard: 'anyone',
        fog: FOG,
        terrain: { kind: 'tilemap', size: [40, 16], tiles: { wall: { solid: true }, ...byRegion({}) } },
        assets: byRegion({ states: { open: { offset: [0, 2, 0] }, shut: {} } }),
        components: { plan: { visible: 'team' }, ammo: { visible: 'owner' }, brain: { visible: 'nobody' } },
    };
    export function tileAt({ x }) {
        const away = Math.abs(x + 0.5 - 20);
        return away < 3 ? 'at-vault' : away < 6 ? 'wall' : x < 20 ? 'at-west' : 'at-east';
    }
    export function move(body, input, world, dt) {
        world.walk(body, input.move.map((part) => 12 * part), dt);
    }
    const spot = (region, room) => [MIDDLES[region] + room.random() * 4 - 2, 0, room.random() * 12 - 6];
    const secrets = (team, owner, room) => ({
        plan: `team-${team} ${room.random()}`,
        ammo: `owner-${owner} ${room.random()}`,
        brain: `nobody ${room.random()}`,
    });
    function enlist(player, team, room) {
        const own = { sight: { team, range: 16 }, concealed: true, label: `concealed at-${HOMES[team]}` };
        player.character.set({ ...own, ...secrets(team, player.id, room), position: spot(HOMES[team], room) });
    }
    export const onJoin = (player, room) => enlist(player, player.claims.team, room);
    export const onSpectate = () => {};

    export function onAction(player, name, { region, team, isConcealed }, room) {
        const things = room.objects('thing');
        const thing = things[Math.floor(room.random() * things.length)];
        const place = { position: spot(region, room), concealed: isConcealed, label: `${isConcealed ? 'concealed ' : ''}at-${region}` };
        if (name === 'spawn') room.spawn({ thing: true, ...place, ...secrets('none', 'none', room) });
        if (name === 'bot') room.spawnCharacter({ thing: true, ...place });
        if (name === 'spy') room.spawn({ position: place.position, concealed: true, sight: { team }, plan: `team-${team}` });
        if (name === 'trap') room.spawn({ position: place.position, concealed: true, owner: player, ammo: `owner-${player.id}` });
        if (name === 'carry' && !thing?.get('isLoud')) thing?.set(place);
        if (name === 'remove') thing?.remove();
        if (name === 'secrets') player.character.set(secrets(player.character.get('sight.team'), player.id, room));
        if (name === 'defect') enlist(player, team, room);
        if (name === 'forget') room.resetFog(team);
        if (name === 'door') {
            const tile = room.boardTile(String(1 + Math.floor(room.random() * 12)));
            if (tile) room.setTileState(tile.id, tile.state === 'open' ? 'shut' : 'open');
        }
        if (name === 'noise') {
            const source = room.spawn({ thing: true, isLoud: true, ...place });
            room.playSound(place.label, { object: source, loop: room.random() < 0.5 });
            room.emit('bang', place.label, { from: source });
        }
    }"#;

/// The weights are in the repeats.
const ACTIONS: [&str; 14] = [
    "spawn",
    "bot",
    "spy",
    "trap",
    "carry",
    "carry",
    "remove",
    "secrets",
    "defect",
    "forget",
    "door",
    "noise",
    "engine.place",
    "engine.delete",
];

struct Client {
    join: Join,
    conn: ConnId,
    session: Session,
    /// The markers that it has been sent.
    found: BTreeSet<String>,
    /// The teams whose secrets may be on their way to it, each until a tick. Its own has none.
    teams: Vec<(&'static str, Option<u64>)>,
}

struct Run {
    rng: Rng,
    game: Arc<Game>,
    has_fog: bool,
    store: Store,
    machine: Machine,
    clients: Vec<Client>,
    ticks: u64,
    last_conn: u64,
}

fn start_machine(game: &Arc<Game>, ticks: u64) -> Machine {
    Machine::start(&format!("m{ticks}"), game.clone(), Log::new(Sink::memory(), "secrecy", ""))
}

impl Client {
    fn is_game_master(&self) -> bool {
        self.join.claims["gameMaster"] == true
    }

    fn may_know(&self, region: &str) -> bool {
        let is_home =
            |(team, _): &(&str, _)| region == if *team == "red" { "west" } else { "east" };
        self.is_game_master() || self.teams.iter().any(is_home)
    }

    /// Each marker, and whether this client may be sent it.
    fn markers(&self, has_fog: bool) -> Vec<(String, bool)> {
        let mut markers = vec![("nobody ".into(), false)];
        for (region, _) in REGIONS {
            markers.push((format!("concealed at-{region}"), self.may_know(region)));
            markers.push((format!("at-{region}"), !has_fog || self.may_know(region)));
        }
        for team in ["red", "blue", "none"] {
            let is_own = self.teams.iter().any(|(own, _)| *own == team);
            markers.push((format!("team-{team}"), is_own || self.is_game_master()));
        }
        for owner in ["p0", "p1", "p2", "p3", "p4", "p5", "none"] {
            let is_own = !self.join.is_spectator && self.join.player.as_str() == owner;
            markers.push((format!("owner-{owner}"), is_own || self.is_game_master()));
        }
        markers
    }

    fn receive(&mut self, message: &[u8], has_fog: bool, now: Time) {
        self.session.handle_message(message, now).unwrap();
        let text = String::from_utf8_lossy(message);
        // A welcome names every asset and every kind of cell, and holds nothing else with a marker.
        if text.contains(r#""type":"welcome""#) {
            return;
        }
        let may_have_marker =
            ["at-", "team-", "owner-", "nobody"].iter().any(|start| text.contains(start));
        let markers = if may_have_marker { self.markers(has_fog) } else { Vec::new() };
        for (marker, is_allowed) in markers {
            if text.contains(&marker) {
                let Join { player, protocol, .. } = &self.join;
                assert!(
                    is_allowed,
                    "{player} on {protocol:?} got `{marker}`: {}",
                    message.escape_ascii()
                );
                self.found.insert(marker);
            }
        }
        // A position is no text, so this looks at what the client has made of it.
        for entity in self
            .session
            .entities()
            .values()
            .filter(|entity| entity.components.contains_key("label"))
        {
            let is_hidden = has_fog || entity.components.get("concealed") == Some(&json!(true));
            let [x, ..] = entity.metres();
            let (region, _) = REGIONS[usize::from(x > -4.5) + usize::from(x > 4.5)];
            assert!(!is_hidden || self.may_know(region), "{} has {entity:?}", self.join.player);
        }
    }
}

impl Run {
    fn new(seed: u64) -> Self {
        let has_fog = !seed.is_multiple_of(3);
        let game =
            game_of_version(1 + (seed % 2) as u32, &GAME.replace("FOG", &has_fog.to_string()));
        Self {
            rng: Rng::with_seed(seed),
            machine: start_machine(&game, 0),
            store: Store::in_memory("secrecy").unwrap(),
            game,
            has_fog,
            clients: Vec::new(),
            ticks: 0,
            last_conn: 0,
        }
    }

    fn now(&self) -> Time {
        TICK * self.ticks as u32
    }

    fn tell(&mut self, message: &ToInstance) {
        let mut frame = Vec::new();
        link::write_control(&mut frame, message);
        self.machine.receive(LINK, &frame, self.now());
    }

    /// Six play, two watch under the names of players, and one watches as a game master.
    fn add_client(&mut self) {
        let number = self.clients.len();
        let protocol = self.rng.choice(Protocol::ALL).unwrap();
        let team = ["red", "blue"][number % 2];
        let join = Join {
            claims: json!({"team": team, "gameMaster": number == 8}),
            is_spectator: number >= 6,
            resumes: true,
            ..Join::anonymous(
                "r".parse().unwrap(),
                format!("p{}", number % 6).parse().unwrap(),
                protocol,
            )
        };
        let mut session = Session::new(protocol.encoding(), || Duration::ZERO);
        session.set_spectator(join.is_spectator);
        let teams = if join.is_spectator { Vec::new() } else { vec![(team, None)] };
        self.clients.push(Client { join, conn: ConnId(0), session, found: BTreeSet::new(), teams });
        self.attach(number);
    }

    fn attach(&mut self, number: usize) {
        self.last_conn += 1;
        let client = &mut self.clients[number];
        client.conn = ConnId(self.last_conn);
        let attach = ToInstance::Attach { conn: client.conn, join: client.join.clone() };
        self.tell(&attach);
    }

    fn fail_over(&mut self) {
        self.store.revoke(&self.machine.id, None).unwrap();
        self.machine = start_machine(&self.game, self.ticks);
        (0..self.clients.len()).for_each(|number| self.attach(number));
    }

    fn reconnect(&mut self) {
        let number = self.rng.usize(..self.clients.len());
        self.tell(&ToInstance::Detach { conn: self.clients[number].conn });
        self.clients[number].session.handle_disconnect();
        self.clients[number].join.ticket = None;
        self.clients[number].join.last_epoch = None;
        self.attach(number);
    }

    fn act(&mut self) {
        let rng = &mut self.rng;
        let seated = self.clients.len().min(6);
        let client = &mut self.clients[rng.usize(..seated)];
        let name = rng.choice(ACTIONS).unwrap();
        let (region, middle) = rng.choice(REGIONS).unwrap();
        let team = rng.choice(["red", "blue"]).unwrap();
        let position = [middle + rng.f64() * 3.0 - 1.5, 0.0, rng.f64() * 12.0 - 6.0];
        let args = match name {
            "engine.place" => {
                json!({"tiles": [{"asset": format!("at-{region}"), "position": position}]})
            }
            "engine.delete" => json!({"ids": [rng.u8(1..12).to_string()]}),
            _ => json!({"region": region, "team": team, "isConcealed": rng.bool()}),
        };
        if client.session.pending_actions() > 0 {
            return;
        }
        client.session.act(name, args).unwrap();
        if name == "defect" {
            client.teams.push((team, None));
        }
    }

    fn tick(&mut self) {
        self.ticks += 1;
        let now = self.now();
        self.machine.run_rooms(now);
        // A slow store leaves welcomes and commits in the gate while the world goes on.
        if self.rng.u8(..3) == 0 {
            self.machine.run_store(&self.store, now);
        }
        let mut buffer = BytesMut::new();
        self.machine.drain_frames(|_, frames| buffer.extend_from_slice(frames));
        while let Some(frame) =
            link::read_frame::<ToEdge>(&mut buffer, link::FRAME_BYTES_MAX).unwrap()
        {
            self.deliver(frame);
        }

        let mut frames = Vec::new();
        for client in &mut self.clients {
            while let Some(event) = client.session.poll_event(now) {
                match event {
                    Event::InputDue if !client.join.is_spectator && self.ticks < PLAY_TICKS => {
                        let angle = (self.ticks / 20 + client.conn.0) as f64;
                        client.session.input(Controls {
                            movement: [angle.sin(), angle.cos()],
                            ..Controls::default()
                        });
                    }
                    // The state that takes the old team's things away may follow the answer, by a tick.
                    Event::Answer { .. } => {
                        let left = client.teams.len() - 1;
                        client.teams[..left]
                            .iter_mut()
                            .for_each(|(_, until)| _ = until.get_or_insert(self.ticks + 2));
                    }
                    _ => {}
                }
            }
            client.teams.retain(|(_, until)| until.is_none_or(|until| self.ticks < until));
            while let Some(message) = client.session.poll_message(now) {
                link::write_data(&mut frames, &[client.conn], &message, false);
            }
        }
        self.machine.receive(LINK, &frames, now);
    }

    fn deliver(&mut self, frame: Frame<ToEdge>) {
        let now = self.now();
        match frame {
            Frame::Data { conns, payload, .. } => {
                let conns = Vec::from_iter(conns);
                for client in self.clients.iter_mut().filter(|client| conns.contains(&client.conn))
                {
                    client.receive(&payload, self.has_fog, now);
                }
            }
            Frame::Control(ToEdge::Attached { conn, epoch, ticket }) => {
                for client in self.clients.iter_mut().filter(|client| client.conn == conn) {
                    client.join.ticket = Some(ticket.clone());
                    client.join.last_epoch = Some(epoch);
                }
            }
            _ => {}
        }
    }

    fn play(&mut self) {
        self.add_client();
        for _ in 0..PLAY_TICKS {
            match self.rng.u8(..200) {
                0 => self.fail_over(),
                1..4 => self.reconnect(),
                4..16 if self.clients.len() < 9 => self.add_client(),
                16..90 => self.act(),
                _ => {}
            }
            self.tick();
        }
        (0..60).for_each(|_| self.tick());
    }

    /// What a client has pieced together must be what it would be sent if it joined now.
    fn assert_no_client_has_missed_anything(&mut self) {
        let copy_of = |client: &Client| -> Value {
            let session = &client.session;
            let tiles = session.tiles().map(|tile| json!([tile, session.tile_state(tile.id)]));
            tiles.collect()
        };
        let before: Vec<_> = self.clients.iter().map(copy_of).collect();
        for client in &mut self.clients {
            client.join.resumes = false;
        }
        self.fail_over();
        (0..40).for_each(|_| self.tick());
        for (client, before) in self.clients.iter().zip(before) {
            assert_eq!(before, copy_of(client), "{}", client.join.player);
        }
    }
}

#[test]
fn no_byte_that_a_client_gets_tells_what_is_concealed_private_or_unexplored() {
    let mut found = BTreeSet::new();
    let seeds = std::env::var("ROOMD_SECRECY_SEEDS").map_or(8, |count| count.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        let mut run = Run::new(seed);
        run.play();
        run.assert_no_client_has_missed_anything();
        for client in run.clients {
            let role = (client.is_game_master(), client.join.is_spectator);
            found.extend(
                client.found.into_iter().map(|marker| (role, client.join.protocol.name(), marker)),
            );
        }
    }

    // The markers would be found if they leaked: on each protocol, those who may have them get them.
    for protocol in Protocol::ALL.map(Protocol::name) {
        for marker in ["concealed at-west", "at-east", "team-red", "owner-p1"] {
            assert!(
                found.contains(&((false, false), protocol, marker.into())),
                "no {marker} on {protocol}"
            );
        }
    }
    for marker in ["concealed at-vault", "team-blue", "owner-none"] {
        assert!(
            found.iter().any(|(role, _, other)| *role == (true, true) && other == marker),
            "no {marker}"
        );
    }
}

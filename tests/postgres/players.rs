//! One player across the rooms and edges of a fleet: history, kick, ban and erasure.

use crate::harness::*;
use crate::server::Postgres;

/// It keeps a player's id in every place that a game has for one.
const GAME: &str = "export const place = { tickRate: 10, editBoard: 'anyone' };
    export function onJoin(player, room) {
        room.state[player.id] ??= 0;
        room.spawn({ owner: { id: player.id } });
        room.setTimer(player.id, 1e9);
        console.log(`${player.id} is here`);
    }
    export function onAction(player, name, args, room) {
        if (name === 'cheat') room.reject('caught', `not so, ${player.id}`);
        room.state[player.id] += 1;
        return { rivals: Object.keys(room.state) };
    }
    export function onErase(id, room) {
        delete room.state[id];
        room.clearTimer(id);
        for (const one of room.objects('owner')) if (one.get('owner.id') === id) one.remove();
    }";

const ID: &str = "zelda-4711";

fn start(postgres: &Postgres) -> (Site, [Instance; 2], [Edge; 2]) {
    let site = postgres.site().set("app.id", "sandbox").set("heartbeat.stall_ms", 30_000);
    let site = site.set("room.idle_ms", 0).set("edge.silence_ms", 600_000);
    site.write_game("game", GAME);
    let instances = [site.instance("game"), site.instance("game")];
    let edges = [site.edge(""), site.edge("")];
    (site, instances, edges)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn either_edge_tells_a_players_sessions_and_kicks_or_bans_them_on_the_other() {
    let postgres = Postgres::start();
    let (site, _instances, edges) = start(&postgres);
    let (mut here, mut there) = (edges[0].join("a", ID), edges[1].join("b", ID));
    here.act("score", json!(null));
    here.try_act("cheat", json!(null));
    edges[0].admin.order("/v1/rooms/a/move", json!({}));
    here.await_move();
    let mut bystander = edges[1].join("a", "ada");
    until("round trips from both edges", || {
        here.next("state");
        bystander.next("state");
        let players = edges[0].inspect("a")["players"].take();
        players.as_array().unwrap().iter().filter(|one| one["roundTripMs"].is_number()).count() == 2
    });

    site.shell(&edges[1], &format!("kick {ID} --reason rude"));

    assert_eq!([here.closed(), there.closed()], [(4007, "rude".into()), (4007, "rude".into())]);
    let sessions = eventually("both sessions to have ended", || {
        let sessions = edges[1].player(ID)["sessions"].as_array().unwrap().clone();
        (sessions.iter().filter(|one| one["leftAt"].is_string()).count() == 2).then_some(sessions)
    });
    let figures = ["roomId", "closeCode", "actions", "rejected", "moves"];
    assert_eq!(json!(figures.map(|key| &sessions[1][key])), json!(["a", 4007, 2, 1, 1]));
    assert_eq!(json!(figures.map(|key| &sessions[0][key])), json!(["b", 4007, 0, 0, 0]));
    assert!(sessions[1]["roundTripMs"].is_number() && sessions[1]["longestGapMs"] != 0);
    assert!(site.shell(&edges[0], "players ELDA").contains(ID));
    assert_eq!(edges[0].event("player_left")["playerId"], ID);

    let mut back = edges[0].join("a", ID);
    site.shell(&edges[1], &format!("ban {ID}"));
    assert_eq!(back.closed().0, 4007);
    assert_eq!(edges[1].connect("c", ID).closed().0, 4001);
    assert_eq!(site.edge("").connect("c", ID).closed().0, 4001);
    site.shell(&edges[0], &format!("unban {ID}"));
    edges[0].join("c", ID);
    bystander.act("score", json!(null));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_erased_id_is_in_no_row_and_no_new_backup_and_a_restore_erases_it_again() {
    let postgres = Postgres::start();
    let (site, _instances, edges) = start(&postgres);
    let hex: String = ID.bytes().map(|byte| format!("{byte:02x}")).collect();
    let rows_with_id = || {
        let dump = postgres.dump();
        let rows = dump.lines().filter(|row| row.contains(ID) || row.contains(&hex));
        Vec::from_iter(rows.map(str::to_owned))
    };
    let backup_has_id = |name: &str| {
        assert_eq!(site.run(&format!("backup {name}")).0, Some(0));
        let bytes = std::fs::read(site.path(name)).unwrap();
        bytes.windows(ID.len()).any(|window| window == ID.as_bytes())
    };
    let is_erased = || edges[0].player(ID)["erasure"]["done"] == true;

    let [mut awake, mut asleep] = [edges[0].join("awake", ID), edges[1].join("asleep", ID)];
    let mut ada = edges[1].join("awake", "ada");
    for player in [&mut awake, &mut asleep, &mut ada] {
        player.act("score", json!(null));
        player.try_act("cheat", json!(null));
    }
    awake.act("engine.place", place_at(1, 0, 0));
    for room in ["awake", "asleep"] {
        site.shell(&edges[0], &format!("checkpoint {room}"));
    }
    drop(asleep);
    edges[0].play.order(&format!("/v1/match?player={ID}"), json!({"queue": "duel"}));
    assert!(backup_has_id("before") && !rows_with_id().is_empty());

    let said = site.shell(&edges[1], &format!("erase {ID} --yes"));

    assert!(said.starts_with("erased") && !said.contains("keeps the id"), "{said}");
    assert_eq!(awake.closed().0, 4007);
    assert_eq!(ada.act("score", json!(null))["result"], json!({"rivals": ["ada"]}));
    assert_eq!(rows_with_id(), [""; 0]);
    assert!(!backup_has_id("after"));
    assert_eq!(edges[0].player(ID)["sessions"], json!([]));

    for restore in ["restore before --room awake", "restore before --replace"] {
        let (code, restoring) = site.run(restore);
        assert!(code == Some(0) && restoring.stdout().contains("erase them again"), "{restore}");
        until("the erasure to be repeated", is_erased);
        assert_eq!(rows_with_id(), [""; 0], "{restore}");
        assert_eq!(edges[0].state("awake"), json!({"ada": 1}));
    }
}

//! After a move, a client keeps its board and terrain, and its character goes on from where it was.

use room_client::{Client, Credentials, Event, Options};

use crate::harness::*;

const FLAT: &str = "export const place = { terrain: { kind: 'heightfield' }, viewDistance: 32, editBoard: 'anyone' };";

fn join_resuming(up: &Up, name: &str) -> Player {
    let path = format!("{}&resume=1", raw::join_path("r", name));
    let mut player = Player::connect(&up.play, &path, &[]);
    player.next("state");
    player
}

fn answer(player: &mut Player, kept: Value) {
    player.send(json!({"type": "command", "name": "engine.resume", "args": kept}));
}

fn tiles(count: u32) -> Value {
    let tile = |n| json!({"asset": "stone", "position": [n, 50, 0]});
    json!({"tiles": Vec::from_iter((0..count).map(tile))})
}

#[test]
fn a_client_that_resumes_gets_only_the_latest_edits_and_the_chunks_that_it_lacks() {
    let up = Up::with_game(FLAT, "");
    let mut ada = join_resuming(&up, "ada");
    let mut bob = up.join("r", "bob");
    ada.act("engine.place", tiles(500));
    let last = ada.act("engine.place", place_at(1, 2, 3));

    up.signal_owner("r", Signal::SIGKILL);

    let resume = ada.await_move()["resume"].take();
    assert_eq!(resume["since"], 1);
    assert!(resume["tiles"].as_array().unwrap().contains(&last["added"][0]), "{resume}");
    assert!(ada.tiles.is_empty() && ada.chunks.is_empty());
    assert!(bob.await_move()["resume"].is_null());
    assert_eq!(bob.tiles.len(), 501);

    let all_but_one =
        (-2..=2).flat_map(|x| (-2..=2).map(move |z| [x, z])).filter(|key| *key != [0, 0]);
    answer(&mut ada, json!({"board": true, "chunks": Vec::from_iter(all_but_one)}));
    ada.next("chunk");
    ada.act("engine.place", place_at(4, 5, 6));
    assert_eq!(Vec::from_iter(ada.chunks.keys()), [&[0, 0]]);
}

#[test]
fn a_client_that_cannot_use_the_changes_gets_the_whole_board_on_the_same_socket() {
    let up = Up::with_game(FLAT, "");
    let mut ada = join_resuming(&up, "ada");
    ada.act("engine.place", tiles(500));
    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();

    // The first is as if to an earlier welcome.
    answer(&mut ada, json!({"board": true}));
    answer(&mut ada, json!("nonsense"));

    assert!(ada.await_move()["resume"].is_null());
    assert_eq!(ada.tiles.len(), 500);
    ada.next("chunk");
    // It has had its answer, so asking again changes nothing.
    answer(&mut ada, json!({"board": false}));
    ada.act("engine.place", place_at(1, 2, 3));
    assert_eq!(ada.tiles.len(), 501);
}

#[test]
fn the_rust_client_keeps_a_large_board_through_a_kill() {
    let up = Up::with_game(FLAT, "");
    up.join("r", "bob").act("engine.place", tiles(3000));
    RUNTIME.block_on(async {
        let mut client =
            Client::new(Options::new(&up.play.url, "r", Credentials::Name("ada".into()))).unwrap();
        let await_board = async |client: &mut Client| {
            while client.next_event().await.unwrap() != Event::BoardReady {}
            client.bytes_received()
        };
        let first_bytes = await_board(&mut client).await;

        up.signal_owner("r", Signal::SIGKILL);

        let second_bytes = await_board(&mut client).await - first_bytes;
        assert_eq!(client.session().tiles().count(), 3000);
        assert!(second_bytes < first_bytes / 4, "{second_bytes} after {first_bytes}");
    });
}

#[test]
fn a_character_is_where_its_inputs_took_it_although_no_save_has_them() {
    let up = Up::with_game(FLAT, "--set room.save_interval_ms=600000");
    let mut ada = up.join("r", "ada");
    ada.read_until("the ground", |ada, _| ada.chunks.len() == 9);
    // The first walk is in a save, and must not be walked twice.
    ada.walk([0.0, 1.0], 5);
    ada.act("engine.place", place_at(9, 9, 9));
    ada.walk([1.0, 0.0], 10);
    let before = ada.position();

    up.signal_owner("r", Signal::SIGKILL);

    ada.await_move();
    assert_eq!(ada.position(), before);
}

#[test]
fn a_returning_socket_is_welcomed_without_a_save() {
    let up = Up::with_game(FLAT, "");
    let mut ada = up.join("r", "ada");
    let refuse_saves =
        "CREATE TRIGGER refuse BEFORE INSERT ON saves BEGIN SELECT RAISE(ABORT, 'no'); END";
    up.site.store().execute_raw(refuse_saves).unwrap();

    up.signal_owner("r", Signal::SIGKILL);

    assert_eq!(ada.await_move()["epoch"], 2);
}

//! Tilemaps: generated cells, a game's overrides of them, and walls.

use super::*;

fn tilemap(size: &str) -> Up {
    let source = format!(
        "export const place = {{ viewDistance: 64,
           terrain: {{ kind: 'tilemap', {size} tiles: {{ grass: {{}}, path: {{}}, wall: {{ solid: true }} }} }} }};
         export const tileAt = ({{ x, y }}) => (x === 3 ? 'wall' : 'grass');"
    );
    up_with(&source, "")
}

/// The first cells of the first row of chunk `[0, 0]`, as the player was sent them.
fn first_cells(player: &Player) -> Value {
    let Some(chunk) = player.chunks.get(&[0, 0]) else { return Value::Null };
    let name = |cell: &Value| match cell.as_u64().unwrap() {
        0 => Value::Null,
        number => chunk["palette"][number as usize - 1].clone(),
    };
    chunk["cells"].as_array().unwrap()[..4].iter().map(name).collect()
}

#[test]
fn overrides_outlive_the_eviction_of_their_chunk_and_a_kill() {
    let up = tilemap("");
    let mut ada = up.join("r", "ada");
    let edited = json!(["path", null, "grass", "wall"]);
    ada.eval(
        "room.setTile(0, 0, 'path'); room.clearTile(1, 0); room.setTile(2, 0, 'wall'); room.resetTile(2, 0);
         room.setTile(-800000, -800000, 'path')",
    );
    ada.await_that("the edits", |ada| first_cells(ada) == edited);

    // The chunks at the spawn point always stay, so the edit that is evicted is the far one.
    let visit = |ada: &mut Player, at: i32| {
        ada.eval(&format!("player.character.position = [{at}, 0, {at}]"));
        ada.await_true(&format!("room.getTile({at} + 64, {at} + 64) === 'grass'"));
    };
    visit(&mut ada, -800_000);
    assert_eq!(ada.eval("room.getTile(-799999, -800000)"), "grass");
    let is_evicted = (1..100).any(|step| {
        visit(&mut ada, step * 1000);
        ada.eval("room.getTile(-799999, -800000)").is_null()
    });
    assert!(is_evicted);
    ada.chunks.clear();
    visit(&mut ada, -800_000);
    let has_the_edit = |ada: &Player| {
        let palette = |chunk: &Value| chunk["palette"].as_array().unwrap().contains(&json!("path"));
        ada.chunks.iter().any(|(key, chunk)| key[0] < -9 && palette(chunk))
    };
    ada.await_that("the far edit", has_the_edit);

    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();
    ada.await_that("the far edit again", has_the_edit);
    up.join("r", "bob").await_that("the near edits", |bob| first_cells(bob) == edited);
}

#[test]
fn solid_cells_stop_a_character_until_they_are_dug() {
    let up = tilemap("");
    let mut ada = up.join("r", "ada");
    ada.await_true("player.character.position = [1.5, 0, 0.5]; room.getTile(3, 0) === 'wall'");

    ada.walk([1.0, 0.0], 30);
    assert!((2.0..3.0).contains(&ada.position()[0]), "{:?}", ada.position());

    ada.eval("room.setTile(3, 0, 'path'); room.setTile(5, 0, 'wall')");
    ada.walk([1.0, 0.0], 30);
    assert!((4.0..5.0).contains(&ada.position()[0]), "{:?}", ada.position());
}

#[test]
fn a_sized_map_ends_at_its_edge_and_keeps_its_overrides() {
    let up = tilemap("size: [12, 6],");
    let mut ada = up.join("r", "ada");
    ada.eval("room.setTile(0, 0, 'path')");
    assert_holds(ada.error_of("room.setTile(12, 0, 'path')"), "outside the map");
    assert_holds(ada.error_of("room.setTile(-1, 0, 'path')"), "outside the map");
    assert_holds(
        ada.error_of("room.setTile(0, 0, 'lava')"),
        "`lava` is not in place.terrain.tiles",
    );

    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();

    ada.await_that("the map", |ada| first_cells(ada) == json!(["path", "grass", "grass", "wall"]));
    assert_eq!(ada.eval("[room.getTile(11, 5), room.getTile(12, 5)]"), json!(["grass", null]));
    ada.walk([1.0, 0.0], 60);
    assert!((5.0..6.0).contains(&ada.position()[0]), "{:?}", ada.position());
    assert_eq!(ada.chunks.len(), 1);
}

#[test]
fn the_built_in_tiles_game_lets_a_player_build_within_reach() {
    let up = Up::start("tiles --instances 1");
    let mut ada = up.join("r", "ada");
    ada.act("build", json!({"x": 2, "y": 0}));
    ada.act("dig", json!({"x": 3, "y": 0}));
    ada.await_that("the edits", |ada| {
        first_cells(ada) == json!(["grass", "grass", "wall", "path"])
    });
    assert_eq!(ada.try_act("build", json!({"x": 20, "y": 0}))["code"], "too_far");
    assert_eq!(ada.try_act("build", json!({"x": 0.5}))["code"], "bad_args");
}

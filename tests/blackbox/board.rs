//! The shared board: solid tiles, undo and redo, and slabs.

use std::io::Write;

use base64::Engine;

use crate::harness::*;

const LEVEL: &str = "export const place = { terrain: { kind: 'heightfield' }, editBoard: 'anyone', assets: { step: { size: [1, 0.5, 1] } } };";

fn xs(player: &Player) -> Vec<f64> {
    let mut xs: Vec<_> =
        player.tiles.values().map(|tile| tile["position"][0].as_f64().unwrap()).collect();
    xs.sort_by(f64::total_cmp);
    xs
}

#[test]
fn tiles_stop_a_character_and_low_ones_are_stairs() {
    let up = Up::with_game(LEVEL, "");
    let mut ada = up.join("r", "ada");
    let [x, _, z] = ada.position();
    ada.act("engine.place", json!({"tiles": [{"asset": "step", "position": [x + 2.0, 0, z]}, {"asset": "unknown", "position": [x + 3.0, 0.5, z]}]}));

    ada.walk([1.0, 0.0], 30);

    let [stopped_at, height, _] = ada.position();
    assert!((1.9..=2.15).contains(&(stopped_at - x)) && height == 0.5, "{:?}", ada.position());
    ada.act("engine.undo", json!(null));
    ada.read_until("the fall", |ada, _| ada.position()[1] == 0.0);
}

#[test]
fn undo_and_redo_are_each_players_own_and_survive_a_kill() {
    let up = Up::with_game(LEVEL, "");
    let (mut ada, mut bob) = (up.join("r", "ada"), up.join("r", "bob"));
    let pair = json!({"tiles": [{"asset": "a", "position": [1, 9, 0]}, {"asset": "a", "position": [2, 9, 0], "rotation": 45}]});
    let added = ada.act("engine.place", pair)["added"].clone();
    bob.act("engine.place", place_at(3, 9, 0));
    bob.act("engine.delete", json!({"ids": [added[0]["id"], "no such tile"]}));
    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();
    bob.await_move();

    // Bob has put that tile back, so it is no longer Ada's to take away, nor to bring back twice.
    bob.act("engine.undo", json!(null));
    assert_eq!(ada.act("engine.undo", json!(null))["removed"], json!([added[1]["id"]]));
    assert_eq!(xs(&ada), [1.0, 3.0]);
    assert_eq!(ada.try_act("engine.undo", json!(null))["code"], "nothing_to_undo");
    assert_eq!(ada.act("engine.redo", json!(null))["added"], json!([added[1]]));

    bob.act("engine.place", place_at(4, 9, 0));
    assert_eq!(bob.try_act("engine.redo", json!(null))["code"], "nothing_to_redo");
    assert_eq!(xs(&bob), [1.0, 2.0, 3.0, 4.0]);
}

#[test]
fn undo_goes_back_100_steps() {
    let up = Up::with_game(LEVEL, "");
    let mut ada = up.join("r", "ada");
    let mut repeat = |name: &str| {
        for batch in 0..3 {
            let last = (0..35)
                .map(|x| ada.send_action(name, place_at(batch * 35 + x, 9, 0)))
                .max()
                .unwrap();
            ada.answer(last);
        }
    };
    repeat("engine.place");
    repeat("engine.undo");
    assert_eq!(xs(&ada), [0.0, 1.0, 2.0, 3.0, 4.0]);
}

#[test]
fn bad_arguments_and_a_closed_board_are_rejected_with_the_cause() {
    let up = Up::with_game(LEVEL, "");
    let mut ada = up.join("r", "ada");
    for (name, args, code, cause) in [
        ("engine.place", json!(null), "bad_args", "`tiles`"),
        ("engine.place", json!({"tiles": []}), "bad_args", "no tile"),
        (
            "engine.place",
            json!({"tiles": [{"asset": "a", "position": [0, 0]}]}),
            "bad_args",
            "tiles[0].position",
        ),
        (
            "engine.place",
            json!({"tiles": [{"asset": "a", "position": [1e300, 0, 0]}]}),
            "bad_args",
            "tiles[0].position",
        ),
        ("engine.delete", json!({"ids": ["7"]}), "not_found", "none"),
        ("engine.delete", json!({"ids": vec!["7"; 10_001]}), "too_many_tiles", "10000"),
    ] {
        let answer = ada.try_act(name, args);
        assert!(
            answer["code"] == code && answer["message"].as_str().unwrap().contains(cause),
            "{answer}"
        );
    }
    assert_eq!(
        Up::with_game("", "").join("r", "ada").try_act("engine.place", place_at(0, 0, 0))["code"],
        "forbidden"
    );
}

/// One layout whose id is the bytes 0 to 15, with assets `[x, y, z, rotation]` in the format's own units.
fn slab_bytes(version: u16, assets: &[[u64; 4]]) -> Vec<u8> {
    let mut bytes = 0xD1CE_FACE_u32.to_le_bytes().to_vec();
    bytes.extend([version, 1, 0].iter().flat_map(|number| number.to_le_bytes()).chain(0..16));
    bytes.extend((assets.len() as u32).to_le_bytes());
    bytes.extend(
        assets
            .iter()
            .flat_map(|[x, y, z, turn]| (x | y << 18 | z << 36 | turn << 54).to_le_bytes()),
    );
    bytes.extend([0, 0]);
    bytes
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn base64(bytes: &[u8]) -> String {
    base64::engine::general_purpose::STANDARD.encode(bytes)
}

#[test]
fn a_slab_pastes_as_one_action_however_it_was_copied() {
    let up = Up::with_game(LEVEL, "");
    let mut ada = up.join("r", "ada");
    let text = base64(&gzip(&slab_bytes(2, &[[100, 250, 18, 15], [262_143, 0, 0, 0]])));

    let commit = ada.act(
        "engine.paste",
        json!({"slab": format!(" ```{}\r\n{}``` ", &text[..9], &text[9..]), "at": [10, 20, 0]}),
    );

    let tile = &commit["added"][0];
    assert_eq!(tile["asset"], "03020100-0504-0706-0809-0a0b0c0d0e0f");
    assert_eq!((&tile["position"], &tile["rotation"]), (&json!([11.0, 22.5, 0.18]), &json!(225.0)));
    assert_eq!(xs(&ada), [11.0, 2631.43]);
    assert_eq!(ada.act("engine.undo", json!(null))["removed"].as_array().unwrap().len(), 2);
}

#[test]
fn a_bad_slab_is_rejected_with_the_cause_and_changes_nothing() {
    let up = Up::with_game(LEVEL, "");
    let mut ada = up.join("r", "ada");
    let good = slab_bytes(2, &[[0; 4]; 3]);
    let mut rng = fastrand::Rng::with_seed(1);
    let noise: Vec<_> = (0..6000)
        .map(|_| [rng.u64(..1 << 18), rng.u64(..1 << 18), rng.u64(..1 << 18), 0])
        .collect();
    // It inflates to 16 MiB and has no end, so a reader that went that far would report that instead.
    let bomb = gzip(&vec![0; 16 << 20]);
    for (slab, cause) in [
        ("not base64!".into(), "base64"),
        (base64(b"not gzip at all"), "gzip"),
        (base64(&gzip(&good)[..20]), "truncated"),
        (base64(&gzip(&good[..40])), "truncated"),
        (base64(&gzip(&good[1..])), "magic"),
        (base64(&gzip(&slab_bytes(1, &[[0; 4]]))), "version 1"),
        (base64(&gzip(&slab_bytes(2, &noise))), "30720"),
        (base64(&gzip(&slab_bytes(2, &[[0; 4]; 10_001]))), "10001 assets"),
        (base64(&bomb[..bomb.len() - 20]), "inflates past"),
    ] {
        let answer = ada.try_act("engine.paste", json!({"slab": slab, "at": [0, 0, 0]}));
        assert!(
            answer["type"] == "rejected" && answer["message"].as_str().unwrap().contains(cause),
            "{answer}"
        );
    }
    let bob = up.join("r", "bob");
    assert!(bob.tiles.is_empty() && bob.welcome["commit"] == 0);
}

#[test]
fn a_large_board_comes_in_pages_as_of_the_welcome_and_commits_wait_behind_it() {
    let up = Up::with_game(LEVEL, "");
    let mut ada = up.join("r", "ada");
    let slab = base64(&gzip(&slab_bytes(2, &[[0; 4]; 10_000])));
    (0..3).for_each(|at| drop(ada.act("engine.paste", json!({"slab": slab, "at": [50, at, 0]}))));

    let mut bob = up.connect("r", "bob");
    bob.next("board");
    ada.act("engine.undo", json!(null));

    bob.next("state");
    assert_eq!(bob.tiles.len(), 30_000);
    bob.next("commit");
    assert!(bob.tiles == ada.tiles && bob.tiles.len() == 20_000);
}

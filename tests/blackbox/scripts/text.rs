//! Text and numbers as JavaScript and game engines really write them.

use tokio_tungstenite::tungstenite::Message;

use super::*;

const WOLF: &str = "%F0%9F%90%BA%20ana";

#[test]
fn half_a_surrogate_pair_becomes_a_replacement_character_at_every_boundary() {
    let up = up_with(
        "export function onJoin(player, room) { room.state.initial = player.id[0] }
         export const view = (player, room) => ({ [room.state.initial]: room.state.initial });",
        "",
    );
    let mut ana = up.join("r", WOLF);
    let view = json!({"\u{fffd}": "\u{fffd}"});
    ana.await_that("the view", |player| player.view == view);

    assert_eq!(ana.eval("room.state.initial"), "\u{fffd}");
    ana.eval("room.emit('howl', [player.id[0]]); console.log('a ' + player.id[0])");
    assert_eq!(ana.event("howl"), json!(["\u{fffd}"]));
    logged(&up, "r", "script_log", "a \u{fffd}");
    assert_eq!(
        ana.try_act("eval", json!("room.reject('no', player.id[0])"))["message"],
        "\u{fffd}"
    );
    ana.eval(
        "room.setTimer('t', 1e6, { data: player.id[0] }); room.spawn({ label: player.id[0] }).id",
    );
    let from_a_client = format!(
        r#"{{"type":"action","id":{},"name":"eval","args":"'\ud83d'"}}"#,
        ana.last_action + 1
    );
    ana.socket.send(Message::text(from_a_client)).unwrap();
    assert_eq!(ana.answer(ana.last_action + 1)["result"], "\u{fffd}");

    up.signal_owner("r", Signal::SIGKILL);
    ana.await_move();
    assert_eq!(ana.next("view")["data"], view);
    ana.send_action("eval", json!("room.close(player.id[0])"));
    assert_eq!(up.event("room_closed")["result"], "\u{fffd}");
    up.assert_no_events(&["script_error"]);
}

#[test]
fn a_whole_number_may_be_written_with_a_fraction_or_an_exponent() {
    let up = up_with("export const place = { terrain: { kind: 'heightfield' } };", "--spares 0");
    let mut ada = up.join("r", "ada");
    for text in [
        r#"{"type":"action","id":1.0,"name":"eval","args":"1"}"#,
        r#"{"type":"action","id":2e0,"name":"eval","args":"2"}"#,
    ] {
        ada.socket.send(Message::text(text)).unwrap();
    }
    assert_eq!([1, 2].map(|id| ada.answer(id)["result"].take()), [1, 2]);

    ada.socket.send(Message::text(r#"{"type":"input","seq":1.0,"move":[0,0]}"#)).unwrap();
    ada.read_until("its ack", |_, message| message["ack"] == 1);
    ada.socket.send(Message::text(r#"{"type":"action","id":3.5,"name":"eval"}"#)).unwrap();
    assert_eq!(ada.closed().0, 1007);
}

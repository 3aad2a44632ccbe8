//! What a game has beyond the language, and what it may await.

use super::*;

#[test]
fn the_globals_that_packages_expect_do_what_they_do_in_a_browser() {
    let up = up_with("", "");
    let mut ada = up.join("r", "ada");
    for (code, expected) in [
        (
            "const a = { map: new Map([[1, new Date(5)]]), bytes: new Uint8Array([1]) }; a.self = a; const b = structuredClone(a); a.bytes[0] = 2;
             [b !== a, b.self === b, b.map.get(1).getTime(), b.bytes[0]]",
            json!([true, true, 5, 1]),
        ),
        ("try { structuredClone({ f() {} }) } catch (error) { error.name }", json!("DataCloneError")),
        ("[...new TextEncoder().encode('aé' + '😀'[0])]", json!([97, 195, 169, 239, 191, 189])),
        ("new TextEncoder().encodeInto('a😀', new Uint8Array(4))", json!({"read": 1, "written": 1})),
        (
            "const decoder = new TextDecoder();
             [0xef, 0xbb, 0xbf, 0xf0, 0x9f, 0x98, 0x80, 0xff].map((byte) => decoder.decode(Uint8Array.of(byte), { stream: true })).join('') + decoder.decode()",
            json!("😀\u{fffd}"),
        ),
        ("new TextDecoder('utf-16le').decode(Uint16Array.of(0xd83d, 0xde00))", json!("😀")),
        ("try { new TextDecoder('utf-8', { fatal: true }).decode(Uint8Array.of(0xff)) } catch (error) { error.name }", json!("TypeError")),
        (
            "const url = new URL('../b?x=1#top', 'HTTPS://Bücher.example:443/a/c'); url.searchParams.append('y', 'a b&'); url.port = 8;
             [url, url.searchParams.get('y'), URL.canParse('nothing'), String(new URLSearchParams({ k: 'é' }))]",
            json!(["https://xn--bcher-kva.example:8/b?x=1&y=a+b%26#top", "a b&", false, "k=%C3%A9"]),
        ),
        ("new Set(crypto.getRandomValues(new Uint32Array(8))).size", json!(8)),
        ("/^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/.test(crypto.randomUUID())", json!(true)),
        ("[btoa('é!'), atob('6SE='), typeof performance.now(), typeof queueMicrotask]", json!(["6SE=", "é!", "number", "function"])),
        ("globalThis.URL = 'a polyfill'; URL", json!("a polyfill")),
        ("typeof Intl", json!(if is_on_node() { "object" } else { "undefined" })),
    ] {
        assert_eq!(ada.eval(code), expected, "{code}");
    }
    ada.eval("console.assert(true, 'sound'); console.assert(false, 'no gold', { gold: 0 })");
    logged(&up, "r", "script_log", "Assertion failed: no gold {\"gold\":0}");
    assert!(
        up.room_log("r", "script_log")
            .iter()
            .all(|line| !line["message"].to_string().contains("sound"))
    );
}

#[test]
fn an_async_hook_that_awaits_only_settled_promises_is_like_any_other() {
    let up = Up::with_game(
        "export const view = async (player, room) => (await room.state).gold;
         export async function onAction(player, name, args, room) {
           room.state.gold = (room.state.gold ?? 0) + (await Promise.resolve(1));
           if (name === 'refuse') room.reject('no');
           if (name === 'wait') await new Promise(() => {});
           return await room.state.gold;
         }",
        "",
    );
    let mut ada = up.join("r", "ada");
    assert_eq!(ada.act("earn", json!(null))["result"], 1);
    assert_eq!(ada.try_act("refuse", json!(null))["code"], "no");
    assert_eq!(ada.try_act("wait", json!(null))["code"], "script_error");
    logged(&up, "r", "script_error", "still pending");
    assert_eq!(ada.act("earn", json!(null))["result"], 2);
    ada.await_that("the view", |ada| ada.view == 2);
}

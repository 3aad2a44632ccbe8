//! `room.state` comes back as its `apiVersion` says, and a change to it costs what the change does.

use super::*;

const CLASSES: &str = "
    class Deck { constructor(cards) { this.cards = cards } draw() { return this.cards.pop() } toJSON() { return 'hidden' } }
    export const classes = { Deck };";

fn kill_owner(up: &Up, player: &mut Player) {
    up.signal_owner("r", Signal::SIGKILL);
    player.await_move();
}

fn store_of(up: &Up) -> store::Store {
    store::Store::open(&store::StoreUrl::from_file(up.site.path("roomd-data/roomd.db")), "game")
        .unwrap()
}

fn records(up: &Up) -> link::save::Records {
    store_of(up).load(&"r".parse().unwrap()).unwrap()
}

/// The bytes of each of a room's records that have changed in `work`.
fn bytes_written(up: &Up, work: impl FnOnce()) -> usize {
    let before = records(up);
    work();
    records(up)
        .iter()
        .filter(|(key, value)| before.get(*key) != Some(value))
        .map(|(_, value)| value.len())
        .sum()
}

#[test]
fn version_2_brings_back_every_type_after_a_kill_and_after_a_rejection() {
    let up = up_with_version(2, CLASSES, "");
    let mut ada = up.join("r", "ada");
    ada.eval(
        "const shared = { n: 1 }; const list = [1, , undefined];
         room.state = {
           map: new Map([[shared, new Set([NaN, 2n ** 70n])]]), shared, list, far: -Infinity, zero: -0, none: undefined,
           when: new Date(5), bytes: new Uint8Array([1, 2]), floats: new Float32Array([0.5]), deck: new Deck([7, 8]),
           bare: Object.create(null), $ref: 'no tag', odd: { $map: 1 }, cut: '😀'[0], player, chest: room.spawn({ gold: 3 }),
         };
         room.state.self = room.state;
         for (let i = 0; i < 5000; i++) room.state.chain = { next: room.state.chain };
         0",
    );
    let facts = "const s = room.state; let length = 0; for (let link = s.chain; link; link = link.next) length++;
        Object.entries({
          map: s.map.get(s.shared).has(NaN) && s.map.get(s.shared).has(2n ** 70n), self: s.self === s, chain: length === 5000,
          holes: s.list.length === 3 && !(1 in s.list) && 2 in s.list, numbers: s.far === -Infinity && Object.is(s.zero, -0),
          none: 'none' in s, when: s.when.getTime() === 5, bytes: s.bytes instanceof Uint8Array && s.bytes.join() === '1,2',
          floats: s.floats[0] === 0.5, deck: s.deck instanceof Deck && s.deck.cards.join() === '7,8', cut: s.cut === '😀'[0],
          bare: Object.getPrototypeOf(s.bare) === null, tags: s.$ref === 'no tag' && s.odd.$map === 1,
          player: s.player === player, chest: s.chest.get('gold') === 3 && s.chest === room.objects()[0],
        }).filter(([, holds]) => !holds)";
    assert_eq!(ada.eval(facts), json!([]));

    for _ in 0..2 {
        let spoil = "const s = room.state; s.deck.draw(); s.map.clear(); s.when.setTime(0); s.bytes[0] = 9; delete s.none; room.reject('no')";
        assert_eq!(ada.try_act("eval", json!(spoil))["code"], "no");
        assert_eq!(ada.eval(facts), json!([]));
        kill_owner(&up, &mut ada);
        assert_eq!(ada.eval(facts), json!([]));
    }
    assert_eq!(up.room_log("r", "script_error"), [Value::Null; 0]);
}

#[test]
fn version_2_names_the_path_of_what_it_cannot_save_and_puts_the_state_back() {
    let up = up_with_version(2, CLASSES, "--set script.state_bytes=20000");
    let mut ada = up.join("r", "ada");
    ada.eval("room.state = { gold: 5, hands: new Map([['ada', []]]) }; 0");
    for (code, cause) in [
        (
            "room.state.hands.get('ada').push(() => 1)",
            "room.state.hands.get(\"ada\")[0] is a function",
        ),
        (
            "room.state['a b'] = { c: new (class Orc {})() }",
            "room.state[\"a b\"].c is an instance of Orc, which is not in `export const classes`",
        ),
        ("room.state.text = 'é'.repeat(10000)", "script.state_bytes is 20000"),
        ("room.state.sparse = []; room.state.sparse[1e9] = 1", "too big"),
        ("room.state.many = Array.from({ length: 1300 }, () => [])", "over 1250 objects"),
    ] {
        assert_eq!(
            ada.try_act("eval", json!(format!("room.state.gold = 0; {code}; 0")))["code"],
            "script_error"
        );
        logged(&up, "r", "script_error", cause);
        assert_eq!(
            ada.eval("[Object.keys(room.state), room.state.gold, room.state.hands.get('ada')]"),
            json!([["gold", "hands"], 5, []])
        );
    }
    // What has left the state may hold anything.
    ada.eval(
        "const hand = room.state.hands.get('ada'); room.state.hands.clear(); hand.push(() => 1)",
    );
}

#[test]
fn a_class_that_cannot_come_back_is_refused_when_the_game_loads() {
    let site = Site::new();
    for (class, cause) in [
        ("class Deck { #cards; draw() { return this.#cards } }", "#private"),
        ("class Deck extends Map {}", "extends Map"),
        ("const Deck = () => {}", "is not a class"),
    ] {
        site.write(
            "game/game.js",
            format!("export const apiVersion = 2; {class}; export const classes = [Deck];"),
        );
        let (code, check) = site.run("check game");
        assert_eq!(code, Some(2));
        assert_holds(check.stderr(), cause);
    }
}

#[test]
fn version_1_comes_back_as_json_and_warns_once_with_the_path() {
    let up = up_with("", "");
    let mut ada = up.join("r", "ada");
    ada.eval("room.state = { player, none: undefined, scores: [{ best: Infinity }] }; 0");
    ada.eval("room.state.when = new Date(0)");

    kill_owner(&up, &mut ada);

    let state =
        json!({"player": "ada", "scores": [{"best": null}], "when": "1970-01-01T00:00:00.000Z"});
    assert_eq!(ada.eval("[room.state, typeof room.state.when]"), json!([state, "string"]));
    let warnings = up.room_log("r", "script_warning");
    assert_eq!(warnings.len(), 1);
    assert_holds(warnings[0]["message"].to_string(), "room.state.scores[0].best is Infinity");
}

#[test]
fn a_game_moves_between_the_versions_with_its_state_and_keeps_instances_of_a_class_that_has_gone() {
    let up = up_with("", "");
    let mut ada = up.join("r", "ada");
    let save = |ada: &mut Player, version: u32, source: &str| {
        up.site.write(
            "game/game.js",
            format!("export const apiVersion = {version}; {source}\n{REMOTE_CONTROL}"),
        );
        ada.await_move();
    };
    ada.eval("room.state = { deck: { cards: [1, 2] }, odd: { $ref: 0 } }");

    save(
        &mut ada,
        2,
        &format!(
            "{CLASSES} export const onLoad = (room) => void Object.setPrototypeOf(room.state.deck, Deck.prototype);"
        ),
    );
    assert_eq!(ada.eval("[room.state.deck.draw(), room.state.odd]"), json!([2, {"$ref": 0}]));

    save(&mut ada, 2, "");
    assert_eq!(
        ada.eval(
            "room.state.deck.cards.push(3, ...Array(50).keys()); room.state.deck.cards.length = 2"
        ),
        2
    );
    logged(&up, "r", "script_warning", "holds a Deck");
    save(&mut ada, 2, CLASSES);
    assert_eq!(ada.eval("room.state.deck.draw()"), 3);

    save(&mut ada, 1, "");
    assert_eq!(ada.eval("room.state"), json!({"deck": {"cards": [1]}, "odd": {"$ref": 0}}));
}

#[test]
fn a_small_change_to_a_large_state_writes_little_and_is_kept_even_through_a_variable() {
    for version in [1, 2] {
        let up = up_with_version(version, "const kept = { hits: 0 };", "");
        let mut ada = up.join("r", "ada");
        ada.eval("room.state = { kept, log: Array.from({ length: 3000 }, (_, id) => ({ id, text: 'x'.repeat(20) })) }; 0");
        for _ in 0..5 {
            ada.eval("room.state.kept.hits++");
        }
        let change = "kept.hits++; room.state.log[7].id = -1; room.state.log.shift(); room.state.log.push({ id: 3000 })";

        let written = bytes_written(&up, || _ = ada.eval(change));

        assert!(written < 2000, "version {version} wrote {written} bytes");
        let read = "[room.state.kept.hits, room.state.log[6].id, room.state.log.at(-1).id, room.state.log.length]";
        assert_eq!(up.state("r")["log"][6]["id"], -1);
        kill_owner(&up, &mut ada);
        assert_eq!(ada.eval(read), json!([6, -1, 3000, 3000]));
    }
}

#[test]
fn a_large_state_of_version_1_is_left_in_the_first_format_when_its_room_stops() {
    let mut up = up_with("", "");
    let mut ada = up.join("r", "ada");
    ada.eval("room.state = { n: 0, story: 'x'.repeat(50000) }; 0");
    for _ in 0..6 {
        ada.eval("room.state.n++");
    }
    let store = store_of(&up);
    let format = || store.room(&"r".parse().unwrap()).unwrap().unwrap().format;
    assert_eq!(format(), 3);

    kill(up.pid(), Signal::SIGTERM);
    up.wait();

    assert_eq!(format(), 1);
    assert!(records(&up).keys().all(|key| key[0] <= 8), "a record of a later format is left");
}

#[test]
fn an_operator_reads_and_edits_a_tagged_state_and_a_bad_tag_is_refused() {
    let up = up_with_version(2, "", "");
    let mut ada = up.join("r", "ada");
    ada.eval("room.state = { gold: new Map([['ada', 1]]), story: 'x'.repeat(200) }; 0");
    ada.eval("room.state.gold.set('bob', 2n); 0");
    let mut state = up.state("r");
    assert_eq!(state["gold"], json!({"$map": [["ada", 1], ["bob", {"$bigint": "2"}]]}));

    let refused = up.admin.call("PUT", "/v1/rooms/r/state", r#"{"state": {"gold": {"$ref": 7}}}"#);
    assert_eq!(refused.status, 400);
    assert_holds(refused.body, "$ref 7 names no object");

    state["gold"]["$map"][0][1] = json!(50);
    up.admin.put("/v1/rooms/r/state", json!({"state": state}));
    ada.await_move();
    assert_eq!(
        ada.eval("[room.state.gold.get('ada'), typeof room.state.gold.get('bob')]"),
        json!([50, "bigint"])
    );
}

#[test]
fn an_erased_player_is_left_in_no_patch() {
    let up = up_with_version(
        2,
        "export const onErase = (id, room) => void room.state.names.delete(id);",
        "",
    );
    let mut ada = up.join("r", "ada");
    ada.eval("room.state = { names: new Map(), story: 'x'.repeat(5000) }; 0");
    up.join("r", "mallory").eval("room.state.names.set(player.id, 'Mal'); 0");

    up.admin.order("/v1/players/mallory/erase", json!({}));

    let holds_her = |value: &Vec<u8>| value.windows(7).any(|part| part == b"mallory");
    until("her id to leave the records", || !records(&up).values().any(holds_her));
    assert_eq!(ada.eval("room.state.names.size"), 0);
}

#[test]
fn a_large_state_of_version_1_follows_a_getter_and_counts_a_shared_object_for_each_place() {
    let up = up_with("", "");
    let mut ada = up.join("r", "ada");
    ada.eval("room.state = { n: 0, sums: {}, story: 'x'.repeat(40000) }; 0");
    for _ in 0..6 {
        ada.eval("room.state.n++");
    }
    ada.eval("Object.defineProperty(room.state.sums, 'twice', { enumerable: true, get: () => 2 * room.state.n }); 0");
    ada.eval("room.state.n++");
    assert_eq!(up.state("r")["sums"]["twice"], 14);

    ada.eval("room.state.list = Array(100).fill((room.state.note = { text: '' })); 0");
    assert_eq!(
        ada.try_act("eval", json!("room.state.note.text = 'y'.repeat(20000); 0"))["code"],
        "script_error"
    );
    logged(&up, "r", "script_error", "too big");
    kill_owner(&up, &mut ada);
    assert_eq!(ada.eval("[++room.state.n, room.state.list[99]]"), json!([8, {"text": ""}]));
}

#[test]
fn the_promise_jobs_of_a_hook_that_ran_out_of_time_reach_neither_a_later_call_nor_a_save() {
    let up = up_with_version(
        2,
        "export const onCommand = (player, name, code, room) => void eval(code);",
        "",
    );
    let mut ada = up.join("r", "ada");
    ada.eval("room.state = { n: 0, list: [], story: 'x'.repeat(500) }; 0");

    ada.try_act("eval", json!("Promise.resolve().then(() => (room.state.n = 99)); for (;;) {}"));
    let late = "room.state.list.push({ v: 1 }); Promise.resolve().then(() => oops()); for (;;) {}";
    ada.send(json!({"type": "command", "name": "run", "args": late}));
    ada.eval("room.state.list[0].v++");

    kill_owner(&up, &mut ada);
    assert_eq!(ada.eval("[room.state.n, room.state.list]"), json!([0, [{"v": 2}]]));
}

//! Reads and writes of many objects: each engine has its own short cuts, and all must give the same.

use super::*;

#[test]
fn near_gives_what_a_search_of_every_object_would_through_moves_removals_and_rollbacks() {
    let up = up_with(
        "let seed = 1;
         const random = () => (seed = (seed * 16807) % 2147483647) / 2147483647;
         const spot = () => [random() * 120 - 60, random() * 4, random() * 120 - 60];
         function stir(room) {
           for (let i = 0; i < 60; i++) room.spawn({ position: spot(), ...(i % 2 ? { foe: true } : {}) });
           for (const object of room.objects()) {
             const dice = random();
             if (dice < 0.1) object.remove();
             else if (dice < 0.4) object.position = spot();
           }
         }
         function compare(room) {
           let found = 0;
           for (const radius of [0, 3, 9, 40, Infinity]) for (const component of [undefined, 'foe']) {
             const centre = radius ? spot() : room.objects()[0].position;
             const distance = (object) => Math.hypot(...object.position.map((part, i) => part - centre[i]));
             const expected = room.objects(component).filter((object) => distance(object) <= radius).sort((a, b) => distance(a) - distance(b));
             const near = room.near(centre, radius, component);
             if (near.length !== expected.length || near.some((object, i) => object !== expected[i])) throw new Error(`at ${radius}`);
             found += near.length;
           }
           return found;
         }",
        "--set script.time_ms=2000",
    );
    let mut ada = up.join("r", "ada");
    for _ in 0..6 {
        assert!(ada.eval("stir(room); compare(room)").as_u64() > Some(50));
        assert_eq!(
            ada.try_act("eval", json!("stir(room); compare(room); room.reject('no')"))["code"],
            "no"
        );
        assert_eq!(ada.eval("compare(room); room.objects().every((object, i, all) => !i || all[i - 1].id - object.id < 0)"), true);
    }
    assert_holds(ada.error_of("room.near([0, 0], 1)"), "3 numbers");
    assert_holds(ada.error_of("room.near([0, 0, 0], NaN)"), "radius");
}

#[test]
fn a_script_reads_back_what_players_get_and_what_outlives_a_kill() {
    let up = up_with("", "");
    let mut ada = up.join("r", "ada");
    let read = "const [orc] = room.objects(); ['hp', 'name', 'angry', 'luck', 'gone', 'bag', 'bag.1.n', 'bag.length', 'position', 'rotation.3', 'yaw'].map((key) => orc.get(key))";
    let written = ada.eval(&format!(
        "{{ const orc = room.spawn({{ hp: 1, name: 'a', angry: false, luck: 1, gone: 1, bag: [0, {{ n: 2 }}] }});
            orc.set('hp', 2.0); orc.set('name', 'Grü\"n'); orc.set('angry', true); orc.set('luck', -0.5); orc.set('gone', NaN);
            orc.get('bag')[1].n = 9; orc.position = [1.0004, -0.0001, 2.0005] }} {read}"
    ));
    assert_eq!(
        written,
        json!([2, "Grü\"n", true, -0.5, null, [0, {"n": 2}], 2, null, [1, 0, 2.001], 1, null])
    );

    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();
    assert_eq!(ada.eval(read), written);
    let orc = &ada.entities["1"];
    assert_eq!(
        json!([orc["hp"], orc["name"], orc["angry"], orc["luck"]]),
        json!([2, "Grü\"n", true, -0.5])
    );
    assert_holds(
        ada.error_of("room.objects()[0].set('name', 'x'.repeat(17000))"),
        "at most 16384 bytes",
    );
}

#[test]
fn set_does_what_update_does_with_any_value_and_both_outlive_a_kill() {
    let up = up_with(
        r"let seed = 1;
          const pick = (list) => list[(seed = (seed * 16807) % 2147483647) % list.length];
          const nested = (depth) => (depth ? [nested(depth - 1)] : 0);
          const KEYS = ['a', 'b', 'b.x', 'b.$serde_json::private::RawValue', '__proto__', 'é\ud800', '', 'id', 'player', 'yaw', 'position', 'rotation', 'velocity', 'angularVelocity', 'material'];
          const VALUES = [
            0, -0, 7, -7, 0.1, 1e-7, 2 ** 53, 1e21, NaN, true, 'a', '\udc00', 'x'.repeat(9000), null, undefined, () => 1, 1n,
            [], [1, 2, 3], [0, 0, 0, 0], [0.1, -0, 3, 4], [201, 0, 0], [1, , 3], [undefined], [NaN, 0, 0], nested(32), nested(33),
            {}, { x: 1, 2: [true] }, { x: undefined }, { x: -0, toJSON: () => 'own' }, JSON.parse('{\u0022__proto__\u0022: 1}'), { get x() { return 3 } },
            new Date(0), new Number(3), new Map(), new Float32Array(3), new Proxy([1, 2, 3], {}), new Proxy({ x: 1 }, {}), { color: '#fff' },
            [{ '$serde_json::private::RawValue': 1 }],
          ];
          const outcome = (write) => { try { write() } catch (error) { return error.message } };
          const show = (room, object) => JSON.stringify([
            KEYS.filter((key) => key.isWellFormed()).map((key) => [object.get(key), room.objects(key).includes(object)]),
          ]);
          function scramble(room) {
            const [quick, plain] = room.objects();
            for (let i = 0; i < 500; i++) {
              const [key, value] = [pick(KEYS), pick(VALUES)];
              const got = outcome(() => quick.set(key, value)) + show(room, quick);
              const expected = outcome(() => room.update([[plain, { [key]: value ?? null }]])) + show(room, plain);
              if (got !== expected) throw new Error(`${key}, value ${VALUES.indexOf(value)}: ${got} against ${expected}`);
            }
          }",
        "--set script.time_ms=10000 --set balance.enabled=false",
    );
    let mut ada = up.join("r", "ada");
    let read = "room.objects().map((object) => show(room, object))";
    ada.eval("room.spawn(), room.spawn(), 0");
    let mut written = Value::Null;
    for _ in 0..4 {
        written = ada.eval(&format!("scramble(room); {read}"));
    }

    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();
    assert_eq!(ada.eval(read), written);
}

#[test]
fn a_write_far_beyond_the_limit_fails_its_own_call_and_leaves_the_object_alone() {
    let up = up_with("", "--set script.time_ms=10000 --set balance.enabled=false");
    let mut ada = up.join("r", "ada");
    ada.eval("room.spawn({ hp: 1 })");

    let many_keys = "Object.fromEntries(Array.from({ length: 60000 }, (_, i) => ['k' + i, 1]))";
    assert_holds(ada.error_of(&format!("room.objects()[0].set({many_keys})")), "at most 16384");
    let repeats = "Array(2000).fill('x'.repeat(1 << 10))";
    assert_holds(ada.error_of(&format!("room.objects()[0].set('hp', {repeats})")), "at most 16384");

    assert_eq!(ada.eval("room.objects()[0].get('hp')"), 1);
    assert_eq!(ada.welcome["epoch"], 1);
}

#[test]
fn draws_go_on_from_the_saved_source_and_a_rejected_action_takes_its_own_back() {
    let up = up_with("let seen;", "");
    let mut ada = up.join("r", "ada");
    ada.try_act(
        "eval",
        json!("seen = [room.random(), room.spawn(), room.random()]; room.reject('no')"),
    );
    let first = ada.eval("[seen[0] === room.random(), seen[2]]");
    assert_eq!(first[0], true);
    up.signal_owner("r", Signal::SIGKILL);
    ada.await_move();
    assert_eq!(ada.eval("room.random()"), first[1]);
}

#[test]
fn behaviours_tick_in_order_and_each_sees_what_the_earlier_ones_did() {
    let up = up_with(
        "const ticks = new Map();
         const note = (room, text) => ticks.set(room.tick, [...(ticks.get(room.tick) ?? []), text]);
         const noting = (name, then) => ({ onTick(object, room) { note(room, name + object.id); return then?.(object, room) } });
         export const behaviours = {
           idle: noting('idle'),
           killer: noting('killer', (object, room) => room.object(object.get('victim'))?.remove()),
           changer: noting('changer', (object, room) => room.object('5').set('behaviours', ['later'])),
           thrower: noting('thrower', () => { if (ticks.size === 1) throw new Error('once') }),
           later: noting('later', async (object, room) => { await 0; note(room, 'awaited') }),
           still: {},
         };",
        "",
    );
    let mut ada = up.join("r", "ada");
    ada.eval(
        "for (const [behaviours, victim] of [[['killer', 'idle'], 2], [['idle']], [['killer', 'idle'], 3], [['changer', 'still']], [['idle']], [['thrower', 'idle']], [['idle']]])
           room.spawn({ behaviours, victim }); 0",
    );
    ada.await_true("ticks.size >= 3");

    let first = json!([
        "killer1", "idle1", "killer3", "changer4", "later5", "awaited", "thrower6", "idle6",
        "idle7"
    ]);
    let later =
        json!(["killer1", "idle1", "changer4", "later5", "awaited", "thrower6", "idle6", "idle7"]);
    assert_eq!(ada.eval("[...ticks.values()].slice(0, 3)"), json!([first, later, later]));
    assert_eq!(logged(&up, "r", "script_error", "once")["hook"], "thrower.onTick");
}

#[test]
fn each_behaviour_has_its_own_time_limit_however_many_run_in_one_call() {
    let up = up_with(
        "let done = 0;
         const spin = (ms) => { for (const end = performance.now() + ms; performance.now() < end; ); };
         export const behaviours = {
           slow: { onTick() { if (done < 40) spin(10); done++ } },
           stuck: { onTick() { for (;;) {} } },
         };",
        "--set balance.enabled=false",
    );
    let mut ada = up.join("r", "ada");
    ada.eval("for (let i = 0; i < 40; i++) room.spawn({ behaviours: ['slow'] }); room.spawn({ behaviours: ['stuck'] })");
    logged(&up, "r", "script_parked", "stuck.onTick");
    assert!(up.room_log("r", "script_error").iter().all(|line| line["hook"] == "stuck.onTick"));
    assert!(ada.eval("done").as_u64() >= Some(120));
}

//! Objects: checked writes, behaviours, bodies and rays.

use super::*;

/// Every way to write `value` to `field` of `component`, whose other fields are `rest`.
fn writes(component: &str, rest: &str, field: &str, value: &str) -> [String; 6] {
    let whole = format!("{{ {rest} {field}: {value} }}");
    [
        format!("object = room.spawn({{ mark: 1, {component}: {whole} }})"),
        format!("object = room.spawn({{ mark: 1, '{component}.{field}': {value} }})"),
        format!("object.set('{component}', {whole})"),
        format!("object.set('{component}.{field}', {value})"),
        format!("object.set({{ mark: 1, {component}: {whole} }})"),
        format!(
            "room.update([[other, {{ mark: 1 }}], [object, {{ '{component}.{field}': {value} }}]])"
        ),
    ]
}

const BALL: &str = "collider: { shape: 'ball' },";
const TWO_OBJECTS: &str = "let object, other;
    export const onCreate = (room) => void ([object, other] = [room.spawn(), room.spawn()]);";

#[test]
fn a_wrong_type_throws_at_every_boundary_and_writes_nothing() {
    let up = up_with(TWO_OBJECTS, "");
    let mut ada = up.join("r", "ada");
    for (component, rest, field, value, shape) in [
        ("particles", "", "sizeOverLife", "[1, 0.4]", "[number, number][]"),
        ("particles", "", "emitter", "'disc'", "{ shape: "),
        ("material", "", "opacity", "'half'", "number"),
        ("material", "", "texture", "7", "string"),
        ("physics", BALL, "mass", "[1]", "number"),
        ("physics", BALL, "kind", "true", r#""dynamic" | "fixed""#),
    ] {
        for write in writes(component, rest, field, value) {
            assert_holds(ada.error_of(&write), &format!("{component}.{field} must be {shape}"));
        }
    }
    for (write, message) in [
        ("object.set('material', 'red')", "material must be {"),
        (
            "object.set('physics.collider.size', [1, 2])",
            "physics.collider.size must be [number, number, number]",
        ),
        ("object.position = [1, NaN, 3]", "position must be 3 numbers"),
        ("object.position = { x: 1 }", "position must be 3 numbers"),
        ("object.set('player', 'bob')", "`player` is the engine's own"),
        ("object.set('mark', 'x'.repeat(20000))", "at most 16384 bytes"),
        ("room.spawn({ behaviours: ['typo'] })", r#"no behaviour "typo""#),
        ("object.set('behaviours', ['toString'])", r#"no behaviour "toString""#),
        ("room.emit('engine.sound')", "must not start with `engine.`"),
    ] {
        assert_holds(ada.error_of(write), message);
    }
    let seen = up.join("r", "bob").entities;
    let bare = |id| json!({"id": id, "position": [0.0, 0.0, 0.0]});
    assert_eq!(seen.into_values().collect::<Vec<_>>(), [bare("1"), bare("2")]);
}

#[test]
fn a_doubtful_value_warns_once_and_falls_back_at_every_boundary() {
    let up = up_with(TWO_OBJECTS, "");
    let mut ada = up.join("r", "ada");
    let cases = [
        ("material", "", "kind", "'velvet'", "material.kind", json!("standard")),
        ("material", "", "opacity", "7", "material.opacity", json!(1)),
        ("material", "", "shine", "1", "material.shine", json!(null)),
        (
            "particles",
            "",
            "emitter",
            "{ shape: 'torus' }",
            "particles.emitter.shape",
            json!("point"),
        ),
        ("physics", "", "collider", "{ shape: 'capsule' }", "physics.collider.shape", json!("box")),
        (
            "physics",
            "",
            "mass",
            "2",
            "physics.collider",
            json!({"shape": "box", "size": [1, 1, 1], "radius": 0.5}),
        ),
    ];
    for (component, rest, field, value, key, fallback) in &cases {
        for write in writes(component, rest, field, value) {
            let code = format!("object.set('{component}', null); {write}; object.get('{key}')");
            assert_eq!(ada.eval(&code), *fallback, "{write}");
        }
    }
    let sound = json!({"texture": "any/name.png", "sizeOverLife": [[0, 1], [1, 0.4]],
        "emitter": {"shape": "disc", "radius": 2, "jitter": 0.1, "lift": 3}});
    assert_eq!(
        ada.eval(&format!("object.set('particles', {sound}); object.get('particles')")),
        sound
    );

    let warned = up.room_log("r", "script_warning");
    let fields: Vec<_> = warned.iter().map(|line| line["field"].as_str().unwrap()).collect();
    assert_eq!(fields, cases.map(|case| case.4));
    assert_holds(warned[1]["message"].to_string(), "7 is not from 0 to 1");
}

#[test]
fn the_games_own_components_reach_players_and_leave_again() {
    let up = up_with("", "");
    let mut ada = up.join("r", "ada");
    let id = ada.eval("room.spawn({ team: 'red', health: { now: 9, max: 9 } })");
    let seen = |player: &Player| player.entities.get(id.as_str().unwrap()).cloned();

    ada.eval(&format!("room.object({id}).set({{ 'health.now': 4, team: null }})"));
    let hurt = json!({"id": id, "position": [0.0, 0.0, 0.0], "health": {"now": 4, "max": 9}});
    ada.await_that("the change", |ada| seen(ada).as_ref() == Some(&hurt));

    let stale = format!("const gone = room.object({id}); gone.remove(); gone.set('team', 1)");
    assert_holds(ada.error_of(&stale), "has been removed");
    ada.await_that("the removal", |ada| seen(ada).is_none());
}

#[test]
fn behaviours_run_for_the_objects_that_list_them() {
    let up = up_with(
        "export const place = { terrain: { kind: 'heightfield' } };
         export const onRest = (object, room) => room.emit('rest', [object, object.face]);
         export const behaviours = {
           fuse: {
             ticks: 3,
             onSpawn(object) { object.set('left', this.ticks) },
             onTick(object) { object.get('left') ? object.set('left', object.get('left') - 1) : object.remove() },
             onRemove(object, room) { room.emit('bang', object.get('left')); object.remove() },
           },
           die: { onRest: (object, room) => room.emit('landed', object.position[1]) },
         };",
        "",
    );
    let mut ada = up.join("r", "ada");
    assert_eq!(ada.eval("room.spawn({ behaviours: ['fuse'] }).get('left')"), 3);
    assert_eq!(ada.event("bang"), 0);

    let die = ada.eval("room.spawn({ behaviours: ['die'], position: [9, 2, 9], physics: { collider: { shape: 'die' } } })");
    assert!((ada.event("landed").as_f64().unwrap() - 0.5).abs() < 0.05);
    let rest = ada.event("rest");
    assert!(rest[0] == die && (1..=6).contains(&rest[1].as_u64().unwrap()), "{rest}");
    assert_eq!(ada.events, [] as [Value; 0]);
    up.assert_no_events(&["script_error"]);
}

#[test]
fn a_ray_finds_the_nearest_of_terrain_tiles_objects_and_characters() {
    let up = up_with(
        "export const place = { terrain: { kind: 'heightfield' }, editBoard: 'anyone' };
         function cast(room, ...ray) {
           const hit = room.raycast(...ray);
           return hit && [Math.round(hit.distance * 10) / 10, hit.object, hit.tile];
         }",
        "",
    );
    let mut ada = up.join("r", "ada");
    let tile = ada.act("engine.place", place_at(10, 0, 5))["added"][0]["id"].clone();
    let ball = ada.eval(
        "player.character.position = [2, 0, 5];
         room.spawn({ position: [4, 0.4, 5] });
         room.spawn({ position: [6, 0.4, 5], physics: { kind: 'fixed', collider: { shape: 'ball' } } })",
    );
    ada.await_true("room.groundAt(5, 9) === 0");

    assert_eq!(ada.eval("cast(room, [5, 3, 9], [0, -2, 0])"), json!([3, null, null]));
    assert_eq!(ada.eval("cast(room, [0, 0.4, 5], [1, 0, 0])[1] === player.character"), true);
    let past_her = "cast(room, [0, 0.4, 5], [1, 0, 0], { ignore: player.character })";
    assert_eq!(ada.eval(past_her), json!([5.5, ball, null]));
    assert_eq!(ada.eval("cast(room, [7, 0.4, 5], [1, 0, 0])"), json!([2.5, null, tile]));
    assert_eq!(ada.eval("cast(room, [7, 0.4, 5], [1, 0, 0], { distance: 2 })"), Value::Null);
    assert_holds(ada.error_of("room.raycast([0, 0, 0], [0, 0, 0])"), "a ray needs a direction");
}

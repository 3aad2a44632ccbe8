//! Makes the typings and the reference from `api.toml` and the Rust types, and holds the prelude to them.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::Value;
use world::components::{Material, Particles, PhysicsSpec, fields_of, typescript_type};

use crate::hook::{Hook, HookId, every_hook};
use crate::limits::{ScriptLimits, Unwatched};
use crate::logic::{GameLogic, PlayerInfo};
use crate::program::{BadGame, Program};
use crate::runtime::Runtime;

const REGENERATE: &str = "UPDATE_GENERATED=1 cargo test --workspace --lib api::the_typings";

#[derive(Deserialize)]
struct Source {
    types: Vec<Type>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Type {
    /// With its type parameters.
    name: String,
    about: String,
    /// What it stands for, if it has no members.
    alias: Option<String>,
    /// Each declaration, and its description.
    #[serde(default)]
    members: Vec<(String, String)>,
}

impl Type {
    fn short_name(&self) -> &str {
        self.name.split('<').next().unwrap()
    }

    fn from_schema(name: String, schema: &Value) -> Self {
        let members: Vec<_> = fields_of(schema)
            .map(|field| (field.declaration(), with_bounds(field.schema)))
            .collect();
        let options = schema["oneOf"].as_array().into_iter().flatten();
        let named_options = options.filter_map(|option| {
            Some(format!(" `{}`: {}", option.get("const")?, description(option)))
        });
        let about = description(schema) + &named_options.collect::<String>();
        Self { name, about, alias: members.is_empty().then(|| typescript_type(schema)), members }
    }
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}

/// A field's description, with its range and its default. Empty if it has no description.
fn with_bounds(field: &Value) -> String {
    let mut text = description(field);
    if text.is_empty() {
        return text;
    }
    let bounded = field.get("items").unwrap_or(field);
    if let (Some(low), Some(high)) = (bounded.get("minimum"), bounded.get("maximum")) {
        text += &format!(" From {low} to {high}.");
    }
    if let Some(default) = field.get("default").filter(|value| !value.is_object()) {
        text += &format!(
            " Default: `{}`.",
            default.to_string().replace(".0,", ",").replace(".0]", "]").trim_end_matches(".0")
        );
    }
    text
}

fn all_types() -> Vec<Type> {
    let mut types = toml::from_str::<Source>(include_str!("api.toml")).unwrap().types;
    let mut generator = SchemaSettings::default().into_generator();
    generator.subschema_for::<rules::Place>();
    generator.subschema_for::<PhysicsSpec>();
    generator.subschema_for::<Material>();
    generator.subschema_for::<Particles>();
    for (name, mut schema) in generator.take_definitions(true) {
        // Each form of a tagged union gets a name, so that its fields have somewhere to be described.
        let mut forms = Vec::new();
        for form in schema.get_mut("oneOf").and_then(Value::as_array_mut).into_iter().flatten() {
            let Some(tag) = form["properties"]["kind"]["const"].as_str() else { continue };
            let form_name = tag[..1].to_uppercase() + &tag[1..];
            form["properties"]["kind"]["description"] = format!("Which `{name}` this is.").into();
            forms.push(Type::from_schema(form_name.clone(), form));
            *form = serde_json::json!({"$ref": form_name});
        }
        types.push(Type::from_schema(name, &schema));
        types.append(&mut forms);
    }
    types
}

fn typings() -> String {
    let mut text =
        "// The script API of roomd. This file is generated, so do not edit it.\n".to_owned();
    for Type { name, about, alias, members } in all_types() {
        text += &format!("\n/** {about} */\n");
        if let Some(alias) = alias {
            text += &format!("export type {name} = {alias};\n");
            continue;
        }
        text += &format!("export interface {name} {{\n");
        for (declaration, about) in members {
            text += &format!("  /** {about} */\n  {declaration};\n");
        }
        text += "}\n";
    }
    text
}

fn reference() -> String {
    let types = all_types();
    let link = |of: &Type| format!("[{}](#{})", of.short_name(), of.short_name().to_lowercase());
    let mut text = format!(
        "<!-- Generated from room-runtime/script/src/api.toml by `{REGENERATE}`. -->\n\n\
         # Script API\n\n\
         Everything that a `game.js` can export and call; [Games](games.md) explains how it fits together. \
         A game exports `apiVersion = 2`, a [`place`](#place), any [hooks](#hooks), any \
         [`behaviours`](#behaviour), any [`kinds`](#kind) and any [`classes`](state.md#classes). `console.debug`, `log`, `info`, `warn` and `error` write to the room's log. \
         `roomd init` writes these types as `roomd.d.ts`.\n\n{}\n",
        types.iter().map(link).collect::<Vec<_>>().join(" · ")
    );
    for of in &types {
        text += &format!("\n## {}\n\n{}\n\n", of.short_name(), of.about);
        if let Some(alias) = &of.alias {
            text += &format!("`{}`\n", alias.replace("<State>", ""));
            continue;
        }
        text += "| Member | Meaning |\n|---|---|\n";
        for (declaration, about) in &of.members {
            let declaration = declaration.replace("<State>", "").replace('|', "\\|");
            text += &format!("| `{declaration}` | {about} |\n");
        }
    }
    text
}

fn declared(name: &str) -> BTreeSet<String> {
    let found = all_types().into_iter().find(|of| of.short_name() == name).unwrap();
    let name_in = |declaration: &str| {
        declaration.trim_start_matches("readonly ").split(['(', '?', ':']).next().unwrap().into()
    };
    found.members.iter().map(|(declaration, _)| name_in(declaration)).collect()
}

fn start(source: &str) -> Result<GameLogic, BadGame> {
    let source = format!("export const apiVersion = 1; {source}");
    let limits = ScriptLimits::without_clock();
    let programs = Program::load([("game.js".into(), source.into())].into(), limits)?;
    let mut logic = programs[0].start_logic(&Runtime::new(limits, Rc::new(Unwatched))).unwrap();
    logic.open(&"room".parse().unwrap(), &Default::default()).unwrap();
    Ok(logic)
}

#[test]
fn the_typings_and_the_reference_are_up_to_date() {
    for (name, text) in [("games/roomd.d.ts", typings()), ("docs/script-api.md", reference())] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name);
        if std::env::var_os("UPDATE_GENERATED").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        let committed = std::fs::read_to_string(path).unwrap();
        assert!(committed == text, "{name} is stale; run `{REGENERATE}`");
    }
}

#[test]
fn every_part_of_the_api_has_a_description() {
    let mut bare = Vec::new();
    for Type { name, about, members, .. } in all_types() {
        let parts = members.into_iter().chain([(String::new(), about)]);
        let undescribed = parts.filter(|(_, about)| about.trim().is_empty());
        bare.extend(undescribed.map(|(member, _)| format!("{name} {member}")));
    }
    assert_eq!(bare, [""; 0]);
}

#[test]
fn the_prelude_has_exactly_the_declared_hooks() {
    for (name, misspelt) in [
        ("Hooks", "export function onNothing() {}"),
        ("Behaviour", "export const behaviours = { idle: { onNothing() {} } };"),
    ] {
        let message = start(misspelt).err().unwrap().to_string();
        let real = message.split_once("the hooks are ").unwrap().1.split(", ");
        assert_eq!(real.map(str::to_owned).collect::<BTreeSet<_>>(), declared(name));
    }
}

#[test]
fn the_prelude_has_exactly_the_declared_members() {
    let mut game = start(
        "let input, sound;
         export const onInput = (_, given) => void (input = given);
         export const onSoundEnd = (given) => void (sound = given);
         export function onAction(player, name, _, room) {
           const object = room.spawn({ physics: { collider: { shape: 'ball' } } });
           const hit = room.raycast([0, 5, 0], [0, -1, 0]);
           const of = { Room: room, Player: player, GameObject: object, Input: input, Sound: sound, Hit: hit }[name];
           const names = [of, Object.getPrototypeOf(of)].flatMap(Object.getOwnPropertyNames);
           return names.filter((name) => !(name in {}) && name !== 'toJSON');
         }",
    )
    .unwrap();
    let player = &"ada".parse().unwrap();
    game.set_player(PlayerInfo { id: player, claims: "{}", character: None, is_connected: true })
        .unwrap();
    let mut world = Box::default();
    let mut run = |hook: Hook<'_>| game.run(hook, &mut world).unwrap();
    run(Hook::Input { player, input: &wire::Input::default(), seen_tick: 0.0 });
    run(Hook::SoundEnd { sound: 1, clip: "bell" });
    for name in ["Room", "Player", "GameObject", "Input", "Sound", "Hit"] {
        let real = run(Hook::Action { player, name, args: None }).unwrap();
        assert_eq!(serde_json::from_str::<BTreeSet<String>>(&real).unwrap(), declared(name));
    }
}

#[test]
fn the_room_can_run_every_declared_hook_that_the_prelude_does_not_run_itself() {
    let mut names = declared("Hooks");
    let methods: Vec<_> = declared("Behaviour").into_iter().collect();
    let mut source: String =
        names.iter().map(|name| format!("export function {name}(a, b, c, d) {{}}")).collect();
    source +=
        &format!("export const behaviours = {{ idle: {{ {}() {{}} }} }};", methods.join("() {}, "));
    names.extend(methods.iter().map(|name| format!("idle.{name}")));
    let game = start(&source).unwrap();

    for hook in every_hook("idle") {
        assert!(game.exports(hook), "{hook} is missing from prelude/hooks.js or api.toml");
    }
    names.retain(|name| HookId::parse(name).is_none());
    assert_eq!(Vec::from_iter(names), ["heightAt", "idle.onRemove", "idle.onSpawn", "tileAt"]);
}

//! The native functions that the prelude builds the script API on. `prelude/engine.js` declares them.
//!
//! Those that run many times a tick take and give plain values. The rest go through `request`, in JSON.

use std::cell::RefCell;
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rquickjs::{Ctx, Exception, Function, Object, Result, TypedArray, Value};
use wire::EntityId;
use world::World;

use super::budget::Budget;
use super::bytecode;
use super::values::{from_json, from_vector, from_whole_numbers, to_json, to_vector, with_bytes};
use crate::engine::Driver;
use crate::{prelude, requests};

pub(super) type SharedWorld = Rc<RefCell<Box<World>>>;
type Bytes<'js> = TypedArray<'js, u8>;

pub(super) fn bind<'js>(
    ctx: &Ctx<'js>,
    world: &SharedWorld,
    budget: &Rc<Budget>,
    driver: Option<Driver>,
) -> Result<Object<'js>> {
    let natives = Object::new(ctx.clone())?;
    bind_world(ctx, &natives, world)?;
    bind_bytes(ctx, &natives)?;
    natives.set("cursor", budget.share_cursor(ctx)?)?;
    natives.set("freesAtOnce", true)?;
    natives.set("load", Function::new(ctx.clone(), load)?)?;
    if let Some(drive) = driver {
        natives.set("drive", Function::new(ctx.clone(), move |order: String| drive(&order))?)?;
    }
    let budget = budget.clone();
    natives.set(
        "reserve",
        Function::new(ctx.clone(), move |bytes: f64| budget.reserve(bytes as usize))?,
    )?;
    Ok(natives)
}

fn throw(ctx: &Ctx<'_>, message: &str) -> rquickjs::Error {
    match Exception::from_message(ctx.clone(), message) {
        Ok(exception) => exception.throw(),
        Err(error) => error,
    }
}

fn id_array<'js>(ctx: &Ctx<'js>, ids: Vec<EntityId>) -> Result<Value<'js>> {
    let numbers: Vec<_> = ids.into_iter().map(|id| id.0 as f64).collect();
    from_whole_numbers(ctx, &numbers)
}

fn bind_world<'js>(ctx: &Ctx<'js>, natives: &Object<'js>, world: &SharedWorld) -> Result<()> {
    // Making a value or an error may run a script, so the world's borrow ends before that.
    macro_rules! native {
        ($name:literal, |$world:ident $(, $arg:ident: $type:ty)*| $body:expr) => {
            native!($name, |$world $(, $arg: $type)*| $body, |_, value| Ok(value))
        };
        ($name:literal, |$world:ident $(, $arg:ident: $type:ty)*| $body:expr, |$ctx:pat_param, $value:ident| $to_js:expr) => {
            let shared = world.clone();
            natives.set($name, Function::new(ctx.clone(), move |ctx: Ctx<'js> $(, $arg: $type)*| -> Result<_> {
                let result: std::result::Result<_, String> = { let $world = &mut **shared.borrow_mut(); $body };
                let $value = result.map_err(|message| throw(&ctx, &message))?;
                let $ctx = &ctx;
                $to_js
            })?)?;
        };
    }

    native!("request", |world, json: String| requests::answer(world, &json));
    native!("random", |world| Ok(world.random()));
    native!("time", |world| Ok(world.time_ms()));
    native!("now", |world| Ok(world.unix_ms() as f64));
    native!("tick", |world| Ok(world.tick() as f64));
    native!("exists", |world, id: u64| Ok(world.entities().contains(EntityId(id))));
    native!(
        "position",
        |world, id: u64| world.require_entity(EntityId(id)).map(|entity| entity.state.metres()),
        |ctx, metres| from_vector(ctx, metres)
    );
    let shared = world.clone();
    let move_to = move |id: u64, position: Value<'js>| -> Result<bool> {
        let Some(metres) = to_vector(&position)? else { return Ok(false) };
        let moved = shared.borrow_mut().set_position(EntityId(id), metres);
        moved.map(|()| true).map_err(|message| throw(position.ctx(), &message))
    };
    natives.set("moveTo", Function::new(ctx.clone(), move_to)?)?;
    native!(
        "get",
        |world, id: u64, key: String| world
            .require_entity(EntityId(id))
            .map(|entity| entity.read(&key)),
        |ctx, component| from_json(ctx, &component)
    );
    let shared = world.clone();
    let set = move |id: u64, key: rquickjs::String<'js>, value: Value<'js>| {
        set(&shared, EntityId(id), key, &value)
    };
    natives.set("set", Function::new(ctx.clone(), set)?)?;
    native!(
        "objects",
        |world, component: Option<String>| Ok(world.objects(component.as_deref())),
        |ctx, ids| id_array(ctx, ids)
    );
    native!(
        "near",
        |world, x: f64, y: f64, z: f64, radius: f64, component: Option<String>| {
            Ok(world.near([x, y, z], radius, component.as_deref()))
        },
        |ctx, ids| id_array(ctx, ids)
    );
    Ok(())
}

/// Gives `false` for a write that needs a request, which also words any error.
fn set(
    world: &SharedWorld,
    id: EntityId,
    key: rquickjs::String<'_>,
    value: &Value<'_>,
) -> Result<bool> {
    let Ok(key) = key.to_string() else { return Ok(false) };
    if value.as_number().is_some_and(|number| world.borrow_mut().set_number(id, &key, number)) {
        return Ok(true);
    }
    // The prelude must check these, and learn that behaviours have changed.
    if matches!(key.split('.').next(), Some("behaviours" | rules::MOTION)) {
        return Ok(false);
    }
    let Some(json) = to_json(value)? else { return Ok(false) };
    Ok(world.borrow_mut().set_component(id, &key, json).is_ok())
}

fn bind_bytes<'js>(ctx: &Ctx<'js>, natives: &Object<'js>) -> Result<()> {
    let mismatch = |a: Bytes<'js>, b: Bytes<'js>, from: usize| {
        with_bytes(&a, |a| with_bytes(&b, |b| first_mismatch(a, b, from)))
            .map_or(-1.0, |at| at as f64)
    };
    let to_base64 = |bytes: Bytes<'js>| with_bytes(&bytes, |bytes| BASE64_STANDARD.encode(bytes));
    let from_base64 = |ctx: Ctx<'js>, text: String| match BASE64_STANDARD.decode(text) {
        Ok(bytes) => Bytes::new_copy(ctx, bytes),
        Err(error) => Err(throw(&ctx, &format!("this is not base64: {error}"))),
    };
    let to_utf8 = |ctx: Ctx<'js>, text: String| Bytes::new_copy(ctx, text);
    let from_utf8 =
        |bytes: Bytes<'js>| with_bytes(&bytes, |bytes| String::from_utf8_lossy(bytes).into_owned());

    natives.set("mismatch", Function::new(ctx.clone(), mismatch)?)?;
    natives.set("toBase64", Function::new(ctx.clone(), to_base64)?)?;
    natives.set("fromBase64", Function::new(ctx.clone(), from_base64)?)?;
    natives.set("toUtf8", Function::new(ctx.clone(), to_utf8)?)?;
    natives.set("fromUtf8", Function::new(ctx.clone(), from_utf8)?)
}

/// Whole blocks are compared first, which is many times faster than byte by byte.
fn first_mismatch(a: &[u8], b: &[u8], from: usize) -> Option<usize> {
    const BLOCK: usize = 256;
    let blocks = a.get(from..)?.chunks(BLOCK).zip(b.get(from..)?.chunks(BLOCK));
    let (index, (a, b)) = blocks.enumerate().find(|(_, (a, b))| a != b)?;
    let within = a.iter().zip(b).position(|(a, b)| a != b)?;
    Some(from + index * BLOCK + within)
}

/// The prelude's modules never await, so one has run to its end when `eval` returns.
fn load<'js>(ctx: Ctx<'js>, path: String) -> Result<Object<'js>> {
    let name = format!("{}{path}", prelude::PREFIX);
    let (module, promise) = bytecode::declare_prelude(&ctx, &name)?.eval()?;
    promise.result::<()>().transpose()?;
    module.namespace()
}

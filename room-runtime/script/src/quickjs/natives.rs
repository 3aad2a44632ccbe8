//! The native functions that the prelude builds the script API on.
//!
//! The few that run many times a tick take plain numbers. The rest go through `request`, in JSON.

use std::cell::RefCell;
use std::rc::Rc;

use rquickjs::{Ctx, Exception, Function, Object};
use wire::EntityId;
use world::World;

use super::requests;

pub(super) type SharedWorld = Rc<RefCell<Box<World>>>;

pub(super) fn bind<'js>(ctx: &Ctx<'js>, world: &SharedWorld) -> rquickjs::Result<Object<'js>> {
    let natives = Object::new(ctx.clone())?;
    macro_rules! native {
        ($name:literal, |$world:ident $(, $arg:ident: $type:ty)*| $body:expr) => {
            let shared = world.clone();
            natives.set($name, Function::new(ctx.clone(), move |ctx: Ctx<'js> $(, $arg: $type)*| {
                // The borrow ends before the throw, which may run a script's `prepareStackTrace`.
                let result: Result<_, String> = { let $world = &mut **shared.borrow_mut(); $body };
                result.or_else(|message| Err(Exception::from_message(ctx.clone(), &message)?.throw()))
            })?)?;
        };
    }

    native!("request", |world, json: String| requests::answer(world, &json));
    native!("random", |world| Ok(world.random()));
    native!("time", |world| Ok(world.time_ms()));
    native!("now", |world| Ok(world.unix_ms() as f64));
    native!("tick", |world| Ok(world.tick() as f64));
    native!("coordinate", |world, id: u64, axis: usize| {
        world.require_entity(EntityId(id)).map(|entity| entity.state.metres()[axis % 3])
    });
    native!("moveTo", |world, id: u64, x: f64, y: f64, z: f64| {
        world.set_position(EntityId(id), [x, y, z])
    });
    Ok(natives)
}

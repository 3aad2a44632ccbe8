//! One QuickJS runtime with a game loaded in it, and calls into it that are kept within budget.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use rquickjs::function::Args;
use rquickjs::{
    Context, Ctx, Exception, FromJs, Function, Module, Object, Persistent, Runtime, Value,
};
use wire::clock::millis;

use super::budget::{Allowance, Budget};
use super::failure::{Cause, Failure, PRELUDE};
use super::modules::GameModules;
use super::natives::{self, SharedWorld};
use crate::ScriptLimits;
use crate::game::{ENTRY, Files};
use crate::world::{Note, World};

/// Only primitives cross into a script: the prelude makes the objects, which is far cheaper.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Arg<'a> {
    Number(f64),
    Text(&'a str),
    Missing,
}

impl<'a> From<Option<&'a str>> for Arg<'a> {
    fn from(text: Option<&'a str>) -> Self {
        text.map_or(Self::Missing, Self::Text)
    }
}

pub(super) struct Engine {
    /// The prelude's entry points. They must be dropped before their runtime.
    functions: BTreeMap<String, Persistent<Function<'static>>>,
    context: Context,
    budget: Rc<Budget>,
    /// The error of a promise that no one handles, until someone does.
    unhandled: Rc<RefCell<Option<Persistent<Value<'static>>>>>,
    /// Holds the room's world during a call, and an empty one otherwise.
    world: SharedWorld,
    pub(super) limits: ScriptLimits,
}

impl Engine {
    pub(super) fn start(files: &Files, limits: ScriptLimits) -> Result<Self, Failure> {
        let failed = |error: rquickjs::Error| {
            Failure::new(format!("cannot start a script runtime: {error}"))
        };
        let runtime = Runtime::new().map_err(failed)?;
        runtime.set_loader(GameModules(files.clone()), GameModules(files.clone()));
        let unhandled = Rc::new(RefCell::new(None));
        let tracked = Rc::downgrade(&unhandled);
        runtime.set_host_promise_rejection_tracker(Some(Box::new(
            move |ctx, _, reason, is_handled| {
                if let Some(tracked) = tracked.upgrade() {
                    tracked.replace((!is_handled).then(|| Persistent::save(&ctx, reason)));
                }
            },
        )));
        let context = Context::full(&runtime).map_err(failed)?;
        let budget = Budget::install(&context, limits);
        let world = Rc::new(RefCell::new(Box::new(World::new(Default::default()))));

        let mut engine =
            Self { functions: BTreeMap::new(), context, budget, unhandled, world, limits };
        let source = GameModules(files.clone()).source(ENTRY).map_err(Failure::new)?;
        engine.functions = engine.run(Allowance::Long, |ctx| {
            let prelude = evaluate(ctx, PRELUDE, include_str!("prelude.js"))?;
            let bind: Function<'_> = prelude
                .get::<_, Function<'_>>("install")?
                .call((natives::bind(ctx, &engine.world)?,))?;
            bind.call((evaluate(ctx, ENTRY, &source)?,))
        })?;
        Ok(engine)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.functions.keys().map(String::as_str)
    }

    /// Calls an entry point, and lends it `world`, if there is one.
    pub(super) fn call<T: for<'js> FromJs<'js>>(
        &self,
        mut world: Option<&mut Box<World>>,
        name: &str,
        args: &[Arg<'_>],
        allowance: Allowance,
    ) -> Result<T, Failure> {
        let function = self
            .functions
            .get(name)
            .ok_or_else(|| Failure::new(format!("{name} is not exported")))?;
        let mut swap = || {
            world.iter_mut().for_each(|world| std::mem::swap(*world, &mut self.world.borrow_mut()))
        };
        swap();
        let result = self.run(allowance, |ctx| {
            let mut list = Args::new(ctx.clone(), args.len());
            args.iter().try_for_each(|arg| match *arg {
                Arg::Number(number) => list.push_arg(number),
                Arg::Text(text) => list.push_arg(text),
                Arg::Missing => list.push_arg(rquickjs::Undefined),
            })?;
            function.clone().restore(ctx)?.call_arg(list)
        });
        swap();
        result
    }

    /// What the game's modules wrote to the console as they loaded, when there was no room yet.
    pub(super) fn take_notes(&self) -> Vec<Note> {
        std::mem::take(&mut self.world.borrow_mut().notes)
    }

    pub(super) fn heap_bytes(&self) -> i64 {
        self.context.runtime().memory_usage().malloc_size
    }

    fn run<T>(
        &self,
        allowance: Allowance,
        work: impl for<'js> FnOnce(&Ctx<'js>) -> rquickjs::Result<T>,
    ) -> Result<T, Failure> {
        self.context.with(|ctx| {
            self.budget.start(&ctx, allowance);
            let result = work(&ctx);
            let mut thrown = matches!(result, Err(rquickjs::Error::Exception)).then(|| ctx.catch());
            // Promises settle within the call that made them, and on its budget.
            while let Err(error) = ctx.drain_jobs() {
                thrown = thrown.or(error.into_value(&ctx).ok());
            }
            let thrown =
                thrown.or(self.unhandled.take().and_then(|reason| reason.restore(&ctx).ok()));
            let has_overrun = self.budget.is_spent();

            let mut failure = match (result, thrown) {
                (Ok(value), None) if !has_overrun => return Ok(value),
                (_, Some(thrown)) => {
                    self.budget.start_post_mortem(&ctx);
                    Failure::from_thrown(&ctx, &thrown)
                }
                (result, None) => {
                    Failure::new(result.err().map(|error| error.to_string()).unwrap_or_default())
                }
            };
            if has_overrun {
                failure.cause = Cause::Overran;
                failure.message = format!(
                    "out of time: it ran for over {} ms (script.time_ms)",
                    millis(allowance.time(&self.limits))
                );
            }
            if failure.cause == Cause::Overran {
                ctx.run_gc();
            }
            Err(failure)
        })
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.unhandled.take();
    }
}

fn evaluate<'js>(ctx: &Ctx<'js>, name: &str, source: &str) -> rquickjs::Result<Object<'js>> {
    let (module, promise) = Module::declare(ctx.clone(), name, source)?.eval()?;
    match promise.finish::<()>() {
        Err(rquickjs::Error::WouldBlock) => {
            Err(Exception::throw_message(ctx, "a top-level await never ends"))
        }
        finished => finished.and_then(|()| module.namespace()),
    }
}

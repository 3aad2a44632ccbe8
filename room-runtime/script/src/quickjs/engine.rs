//! One QuickJS runtime with a game loaded in it, and calls into it that are kept within budget.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use rquickjs::function::Args;
use rquickjs::{
    Context, Ctx, Exception, FromJs, Function, Module, Object, Persistent, Runtime, Value,
};
use wire::clock::millis;
use world::{Note, World};

use super::budget::{Allowance, Budget};
use super::bytecode;
use super::exception::read_exception;
use super::modules::GameModules;
use super::natives::{self, SharedWorld};
use crate::failure::{Cause, Failure};
use crate::files::{ENTRY, Files};
use crate::hook::{HookId, HookKind, HookMap};
use crate::logic::ScriptLimits;

type SavedFunction = Persistent<Function<'static>>;
/// The error of a promise that no one handles, until someone does.
type UnhandledRejection = Rc<RefCell<Option<Persistent<Value<'static>>>>>;

/// Only primitives cross into a script: the prelude makes the objects, which is far cheaper.
#[derive(Debug, Clone, Copy)]
pub(super) enum Arg<'a> {
    Number(f64),
    Text(&'a str),
    Missing,
}

impl<'a> From<Option<&'a str>> for Arg<'a> {
    fn from(text: Option<&'a str>) -> Self {
        text.map_or(Self::Missing, Self::Text)
    }
}

/// The prelude's own functions, which are its `ENGINE_ENTRIES`.
#[derive(Debug, Clone, Copy)]
pub(super) enum Entry {
    Kinds,
    Place,
    Heights,
    Tiles,
    Open,
    ReadState,
    WriteState,
    Seat,
    Unseat,
    Spectator,
}

impl Entry {
    fn name(self) -> &'static str {
        match self {
            Self::Kinds => "kinds",
            Self::Place => "place",
            Self::Heights => "heights",
            Self::Tiles => "tiles",
            Self::Open => "open",
            Self::ReadState => "readState",
            Self::WriteState => "writeState",
            Self::Seat => "seat",
            Self::Unseat => "unseat",
            Self::Spectator => "spectator",
        }
    }

    fn allowance(self) -> Allowance {
        match self {
            Self::Kinds | Self::Place => Allowance::Hook,
            Self::Heights | Self::Tiles => Allowance::Long,
            Self::Open
            | Self::ReadState
            | Self::WriteState
            | Self::Seat
            | Self::Unseat
            | Self::Spectator => Allowance::Upkeep,
        }
    }
}

pub(super) struct Engine {
    /// The functions come first, because they must be dropped before their runtime.
    hooks: HookMap<SavedFunction>,
    entries: BTreeMap<String, SavedFunction>,
    context: Context,
    budget: Rc<Budget>,
    unhandled: UnhandledRejection,
    /// This holds the room's world during a hook, and an empty one otherwise.
    world: SharedWorld,
    limits: ScriptLimits,
    /// The runtime reads their bytecode, so they are dropped after it.
    files: Files,
}

impl Engine {
    /// `kind` is empty for the main kind of room.
    pub(super) fn start(files: &Files, kind: &str, limits: ScriptLimits) -> Result<Self, Failure> {
        let cannot_start = |error| Failure::new(format!("cannot start a script runtime: {error}"));
        let runtime = Runtime::new().map_err(cannot_start)?;
        runtime.set_loader(GameModules::new(files), GameModules::new(files));
        let unhandled = track_rejections(&runtime);
        let context = Context::full(&runtime).map_err(cannot_start)?;
        let mut engine = Self {
            hooks: HookMap::default(),
            entries: BTreeMap::new(),
            budget: Budget::install(&context, limits),
            context,
            unhandled,
            world: SharedWorld::default(),
            limits,
            files: files.clone(),
        };

        // A file that is no text is the author's to mend, and is reported as that, not as an exception.
        if files.bytecode(ENTRY).is_none_or(|bytecode| bytecode.get().is_none()) {
            files.module_source(ENTRY).map_err(Failure::new)?;
        }
        let functions: BTreeMap<String, SavedFunction> = engine.run(Allowance::Long, |ctx| {
            let prelude = evaluate(ctx, bytecode::declare_prelude(ctx)?)?;
            let install: Function<'_> = prelude.get("install")?;
            let bind_game: Function<'_> = install.call((natives::bind(ctx, &engine.world)?,))?;
            let exported = evaluate(ctx, bytecode::declare_file(ctx, &engine.files, ENTRY)?)?;
            bind_game.call((exported, kind))
        })?;
        for (name, function) in functions {
            if let Some(hook) = HookId::parse(&name) {
                engine.hooks.insert(hook, function);
            } else {
                engine.entries.insert(name, function);
            }
        }
        Ok(engine)
    }

    pub(super) fn exports(&self, hook: HookId<'_>) -> bool {
        self.hooks.get(hook).is_some()
    }

    pub(super) fn exports_any(&self, kind: HookKind) -> bool {
        self.hooks.contains_kind(kind)
    }

    /// Calls one of the prelude's own functions, which see no world.
    pub(super) fn call<T: for<'js> FromJs<'js>>(
        &self,
        entry: Entry,
        args: &[Arg<'_>],
    ) -> Result<T, Failure> {
        let function = self.entries.get(entry.name());
        let function = function.ok_or_else(|| not_exported(entry.name()))?;
        self.call_function(function, args, entry.allowance())
    }

    /// Calls a hook, and lends it `world`.
    pub(super) fn call_hook(
        &self,
        hook: HookId<'_>,
        args: &[Arg<'_>],
        world: &mut Box<World>,
    ) -> Result<Option<String>, Failure> {
        let function = self.hooks.get(hook).ok_or_else(|| not_exported(hook))?;
        std::mem::swap(world, &mut self.world.borrow_mut());
        let result = self.call_function(function, args, Allowance::Hook);
        std::mem::swap(world, &mut self.world.borrow_mut());
        result
    }

    /// What was written to the console outside of any hook.
    pub(super) fn take_notes(&self) -> Vec<Note> {
        self.world.borrow_mut().take_notes()
    }

    pub(super) fn heap_bytes(&self) -> i64 {
        self.context.runtime().memory_usage().malloc_size
    }

    fn call_function<T: for<'js> FromJs<'js>>(
        &self,
        function: &SavedFunction,
        args: &[Arg<'_>],
        allowance: Allowance,
    ) -> Result<T, Failure> {
        self.run(allowance, |ctx| {
            let mut list = Args::new(ctx.clone(), args.len());
            for arg in args {
                match *arg {
                    Arg::Number(number) => list.push_arg(number)?,
                    Arg::Text(text) => list.push_arg(text)?,
                    Arg::Missing => list.push_arg(rquickjs::Undefined)?,
                }
            }
            function.clone().restore(ctx)?.call_arg(list)
        })
    }

    fn run<T>(
        &self,
        allowance: Allowance,
        work: impl for<'js> FnOnce(&Ctx<'js>) -> rquickjs::Result<T>,
    ) -> Result<T, Failure> {
        self.context.with(|ctx| {
            self.budget.start(&ctx, allowance);
            let result = work(&ctx);
            let has_thrown = matches!(result, Err(rquickjs::Error::Exception));
            let thrown = self.finish_call(&ctx, has_thrown);
            let has_overrun = self.budget.is_spent();

            let mut failure = match (result, thrown) {
                (_, Some(thrown)) => {
                    self.budget.start_post_mortem(&ctx);
                    read_exception(&ctx, &thrown)
                }
                (Err(error), None) => Failure::new(error.to_string()),
                (Ok(_), None) if has_overrun => Failure::new(""),
                (Ok(value), None) => return Ok(value),
            };
            if has_overrun {
                let limit_ms = millis(allowance.time(&self.limits));
                let message =
                    format!("out of time: it ran for over {limit_ms} ms (script.time_ms)");
                failure = failure.overran(message);
            }
            if failure.cause == Cause::Overran {
                ctx.run_gc();
            }
            Err(failure)
        })
    }

    /// Settles the call's promises, on its budget, and returns the first thing that was thrown.
    fn finish_call<'js>(&self, ctx: &Ctx<'js>, has_thrown: bool) -> Option<Value<'js>> {
        let mut thrown = if has_thrown { Some(ctx.catch()) } else { None };
        while let Err(error) = ctx.drain_jobs() {
            let thrown_by_job = error.into_value(ctx).ok();
            thrown = thrown.or(thrown_by_job);
        }
        let rejection = self.unhandled.take().and_then(|reason| reason.restore(ctx).ok());
        thrown.or(rejection)
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // The value must not outlive its runtime.
        self.unhandled.take();
    }
}

fn not_exported(name: impl std::fmt::Display) -> Failure {
    Failure::new(format!("{name} is not exported"))
}

fn track_rejections(runtime: &Runtime) -> UnhandledRejection {
    let unhandled = UnhandledRejection::default();
    let tracked = Rc::downgrade(&unhandled);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(
        move |ctx, _, reason, is_handled| {
            let Some(tracked) = tracked.upgrade() else { return };
            tracked.replace(if is_handled { None } else { Some(Persistent::save(&ctx, reason)) });
        },
    )));
    unhandled
}

/// Runs a module, and returns its exports.
fn evaluate<'js>(ctx: &Ctx<'js>, module: Module<'js>) -> rquickjs::Result<Object<'js>> {
    let (module, promise) = module.eval()?;
    match promise.finish::<()>() {
        Ok(()) => module.namespace(),
        Err(rquickjs::Error::WouldBlock) => {
            Err(Exception::throw_message(ctx, "a top-level await never ends"))
        }
        Err(error) => Err(error),
    }
}

//! One QuickJS runtime with a game loaded in it, and calls into it that are kept within budget.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use rquickjs::function::Args;
use rquickjs::{Context, Ctx, Exception, Module, Object, Persistent, Runtime, Value};
use world::World;

use super::budget::Budget;
use super::bytecode;
use super::exception::read_exception;
use super::modules::GameModules;
use super::natives::{self, SharedWorld};
use super::values::from_whole_numbers;
use crate::engine::{Allowance, Arg, Driver, Engine, Function};
use crate::failure::{Cause, Failure};
use crate::files::Files;
use crate::hook::{HookId, HookMap};
use crate::limits::{Progress, ScriptLimits};
use crate::prelude;

type SavedFunction = Persistent<rquickjs::Function<'static>>;
/// The error of a promise that no one handles, until someone does.
type UnhandledRejection = Rc<RefCell<Option<Persistent<Value<'static>>>>>;

pub(crate) struct QuickJs {
    /// The functions come first, because they must be dropped before their runtime.
    hooks: HookMap<SavedFunction>,
    entries: BTreeMap<String, SavedFunction>,
    context: Context,
    budget: Rc<Budget>,
    unhandled: UnhandledRejection,
    /// This holds the caller's world during a call, and an empty one otherwise.
    world: SharedWorld,
    limits: ScriptLimits,
    /// The runtime reads their bytecode, so they are dropped after it.
    files: Files,
}

impl QuickJs {
    /// `kind` is empty for the main kind of room.
    pub(crate) fn start(
        files: &Files,
        kind: &str,
        limits: ScriptLimits,
        progress: Rc<dyn Progress>,
        driver: Option<Driver>,
        world: &mut Box<World>,
    ) -> Result<Self, Failure> {
        let cannot_start = |error| Failure::new(format!("cannot start a script runtime: {error}"));
        let runtime = Runtime::new().map_err(cannot_start)?;
        runtime.set_loader(GameModules::new(files), GameModules::new(files));
        let unhandled = track_rejections(&runtime);
        let context = Context::full(&runtime).map_err(cannot_start)?;
        let mut engine = Self {
            hooks: HookMap::default(),
            entries: BTreeMap::new(),
            budget: Budget::install(&context, limits, progress),
            context,
            unhandled,
            world: SharedWorld::default(),
            limits,
            files: files.clone(),
        };

        // A file that is no text is the author's to mend, and is reported as that, not as an exception.
        if files.bytecode(files.entry()).is_none_or(|bytecode| bytecode.get().is_none()) {
            files.module_source(files.entry()).map_err(Failure::new)?;
        }
        let load = || {
            engine.run(Allowance::Long, |ctx| {
                let prelude = evaluate(ctx, bytecode::declare_prelude(ctx, prelude::MAIN)?)?;
                let install: rquickjs::Function<'_> = prelude.get("install")?;
                install.call::<_, ()>((natives::bind(
                    ctx,
                    &engine.world,
                    &engine.budget,
                    driver,
                )?,))?;
                let exported = evaluate(ctx, bytecode::declare_file(ctx, files, files.entry())?)?;
                let bind: rquickjs::Function<'_> = prelude.get("bind")?;
                bind.call((exported, kind, limits.state_bytes))
            })
        };
        let functions: BTreeMap<String, SavedFunction> = engine.lend(world, load)?;
        for (name, function) in functions {
            if let Some(hook) = HookId::parse(&name) {
                engine.hooks.insert(hook, function);
            } else {
                engine.entries.insert(name, function);
            }
        }
        Ok(engine)
    }

    /// Runs `work` with `world` in the place where the natives find it.
    fn lend<T>(&self, world: &mut Box<World>, work: impl FnOnce() -> T) -> T {
        std::mem::swap(world, &mut self.world.borrow_mut());
        let result = work();
        std::mem::swap(world, &mut self.world.borrow_mut());
        result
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
                    read_exception(&ctx, &thrown, &self.files)
                }
                (Err(error), None) => Failure::new(error.to_string()),
                (Ok(_), None) if has_overrun => Failure::new(""),
                (Ok(value), None) => return Ok(value),
            };
            if has_overrun {
                failure = failure.overran(allowance.out_of_time(&self.limits));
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

impl Engine for QuickJs {
    fn function_names(&self) -> Vec<String> {
        self.hooks.ids().map(|hook| hook.to_string()).chain(self.entries.keys().cloned()).collect()
    }

    fn call(
        &mut self,
        function: Function<'_>,
        args: &[Arg<'_>],
        world: &mut Box<World>,
    ) -> Result<Option<String>, Failure> {
        let saved = match function {
            Function::Hook(hook) => self.hooks.get(hook),
            Function::Entry(entry) => self.entries.get(entry.name()),
        };
        let saved = saved.expect("only functions that exist are called");
        self.lend(world, || {
            self.run(function.allowance(), |ctx| {
                saved.clone().restore(ctx)?.call_arg(to_arguments(ctx, args)?)
            })
        })
    }

    fn cursor(&self) -> usize {
        self.budget.cursor()
    }

    fn is_lost(&self) -> bool {
        false
    }

    fn heap_bytes(&self) -> i64 {
        self.context.runtime().memory_usage().malloc_size
    }
}

impl Drop for QuickJs {
    fn drop(&mut self) {
        // The value must not outlive its runtime.
        self.unhandled.take();
    }
}

fn to_arguments<'js>(ctx: &Ctx<'js>, args: &[Arg<'_>]) -> rquickjs::Result<Args<'js>> {
    let mut list = Args::new(ctx.clone(), args.len());
    for arg in args {
        match *arg {
            Arg::Number(number) => list.push_arg(number)?,
            Arg::Text(text) => list.push_arg(text)?,
            Arg::Numbers(numbers) => list.push_arg(from_whole_numbers(ctx, numbers)?)?,
            Arg::Missing => list.push_arg(rquickjs::Undefined)?,
        }
    }
    Ok(list)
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

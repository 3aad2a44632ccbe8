//! Runs the hooks that go to both the game and the behaviours of an object.

use script::{Hook, HookId, HookKind};
use wire::{ComponentMap, EntityId};

use crate::context::Context;

/// A batch is planned anew whenever a hook stops it, so its size bounds what that costs.
const BATCH_MAX: usize = 2048;

/// The `onTick` of behaviours that one call into the engine runs.
#[derive(Default)]
struct Batch {
    behaviours: Vec<String>,
    /// Each is an object, and an index into `behaviours`.
    pairs: Vec<(EntityId, usize)>,
}

impl Batch {
    fn plan(cx: &Context<'_>, objects: &[EntityId]) -> Self {
        let mut batch = Self::default();
        // Like objects share their components, so most need no look at theirs.
        let mut last: Option<&ComponentMap> = None;
        let mut indices = Vec::new();
        for &id in objects {
            let Some(entity) = cx.world.entities().get(id) else { continue };
            let components = &entity.state.components;
            if !last.replace(components).is_some_and(|last| last.is_alike(components)) {
                indices.clear();
                indices.extend(entity.behaviours().filter_map(|name| batch.index_of(cx, name)));
            }
            batch.pairs.extend(indices.iter().map(|index| (id, *index)));
        }
        batch
    }

    /// Gives `None` for a behaviour without `onTick`.
    fn index_of(&mut self, cx: &Context<'_>, behaviour: &str) -> Option<usize> {
        self.behaviours.iter().position(|known| known == behaviour).or_else(|| {
            cx.hooks.exports_hook(HookId::behaviour_tick(behaviour)).then(|| {
                self.behaviours.push(behaviour.into());
                self.behaviours.len() - 1
            })
        })
    }
}

pub(super) fn run_tick_hooks(cx: &mut Context<'_>) {
    let dt = cx.world.place().dt();
    cx.run_hook(Hook::Tick { dt });
    if !cx.hooks.exports(HookKind::BehaviourTick) {
        return;
    }
    let objects = cx.world.objects(Some("behaviours"));
    let mut rest = &objects[..];
    let mut batch_size = BATCH_MAX;
    while !rest.is_empty() {
        let planned = &rest[..batch_size.min(rest.len())];
        let done = tick_some(cx, planned, dt);
        rest = &rest[done..];
        // Where hooks keep stopping their batch, most of a large one would be planned in vain.
        batch_size = BATCH_MAX.min(2 * done);
    }
}

/// Runs the behaviours of the first of these objects, and says of how many.
fn tick_some(cx: &mut Context<'_>, objects: &[EntityId], dt: f64) -> usize {
    let Batch { behaviours, pairs } = Batch::plan(cx, objects);
    let Some(&(first, _)) = pairs.first() else { return objects.len() };
    let ran = cx.tick_behaviours(&behaviours, &pairs);

    // The object at which the batch has stopped gets the rest of its hooks one by one.
    let object = if ran == 0 { first } else { pairs[ran - 1].0 };
    for (_, index) in pairs[ran..].iter().take_while(|(next, _)| *next == object) {
        run_if_alive(
            cx,
            object,
            Hook::BehaviourTick { behaviour: &behaviours[*index], object, dt },
        );
    }
    objects.partition_point(|earlier| *earlier <= object)
}

pub(super) fn run_rest_hooks(cx: &mut Context<'_>, object: EntityId) {
    for behaviour in &behaviours_of(cx, object) {
        run_if_alive(cx, object, Hook::BehaviourRest { behaviour, object });
    }
    run_if_alive(cx, object, Hook::Rest { object });
}

pub(super) fn run_sound_end_hooks(cx: &mut Context<'_>) {
    while let Some((sound, ended)) = cx.world.take_ended_sound() {
        let clip = &ended.clip;
        if let Some(object) = ended.object {
            for behaviour in &behaviours_of(cx, object) {
                run_if_alive(
                    cx,
                    object,
                    Hook::BehaviourSoundEnd { behaviour, object, sound, clip },
                );
            }
        }
        cx.run_hook(Hook::SoundEnd { sound, clip });
    }
}

/// The names are copied, because a hook may change the object.
fn behaviours_of(cx: &Context<'_>, object: EntityId) -> Vec<String> {
    let Some(entity) = cx.world.entities().get(object) else { return Vec::new() };
    entity.behaviours().map(str::to_owned).collect()
}

/// An earlier hook may have removed the object.
fn run_if_alive(cx: &mut Context<'_>, object: EntityId, hook: Hook<'_>) {
    if cx.world.entities().contains(object) {
        cx.run_hook(hook);
    }
}

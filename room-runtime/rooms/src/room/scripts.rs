//! Runs the hooks that go to both the game and the behaviours of an object.

use script::{Hook, HookKind};
use wire::EntityId;

use crate::context::Context;

pub(super) fn run_tick_hooks(cx: &mut Context<'_>) {
    let dt = cx.world.place().dt();
    cx.run_hook(Hook::Tick { dt });
    if !cx.hooks.exports(HookKind::BehaviourTick) {
        return;
    }
    let mut objects = Vec::new();
    for (id, entity) in cx.world.entities() {
        if entity.behaviours().next().is_some() {
            objects.push(*id);
        }
    }
    for object in objects {
        for behaviour in &behaviours_of(cx, object) {
            run_if_alive(cx, object, Hook::BehaviourTick { behaviour, object, dt });
        }
    }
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
    let Some(entity) = cx.world.entities().get(&object) else { return Vec::new() };
    entity.behaviours().map(str::to_owned).collect()
}

/// An earlier hook may have removed the object.
fn run_if_alive(cx: &mut Context<'_>, object: EntityId, hook: Hook<'_>) {
    if cx.world.entities().contains_key(&object) {
        cx.run_hook(hook);
    }
}

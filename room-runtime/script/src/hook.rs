//! The hooks that a room calls in a game, with their arguments and their JavaScript names.
//!
//! To add one, give it a row in the table below. The compiler then points to each `match` that must
//! decide about it, and the tests in `api.rs` point to `prelude/hooks.js` and `api.toml`.

use std::collections::BTreeMap;
use std::fmt;

use wire::{EntityId, Input, PlayerId, RoomId};
use world::Body;

/// Makes [`Hook`] and [`HookKind`] from one table, so that they cannot differ.
macro_rules! hooks {
    ($($variant:ident { $($field:ident: $type:ty),* } => $name:literal,)*) => {
        /// One call of a hook. `api.toml` says when each runs. `options`, `args`, `data`, `motion` and `reply` are JSON.
        #[derive(Debug, Clone, Copy)]
        pub enum Hook<'a> {
            $($variant { $($field: $type),* },)*
        }

        /// A [`Hook`] without its arguments.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum HookKind {
            $($variant,)*
        }

        const KINDS: &[HookKind] = &[$(HookKind::$variant,)*];

        const fn name_of(kind: HookKind) -> &'static str {
            match kind {
                $(HookKind::$variant => $name,)*
            }
        }

        const fn kind_of(hook: &Hook<'_>) -> HookKind {
            match hook {
                $(Hook::$variant { .. } => HookKind::$variant,)*
            }
        }
    };
}

hooks! {
    Create { options: &'a str, is_trusted: bool } => "onCreate",
    Load { from_version: &'a str } => "onLoad",
    Join { player: &'a PlayerId } => "onJoin",
    Spectate { player: &'a PlayerId } => "onSpectate",
    Leave { player: &'a PlayerId } => "onLeave",
    Erase { player: &'a PlayerId } => "onErase",
    Disconnect { player: &'a PlayerId } => "onDisconnect",
    Reconnect { player: &'a PlayerId } => "onReconnect",
    Action { player: &'a PlayerId, name: &'a str, args: Option<&'a str> } => "onAction",
    Input { player: &'a PlayerId, input: &'a Input, seen_tick: f64 } => "onInput",
    Move { body: Body, motion: &'a str, input: &'a Input, dt: f64 } => "move",
    Command { player: &'a PlayerId, name: &'a str, args: Option<&'a str> } => "onCommand",
    Call { name: &'a str, args: Option<&'a str>, from: Option<&'a RoomId> } => "onCall",
    Reply { reply: &'a str } => "onReply",
    Tick { dt: f64 } => "onTick",
    Timer { name: &'a str, data: &'a str } => "onTimer",
    Rest { object: EntityId } => "onRest",
    SoundEnd { sound: u64, clip: &'a str } => "onSoundEnd",
    View { player: &'a PlayerId, is_spectator: bool } => "view",
    BehaviourTick { behaviour: &'a str, object: EntityId, dt: f64 } => "onTick",
    BehaviourRest { behaviour: &'a str, object: EntityId } => "onRest",
    BehaviourSoundEnd { behaviour: &'a str, object: EntityId, sound: u64, clip: &'a str } => "onSoundEnd",
}

/// What makes a hook run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Trigger {
    /// Something that a player or a caller does, or is shown.
    Outsider,
    /// Something that happens to the room.
    Room,
    /// Something that happens to an object with a behaviour.
    Behaviour,
}

impl HookKind {
    fn trigger(self) -> Trigger {
        match self {
            Self::Join
            | Self::Spectate
            | Self::Call
            | Self::Reply
            | Self::Leave
            | Self::Erase
            | Self::Disconnect
            | Self::Reconnect
            | Self::Action
            | Self::Input
            | Self::Move
            | Self::Command
            | Self::View => Trigger::Outsider,
            Self::Create | Self::Load | Self::Tick | Self::Timer | Self::Rest | Self::SoundEnd => {
                Trigger::Room
            }
            Self::BehaviourTick | Self::BehaviourRest | Self::BehaviourSoundEnd => {
                Trigger::Behaviour
            }
        }
    }

    /// Whether a player or a caller can make it run at will.
    pub fn is_triggered_from_outside(self) -> bool {
        self.trigger() == Trigger::Outsider
    }

    /// Whether it runs in every tick, or for every input.
    pub fn is_frequent(self) -> bool {
        matches!(self, Self::Tick | Self::BehaviourTick | Self::Input | Self::Move)
    }

    fn is_of_behaviour(self) -> bool {
        self.trigger() == Trigger::Behaviour
    }
}

impl<'a> Hook<'a> {
    /// The function that this call runs.
    pub fn id(&self) -> HookId<'a> {
        let behaviour = match *self {
            Self::BehaviourTick { behaviour, .. }
            | Self::BehaviourRest { behaviour, .. }
            | Self::BehaviourSoundEnd { behaviour, .. } => Some(behaviour),
            _ => None,
        };
        let kind = kind_of(self);
        assert_eq!(behaviour.is_some(), kind.is_of_behaviour(), "{kind:?} lacks an arm above");
        HookId { kind, behaviour: behaviour.unwrap_or_default() }
    }
}

/// One function of a game. It is shown as its JavaScript name, such as `onTick` or `spinner.onTick`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct HookId<'a> {
    kind: HookKind,
    /// This is empty for the game's own hooks.
    behaviour: &'a str,
}

impl<'a> HookId<'a> {
    pub fn kind(self) -> HookKind {
        self.kind
    }

    /// The `onTick` of one behaviour.
    pub fn behaviour_tick(behaviour: &'a str) -> Self {
        Self { kind: HookKind::BehaviourTick, behaviour }
    }

    /// Reads the name that `Display` writes.
    pub(crate) fn parse(path: &'a str) -> Option<Self> {
        let (behaviour, name) = match path.rsplit_once('.') {
            Some((behaviour, name)) => (Some(behaviour), name),
            None => (None, path),
        };
        let is_named = |kind: &HookKind| {
            name_of(*kind) == name && kind.is_of_behaviour() == behaviour.is_some()
        };
        let kind = KINDS.iter().copied().find(is_named)?;
        Some(Self { kind, behaviour: behaviour.unwrap_or_default() })
    }
}

impl From<HookKind> for HookId<'_> {
    /// Names one of the game's own hooks.
    fn from(kind: HookKind) -> Self {
        Self { kind, behaviour: "" }
    }
}

impl fmt::Display for HookId<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kind.is_of_behaviour() {
            write!(formatter, "{}.", self.behaviour)?;
        }
        formatter.write_str(name_of(self.kind))
    }
}

/// A value for each of some hooks. A look-up allocates nothing.
#[derive(Debug, Clone)]
pub struct HookMap<T>([BTreeMap<String, T>; KINDS.len()]);

impl<T> Default for HookMap<T> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| BTreeMap::new()))
    }
}

impl<T> HookMap<T> {
    pub fn get(&self, id: HookId<'_>) -> Option<&T> {
        self.0[id.kind as usize].get(id.behaviour)
    }

    /// Whether there is a value for this kind of hook, of any behaviour.
    pub fn contains_kind(&self, kind: HookKind) -> bool {
        !self.0[kind as usize].is_empty()
    }

    pub fn insert(&mut self, id: HookId<'_>, value: T) {
        self.0[id.kind as usize].insert(id.behaviour.into(), value);
    }

    pub fn remove(&mut self, id: HookId<'_>) {
        self.0[id.kind as usize].remove(id.behaviour);
    }

    pub fn ids(&self) -> impl Iterator<Item = HookId<'_>> {
        KINDS.iter().flat_map(|&kind| {
            self.0[kind as usize].keys().map(move |behaviour| HookId { kind, behaviour })
        })
    }
}

/// One id of each kind. Those of behaviours name `behaviour`.
#[cfg(test)]
pub(crate) fn every_hook(behaviour: &str) -> impl Iterator<Item = HookId<'_>> {
    KINDS.iter().map(move |&kind| {
        let behaviour = if kind.is_of_behaviour() { behaviour } else { "" };
        HookId { kind, behaviour }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_hook_is_read_back_from_its_name_whatever_its_behaviour_is_called() {
        for id in ["spinner", "a.onTick", ""].into_iter().flat_map(every_hook) {
            assert_eq!(HookId::parse(&id.to_string()), Some(id));
        }
    }
}

//! The replicated state of one entity.
//!
//! Numbers are whole thousandths. The mover rounds to the same grid, so the wire loses nothing and
//! a client can replay from exactly what the server had.

use std::sync::Arc;

use serde_json::Value;

use crate::component_map::{Component, ComponentMap, Components};

/// Everything that clients learn about one entity.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct EntityState {
    /// In millimetres.
    pub position: [i64; 3],
    /// Present on characters.
    pub motion: Option<Motion>,
    /// A quaternion `[x, y, z, w]` in thousandths. Once set, it is never taken away.
    pub rotation: Option<[i64; 4]>,
    /// These are shared, because most changes leave them alone.
    pub components: Arc<Components>,
}

/// The same as a room holds it. It is copied and compared in every tick, so its components have a cheaper form.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct EntitySnapshot {
    pub position: [i64; 3],
    pub motion: Option<Motion>,
    pub rotation: Option<[i64; 4]>,
    pub components: ComponentMap,
}

/// What a client needs, beside the position, to predict a character.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Motion {
    /// In milliradians.
    pub yaw: i64,
    /// In millimetres a second, upwards.
    pub vertical_speed: i64,
    /// How often the server has moved the character other than by its inputs.
    pub pushes: i64,
}

/// Rounds half up, which JavaScript can do to the bit.
#[inline]
pub fn to_thousandths(value: f64) -> i64 {
    floor(value * 1000.0 + 0.5)
}

/// `value.floor() as i64`, without the call into libm that plain x86-64 needs for that.
#[inline]
pub fn floor(value: f64) -> i64 {
    let whole = value as i64;
    whole.saturating_sub((whole as f64 > value).into())
}

/// The inverse of [`to_thousandths`].
#[inline]
pub fn from_thousandths(value: i64) -> f64 {
    value as f64 / 1000.0
}

impl EntityState {
    /// The position in metres.
    #[inline]
    pub fn metres(&self) -> [f64; 3] {
        self.position.map(from_thousandths)
    }

    /// Sets a component, or removes it if the value is `null`.
    pub(crate) fn patch_component(&mut self, name: &str, value: Value) {
        let components = Arc::make_mut(&mut self.components);
        if value.is_null() {
            components.remove(name);
        } else if let Some(old) = components.get_mut(name) {
            *old = value;
        } else {
            components.insert(name.into(), value);
        }
    }
}

impl EntitySnapshot {
    /// The position in metres.
    #[inline]
    pub fn metres(&self) -> [f64; 3] {
        self.position.map(from_thousandths)
    }

    /// Visits the components that differ from `old`'s, with `null` for those that are gone.
    pub(crate) fn for_each_changed_component<'a>(
        &'a self,
        old: Option<&'a Self>,
        visit: impl FnMut(&'a str, Component<'a>),
    ) {
        self.components.for_each_change(old.map(|old| &old.components), visit);
    }

    /// The rotation, if it differs from `old`'s.
    pub(crate) fn changed_rotation(&self, old: Option<&Self>) -> Option<[i64; 4]> {
        let old_rotation = old.and_then(|old| old.rotation);
        if self.rotation == old_rotation { None } else { self.rotation }
    }
}

impl From<&EntitySnapshot> for EntityState {
    fn from(snapshot: &EntitySnapshot) -> Self {
        let EntitySnapshot { position, motion, rotation, ref components } = *snapshot;
        Self { position, motion, rotation, components: Arc::new(components.into()) }
    }
}

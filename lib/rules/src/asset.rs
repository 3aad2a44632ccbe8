//! The kinds of tile that a board can hold: their sizes, their colliders and their states.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::range::check_range;

/// The longest side of an asset. It bounds how far from itself a character looks for tiles.
const SIDE_MAX: f64 = 8.0;
/// How far a state may move a collider along each axis, in metres.
const TRAVEL_MAX: f64 = 32.0;
const SECONDS_MAX: f64 = 600.0;
const CURVE_POINTS_MAX: usize = 32;

/// An asset that the game does not know is a 1 m cube.
pub(crate) static UNKNOWN_ASSET: Asset =
    Asset { size: [1.0; 3], color: None, colliders: None, pivot: None, states: None };

/// One kind of board tile.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default)]
#[cfg_attr(feature = "schemars", schemars(deny_unknown_fields))]
pub struct Asset {
    /// `[x, y, z]` in metres, each up to 8.
    pub size: [f64; 3],
    /// A CSS colour, for the game's page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub color: Option<String>,
    /// Its shapes, where they are not the box of `size`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub colliders: Option<TileColliders>,
    /// The `[x, z]` of the hinge about which its states turn it, from the centre of its base.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pivot: Option<[f64; 2]>,
    /// Where `room.setTileState` can move its play collider, by name. A new tile is at rest, in none of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub states: Option<BTreeMap<String, AssetState>>,
}

/// A tile's two shapes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default)]
#[cfg_attr(feature = "schemars", schemars(deny_unknown_fields))]
pub struct TileColliders {
    /// For placing and picking. It never moves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<TileBox>,
    /// For characters, bodies, rays and sight.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub play: Option<TileBox>,
}

/// A box that turns with its tile.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schemars", schemars(deny_unknown_fields))]
pub struct TileBox {
    /// `[x, y, z]` in metres, each up to 8. With a side of 0 it stops nothing.
    pub size: [f64; 3],
    /// From the centre of the tile's base to the centre of its own, each up to 8.
    #[serde(default)]
    pub offset: [f64; 3],
}

/// A place to which a tile's play collider can move.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default)]
#[cfg_attr(feature = "schemars", schemars(deny_unknown_fields))]
pub struct AssetState {
    /// From where it rests, along the tile's own axes, each up to 32 m.
    pub offset: [f64; 3],
    /// About the asset's `pivot`, in degrees.
    pub rotation: f64,
    /// How long the way there takes, up to 600.
    pub seconds: f64,
    /// How it speeds up and slows down.
    pub curve: Curve,
}

/// An easing, or up to 32 pairs of a share of the time and a share of the way, such as `[[0.2, 0], [0.6, 0.9]]`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(
    untagged,
    expecting = "a curve is linear, smooth, easeIn, easeOut or a list of pairs of numbers"
)]
pub enum Curve {
    Named(Easing),
    Points(Vec<[f64; 2]>),
}

/// The usual curves. `smooth` eases in and out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Easing {
    Linear,
    Smooth,
    EaseIn,
    EaseOut,
}

/// Which of a tile's shapes is meant.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ColliderKind {
    Build,
    #[default]
    Play,
}

impl Default for Asset {
    fn default() -> Self {
        UNKNOWN_ASSET.clone()
    }
}

impl Default for AssetState {
    fn default() -> Self {
        Self { offset: [0.0; 3], rotation: 0.0, seconds: 1.0, curve: Curve::Named(Easing::Smooth) }
    }
}

impl Asset {
    /// One of its shapes, as it rests.
    pub(crate) fn collider(&self, kind: ColliderKind) -> TileBox {
        let given = self.colliders.as_ref().and_then(|colliders| match kind {
            ColliderKind::Build => colliders.build,
            ColliderKind::Play => colliders.play,
        });
        given.unwrap_or(TileBox { size: self.size, offset: [0.0; 3] })
    }

    pub fn state(&self, name: &str) -> Option<&AssetState> {
        self.states.as_ref()?.get(name)
    }

    /// How far sideways from its tile's position the play collider gets, on the way between any states.
    pub fn reach_in_states(&self) -> f64 {
        let states = self.states.iter().flat_map(BTreeMap::values);
        let travel = states.map(|state| state.offset[0].hypot(state.offset[2])).fold(0.0, f64::max);
        self.reach_after(travel)
    }

    /// The same when it has moved `travel` metres, and has turned any way.
    pub(crate) fn reach_after(&self, travel: f64) -> f64 {
        let [x, z] = self.pivot.unwrap_or_default();
        self.collider(ColliderKind::Play).reach() + 2.0 * x.hypot(z) + travel
    }

    /// Names the first value that is out of range. `key` is the asset's path in the place.
    pub(crate) fn check(&self, key: &str) -> Result<(), String> {
        check_range(&format!("{key}.size"), self.size, 0.01, SIDE_MAX)?;
        check_range(&format!("{key}.pivot"), self.pivot.unwrap_or_default(), -SIDE_MAX, SIDE_MAX)?;
        for (name, kind) in [("build", ColliderKind::Build), ("play", ColliderKind::Play)] {
            let TileBox { size, offset } = self.collider(kind);
            check_range(&format!("{key}.colliders.{name}.size"), size, 0.0, SIDE_MAX)?;
            check_range(&format!("{key}.colliders.{name}.offset"), offset, -SIDE_MAX, SIDE_MAX)?;
        }
        for (name, state) in self.states.iter().flatten() {
            if name.is_empty() {
                return Err(format!("place.{key}.states has a state without a name"));
            }
            let key = format!("{key}.states.{name}");
            check_range(&format!("{key}.offset"), state.offset, -TRAVEL_MAX, TRAVEL_MAX)?;
            check_range(&format!("{key}.rotation"), [state.rotation], -360.0, 360.0)?;
            check_range(&format!("{key}.seconds"), [state.seconds], 0.0, SECONDS_MAX)?;
            state.curve.check(&format!("{key}.curve"))?;
        }
        Ok(())
    }
}

impl TileBox {
    /// How far sideways it reaches from its tile's position. A tile may be turned any way, so diagonals count.
    pub(crate) fn reach(&self) -> f64 {
        let diagonal = |[x, _, z]: [f64; 3]| (x * x + z * z).sqrt();
        diagonal(self.size) / 2.0 + diagonal(self.offset)
    }
}

impl Curve {
    /// The share of the way after a share of the time that lies between 0 and 1.
    pub(crate) fn at(&self, time: f64) -> f64 {
        let points = match self {
            Self::Named(Easing::Linear) => return time,
            Self::Named(Easing::Smooth) => return time * time * (3.0 - 2.0 * time),
            Self::Named(Easing::EaseIn) => return time * time,
            Self::Named(Easing::EaseOut) => return time * (2.0 - time),
            Self::Points(points) => points,
        };
        let next = points.partition_point(|[start, _]| *start <= time);
        let [start, from] = points[..next].last().copied().unwrap_or([0.0, 0.0]);
        let [end, to] = points.get(next).copied().unwrap_or([1.0, 1.0]);
        from + (to - from) * ((time - start) / (end - start))
    }

    fn check(&self, key: &str) -> Result<(), String> {
        let Self::Points(points) = self else { return Ok(()) };
        check_range(key, points.iter().flatten().copied(), 0.0, 1.0)?;
        if points.len() > CURVE_POINTS_MAX || !points.is_sorted_by(|a, b| a[0] < b[0]) {
            return Err(format!(
                "place.{key} must have at most {CURVE_POINTS_MAX} pairs, whose times rise"
            ));
        }
        Ok(())
    }
}

//! A game's `place`: the fixed facts about its rooms, which every client gets in its welcome.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wire::{TileChunk, Visible};

use crate::asset::{Asset, UNKNOWN_ASSET};
use crate::range::check_range;

/// This bounds the history of poses that a room keeps.
const REWIND_MS_MAX: f64 = 1000.0;
/// The component that holds the numbers of a game's own `move`.
pub const MOTION: &str = "motion";
/// What every client needs of an entity, and so cannot be kept from any.
const ALWAYS_SENT: [&str; 7] =
    ["id", "position", "rotation", "yaw", "verticalSpeed", "pushes", "player"];

/// The fixed facts about a game's rooms.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
#[cfg_attr(feature = "schemars", schemars(deny_unknown_fields))]
pub struct Place {
    /// Ticks a second, from 1 to 120.
    pub tick_rate: u32,
    /// The ground. Without it, players have no characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terrain: Option<Terrain>,
    /// The sizes of the board's tiles, by asset name. Any other name is a 1 m cube.
    pub assets: BTreeMap<String, Asset>,
    /// Who may use `engine.place`, `engine.delete`, `engine.paste`, `engine.undo` and `engine.redo`.
    pub edit_board: BoardAccess,
    /// Seats in a room. The setting `room.max_players` caps it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_players: Option<usize>,
    /// With `false`, no one can join or watch: the room takes only calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub players: Option<bool>,
    /// How long a seat waits for a player who has lost their connection, on the room's clock, in place of
    /// the setting `room.rejoin_ms`. It may be `Infinity`. With it, a closed room still shows its players how it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejoin_ms: Option<f64>,
    /// How far a character sees other entities, in metres.
    pub view_distance: f64,
    /// In metres a second, up to 50.
    pub walk_speed: f64,
    /// The upward speed at the start of a jump, in metres a second, up to 50.
    pub jump_speed: f64,
    /// In metres a second squared, up to 100.
    pub gravity: f64,
    /// The `[x, z]` around which new characters appear.
    pub spawn: [f64; 2],
    /// How far into the past `input.seenTick` and a ray's `at` reach, up to 1,000. A player needs their round
    /// trip and three ticks.
    pub rewind_ms: f64,
    /// Who is sent each component, by its name. All others go to everyone who is sent their entity.
    pub components: BTreeMap<String, ComponentRule>,
    /// Whether each team is sent only what lies in the area that it has explored.
    pub fog: bool,
}

/// What a place says about one component.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default, expecting = "an object such as {visible: \"owner\"}")]
#[cfg_attr(feature = "schemars", schemars(deny_unknown_fields))]
pub struct ComponentRule {
    /// Who is sent it.
    pub visible: Visible,
}

/// The kind of ground.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "camelCase")]
#[cfg_attr(feature = "schemars", schemars(deny_unknown_fields))]
pub enum Terrain {
    /// Endless hills from `heightAt`, or level ground without it.
    Heightfield {},
    /// Level ground in 1 m cells from `tileAt`. A cell's `y` runs along the world's z axis.
    Tilemap {
        /// `[width, height]` in cells, centred on the origin. Without it the map is endless.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        size: Option<[u32; 2]>,
        /// The kinds of cell, by the names that `tileAt` and `setTile` use.
        #[serde(default)]
        tiles: BTreeMap<String, TileKind>,
    },
}

/// One kind of tilemap cell.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(default)]
#[cfg_attr(feature = "schemars", schemars(deny_unknown_fields))]
pub struct TileKind {
    /// Whether it stops characters and bodies.
    pub solid: bool,
    /// A CSS colour, for the game's page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub color: Option<String>,
}

/// Who may edit the board.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum BoardAccess {
    /// Every player.
    Anyone,
    /// Players whose token has the claim `"builder": true`.
    Builders,
    /// No one.
    Nobody,
}

impl Default for Place {
    fn default() -> Self {
        Self {
            tick_rate: 30,
            terrain: None,
            assets: BTreeMap::new(),
            edit_board: BoardAccess::Nobody,
            max_players: None,
            players: None,
            rejoin_ms: None,
            view_distance: 96.0,
            walk_speed: 5.0,
            jump_speed: 7.5,
            gravity: 20.0,
            spawn: [0.0; 2],
            rewind_ms: 250.0,
            components: BTreeMap::new(),
            fog: false,
        }
    }
}

impl Place {
    /// Names the first value that is out of range.
    pub fn check(&self) -> Result<(), String> {
        let within = |key, value, low, high| check_range(key, [value], low, high);
        let radius = wire::limits::WORLD_RADIUS;
        within("tickRate", self.tick_rate.into(), 1.0, 120.0)?;
        within("viewDistance", self.view_distance, 1.0, radius)?;
        within("walkSpeed", self.walk_speed, 0.0, 50.0)?;
        within("jumpSpeed", self.jump_speed, 0.0, 50.0)?;
        within("gravity", self.gravity, 0.1, 100.0)?;
        within("maxPlayers", self.max_players.unwrap_or(1) as f64, 1.0, 10_000.0)?;
        within("rejoinMs", self.rejoin_ms.unwrap_or(0.0), 0.0, f64::INFINITY)?;
        within("rewindMs", self.rewind_ms, 0.0, REWIND_MS_MAX)?;
        check_range("spawn", self.spawn, -radius, radius)?;
        for (name, asset) in &self.assets {
            asset.check(&format!("assets.{name}"))?;
        }
        if let Some(Terrain::Tilemap { size: Some(size), .. }) = &self.terrain {
            check_range("terrain.size", size.map(f64::from), 1.0, radius)?;
        }
        let is_no_component =
            |name: &&String| ALWAYS_SENT.contains(&name.as_str()) || name.contains('.');
        if let Some(name) = self.components.keys().find(is_no_component) {
            return Err(format!(
                "place.components cannot name `{name}`: only whole components can be withheld, \
                 and `concealed: true` withholds an entity"
            ));
        }
        Ok(())
    }

    /// Whether anyone may join or watch.
    pub fn admits_players(&self) -> bool {
        self.players != Some(false)
    }

    /// An asset, or the placeholder for one that the game does not know.
    pub fn asset(&self, name: &str) -> &Asset {
        self.assets.get(name).unwrap_or(&UNKNOWN_ASSET)
    }

    /// The components that not everyone is sent.
    pub fn private_components(&self) -> impl Iterator<Item = (&str, Visible)> {
        let all = self.components.iter().map(|(name, rule)| (name.as_str(), rule.visible));
        all.filter(|(_, visible)| *visible != Visible::All)
    }

    /// `rewind_ms` in ticks.
    pub fn rewind_ticks(&self) -> f64 {
        self.rewind_ms * f64::from(self.tick_rate) / 1000.0
    }

    /// Whether the cell at `index` of a tilemap chunk stops things.
    pub fn is_solid(&self, chunk: &TileChunk, index: usize) -> bool {
        let Some(Terrain::Tilemap { tiles, .. }) = &self.terrain else { return false };
        let Some(name) = chunk.get(index) else { return false };
        tiles.get(&**name).is_some_and(|kind| kind.solid)
    }

    /// The length of a tick, in seconds.
    pub fn dt(&self) -> f64 {
        1.0 / f64::from(self.tick_rate)
    }
}

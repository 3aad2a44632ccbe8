//! The saved format: which records make up a room, and reading them back.
//!
//! Keys and values are postcard, which has no field names. So the types named here are frozen for
//! one `protocol::save::FORMAT`: append variants to `Key`, and give changed values a new key.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use protocol::save::{Records, Write};
use protocol::wire::{ChunkKey, EntityState, Motion};
use protocol::{EntityId, PlayerId};
use room_world::{Board, PlacedTile, Stack};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::ledger::{Account, Ledger};
use crate::physics::BodyState;
use crate::world::{Agenda, Entity, Overrides, Scalars};

/// In this order, a player's record is read before its outcomes and its steps.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Key {
    /// `(Meta, Scalars)`.
    Meta,
    /// `Standing`.
    Player(PlayerId),
    /// `Outcome` as JSON, by action id.
    Outcome(PlayerId, u64),
    /// `Step`.
    Step(PlayerId, Stack, u64),
    /// `SavedEntity`.
    Entity(EntityId),
    /// `[PlacedTile]`.
    Page(u64),
    /// `Overrides`.
    Overrides(ChunkKey),
    /// `Agenda`.
    Agenda,
    /// `room.state` as JSON.
    State,
}

/// The room's own counters.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Meta {
    pub(crate) commit: u64,
    pub(crate) last_tile: u64,
    pub(crate) last_ticket: u64,
    /// The version whose `onCreate` or `onLoad` last ended well.
    pub(crate) game_version: String,
    pub(crate) closed: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedEntity {
    position: [i64; 3],
    motion: Option<[i64; 3]>,
    rotation: Option<[i64; 4]>,
    body: BodyState,
    bytes: usize,
    /// JSON.
    components: String,
}

impl From<&Entity> for SavedEntity {
    fn from(Entity { state, body, bytes }: &Entity) -> Self {
        Self {
            position: state.position,
            motion: state.motion.map(|motion| [motion.yaw, motion.vertical_speed, motion.pushes]),
            rotation: state.rotation,
            body: *body,
            bytes: *bytes,
            components: to_json(&state.components),
        }
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("JSON values have only string keys")
}

fn encode(value: &(impl Serialize + ?Sized)) -> Bytes {
    postcard::to_stdvec(value).expect("saved types have known lengths").into()
}

/// A record's new value, or its removal.
pub(crate) fn write<T: Serialize>(key: &Key, value: Option<T>) -> Write {
    (encode(key), value.map(|value| encode(&value)))
}

/// A room's records cannot be read by this build. They are left as they are.
#[derive(Debug, thiserror::Error)]
#[error("a saved record cannot be read: {0}")]
pub struct Unreadable(String);

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Unreadable> {
    postcard::from_bytes(bytes).map_err(|error| Unreadable(error.to_string()))
}

fn decode_json<T: DeserializeOwned>(json: &str) -> Result<T, Unreadable> {
    serde_json::from_str(json).map_err(|error| Unreadable(error.to_string()))
}

/// A room as it was saved. Restoring is the slow part of loading, and any thread may do it.
#[derive(Debug)]
pub struct RoomData {
    /// `None` for a room that has never been saved.
    pub(crate) meta: Option<(Meta, Scalars)>,
    pub(crate) ledger: Ledger,
    pub(crate) entities: BTreeMap<EntityId, Entity>,
    pub(crate) overrides: BTreeMap<ChunkKey, Overrides>,
    pub(crate) board: Board,
    pub(crate) agenda: Agenda,
    pub(crate) state: String,
}

impl RoomData {
    /// Decodes a room's records and indexes its board.
    pub fn restore(records: Records) -> Result<Self, Unreadable> {
        let board = Board::new(Arc::default());
        let mut data = Self {
            meta: Default::default(),
            ledger: Default::default(),
            entities: Default::default(),
            overrides: Default::default(),
            board,
            agenda: Default::default(),
            state: "{}".into(),
        };
        let keyed = records.into_iter().map(|(key, value)| Ok((decode::<Key>(&key)?, value)));
        for (key, value) in keyed.collect::<Result<BTreeMap<_, _>, Unreadable>>()? {
            data.read(key, &value)?;
        }
        Ok(data)
    }

    fn account(&mut self, player: &PlayerId) -> Result<&mut Account, Unreadable> {
        self.ledger
            .accounts
            .get_mut(player)
            .ok_or_else(|| Unreadable("a player's record is missing".into()))
    }

    fn read(&mut self, key: Key, value: &[u8]) -> Result<(), Unreadable> {
        match key {
            Key::Meta => self.meta = Some(decode(value)?),
            Key::Player(player) => {
                _ = self.ledger.accounts.insert(player, Account::new(decode(value)?))
            }
            Key::Outcome(player, id) => {
                self.account(&player)?.outcomes.insert(id, decode_json(&decode::<String>(value)?)?);
            }
            Key::Step(player, stack, number) => {
                self.account(&player)?.history.insert(stack, number, decode(value)?)
            }
            Key::Entity(id) => {
                let SavedEntity { position, motion, rotation, body, bytes, components } =
                    decode(value)?;
                let motion = motion.map(|[yaw, vertical_speed, pushes]| Motion {
                    yaw,
                    vertical_speed,
                    pushes,
                });
                let state = EntityState {
                    position,
                    motion,
                    rotation,
                    components: decode_json(&components)?,
                };
                let mut entity = Entity { state, body, bytes };
                entity.share_with_last(&self.entities);
                self.entities.insert(id, entity);
            }
            Key::Page(_) => {
                let mut name: Arc<str> = "".into();
                for mut placed in decode::<Vec<PlacedTile>>(value)? {
                    // Neighbours are mostly of one asset, and can share its name.
                    if placed.tile.asset != name {
                        name = placed.tile.asset;
                    }
                    placed.tile.asset = name.clone();
                    self.board.insert(placed);
                }
            }
            Key::Overrides(chunk) => _ = self.overrides.insert(chunk, decode(value)?),
            Key::Agenda => self.agenda = decode(value)?,
            Key::State => self.state = decode(value)?,
        }
        Ok(())
    }
}

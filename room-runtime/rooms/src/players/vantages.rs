//! As whom each connection looks at the room: for which team, as which player, or as a game master.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use link::Join;
use link::interest::{Audience, Team, Vantage};
use link::worker::{BoardPages, Conn, WelcomeBoard};
use wire::{ComponentMap, EntityId, Tile};
use world::{Area, Traits, World};

/// A token with this claim makes a player or a spectator a game master.
const GAME_MASTER_CLAIM: &str = "gameMaster";

/// How much of the board and the terrain a connection is sent.
#[derive(Clone)]
pub(super) enum Extent {
    All,
    /// Under fog. Without a team, or before that has explored anything, there is no area.
    Within(Option<Arc<Area>>),
}

impl Extent {
    pub(super) fn of(vantage: &Vantage, world: &World) -> Self {
        if !world.place().fog || vantage.sees_all {
            return Self::All;
        }
        Self::Within(vantage.team.as_ref().and_then(|team| world.explored().get(team)).cloned())
    }

    pub(super) fn has_tile(&self, tile: &Tile, world: &World) -> bool {
        match self {
            Self::All => true,
            Self::Within(area) => {
                area.as_ref().is_some_and(|area| area.has_tile(tile, world.place()))
            }
        }
    }

    /// For a welcome.
    pub(super) fn board(self, world: &World) -> WelcomeBoard {
        let board = world.board();
        let area = match self {
            Self::All => {
                return WelcomeBoard::Whole {
                    pages: BoardPages::new(board.snapshot()),
                    tiles: board.len(),
                };
            }
            Self::Within(None) => return WelcomeBoard::Part(BoardPages::new(std::iter::empty())),
            Self::Within(Some(area)) => area,
        };
        let place = world.place().clone();
        let tiles = board.snapshot().map(move |tile| area.has_tile(&tile, &place).then_some(tile));
        WelcomeBoard::Part(BoardPages::with_gaps(tiles))
    }
}

struct Viewer {
    join: Join,
    character: Option<EntityId>,
    vantage: Vantage,
    /// Whether the egress thread has `vantage`.
    is_told: bool,
    /// Its character's components when `vantage` was last read, if those have a `sight` and so decide it.
    read_from: Option<ComponentMap>,
}

/// A connection is here from its welcome on.
#[derive(Default)]
pub(super) struct Vantages(BTreeMap<Conn, Viewer>);

/// A player's team is that of their character, or else that of the oldest object with `sight` that they own.
fn find_vantage(world: &World, join: &Join, character: Option<EntityId>) -> Vantage {
    let sees_all = join.claims[GAME_MASTER_CLAIM] == true;
    if join.is_spectator {
        return Vantage { sees_all, ..Vantage::default() };
    }
    let first =
        world.sight_usage().sight_of(&join.player, character, world.entities()).unwrap_or_default();
    Vantage {
        team: first.keeper.team,
        player: Some(join.player.clone()),
        sees_all: sees_all || first.sees_all,
    }
}

impl Vantages {
    pub(super) fn handle_welcome(
        &mut self,
        world: &World,
        conn: Conn,
        join: &Join,
        character: Option<EntityId>,
    ) -> &Vantage {
        let vantage = find_vantage(world, join, character);
        self.0.insert(
            conn,
            Viewer { join: join.clone(), character, vantage, is_told: false, read_from: None },
        );
        &self.0[&conn].vantage
    }

    pub(super) fn handle_detach(&mut self, conn: Conn) {
        self.0.remove(&conn);
    }

    pub(super) fn get(&self, conn: Conn) -> &Vantage {
        &self.0[&conn].vantage
    }

    pub(super) fn join_of(&self, conn: Conn) -> &Join {
        &self.0[&conn].join
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Conn, &Vantage)> {
        self.0.iter().map(|(conn, viewer)| (*conn, &viewer.vantage))
    }

    /// The teams that have a connection.
    pub(super) fn teams(&self) -> BTreeSet<Team> {
        self.iter().filter_map(|(_, vantage)| vantage.team.clone()).collect()
    }

    /// The connections that are sent this team's area, and no more.
    pub(super) fn within(&self, team: &Team) -> Vec<Conn> {
        let is_of_team =
            |vantage: &Vantage| !vantage.sees_all && vantage.team.as_ref() == Some(team);
        self.iter().filter(|(_, vantage)| is_of_team(vantage)).map(|(conn, _)| conn).collect()
    }

    /// The connections, in groups that are sent the same part of the board.
    pub(super) fn by_extent(
        &self,
        world: &World,
    ) -> impl Iterator<Item = (Extent, Vec<Conn>)> + use<> {
        let mut groups = BTreeMap::new();
        for (conn, vantage) in self.iter() {
            let key = (!vantage.sees_all).then(|| vantage.team.clone());
            groups
                .entry(key)
                .or_insert_with(|| (Extent::of(vantage, world), Vec::new()))
                .1
                .push(conn);
        }
        groups.into_values()
    }

    /// Follows the game's writes, and gives the connections whose team has changed.
    pub(super) fn refresh(&mut self, world: &World) -> Vec<Conn> {
        let mut changed = Vec::new();
        for (conn, viewer) in &mut self.0 {
            let character = viewer.character.and_then(|id| world.entities().get(id));
            let components = character.map(|character| &character.state.components);
            if viewer.read_from.as_ref().zip(components).is_some_and(|(old, new)| old.is_alike(new))
            {
                continue;
            }
            viewer.read_from =
                components.filter(|components| Traits::of(components).has_sight()).cloned();
            let vantage = find_vantage(world, &viewer.join, viewer.character);
            if vantage != viewer.vantage {
                viewer.vantage = vantage;
                viewer.is_told = false;
                changed.push(*conn);
            }
        }
        changed
    }

    /// What the egress thread has yet to be told.
    pub(super) fn poll_untold(&mut self) -> Vec<(Conn, Vantage)> {
        let untold = self.0.iter_mut().filter(|(_, viewer)| !viewer.is_told);
        let tell = |(conn, viewer): (&Conn, &mut Viewer)| {
            viewer.is_told = true;
            (*conn, viewer.vantage.clone())
        };
        untold.map(tell).collect()
    }
}

/// Whether a connection may learn of an entity, as of the last update of sight. One that is newer than that is
/// known to game masters alone.
pub(super) fn is_witness(vantage: &Vantage, entity: EntityId, world: &World) -> bool {
    let unknown = (&Audience::Only(BTreeSet::new()), &Default::default());
    let (audience, keeper) = world.audience_of(entity).unwrap_or(unknown);
    vantage.may_see(audience, keeper)
}

//! The board: the built part of a place.
//!
//! Tiles lie in small shared pages, by id. A snapshot is one pointer and an edit copies at most one
//! page, so neither a joining player nor a save costs more on a large board than on a small one.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wire::{Tile, TileId};

use crate::asset::{ColliderKind, UNKNOWN_ASSET};
use crate::place::Place;

/// The side of a zone.
const ZONE_METRES: i64 = 16;
/// Part of the saved format: a page is one record.
const PAGE_TILES: u64 = 64;

/// A zone's place on the grid of zones.
pub type ZoneKey = [i64; 3];

/// Tells players apart on the board, without their names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Author(pub u64);

/// A tile, and who last put it on the board.
#[derive(Debug, Clone, PartialEq)]
pub struct PlacedTile {
    pub tile: Tile,
    pub author: Author,
}

/// What an action does to the board.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Change {
    pub added: Vec<PlacedTile>,
    pub removed: Vec<PlacedTile>,
}

impl Change {
    /// The change that takes this one back.
    pub(crate) fn inverse(self) -> Self {
        Self { added: self.removed, removed: self.added }
    }
}

/// How far any collider at rest reaches from its tile's position, in metres.
#[derive(Debug, Clone, Copy, Default)]
struct Reach {
    side: f64,
    up: f64,
    down: f64,
}

impl Reach {
    fn of(place: &Place) -> Self {
        let mut reach = Self::default();
        for asset in place.assets.values().chain([&UNKNOWN_ASSET]) {
            for collider in
                [ColliderKind::Build, ColliderKind::Play].map(|kind| asset.collider(kind))
            {
                reach.side = reach.side.max(collider.reach());
                reach.up = reach.up.max(collider.offset[1] + collider.size[1]);
                reach.down = reach.down.max(-collider.offset[1]);
            }
        }
        reach
    }
}

/// The cells of one zone that a box covers along one axis.
struct Span {
    zone: i64,
    first: u8,
    last: u8,
}

/// Splits the metre cells from `low` to `high` by their zones.
fn spans(low: i64, high: i64) -> impl Iterator<Item = Span> {
    let zones = low.div_euclid(ZONE_METRES)..=high.div_euclid(ZONE_METRES);
    zones.map(move |zone| {
        let within = |cell: i64| (cell - zone * ZONE_METRES).clamp(0, ZONE_METRES - 1) as u8;
        Span { zone, first: within(low), last: within(high) }
    })
}

#[derive(Debug, Default)]
struct Zone {
    /// Ordered by the metre cell `[x, z, y]` within the zone, so that a row is one range.
    tiles: BTreeSet<([u8; 3], TileId)>,
    version: u64,
}

/// Tiles by id and by place.
#[derive(Debug)]
pub struct Board {
    place: Arc<Place>,
    reach: Reach,
    pages: Arc<BTreeMap<u64, Arc<Vec<PlacedTile>>>>,
    zones: FxHashMap<ZoneKey, Zone>,
    /// The zones' keys as `[x, z, y]`, so that those above each other are one range.
    columns: BTreeSet<[i64; 3]>,
    len: usize,
    version: u64,
}

/// The zone that holds a point.
pub fn zone_of(position: [f64; 3]) -> ZoneKey {
    position.map(|part| (part.floor() as i64).div_euclid(ZONE_METRES))
}

fn cell_of([x, y, z]: [f64; 3]) -> [u8; 3] {
    [x, z, y].map(|part| (part.floor() as i64).rem_euclid(ZONE_METRES) as u8)
}

impl Board {
    /// An empty board.
    pub fn new(place: Arc<Place>) -> Self {
        Self {
            reach: Reach::of(&place),
            place,
            pages: Arc::default(),
            zones: FxHashMap::default(),
            columns: BTreeSet::new(),
            len: 0,
            version: 0,
        }
    }

    /// Takes the sizes of the assets from another version of the place.
    pub fn set_place(&mut self, place: Arc<Place>) {
        self.reach = Reach::of(&place);
        self.place = place;
    }

    /// The place that the board is part of.
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// The number of tiles.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no tiles.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Rises with every change.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The board's [`Self::version`] at a zone's last change, or `None` if the zone is empty.
    pub fn zone_version(&self, key: ZoneKey) -> Option<u64> {
        self.zones.get(&key).map(|zone| zone.version)
    }

    /// The number of the page that holds a tile.
    pub fn page_of(id: TileId) -> u64 {
        id.0 / PAGE_TILES
    }

    /// The tiles of one page, by id.
    pub fn page(&self, number: u64) -> &[PlacedTile] {
        self.pages.get(&number).map_or(&[], |page| page)
    }

    /// One tile.
    pub fn get(&self, id: TileId) -> Option<&PlacedTile> {
        let page = self.page(Self::page_of(id));
        page.binary_search_by_key(&id, |placed| placed.tile.id).ok().map(|at| &page[at])
    }

    /// Adds a tile, or replaces the one with its id.
    pub fn insert(&mut self, placed: PlacedTile) {
        let Tile { id, position, .. } = placed.tile;
        self.remove(id);
        self.version += 1;
        self.len += 1;
        let key = zone_of(position);
        let zone = self.zones.entry(key).or_insert_with(|| {
            self.columns.insert([key[0], key[2], key[1]]);
            Zone::default()
        });
        zone.tiles.insert((cell_of(position), id));
        zone.version = self.version;
        let pages = Arc::make_mut(&mut self.pages);
        let page = Arc::make_mut(pages.entry(Self::page_of(id)).or_default());
        page.insert(page.partition_point(|other| other.tile.id < id), placed);
    }

    /// Removes a tile, if it is there.
    pub(crate) fn remove(&mut self, id: TileId) -> Option<PlacedTile> {
        let number = Self::page_of(id);
        let at = self.page(number).binary_search_by_key(&id, |placed| placed.tile.id).ok()?;
        let pages = Arc::make_mut(&mut self.pages);
        let page = Arc::make_mut(pages.get_mut(&number).expect("the tile was found in this page"));
        let placed = page.remove(at);
        if page.is_empty() {
            pages.remove(&number);
        }
        self.version += 1;
        self.len -= 1;
        let key = zone_of(placed.tile.position);
        let zone = self.zones.get_mut(&key).expect("every tile is in its zone");
        zone.tiles.remove(&(cell_of(placed.tile.position), id));
        zone.version = self.version;
        if zone.tiles.is_empty() {
            self.zones.remove(&key);
            self.columns.remove(&[key[0], key[2], key[1]]);
        }
        Some(placed)
    }

    /// Makes a change.
    pub fn apply(&mut self, change: &Change) {
        for placed in &change.removed {
            self.remove(placed.tile.id);
        }
        for placed in &change.added {
            self.insert(placed.clone());
        }
    }

    /// Every tile as of now, by id. Later changes to the board do not show in it.
    pub fn snapshot(&self) -> impl Iterator<Item = Tile> + Send + use<> {
        let pages = self.pages.clone();
        let mut next_page = 0;
        let pages = std::iter::from_fn(move || {
            let (number, page) = pages.range(next_page..).next()?;
            next_page = number + 1;
            Some(page.clone())
        });
        pages.flat_map(|page| (0..page.len()).map(move |at| page[at].tile.clone()))
    }

    /// The tiles whose position is in one zone.
    pub fn zone_tiles(&self, key: ZoneKey) -> impl Iterator<Item = &Tile> {
        let entries = self.zones.get(&key).into_iter().flat_map(|zone| &zone.tiles);
        entries.filter_map(|(_, id)| Some(&self.get(*id)?.tile))
    }

    /// The box that holds the position of every tile that may reach into `low..high`.
    pub fn widen(&self, low: [f64; 3], high: [f64; 3]) -> [[f64; 3]; 2] {
        let Reach { side, up, down } = self.reach;
        [
            [low[0] - side, low[1] - up, low[2] - side],
            [high[0] + side, high[1] + down, high[2] + side],
        ]
    }

    /// Shows `visit` each tile that may reach into a small box, until it returns `false`.
    pub fn visit_near(&self, low: [f64; 3], high: [f64; 3], mut visit: impl FnMut(&Tile) -> bool) {
        if self.is_empty() {
            return;
        }
        let [low, high] =
            self.widen(low, high).map(|corner| corner.map(|part| part.floor() as i64));
        for xs in spans(low[0], high[0]) {
            for ys in spans(low[1], high[1]) {
                for zs in spans(low[2], high[2]) {
                    if self.visit_cells([&xs, &ys, &zs], &mut visit).is_break() {
                        return;
                    }
                }
            }
        }
    }

    /// The same for all heights above an area, whose corners are `[x, z]`.
    pub fn visit_above(&self, low: [f64; 2], high: [f64; 2], mut visit: impl FnMut(&Tile) -> bool) {
        let [low, high] = self.widen([low[0], 0.0, low[1]], [high[0], 0.0, high[1]]);
        let [low, high] = [low, high].map(|corner| corner.map(|part| part.floor() as i64));
        for xs in spans(low[0], high[0]) {
            for zs in spans(low[2], high[2]) {
                let column = [xs.zone, zs.zone, i64::MIN]..=[xs.zone, zs.zone, i64::MAX];
                for &[_, _, zone] in self.columns.range(column) {
                    let ys = Span { zone, first: 0, last: u8::MAX };
                    if self.visit_cells([&xs, &ys, &zs], &mut visit).is_break() {
                        return;
                    }
                }
            }
        }
    }

    fn visit_cells(
        &self,
        [xs, ys, zs]: [&Span; 3],
        visit: &mut impl FnMut(&Tile) -> bool,
    ) -> ControlFlow<()> {
        let Some(zone) = self.zones.get(&[xs.zone, ys.zone, zs.zone]) else {
            return ControlFlow::Continue(());
        };
        for x in xs.first..=xs.last {
            let row = ([x, zs.first, 0], TileId(0))..=([x, zs.last, u8::MAX], TileId(u64::MAX));
            for ([_, _, y], id) in zone.tiles.range(row) {
                if !(ys.first..=ys.last).contains(y) {
                    continue;
                }
                let placed = self.get(*id).expect("a zone lists only tiles that are on the board");
                if !visit(&placed.tile) {
                    return ControlFlow::Break(());
                }
            }
        }
        ControlFlow::Continue(())
    }
}

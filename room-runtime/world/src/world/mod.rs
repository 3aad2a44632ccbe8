//! The world of one room: the only door to its parts.

use std::collections::BTreeSet;
use std::sync::Arc;

use link::interest::{Audience, Keeper, Team};
use link::mail::Address;
use rules::{
    Author, Board, Change, Edit, Ground, History, MovingTile, MovingTiles, Place, Refusal, Scene,
};
use serde_json::Value;
use wire::{Chunk, ChunkKey, EntityId, EntitySnapshot, Input, Motion, PlayerId, TileId};

use crate::agenda::{Agenda, Sound, Timer};
use crate::board::BoardEditor;
use crate::chunks::{BuiltChunk, Chunks};
use crate::effects::{Effect, Effects, Note, Notes};
use crate::entities::{Entities, ScriptFeed, Totals};
use crate::entity::Entity;
use crate::entity_table::EntityTable;
use crate::listing::Listing;
use crate::mailer::Mailer;
use crate::overrides::{CellOverride, TileOverrides, check_cell};
use crate::past::Past;
use crate::patch::Patch;
use crate::physics::{Physics, Surroundings};
use crate::random::Random;
use crate::raycast::{self, Hit, Ray};
use crate::saved::{Counters, Record, SavedWorld};
use crate::scheduler::Scheduler;
use crate::shapes;
use crate::sight::traits::RANGE_MAX;
use crate::sight::{Explored, Figure, Sight, SightChanges, SightTick, Usage, View};
use crate::steps::{Body, Moved, Stepper, Steps};
use crate::tile_states::TileStates;

/// A client may take moving tiles to be this many ticks further on than they are, which covers jitter.
const STEP_TICKS_AHEAD: u64 = 3;

/// Everything in a room that a game can read or write.
///
/// - A tick calls `advance_clock` first, and `take_written` once all of its writes are done.
/// - The writes between `stage` and `roll_back` leave no trace but their notes. Staging covers what a
///   game can write, so not the board or the loaded chunks, and it does not nest.
/// - After any hook, the room takes the notes and the effects, until `is_settled`.
/// - A save is `counters` and `drain_unsaved`, taken at one moment.
///
/// An error of type `String` is a message for the game's author.
pub struct World {
    place: Arc<Place>,
    tick: u64,
    time_ms: f64,
    unix_ms: u64,
    random: Random,
    is_locked: bool,
    listing: Listing,
    entities: Entities,
    overrides: TileOverrides,
    scheduler: Scheduler,
    mailer: Mailer,
    editor: BoardEditor,
    chunks: Chunks,
    tile_states: TileStates,
    physics: Physics,
    steps: Steps,
    /// The tick at which the present step meets moving tiles.
    step_tick: u64,
    past: Past,
    sight: Sight,
    effects: Effects,
    notes: Notes,
}

/// The way back to where staging began.
#[must_use = "staging ends with `commit` or `roll_back`"]
pub struct Checkpoint {
    random: Random,
    is_locked: bool,
    entity_totals: Totals,
    overridden_cells: usize,
    tile_states_version: u64,
    scheduler: Scheduler,
    mailer: Mailer,
    listing: Listing,
    effect_count: usize,
}

/// The entities that one tick has written.
#[derive(Debug, Default)]
pub struct Written {
    pub changed: Vec<(EntityId, EntitySnapshot)>,
    pub removed: Vec<EntityId>,
}

/// The scene at a tick. It borrows only the fields that it needs, so that others can be written meanwhile.
macro_rules! scene {
    ($world:ident, $tick:expr) => {
        Scene {
            ground: $world.chunks.ground(),
            board: $world.editor.board(),
            moving: $world.tile_states.all(),
            tick: $tick as f64,
        }
    };
}

impl Default for World {
    /// An empty world in the default place.
    fn default() -> Self {
        Self::new(Arc::default(), SavedWorld::default())
    }
}

impl World {
    /// Puts a saved world into `place`, which may be of another version of the game.
    pub fn new(place: Arc<Place>, saved: SavedWorld) -> Self {
        let SavedWorld {
            counters,
            entities,
            overrides,
            mut board,
            tile_states,
            explored,
            agenda,
            alarms,
            listing,
        } = saved;
        board.set_place(place.clone());
        let totals =
            Totals { last_id: counters.last_entity, component_bytes: counters.component_bytes };
        Self {
            tick: counters.tick,
            time_ms: counters.time_ms,
            unix_ms: 0,
            random: Random(counters.random),
            listing: Listing::new(listing),
            mailer: Mailer::default(),
            is_locked: counters.locked,
            entities: Entities::new(entities, totals),
            overrides: TileOverrides::new(overrides, counters.overridden_cells),
            scheduler: Scheduler::new(agenda, alarms, counters.last_sound),
            editor: BoardEditor::new(board, counters.last_tile),
            chunks: Chunks::new(place.clone()),
            tile_states: TileStates::new(tile_states, &place, counters.tick),
            physics: Physics::default(),
            steps: Steps::default(),
            step_tick: counters.tick,
            past: Past::default(),
            sight: Sight::new(explored),
            effects: Effects::default(),
            notes: Notes::default(),
            place,
        }
    }

    pub fn place(&self) -> &Arc<Place> {
        &self.place
    }

    // The clocks, chance, the lock and the lobby.

    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// The room's own clock, which stands still while the room is not running.
    pub fn time_ms(&self) -> f64 {
        self.time_ms
    }

    /// The wall clock, as the room last set it.
    pub fn unix_ms(&self) -> u64 {
        self.unix_ms
    }

    pub fn set_unix_ms(&mut self, unix_ms: u64) {
        self.unix_ms = unix_ms;
    }

    /// Starts the next tick.
    pub fn advance_clock(&mut self) {
        self.tick += 1;
        self.time_ms += self.place.dt() * 1000.0;
    }

    /// A number from 0 up to 1.
    pub fn random(&mut self) -> f64 {
        self.random.draw()
    }

    /// The state of `random`, for an engine that draws in another process.
    pub fn random_source(&self) -> u64 {
        self.random.0
    }

    pub fn set_random_source(&mut self, source: u64) {
        self.random = Random(source);
    }

    /// Whether the game lets no one new take a seat.
    pub fn is_locked(&self) -> bool {
        self.is_locked
    }

    pub fn lock(&mut self) {
        self.is_locked = true;
    }

    pub fn unlock(&mut self) {
        self.is_locked = false;
    }

    /// What the lobby shows of the room, as JSON, if it is listed.
    pub fn listing(&self) -> Option<&Arc<str>> {
        self.listing.meta()
    }

    pub fn set_listing(&mut self, meta: Option<Arc<str>>) {
        self.listing.set(meta);
    }

    // Entities.

    /// Every character and object, the oldest first.
    pub fn entities(&self) -> &EntityTable {
        self.entities.all()
    }

    /// An entity that a game has named, and that may have been removed.
    pub fn require_entity(&self, id: EntityId) -> Result<&Entity, String> {
        self.entities.require(id)
    }

    pub fn spawn_character(&mut self, player: &PlayerId, metres: [f64; 3]) -> EntityId {
        self.entities.spawn_character(player, metres)
    }

    pub fn spawn(&mut self, components: Patch) -> Result<EntityId, String> {
        self.entities.spawn(None, components, &mut self.notes)
    }

    /// Makes a character that has no player. Without a position, it stands at the spawn.
    pub fn spawn_npc(&mut self, mut components: Patch) -> Result<EntityId, String> {
        if self.place.terrain.is_none() {
            return Err(
                "a character needs ground to stand on, and there is no place.terrain".into()
            );
        }
        let [x, z] = self.place.spawn;
        let y = self.ground().footing(x, z).height().unwrap_or(0.0);
        components.entry("position").or_insert_with(|| [x, y, z].into());
        self.entities.spawn(Some(Motion::default()), components, &mut self.notes)
    }

    /// Writes all of the patches, or none.
    pub fn patch(&mut self, patches: Vec<(EntityId, Patch)>) -> Result<(), String> {
        self.entities.patch(patches, &mut self.notes)
    }

    /// Does what a patch of `position` does, without copying the entity. Games do this most.
    pub fn set_position(&mut self, id: EntityId, metres: [f64; 3]) -> Result<(), String> {
        self.entities.set_position(id, metres)
    }

    /// Does what a patch of one number over another does, without copying the entity. If it gives `false` it
    /// has written nothing, and `set_component` must do the write, or say what is wrong with it.
    pub fn set_number(&mut self, id: EntityId, name: &str, number: f64) -> bool {
        self.entities.set_number(id, name, number)
    }

    /// A patch of one component, or of one dotted key.
    pub fn set_component(&mut self, id: EntityId, key: &str, value: Value) -> Result<(), String> {
        self.entities.set(id, key, value, &mut self.notes)
    }

    /// How many more bytes all components together may take.
    pub fn spare_component_bytes(&self) -> usize {
        self.entities.spare_bytes()
    }

    /// Every entity, or those that have a component, the oldest first.
    pub fn objects(&self, component: Option<&str>) -> Vec<EntityId> {
        match component {
            Some(name) => self.entities().with_component(name),
            None => self.entities().iter().map(|(id, _)| id).collect(),
        }
    }

    /// Those of them within `radius` of `centre`, the nearest first.
    pub fn near(
        &mut self,
        centre: [f64; 3],
        radius: f64,
        component: Option<&str>,
    ) -> Vec<EntityId> {
        self.entities.near(centre, radius, component)
    }

    /// The entities written since the last call, for an engine that keeps a copy of them. `None` says
    /// that it must copy them all anew.
    pub fn take_script_feed(&mut self) -> Option<ScriptFeed> {
        self.entities.take_script_feed()
    }

    pub fn despawn(&mut self, id: EntityId) {
        if let Some(entity) = self.entities.get(id) {
            self.sight.handle_despawn(id, entity, self.tick, self.place.dt());
        }
        self.entities.despawn(id);
    }

    /// Gives the entities written since the last call, and adds them to the past that rays can be cast at.
    pub fn take_written(&mut self) -> Written {
        let rewind_ticks = self.place.rewind_ticks().ceil() as u64;
        let oldest = self.tick.saturating_sub(rewind_ticks);
        let entities = self.entities.drain_changed();
        let mut written =
            Written { changed: Vec::with_capacity(entities.len()), removed: Vec::new() };
        for (id, entity) in entities {
            let Some(entity) = entity else {
                self.past.forget(id);
                written.removed.push(id);
                continue;
            };
            if rewind_ticks > 0
                && (entity.is_character() || entity.state.components.contains("physics"))
            {
                self.past.record(id, entity, self.tick, oldest);
            }
            written.changed.push((id, entity.state.clone()));
        }
        written
    }

    // Motion.

    /// A tick that a client claims to have seen, brought within `place.rewindMs`.
    pub fn within_rewind(&self, claimed: Option<f64>) -> f64 {
        let now = self.tick as f64;
        claimed.map_or(now, |tick| tick.clamp((now - self.place.rewind_ticks()).max(0.0), now))
    }

    /// Moves a character by the built-in step.
    pub fn step_character(&mut self, id: EntityId, input: &Input, stepper: Stepper) {
        self.set_step_tick(input);
        self.steps.step(&mut self.entities, scene!(self, self.step_tick), id, input, stepper);
    }

    /// Starts a step of the game's own, and gives what its `move` starts from.
    pub fn begin_step(&mut self, id: EntityId, input: &Input) -> Option<Body> {
        self.set_step_tick(input);
        self.steps.begin(&self.entities, scene!(self, self.step_tick), id, input)
    }

    /// The collision for that step. It also says whether the body ends on a floor.
    pub fn walk(
        &mut self,
        body: Body,
        velocity: [f64; 3],
        seconds: f64,
    ) -> Result<(Body, bool), String> {
        self.steps.walk(scene!(self, self.step_tick), body, velocity, seconds)
    }

    pub fn finish_step(
        &mut self,
        id: EntityId,
        moved: Moved,
        stepper: Stepper,
    ) -> Result<(), String> {
        self.steps.finish(&mut self.entities, scene!(self, self.step_tick), id, moved, stepper)
    }

    /// A step meets moving tiles where its client did, or else it could never be predicted.
    fn set_step_tick(&mut self, input: &Input) {
        self.step_tick = input.step_tick.map_or(self.tick, |claimed| {
            let oldest = self.within_rewind(Some(0.0)).ceil() as u64;
            claimed.clamp(oldest, self.tick + STEP_TICKS_AHEAD)
        });
    }

    /// The characters without a player, the oldest first.
    pub(crate) fn npcs(&self) -> impl Iterator<Item = EntityId> {
        self.entities.npcs()
    }

    /// Those of them that the game has not driven since the last call.
    pub fn take_undriven(&mut self) -> Vec<EntityId> {
        self.steps.take_undriven(&mut self.entities)
    }

    /// The chunks in which characters have been put back on the ground since the last call.
    pub fn take_rescues(&mut self) -> Vec<ChunkKey> {
        self.steps.take_rescues()
    }

    /// Runs one tick of the rigid bodies, and returns those that have come to rest.
    pub fn step_physics(&mut self, characters: impl Iterator<Item = EntityId>) -> Vec<EntityId> {
        let around = Surroundings {
            place: &self.place,
            chunks: &self.chunks,
            board: self.editor.board(),
            tile_states: &self.tile_states,
            tick: self.tick,
        };
        let characters = characters.chain(self.npcs().collect::<Vec<_>>());
        self.physics.step(&mut self.entities, around, characters)
    }

    /// The first thing along a ray.
    pub fn raycast(&self, ray: &Ray) -> Result<Option<Hit>, String> {
        let tick = self.within_rewind(ray.at);
        let earlier = |id| if tick < self.tick as f64 { self.past.at(id, tick) } else { None };
        raycast::cast(ray, &self.entities, scene!(self, self.tick), earlier)
    }

    /// The face that points up, if the object is a die.
    pub fn die_face(&self, id: EntityId) -> Result<Option<u8>, String> {
        Ok(shapes::top_face(self.entities.require(id)?))
    }

    // The board.

    pub fn board(&self) -> &Board {
        self.editor.board()
    }

    /// Applies one player's edit. An undo or a redo takes its step from `history`.
    pub fn edit_board(
        &mut self,
        edit: &Edit,
        history: &History,
        author: Author,
    ) -> Result<Change, Refusal> {
        let change = self.editor.apply(edit, history, author)?;
        for placed in change.added.iter().chain(&change.removed) {
            let [x, _, z] = placed.tile.position;
            self.sight.handle_built([x, z], self.place.asset(&placed.tile.asset).reach_in_states());
        }
        change.removed.iter().for_each(|placed| self.tile_states.remove(placed.tile.id));
        Ok(change)
    }

    /// The tiles that have a state.
    pub fn moving_tiles(&self) -> &MovingTiles {
        self.tile_states.all()
    }

    pub fn set_tile_state(&mut self, id: TileId, state: Option<&str>) -> Result<(), String> {
        self.tile_states.set(self.editor.board(), id, state, self.tick)
    }

    /// The tiles whose states have been written since the last call.
    pub fn drain_tile_states(&mut self) -> impl Iterator<Item = TileId> {
        self.tile_states.drain_changed()
    }

    // Sight.

    /// Which entities use the components for sight.
    pub fn sight_usage(&self) -> &Usage {
        self.entities.usage()
    }

    /// Works out who sees what. From the first call on, each tick must make one, after `take_written`.
    /// Only the teams that are `watching` look for concealed entities.
    pub fn update_sight(&mut self, written: &Written, watching: &BTreeSet<Team>) -> SightChanges {
        let changed = written.changed.iter().map(|(id, _)| *id);
        self.sight.handle_tick(SightTick {
            view: View { scene: scene!(self, self.tick), moves: self.tile_states.moves(self.tick) },
            entities: self.entities.all(),
            written: &changed.chain(written.removed.iter().copied()).collect::<Vec<_>>(),
            watching,
            notes: &mut self.notes,
        })
    }

    /// Whether any part of the target is within `range` and in line of sight.
    pub fn can_see(&mut self, looker: Figure, range: f64, target: &Figure) -> bool {
        let view =
            View { scene: scene!(self, self.tick), moves: self.tile_states.moves(self.tick) };
        self.sight.can_see(view, looker, range.min(RANGE_MAX), target)
    }

    /// Who was sent an entity at the last `update_sight`, or until that found it removed.
    pub fn audience_of(&self, id: EntityId) -> Option<(&Audience, &Keeper)> {
        self.sight.audience_of(id)
    }

    /// The entities that saw for a team at the last `update_sight`.
    pub(crate) fn eyes(&self) -> impl Iterator<Item = EntityId> {
        self.sight.eyes()
    }

    pub fn explored(&self) -> &Explored {
        self.sight.fog().explored()
    }

    /// Makes a team forget what it has explored. This is not staged.
    pub fn reset_fog(&mut self, team: &Team) {
        self.sight.reset_fog(team);
    }

    // Terrain.

    pub fn ground(&self) -> &Ground {
        self.chunks.ground()
    }

    /// This rises when a chunk or a collider comes, goes or changes.
    pub fn terrain_version(&self) -> u64 {
        self.chunks.version()
    }

    /// The tile in a cell. It is `None` if the cell is empty, off the map, or not generated yet.
    pub fn tile(&self, cell: [i64; 2]) -> Option<Arc<str>> {
        check_cell(&self.place, cell, None).ok()?;
        let key = self.ground().grid().chunk_of(cell);
        let index = self.ground().grid().index_of(cell);
        if let Some(overrides) = self.overrides.of_chunk(key)
            && let Some(tile) = overrides.get(&(index as u16))
        {
            return tile.clone();
        }
        match &**self.chunks.generated(key)? {
            Chunk::Tilemap(chunk) => chunk.get(index).cloned(),
            Chunk::Heightfield(_) => None,
        }
    }

    /// `tile` shows the override at once. The ground shows it when terrain is next streamed.
    pub fn override_tile(&mut self, cell: [i64; 2], with: CellOverride) -> Result<(), String> {
        self.overrides.set(&self.place, cell, with)
    }

    /// How many chunks of terrain are loaded.
    pub fn chunk_count(&self) -> usize {
        self.chunks.keys().len()
    }

    pub(crate) fn chunks(&self) -> &Chunks {
        &self.chunks
    }

    pub(crate) fn load_chunk(&mut self, built: BuiltChunk, has_collider: bool) {
        note_chunk(&mut self.sight, &self.chunks, built.key());
        let overrides = self.overrides.of_chunk(built.key());
        self.chunks.insert(built, overrides, has_collider);
    }

    pub(crate) fn unload_chunk(&mut self, key: ChunkKey) {
        note_chunk(&mut self.sight, &self.chunks, key);
        self.chunks.remove(key);
    }

    pub(crate) fn drop_terrain_colliders(&mut self) {
        self.chunks.drop_colliders();
    }

    pub(crate) fn apply_changed_overrides(&mut self) {
        for (key, overrides) in self.overrides.drain_changed() {
            note_chunk(&mut self.sight, &self.chunks, key);
            self.chunks.replace_overrides(key, overrides);
        }
    }

    // Timers and sounds.

    pub fn agenda(&self) -> &Agenda {
        self.scheduler.agenda()
    }

    pub fn scheduler(&mut self) -> &mut Scheduler {
        &mut self.scheduler
    }

    pub fn set_timer(&mut self, name: String, timer: Timer) -> Result<(), String> {
        self.scheduler.set_timer(name, timer)
    }

    pub fn set_alarm(&mut self, name: String, alarm: Timer) -> Result<(), String> {
        self.scheduler.set_alarm(name, alarm)
    }

    pub fn clear_timer(&mut self, name: &str) {
        self.scheduler.clear(name);
    }

    /// Removes or rewinds the first alarm that is due, and returns its name and its data.
    pub fn fire_alarm(&mut self) -> Option<(String, Arc<str>)> {
        self.scheduler.fire_alarm(self.unix_ms)
    }

    /// The names of the timers that are due, the earliest first.
    pub fn due_timers(&self) -> Vec<String> {
        self.scheduler.due_timers(self.time_ms)
    }

    /// Removes or rewinds a timer and returns its data, unless it is no longer due.
    pub fn fire_timer(&mut self, name: &str) -> Option<Arc<str>> {
        self.scheduler.fire_timer(name, self.time_ms)
    }

    /// Tells the players to play a sound, and returns its id.
    pub fn play_sound(&mut self, sound: Sound) -> Result<u64, String> {
        let id = self.scheduler.next_sound_id();
        self.effects.push(Effect::Sound(id, sound.clone()))?;
        self.scheduler.start_sound(id, sound);
        Ok(id)
    }

    pub fn stop_sound(&mut self, id: u64) -> Result<(), String> {
        self.scheduler.stop_sound(id);
        self.effects.push(Effect::SoundStop(id))
    }

    /// Removes one sound that has played to its end, and returns it with its id.
    pub fn take_ended_sound(&mut self) -> Option<(u64, Sound)> {
        self.scheduler.take_ended_sound(self.time_ms)
    }

    // Mail.

    pub fn mailer(&mut self) -> &mut Mailer {
        &mut self.mailer
    }

    /// Leaves a message for the next save, and returns its id. `data` is JSON.
    pub fn send_mail(&mut self, to: Address, name: String, data: String) -> Result<String, String> {
        let message = self.mailer.compose(to, name, data, self.unix_ms)?;
        let id = message.id.clone();
        self.effects.push(Effect::Mail(message))?;
        Ok(id)
    }

    // Effects and notes.

    pub fn add_effect(&mut self, effect: Effect) -> Result<(), String> {
        self.effects.push(effect)
    }

    pub fn add_note(&mut self, note: Note) {
        self.notes.push(note);
    }

    /// Adds a warning, unless there has been one about this field.
    pub fn warn_once(&mut self, field: String, text: String) {
        self.notes.warn_once(field, text);
    }

    /// Whether no effect and no note is waiting.
    pub fn is_settled(&self) -> bool {
        self.effects.len() == 0 && self.notes.is_empty()
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        self.effects.take()
    }

    pub fn take_notes(&mut self) -> Vec<Note> {
        self.notes.take()
    }

    // Staging.

    /// Starts a run of writes that can be taken back.
    pub fn stage(&mut self) -> Checkpoint {
        Checkpoint {
            random: self.random,
            is_locked: self.is_locked,
            entity_totals: self.entities.stage(),
            overridden_cells: self.overrides.stage(),
            tile_states_version: self.tile_states.stage(),
            scheduler: self.scheduler.clone(),
            mailer: self.mailer.clone(),
            listing: self.listing.clone(),
            effect_count: self.effects.len(),
        }
    }

    /// Keeps the staged writes.
    pub fn commit(&mut self, _: Checkpoint) {
        self.entities.commit();
        self.overrides.commit();
        self.tile_states.commit();
    }

    /// Takes the staged writes back.
    pub fn roll_back(&mut self, checkpoint: Checkpoint) {
        self.random = checkpoint.random;
        self.is_locked = checkpoint.is_locked;
        self.entities.roll_back(checkpoint.entity_totals);
        self.overrides.roll_back(checkpoint.overridden_cells);
        self.tile_states.roll_back(checkpoint.tile_states_version);
        self.scheduler = checkpoint.scheduler;
        self.mailer = checkpoint.mailer;
        self.listing = checkpoint.listing;
        self.effects.truncate(checkpoint.effect_count);
    }

    // Saving.

    pub fn counters(&self) -> Counters {
        let totals = self.entities.totals();
        Counters {
            tick: self.tick,
            time_ms: self.time_ms,
            last_entity: totals.last_id,
            last_sound: self.scheduler.last_sound(),
            last_tile: self.editor.last_tile(),
            random: self.random.0,
            locked: self.is_locked,
            component_bytes: totals.component_bytes,
            overridden_cells: self.overrides.cell_count(),
        }
    }

    /// Whether a save is worth making. A change of the counters alone is not.
    pub fn has_unsaved(&self) -> bool {
        self.entities.has_unsaved()
            || self.overrides.has_unsaved()
            || self.editor.has_unsaved()
            || self.tile_states.has_unsaved()
            || self.sight.fog().has_unsaved()
            || self.scheduler.has_unsaved()
            || self.listing.has_unsaved()
    }

    /// Hands each record that has changed since the last call to `save`.
    pub fn drain_unsaved(&mut self, mut save: impl FnMut(Record<'_>)) {
        for (id, entity) in self.entities.drain_unsaved() {
            save(Record::Entity(id, entity));
        }
        for (key, overrides) in self.overrides.drain_unsaved() {
            save(Record::Overrides(key, overrides));
        }
        for (number, tiles) in self.editor.drain_unsaved() {
            save(Record::Page(number, tiles));
        }
        for (id, tile) in self.tile_states.drain_unsaved(self.tick) {
            save(Record::TileState(id, tile.map(MovingTile::record)));
        }
        for (team, key, square) in self.sight.fog_mut().drain_unsaved() {
            save(Record::Explored(team, key, square));
        }
        if let Some(agenda) = self.scheduler.take_unsaved_agenda() {
            save(Record::Agenda(agenda));
        }
        if let Some(alarms) = self.scheduler.take_unsaved_alarms() {
            save(Record::Alarms(alarms));
        }
        if self.listing.has_unsaved() {
            self.listing.mark_saved();
            save(Record::Listing(self.listing.meta().map(AsRef::as_ref)));
        }
    }
}

/// Tells sight that a chunk comes, goes or changes.
fn note_chunk(sight: &mut Sight, chunks: &Chunks, key: ChunkKey) {
    let grid = chunks.ground().grid();
    sight.handle_built(grid.centre_of(key), grid.side as f64 / 2.0);
}

#[cfg(test)]
mod tests;

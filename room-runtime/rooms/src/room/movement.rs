//! Characters: their inputs, their rescue, and the terrain that follows them.

use std::sync::Arc;

use link::worker::{Conn, Outbound, RoomOutput};
use rules::{Character, Footing};
use wire::{Chunk, EntityId, Input};

use super::Room;
use crate::script::Arg;
use crate::terrain::{around, distance};

/// A character whose inputs have stopped for this many seconds falls without them.
const INPUT_PATIENCE: f64 = 0.25;
/// A character this many metres under the ground is put back.
const SINK_MAX: f64 = 0.5;
/// Chunks sent to one connection in one tick, so that a move does not send them all at once.
const CHUNKS_PER_TICK: usize = 4;

impl Room {
    pub(super) fn queue_input(&mut self, at: usize, input: Input) {
        if self.players[at].connection.as_mut().is_some_and(|own| own.inputs.push(input)) {
            self.shared.metrics.inputs_dropped_total.inc();
        }
    }

    pub(super) fn move_characters(&mut self) {
        for at in 0..self.players.len() {
            let player = &mut self.players[at];
            player.ticks_without_input = player.ticks_without_input.saturating_add(1);
            if let Some(connection) = &mut player.connection {
                connection.inputs.handle_tick(self.world.scalars.tick);
            }
            let mut ack = None;
            while let Some((conn, input)) = self.next_input(at) {
                ack = Some((conn, input.seq));
                self.apply_input(at, &input);
            }
            self.acks.extend(ack);

            let player = &self.players[at];
            if let Some(id) = player.entity
                && f64::from(player.ticks_without_input) * self.world.place.dt() > INPUT_PATIENCE
            {
                self.step_character(id, &Input::default(), true);
            }
        }
    }

    fn next_input(&mut self, at: usize) -> Option<(Conn, Input)> {
        let connection = self.players[at].connection.as_mut()?;
        Some((connection.conn, connection.inputs.poll()?))
    }

    fn apply_input(&mut self, at: usize, input: &Input) {
        self.players[at].ticks_without_input = 0;
        if let Some(id) = self.players[at].entity {
            self.step_character(id, input, false);
        }
        if self.script.exports.on_input {
            let player = self.players[at].id.clone();
            let [x, z] = rules::clamp_to_unit(input.movement).map(Arg::Number);
            let (seq, jump) = (Arg::Number(input.seq as f64), Arg::Number(input.jump.into()));
            let (yaw, data) = (
                input.yaw.map_or(Arg::Missing, Arg::Number),
                input.data.as_deref().map(|data| data.get()),
            );
            self.run_hook(
                "onInput",
                &[Arg::Text(player.as_str()), seq, x, z, yaw, jump, data.into()],
            );
        }
    }

    /// A step that `is_push` is one that the client does not know of.
    fn step_character(&mut self, id: EntityId, input: &Input, is_push: bool) {
        let world = &mut *self.world;
        let Some(before) = world.entities.get(id).and_then(|entity| Character::of(&entity.state))
        else {
            return;
        };
        let mut after = before;
        self.mover.step(&mut after, input, &world.ground, &world.board);
        let Some(entity) = (after != before).then(|| world.entities.get_mut(id)).flatten() else {
            return;
        };
        after.motion.pushes += i64::from(is_push);
        (entity.state.position, entity.state.motion) = (after.position, Some(after.motion));

        let [x, y, z] = after.metres();
        if let Footing::Hollow(height) | Footing::Firm(height) = world.ground.footing(x, z)
            && y < height - SINK_MAX
        {
            entity.teleport([x, height, z]);
            self.terrain.handle_rescue(world.ground.grid().chunk_at(x, z), world, self.now);
        }
    }

    pub(super) fn stream_terrain(&mut self) {
        if self.world.place.terrain.is_none() {
            return;
        }
        self.terrain.stream_around(self.anchors(), &mut self.world);
        for key in self.world.overrides.drain_changed().map(|(key, _)| key).collect::<Vec<_>>() {
            self.terrain.handle_overridden(key, &mut self.world);
        }
        (0..self.players.len()).for_each(|at| _ = self.send_chunks(at));
    }

    fn send_chunks(&mut self, at: usize) -> Option<()> {
        let (player, ground, radius) =
            (&mut self.players[at], &self.world.ground, self.terrain.radius);
        let connection = player.connection.as_mut()?;
        let [x, _, z] = self.world.entities.get(player.entity?)?.state.metres();
        let here = ground.grid().chunk_at(x, z);
        if connection.chunks_as_of == Some((here, self.terrain.version)) {
            return None;
        }

        connection.chunks.retain(|key, _| distance(here, *key) <= radius + 1);
        let is_news = |chunk: &&Arc<Chunk>| {
            connection
                .chunks
                .get(&chunk.key())
                .is_none_or(|sent| !Arc::ptr_eq(sent, chunk) && sent != *chunk)
        };
        let mut news: Vec<_> =
            around(here, radius).filter_map(|key| ground.chunk(key)).filter(is_news).collect();
        let (grid, cell) = (ground.grid(), ground.grid().cell_at(x, z));
        news.sort_by_key(|chunk| {
            let first = grid.first_cell(chunk.key());
            (0..2).map(|axis| (first[axis] + grid.side / 2 - cell[axis]).pow(2)).sum::<i64>()
        });
        connection.chunks_as_of =
            (news.len() <= CHUNKS_PER_TICK).then_some((here, self.terrain.version));
        for chunk in news.into_iter().take(CHUNKS_PER_TICK) {
            connection.chunks.insert(chunk.key(), chunk.clone());
            self.out.push(Outbound::Room(
                self.id.clone(),
                RoomOutput::Chunk(connection.conn, chunk.clone()),
            ));
        }
        Some(())
    }
}

//! One player's undo and redo stacks.

use std::collections::BTreeMap;
use std::sync::Arc;

use wire::{Tile, TileId};

use crate::board::Change;

/// Every step is saved with its room, so a stack has an end.
const STEPS_MAX: usize = 100;

/// Which way a step leads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stack {
    Undo,
    Redo,
}

/// One end of a stack.
#[derive(Clone, Copy)]
enum End {
    Oldest,
    Newest,
}

/// What takes one change back.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    pub remove: Vec<TileId>,
    pub restore: Vec<Tile>,
}

impl Step {
    fn tiles(&self) -> usize {
        self.remove.len() + self.restore.len()
    }
}

/// Steps are numbered in the order of their making, so each can be saved by itself.
#[derive(Debug, Clone, Default)]
pub struct History {
    stacks: [BTreeMap<u64, Arc<Step>>; 2],
    tiles: usize,
}

impl History {
    /// The step that an undo or a redo would take.
    pub(crate) fn top(&self, stack: Stack) -> Option<&Step> {
        self.stacks[stack as usize].last_key_value().map(|(_, step)| &**step)
    }

    /// One step, by its number.
    pub fn get(&self, stack: Stack, number: u64) -> Option<&Step> {
        self.stacks[stack as usize].get(&number).map(|step| &**step)
    }

    /// The tiles that all steps name, as a measure of memory.
    pub fn tiles(&self) -> usize {
        self.tiles
    }

    /// Puts a saved step back.
    pub fn insert(&mut self, stack: Stack, number: u64, step: Step) {
        self.tiles += step.tiles();
        self.stacks[stack as usize].insert(number, Arc::new(step));
    }

    /// Notes a change that this player made; `reverted` names the stack if it was an undo or a
    /// redo. `touched` is told of each step that comes or goes.
    pub fn record(
        &mut self,
        reverted: Option<Stack>,
        change: &Change,
        mut touched: impl FnMut(Stack, u64),
    ) {
        let onto = match reverted {
            Some(Stack::Undo) => Stack::Redo,
            Some(Stack::Redo) | None => Stack::Undo,
        };
        if let Some(stack) = reverted {
            self.pop(stack, End::Newest, &mut touched);
        } else {
            // After a new edit, nothing can be redone.
            while !self.stacks[Stack::Redo as usize].is_empty() {
                self.pop(Stack::Redo, End::Newest, &mut touched);
            }
        }

        let number = self.stacks[onto as usize].last_key_value().map_or(0, |(last, _)| last + 1);
        let remove = change.added.iter().map(|placed| placed.tile.id).collect();
        let restore = change.removed.iter().map(|placed| placed.tile.clone()).collect();
        self.insert(onto, number, Step { remove, restore });
        touched(onto, number);
        if self.stacks[onto as usize].len() > STEPS_MAX {
            self.pop(onto, End::Oldest, &mut touched);
        }
    }

    /// Drops the step that lies farthest away. `false` if there is none.
    pub fn forget_oldest(&mut self, mut touched: impl FnMut(Stack, u64)) -> bool {
        for stack in [Stack::Undo, Stack::Redo] {
            if !self.stacks[stack as usize].is_empty() {
                self.pop(stack, End::Oldest, &mut touched);
                return true;
            }
        }
        false
    }

    fn pop(&mut self, stack: Stack, end: End, touched: &mut impl FnMut(Stack, u64)) {
        let steps = &mut self.stacks[stack as usize];
        let popped = match end {
            End::Oldest => steps.pop_first(),
            End::Newest => steps.pop_last(),
        };
        // A client that has missed commits may see an undo of a step that it does not have.
        let Some((number, step)) = popped else { return };
        self.tiles -= step.tiles();
        touched(stack, number);
    }
}

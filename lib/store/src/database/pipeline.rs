//! Statements that share a round trip, so that a transaction's time does not follow its size.

use super::row::{Param, Row};

/// One statement, with its parameters.
pub(crate) struct Statement<'a> {
    pub sql: &'a str,
    pub params: Vec<Param<'a>>,
}

/// Statements that run in order, without waiting for each other's answers.
#[derive(Default)]
pub(crate) struct Pipeline<'a>(Vec<Statement<'a>>);

impl<'a> Pipeline<'a> {
    /// Adds a statement, and returns the place of its answer.
    pub(crate) fn push(&mut self, sql: &'a str, params: Vec<Param<'a>>) -> Slot {
        self.0.push(Statement { sql, params });
        Slot(self.0.len() - 1)
    }

    pub(crate) fn statements(&self) -> &[Statement<'a>] {
        &self.0
    }
}

/// Names one statement of a pipeline.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Slot(usize);

/// The rows that each statement of a pipeline gave.
pub(crate) struct Answers(Vec<Vec<Row>>);

impl Answers {
    pub(crate) fn new(rows: Vec<Vec<Row>>) -> Self {
        Self(rows)
    }

    pub(crate) fn rows(&mut self, slot: Slot) -> Vec<Row> {
        std::mem::take(&mut self.0[slot.0])
    }

    pub(crate) fn row(&mut self, slot: Slot) -> Option<Row> {
        self.0[slot.0].pop()
    }
}

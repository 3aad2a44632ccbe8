//! Runs transactions on either database, and lets a test fail one at any of its moments.

mod backend;
mod pipeline;
mod row;

use std::sync::Arc;

pub(crate) use self::backend::{Access, Backend, Dialect, LockWait, Transaction};
pub(crate) use self::pipeline::{Answers, Pipeline, Slot, Statement};
pub(crate) use self::row::{Cell, Param, Row, params, to_json};
use crate::error::StoreError;

/// Where a transaction can fail.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// It has done nothing yet.
    Begin,
    /// Its work is done, and is rolled back.
    Commit,
    /// It has committed, and the caller is told otherwise.
    Reply,
}

/// Says whether a transaction fails at a moment.
pub(crate) type Interceptor = Arc<dyn Fn(Moment) -> Result<(), StoreError> + Send + Sync>;

/// A handle on a database. Its clones share their connections.
#[derive(Clone)]
pub(crate) struct Database {
    backend: Arc<dyn Backend>,
    lock_wait: LockWait,
    interceptor: Option<Interceptor>,
}

impl Database {
    pub(crate) fn new(backend: Arc<dyn Backend>) -> Self {
        Self { backend, lock_wait: LockWait::Usual, interceptor: None }
    }

    pub(crate) fn with_short_lock_wait(&self) -> Self {
        Self { lock_wait: LockWait::Short, ..self.clone() }
    }

    pub(crate) fn intercepted(&self, interceptor: Interceptor) -> Self {
        Self { interceptor: Some(interceptor), ..self.clone() }
    }

    /// Commits what `work` does, or rolls it back if `work` fails.
    pub(crate) fn transact<T>(
        &self,
        access: Access,
        work: impl FnOnce(&mut dyn Transaction) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let mut tx = self.open(access)?;
        let result = work(&mut *tx)?;
        self.commit(tx, &Pipeline::default())?;
        Ok(result)
    }

    /// Begins a transaction that ends in [`Self::commit`]. On PostgreSQL this costs no round trip.
    pub(crate) fn open(&self, access: Access) -> Result<Box<dyn Transaction + '_>, StoreError> {
        self.intercept(Moment::Begin)?;
        self.begin(access)
    }

    /// Runs a transaction's last statements, and commits it.
    pub(crate) fn commit(
        &self,
        tx: Box<dyn Transaction + '_>,
        last: &Pipeline<'_>,
    ) -> Result<Answers, StoreError> {
        self.intercept(Moment::Commit)?;
        let answers = tx.commit(last)?;
        self.intercept(Moment::Reply)?;
        Ok(answers)
    }

    /// A whole transaction in one round trip. See [`Transaction::run`] for what it may hold.
    pub(crate) fn run(&self, access: Access, all: &Pipeline<'_>) -> Result<Answers, StoreError> {
        self.commit(self.open(access)?, all)
    }

    /// The same, for statements that must stand or fall together. It costs one more round trip, and
    /// still holds no lock while it waits for its caller.
    pub(crate) fn run_atomically(
        &self,
        access: Access,
        all: &Pipeline<'_>,
    ) -> Result<Answers, StoreError> {
        let mut tx = self.open(access)?;
        tx.run(&Pipeline::default())?;
        self.commit(tx, all)
    }

    pub(crate) fn warm_up(&self) {
        self.backend.warm_up();
    }

    /// Begins a transaction that the caller commits. No interceptor is asked about it.
    pub(crate) fn begin(&self, access: Access) -> Result<Box<dyn Transaction + '_>, StoreError> {
        self.backend.begin(access, self.lock_wait)
    }

    fn intercept(&self, moment: Moment) -> Result<(), StoreError> {
        match &self.interceptor {
            Some(interceptor) => interceptor(moment),
            None => Ok(()),
        }
    }
}

//! Runs transactions on either database, and lets a test fail one at any of its moments.

mod backend;
mod row;

use std::sync::Arc;

pub(crate) use self::backend::{Access, Backend, Dialect, LockWait, Transaction};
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
        self.intercept(Moment::Begin)?;
        let mut tx = self.begin(access)?;
        let result = work(&mut *tx)?;
        self.intercept(Moment::Commit)?;
        tx.commit()?;
        self.intercept(Moment::Reply)?;
        Ok(result)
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

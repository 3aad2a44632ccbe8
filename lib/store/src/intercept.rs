//! Ways to make a store fail, for tests and simulations.

use std::sync::Arc;

use crate::database::Access;
use crate::{Store, StoreError};

/// Where a transaction can fail.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    Begin,
    /// Its work is done, and is rolled back.
    Commit,
    /// It has committed, and the caller is told otherwise.
    Reply,
}

pub(crate) type Interceptor = Arc<dyn Fn(Moment) -> Result<(), StoreError> + Send + Sync>;

impl Store {
    /// The same store, with `fail` asked at each moment of each transaction.
    pub fn intercepted(
        &self,
        fail: impl Fn(Moment) -> Result<(), StoreError> + Send + Sync + 'static,
    ) -> Self {
        Self { interceptor: Some(Arc::new(fail)), ..self.clone() }
    }

    /// Runs statements behind roomd's back, to damage a row or to mend it.
    pub fn tamper(&self, sql: &str) -> Result<(), StoreError> {
        self.transact(Access::Durable, |transaction| transaction.script(sql))
    }

    pub(crate) fn pass(&self, moment: Moment) -> Result<(), StoreError> {
        self.interceptor.as_ref().map_or(Ok(()), |fail| fail(moment))
    }
}

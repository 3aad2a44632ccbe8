//! A bounded pool of connections to whichever of a URL's servers takes writes.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio_postgres::Client;

use super::connection::{CONNECT_PATIENCE, Connection, Failure};
use super::url::Target;
use crate::StoreError;
use crate::database::Access;

const CONNECTIONS_MAX: usize = 8;
const BORROW_PATIENCE: Duration = Duration::from_secs(5);
/// A firewall may have forgotten an older connection without a word.
const IDLE_MAX: Duration = Duration::from_secs(60);

#[derive(Default)]
struct Stock {
    /// With the time of their return, the newest last. All lead to `server`.
    idle: Vec<(Connection, Instant)>,
    lent: usize,
    /// The server that new connections try first.
    server: usize,
}

pub(super) struct Pool {
    target: Target,
    stock: Mutex<Stock>,
    returned: Condvar,
}

impl Pool {
    pub(super) fn new(target: Target) -> Self {
        Self { target, stock: Mutex::default(), returned: Condvar::new() }
    }

    /// Lends a connection on which `opening` has run.
    pub(super) fn lend(&self, access: Access, opening: &str) -> Result<Loan<'_>, StoreError> {
        let mut loan = self.wait_for_turn()?;
        let open = |loan: &mut Loan<'_>| {
            loan.run(CONNECT_PATIENCE, async |client| client.batch_execute(opening).await)
        };
        if loan.connection.is_some() {
            if open(&mut loan).is_ok() {
                return Ok(loan);
            }
            // The server has restarted or moved, so the others are dead too.
            self.stock.lock().idle.clear();
        }
        loan.connection = Some(self.connect(access).map_err(|error| self.name(error))?);
        open(&mut loan).map(|()| loan)
    }

    /// Tries each server in turn. Only a read, such as a backup, makes do with a standby.
    fn connect(&self, access: Access) -> Result<Connection, StoreError> {
        let (first, count) = (self.stock.lock().server, self.target.servers.len());
        let (mut fallback, mut failures) = (None, Vec::new());
        for server in (first..count).chain(0..first) {
            match Connection::open(&self.target, server) {
                Ok(connection) if connection.takes_writes != self.target.wants_standby => {
                    self.prefer(server);
                    return Ok(connection);
                }
                Ok(connection) => {
                    fallback = Some(connection);
                    failures.push((server, StoreError::Unavailable("it takes no writes".into())));
                }
                Err(error) => failures.push((server, error)),
            }
        }
        fallback.filter(|_| access == Access::Read).ok_or_else(|| self.summarise(failures))
    }

    /// Waiting may help unless every server has given a reason that someone must fix.
    fn summarise(&self, mut failures: Vec<(usize, StoreError)>) -> StoreError {
        if failures.len() == 1 {
            return failures.remove(0).1;
        }
        let describe = |(server, error): &(usize, StoreError)| {
            format!("{}: {error}", self.target.servers[*server].name())
        };
        let causes = failures.iter().map(describe).collect::<Vec<_>>().join("; ");
        if failures.iter().all(|(_, error)| matches!(error, StoreError::Unusable(_))) {
            StoreError::Unusable(causes)
        } else {
            StoreError::Unavailable(causes)
        }
    }

    fn prefer(&self, server: usize) {
        let mut stock = self.stock.lock();
        stock.server = server;
        stock.idle.retain(|(connection, _)| connection.server == server);
    }

    /// A server that falls silent may be frozen, or be a deposed primary that waits for its standby.
    /// So its other connections are dropped, and it is the last to be tried again.
    fn handle_silence(&self, server: usize) {
        let mut stock = self.stock.lock();
        if stock.server == server {
            stock.server = (server + 1) % self.target.servers.len();
            stock.idle.clear();
        }
    }

    fn wait_for_turn(&self) -> Result<Loan<'_>, StoreError> {
        let mut stock = self.stock.lock();
        self.returned.wait_while_for(
            &mut stock,
            |stock| stock.lent >= CONNECTIONS_MAX,
            BORROW_PATIENCE,
        );
        if stock.lent >= CONNECTIONS_MAX {
            return Err(self.name(StoreError::Unavailable("every connection is busy".into())));
        }
        stock.lent += 1;
        stock.idle.retain(|(_, since)| since.elapsed() < IDLE_MAX);
        let connection = stock.idle.pop().map(|(connection, _)| connection);
        Ok(Loan { pool: self, connection, is_clean: false })
    }

    pub(super) fn name(&self, error: StoreError) -> StoreError {
        error.map_cause(|cause| format!("cannot use PostgreSQL at {}: {cause}", self.target.label))
    }
}

/// Unless it is given back, dropping it closes the connection, and the server rolls back.
pub(super) struct Loan<'a> {
    pool: &'a Pool,
    connection: Option<Connection>,
    is_clean: bool,
}

impl Loan<'_> {
    /// Any failure closes the connection, so nothing can commit after a statement has failed.
    pub(super) fn run<T>(
        &mut self,
        patience: Duration,
        work: impl AsyncFnOnce(&Client) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T, StoreError> {
        let Some(connection) = &self.connection else {
            return Err(self
                .pool
                .name(StoreError::Unavailable("the transaction has failed".into())));
        };
        let result = connection.run(patience, work);
        if let Err(Failure::Silent(_)) = result {
            self.pool.handle_silence(connection.server);
        }
        if result.is_err() {
            self.connection = None;
        }
        result.map_err(|failure| self.pool.name(failure.into()))
    }

    /// Fails if the server gave a warning during the last `run`.
    pub(super) fn refuse_warning(&self) -> Result<(), StoreError> {
        match self.connection.as_ref().and_then(Connection::last_warning) {
            Some(warning) => Err(self.pool.name(StoreError::Unavailable(warning))),
            None => Ok(()),
        }
    }

    /// The connection is outside any transaction.
    pub(super) fn give_back(mut self) {
        self.is_clean = true;
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let connection = self.connection.take();
        let mut stock = self.pool.stock.lock();
        let is_reusable = |connection: &Connection| {
            let is_wanted = connection.takes_writes != self.pool.target.wants_standby;
            self.is_clean && is_wanted && connection.server == stock.server
        };
        if let Some(connection) = connection.filter(is_reusable) {
            stock.idle.push((connection, Instant::now()));
        }
        stock.lent -= 1;
        self.pool.returned.notify_one();
    }
}

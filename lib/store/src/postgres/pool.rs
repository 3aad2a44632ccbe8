//! A bounded pool of connections to whichever of a URL's servers takes writes.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::connection::{CONNECT_TIMEOUT, Connection, Failure};
use super::exchange::{Request, Work};
use super::target::Target;
use crate::database::{Access, Row};
use crate::error::StoreError;

/// This covers the calls that one process makes at once, and keeps a fleet within a server's limit.
const CONNECTIONS_MAX: usize = 8;
/// This many connections are kept open, because opening one takes several round trips.
const WARM_CONNECTIONS: usize = 3;
/// A caller waits for a connection for as long as one write's statement may take.
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(5);
/// A firewall may have dropped a connection that has been idle for longer, without telling either end.
const IDLE_MAX: Duration = Duration::from_secs(60);

struct IdleConnection {
    connection: Connection,
    since: Instant,
}

/// Why one server gave no usable connection.
struct ServerFailure {
    server: usize,
    error: StoreError,
}

#[derive(Default)]
struct State {
    /// The newest is last. All lead to `preferred_server`.
    idle: Vec<IdleConnection>,
    in_use: usize,
    /// The server that new connections try first.
    preferred_server: usize,
}

pub(super) struct Pool {
    target: Target,
    state: Mutex<State>,
    released: Condvar,
}

impl Pool {
    pub(super) fn new(target: Target) -> Self {
        Self { target, state: Mutex::default(), released: Condvar::new() }
    }

    /// A failure is left for the first call that needs a connection to report.
    pub(super) fn warm_up(&self) {
        let mut held = Vec::new();
        for _ in 0..WARM_CONNECTIONS {
            let Ok(mut pooled) = self.acquire() else { break };
            if pooled.connection.is_none() {
                pooled.connection = self.connect(Access::Lazy).ok();
            }
            held.push(pooled);
        }
        held.into_iter().for_each(PooledConnection::release);
    }

    /// Says in an error which database it is about.
    pub(super) fn with_context(&self, error: StoreError) -> StoreError {
        error.map_cause(|cause| format!("cannot use PostgreSQL at {}: {cause}", self.target.label))
    }

    fn unavailable(&self, cause: &str) -> StoreError {
        self.with_context(StoreError::Unavailable(cause.into()))
    }

    /// Takes one of the pool's slots, with an idle connection if there is one.
    pub(super) fn acquire(&self) -> Result<PooledConnection<'_>, StoreError> {
        let is_full = |state: &mut State| state.in_use >= CONNECTIONS_MAX;
        let mut state = self.state.lock();
        self.released.wait_while_for(&mut state, is_full, ACQUIRE_TIMEOUT);
        if is_full(&mut state) {
            return Err(self.unavailable("every connection is busy"));
        }
        state.in_use += 1;
        state.idle.retain(|idle| idle.since.elapsed() < IDLE_MAX);
        // The newest few take turns, so those stay open and any others expire.
        let turn = state.idle.len().saturating_sub(WARM_CONNECTIONS);
        let has_idle = !state.idle.is_empty();
        let connection = has_idle.then(|| state.idle.remove(turn).connection);
        Ok(PooledConnection { pool: self, connection, is_reusable: false })
    }

    /// Whether a connection leads to the kind of server, primary or standby, that the URL asks for.
    fn has_wanted_role(&self, connection: &Connection) -> bool {
        connection.takes_writes() != self.target.wants_standby
    }

    /// Tries each server in turn. Only a read, such as a backup, makes do with a standby.
    fn connect(&self, access: Access) -> Result<Connection, StoreError> {
        let first = self.state.lock().preferred_server;
        let mut fallback = None;
        let mut failures = Vec::new();
        for server in (first..self.target.servers.len()).chain(0..first) {
            let error = match Connection::open(&self.target, server) {
                Ok(connection) if self.has_wanted_role(&connection) => {
                    self.prefer(server);
                    return Ok(connection);
                }
                Ok(connection) => {
                    fallback = Some(connection);
                    StoreError::Unavailable("it takes no writes".into())
                }
                Err(error) => error,
            };
            failures.push(ServerFailure { server, error });
        }
        match fallback {
            Some(connection) if access == Access::Read => Ok(connection),
            _ => Err(self.summarise(&failures)),
        }
    }

    /// Waiting may help unless every server has given a reason that someone must fix.
    fn summarise(&self, failures: &[ServerFailure]) -> StoreError {
        if let [only] = failures {
            return only.error.clone();
        }
        let describe = |ServerFailure { server, error }: &ServerFailure| {
            format!("{}: {error}", self.target.servers[*server].name)
        };
        let causes = failures.iter().map(describe).collect::<Vec<_>>().join("; ");
        if failures.iter().all(|failure| matches!(failure.error, StoreError::Unusable(_))) {
            StoreError::Unusable(causes)
        } else {
            StoreError::Unavailable(causes)
        }
    }

    fn prefer(&self, server: usize) {
        let mut state = self.state.lock();
        state.preferred_server = server;
        state.idle.retain(|idle| idle.connection.server() == server);
    }

    /// A server that does not answer may be frozen, or be a deposed primary that waits for its
    /// standby. So its other connections are dropped, and it is the last to be tried again.
    fn handle_timeout(&self, server: usize) {
        let mut state = self.state.lock();
        if state.preferred_server == server {
            state.preferred_server = (server + 1) % self.target.servers.len();
            state.idle.clear();
        }
    }
}

/// One of the pool's slots. Unless it is released, dropping it closes the connection, and the
/// server rolls back.
pub(super) struct PooledConnection<'a> {
    pool: &'a Pool,
    /// It is `None` until the transaction has begun, unless one was idle, and after a failure.
    connection: Option<Connection>,
    is_reusable: bool,
}

impl PooledConnection<'_> {
    /// The first round trip of a transaction: the statements in `begin`, and then `requests`.
    pub(super) fn begin(
        &mut self,
        access: Access,
        begin: &str,
        requests: &[Request<'_>],
    ) -> Result<Vec<Vec<Row>>, StoreError> {
        let begin = Request { work: Work::Script(begin), timeout: CONNECT_TIMEOUT };
        let requests = [&[begin], requests].concat();
        let mut answers = Vec::new();
        if self.connection.is_some() {
            let result = self.exchange_into(&requests, &mut answers);
            let has_begun = !answers.is_empty();
            if has_begun {
                return result.map(|()| answers.split_off(1));
            }
            // The server has restarted or moved, so the other idle connections are dead too.
            self.pool.state.lock().idle.clear();
        }
        let connection = self.pool.connect(access).map_err(|error| self.pool.with_context(error));
        self.connection = Some(connection?);
        self.exchange_into(&requests, &mut answers)?;
        Ok(answers.split_off(1))
    }

    /// A later round trip.
    pub(super) fn exchange(
        &mut self,
        requests: &[Request<'_>],
    ) -> Result<Vec<Vec<Row>>, StoreError> {
        let mut answers = Vec::with_capacity(requests.len());
        self.exchange_into(requests, &mut answers)?;
        Ok(answers)
    }

    /// Any failure closes the connection, so no later round trip can commit.
    fn exchange_into(
        &mut self,
        requests: &[Request<'_>],
        answers: &mut Vec<Vec<Row>>,
    ) -> Result<(), StoreError> {
        let Some(connection) = &self.connection else {
            return Err(self.pool.unavailable("the transaction has failed"));
        };
        let Err(failure) = connection.exchange(requests, answers) else { return Ok(()) };
        if let Failure::TimedOut(_) = failure {
            self.pool.handle_timeout(connection.server());
        }
        self.connection = None;
        Err(self.pool.with_context(failure.into()))
    }

    /// Fails if the server gave a warning during the last round trip.
    pub(super) fn fail_on_warning(&self) -> Result<(), StoreError> {
        match self.connection.as_ref().and_then(Connection::last_warning) {
            Some(warning) => Err(self.pool.unavailable(&warning)),
            None => Ok(()),
        }
    }

    /// Returns the connection to the pool. It must be outside any transaction.
    pub(super) fn release(mut self) {
        self.is_reusable = true;
    }
}

impl Drop for PooledConnection<'_> {
    fn drop(&mut self) {
        let mut state = self.pool.state.lock();
        if let Some(connection) = self.connection.take()
            && self.is_reusable
            && self.pool.has_wanted_role(&connection)
            && connection.server() == state.preferred_server
        {
            state.idle.push(IdleConnection { connection, since: Instant::now() });
        }
        state.in_use -= 1;
        self.pool.released.notify_one();
    }
}

//! Connections, each driven by the thread that has borrowed it, and a bounded pool of them.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::Client;

use super::url::Target;
use crate::StoreError;

const CONNECTIONS_MAX: usize = 8;
const CONNECT_PATIENCE: Duration = Duration::from_secs(3);
const BORROW_PATIENCE: Duration = Duration::from_secs(5);
/// A firewall may have forgotten an older connection without a word.
const IDLE_MAX: Duration = Duration::from_secs(60);

/// A runtime with no thread of its own, which may be dropped inside another.
struct Driver(Option<Runtime>);

impl Driver {
    fn run<T>(
        &self,
        patience: Duration,
        work: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, StoreError> {
        let runtime = self.0.as_ref().expect("only dropping takes the runtime");
        match runtime.block_on(async { tokio::time::timeout(patience, work).await }) {
            Ok(result) => Ok(result?),
            Err(_) => {
                Err(StoreError::Unavailable(format!("no answer in {} ms", patience.as_millis())))
            }
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

struct Connection {
    client: Client,
    driver: Driver,
}

impl Connection {
    fn open(target: &Target) -> Result<Self, StoreError> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let driver =
            Driver(Some(runtime.map_err(|error| StoreError::Unavailable(error.to_string()))?));
        // Each host gets its turn, within a bound that also covers a server that accepts and is silent.
        let mut config = target.config.clone();
        let each = config.get_connect_timeout().copied().unwrap_or(CONNECT_PATIENCE);
        let patience = each.saturating_mul(config.get_hosts().len() as u32);
        let client = driver.run(patience, async {
            let (client, socket) = config.connect_timeout(each).connect(target.tls.clone()).await?;
            tokio::spawn(socket);
            Ok(client)
        })?;
        Ok(Self { client, driver })
    }
}

#[derive(Default)]
struct Stock {
    /// With the time of their return, the newest last.
    idle: Vec<(Connection, Instant)>,
    lent: usize,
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
    pub(super) fn lend(&self, opening: &str) -> Result<Loan<'_>, StoreError> {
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
        loan.connection = Some(Connection::open(&self.target).map_err(|error| self.name(error))?);
        open(&mut loan).map(|()| loan)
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
        let name = |cause| format!("cannot use PostgreSQL at {}: {cause}", self.target.label);
        match error {
            StoreError::Unavailable(cause) => StoreError::Unavailable(name(cause)),
            StoreError::Unusable(cause) => StoreError::Unusable(name(cause)),
            unreadable @ StoreError::Unreadable(_) => unreadable,
        }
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
        let result = match &self.connection {
            Some(Connection { client, driver }) => driver.run(patience, work(client)),
            None => Err(StoreError::Unavailable("the transaction has failed".into())),
        };
        if result.is_err() {
            self.connection = None;
        }
        result.map_err(|error| self.pool.name(error))
    }

    /// The connection is outside any transaction.
    pub(super) fn give_back(mut self) {
        self.is_clean = true;
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let reusable = self.connection.take().filter(|_| self.is_clean);
        let mut stock = self.pool.stock.lock();
        stock.lent -= 1;
        stock.idle.extend(reusable.map(|connection| (connection, Instant::now())));
        self.pool.returned.notify_one();
    }
}

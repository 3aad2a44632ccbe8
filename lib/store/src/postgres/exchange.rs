//! One round trip: sends every request, and only then waits for their answers.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::maybe_done;
use tokio_postgres::Client;
use tokio_postgres::types::{ToSql, Type};

use super::connection::Failure;
use crate::database::{Cell, Param, Row};

/// What is sent, and how long its answer may take after the one before.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub work: Work<'a>,
    pub timeout: Duration,
}

#[derive(Clone, Copy)]
pub(super) enum Work<'a> {
    Script(&'a str),
    Query(&'a str, &'a [Param<'a>]),
    /// Its answer is one row, with the number of rows that it changed.
    Execute(&'a str, &'a [Param<'a>]),
}

/// Adds each request's rows to `answers`, up to the first failure.
pub(super) async fn exchange(
    client: &Client,
    requests: &[Request<'_>],
    answers: &mut Vec<Vec<Row>>,
) -> Result<(), Failure> {
    let mut sent = Vec::with_capacity(requests.len());
    for request in requests {
        // A request is queued for the socket when its future is first polled.
        let mut answer = Box::pin(maybe_done(send(client, request.work)));
        answer.as_mut().now_or_never();
        let was_not_sent = matches!(answer.as_mut().output_mut(), Some(Err(_)));
        sent.push((answer, request.timeout));
        if was_not_sent {
            // A `COMMIT` must not follow a statement that the server never saw.
            break;
        }
    }
    for (mut answer, timeout) in sent {
        let waiting = tokio::time::timeout(timeout, answer.as_mut());
        waiting.await.map_err(|_| Failure::TimedOut(timeout))?;
        let rows = answer.as_mut().take_output().expect("the future has ended");
        answers.push(rows.map_err(|error| Failure::Error(error.into()))?);
    }
    Ok(())
}

async fn send(client: &Client, work: Work<'_>) -> Result<Vec<Row>, tokio_postgres::Error> {
    match work {
        Work::Script(sql) => client.batch_execute(sql).await.map(|()| Vec::new()),
        Work::Query(sql, params) => {
            let rows = client.query_typed(sql, &typed(params)).await?;
            Ok(rows.into_iter().map(read_row).collect())
        }
        Work::Execute(sql, params) => {
            let count = client.execute_typed(sql, &typed(params)).await?;
            Ok(vec![Row::new(vec![Cell::Number(count as i64)])])
        }
    }
}

/// Parameters that carry their types need no prepared statement.
fn typed<'a>(params: &'a [Param<'_>]) -> Vec<(&'a (dyn ToSql + Sync), Type)> {
    let with_type = |param: &'a Param<'_>| -> (&'a (dyn ToSql + Sync), Type) {
        match param {
            Param::Number(number) => (number, Type::INT8),
            Param::Text(text) => (text, Type::TEXT),
            Param::Bytes(bytes) => (bytes, Type::BYTEA),
        }
    };
    params.iter().map(with_type).collect()
}

fn read_row(row: tokio_postgres::Row) -> Row {
    let mut cells = Vec::with_capacity(row.len());
    for (index, column) in row.columns().iter().enumerate() {
        let cell = match *column.type_() {
            Type::INT8 => row.try_get(index).map(Cell::Number),
            Type::BYTEA => row.try_get(index).map(Cell::Bytes),
            _ => row.try_get(index).map(Cell::Text),
        };
        cells.push(cell.unwrap_or(Cell::Other));
    }
    Row::new(cells)
}

//! One player's socket: its limits, its pings, and passing messages both ways unread.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::Duration;

use fleet::{Closer, SendRate, SocketId, outcome_of_refusal};
use link::Join;
use telemetry::by_version::EdgeSeries;
use telemetry::metrics::EdgeMetrics;
use tokio::time::{Instant, Sleep, sleep, timeout};
use wire::clock::Time;
use wire::close::{self, Close};
use wire::limits::{BYTES_PER_SECOND, MESSAGES_PER_SECOND};

use super::frames::Incoming;
use super::outbox::Outbox;
use super::stream::WebSocket;
use crate::admission::Assignment;
use crate::shard::Shard;
use crate::transport::Transport;

/// A socket is pinged this many times before its silence closes it.
const PINGS_PER_SILENCE: u32 = 6;
/// The first ping comes early, so that an operator soon sees the player's round trip.
const FIRST_PING_DELAY: Duration = Duration::from_secs(1);
/// The client has this long to read its last messages and the close frame.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);
const SECOND: Duration = Duration::from_secs(1);

/// Runs an admitted socket on its shard's thread, until it has closed.
pub(crate) async fn play(
    shard: Rc<Shard>,
    mut socket: WebSocket,
    join: Box<Join>,
    assignment: Assignment,
) {
    // A client that gave up while this edge stood still has connected again, and must keep its seat.
    if socket.has_hung_up().await {
        return;
    }
    // A task's waker never changes, so the outbox is given it once.
    let waker = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
    let outbox = Rc::new(Outbox::new(socket, waker));

    let id = shard.join(*join, outbox.clone());
    let mut session = Session::new(&shard, id, &outbox);
    let close = session.run().await;
    shard.leave(id, close.clone().map_or(Closer::Client(session.clients_code), Closer::Edge));
    drop(assignment);

    let closing = async {
        if let Some(close) = &close {
            count_close(&shard.config().metrics, close);
            poll_fn(|context| poll_write(&shard, &outbox, context)).await?;
        }
        outbox.queue_close(close);
        poll_fn(|context| outbox.poll_close(context)).await
    };
    // It is boxed, so that the task does not carry room for it while the player plays.
    let _ = Box::pin(timeout(CLOSE_TIMEOUT, closing)).await;
}

/// Tells a socket why it is not admitted. That needs no shard.
pub(crate) async fn refuse(mut socket: WebSocket, close: Close, metrics: &EdgeMetrics) {
    if socket.has_hung_up().await {
        return;
    }
    count_close(metrics, &close);
    count_refusal(metrics, close.code);
    socket.queue_close(Some(close));
    let _ = timeout(CLOSE_TIMEOUT, poll_fn(|context| socket.poll_close(context))).await;
}

/// Counts a join that has reached no shard, and so no version of the game.
pub(crate) fn count_refusal(metrics: &EdgeMetrics, code: u16) {
    EdgeSeries { metrics, version: "" }.count_join(outcome_of_refusal(code), Duration::ZERO);
}

fn count_close(metrics: &EdgeMetrics, close: &Close) {
    metrics.edge_closes_total.with_label_values(&[close.code.to_string()]).inc();
}

fn poll_write(shard: &Shard, outbox: &Outbox, context: &mut Context<'_>) -> Poll<io::Result<()>> {
    outbox.poll_write(context, |credit| shard.return_credit(credit))
}

struct Session<'a> {
    shard: &'a Shard,
    id: SocketId,
    outbox: &'a Outbox,
    message_rate: SendRate,
    byte_rate: SendRate,
    /// We count pings instead of timing them, so a pause of the edge costs the player only one.
    unanswered_pings: u32,
    pinged_at: Time,
    ponged_at: Time,
    clients_code: u16,
}

impl<'a> Session<'a> {
    fn new(shard: &'a Shard, id: SocketId, outbox: &'a Outbox) -> Self {
        let now = shard.real_time();
        Self {
            shard,
            id,
            outbox,
            message_rate: SendRate::new(now),
            byte_rate: SendRate::new(now),
            unanswered_pings: 0,
            pinged_at: Time::ZERO,
            ponged_at: now,
            clients_code: close::DROPPED,
        }
    }

    /// Gives this side's close, or `None` because the client has gone.
    async fn run(&mut self) -> Option<Close> {
        let mut next_ping = pin!(sleep(self.ping_interval().min(FIRST_PING_DELAY)));
        // The timer keeps the task's waker, so it is not polled again for each message.
        let mut is_timer_armed = false;
        poll_fn(|context| {
            if !is_timer_armed || next_ping.is_elapsed() {
                self.poll_pings(next_ping.as_mut(), context);
                is_timer_armed = true;
            }
            self.poll_messages(context)
        })
        .await
    }

    fn ping_interval(&self) -> Duration {
        self.shard.config().silence / PINGS_PER_SILENCE
    }

    fn poll_pings(&mut self, mut next_ping: Pin<&mut Sleep>, context: &mut Context<'_>) {
        while next_ping.as_mut().poll(context).is_ready() {
            next_ping.as_mut().reset(Instant::now() + self.ping_interval());
            self.unanswered_pings += 1;
            if self.unanswered_pings > PINGS_PER_SILENCE {
                let reason = "too far behind: pings go unanswered";
                self.outbox.close(Close::new(close::TRY_LATER, reason));
            } else {
                self.pinged_at = self.shard.real_time();
                self.outbox.queue_ping();
            }
        }
    }

    /// Reading goes on while a write is blocked, and the other way round.
    fn poll_messages(&mut self, context: &mut Context<'_>) -> Poll<Option<Close>> {
        let outbox = self.outbox;
        if let Some(close) = outbox.close_reason() {
            return Poll::Ready(Some(close));
        }
        if let Poll::Ready(close) = outbox.poll_read(context, |incoming| self.handle(incoming)) {
            return Poll::Ready(close);
        }
        match poll_write(self.shard, outbox, context) {
            Poll::Ready(Err(_)) => Poll::Ready(None),
            Poll::Ready(Ok(())) | Poll::Pending => Poll::Pending,
        }
    }

    fn handle(&mut self, incoming: Incoming<'_>) -> Result<(), Close> {
        let now = self.shard.real_time();
        self.check_rate(&incoming, now)?;
        match incoming {
            Incoming::Message(message) => self.shard.forward(self.id, message, now)?,
            Incoming::Pong => {
                self.unanswered_pings = 0;
                self.ponged_at = now;
                self.outbox.record_round_trip(now - self.pinged_at);
            }
            Incoming::Close(code) => self.clients_code = code,
            Incoming::Bytes(_) | Incoming::Ping => {}
        }
        Ok(())
    }

    fn check_rate(&mut self, incoming: &Incoming<'_>, now: Time) -> Result<(), Close> {
        // A pong waits in line behind whatever the client sent before it.
        let backlog = if self.unanswered_pings > 1 { now - self.ponged_at } else { Duration::ZERO };
        let is_allowed = match incoming {
            Incoming::Bytes(count) => {
                self.byte_rate.try_spend(SECOND * *count as u32 / BYTES_PER_SECOND, backlog, now)
            }
            Incoming::Close(_) => true,
            Incoming::Message(_) | Incoming::Ping | Incoming::Pong => {
                self.message_rate.try_spend(SECOND / MESSAGES_PER_SECOND, backlog, now)
            }
        };
        if is_allowed {
            return Ok(());
        }
        let reason =
            format!("over {MESSAGES_PER_SECOND} messages or {BYTES_PER_SECOND} bytes a second");
        Err(Close::new(close::POLICY, reason))
    }
}

//! One player's socket: its limits, its pings, and passing messages both ways unread.

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use link::{Join, ToInstance};
use tokio::time::{Instant, sleep, timeout};
use wire::clock::Time;
use wire::close::{self, Close};
use wire::limits;

use super::frames::Incoming;
use super::outbox::{Line, Outbox};
use super::websocket::WebSocket;
use crate::state::Edge;
use fleet::{SendRate, SocketId};

/// A socket is pinged this many times before its silence closes it.
const PINGS_PER_SILENCE: u32 = 6;
/// For the last messages and the close frame to be read.
const CLOSE_PATIENCE: Duration = Duration::from_secs(5);
const SECOND: Duration = Duration::from_secs(1);

struct Player {
    edge: Arc<Edge>,
    id: SocketId,
    messages: SendRate,
    bytes: SendRate,
    /// Pings are counted, not timed, so a pause of the edge is one.
    unanswered_pings: u32,
    pinged_at: Time,
    ponged_at: Time,
}

pub(super) async fn run(
    edge: Arc<Edge>,
    mut socket: WebSocket,
    admission: Result<Box<Join>, Close>,
) {
    // A client that gave up while this edge stood still has connected again, and must keep its seat.
    if socket.has_hung_up().await {
        return;
    }
    let outbox = Arc::new(Outbox::new(socket));
    let ending = match admission {
        Ok(join) => {
            let mut player = Player::enter(edge.clone(), *join, &outbox);
            let ending = player.play(&outbox).await;
            edge.update(|state, _| {
                state.outboxes.remove(&player.id);
                state.router.handle_leave(player.id);
            });
            ending
        }
        Err(refusal) => Some(refusal),
    };

    let farewell = async {
        if let Some(Close { code, .. }) = &ending {
            edge.metrics.edge_closes_total.with_label_values(&[code.to_string()]).inc();
            poll_fn(|context| poll_write(&edge, &mut outbox.lock(), context)).await?;
        }
        outbox.lock().socket.queue_close(ending);
        poll_fn(|context| outbox.lock().socket.poll_shutdown(context)).await?;
        // Closing with bytes unread would reset the connection, and the client might lose the code.
        poll_fn(|context| outbox.lock().socket.poll_gone(context)).await
    };
    let _ = timeout(CLOSE_PATIENCE, Box::pin(farewell)).await;
}

/// Ready once nothing is queued, and all is written.
fn poll_write(edge: &Edge, line: &mut Line, context: &mut Context<'_>) -> Poll<io::Result<()>> {
    loop {
        while line.socket.has_room()
            && let Some((message, credit)) = line.pop()
        {
            line.socket.queue_message(&message);
            if let Some((instance, conn)) = credit
                && let Some(contact) = edge.state.lock().contacts.get_mut(&instance)
            {
                contact.queue.push_control(&ToInstance::Credit { conn });
            }
        }
        let is_all = line.socket.has_room();
        ready!(line.socket.poll_flush(context))?;
        if is_all {
            return Poll::Ready(Ok(()));
        }
    }
}

impl Player {
    fn enter(edge: Arc<Edge>, join: Join, outbox: &Arc<Outbox>) -> Self {
        let id = edge.update(|state, now| {
            let id = state.router.handle_join(join, now);
            state.outboxes.insert(id, outbox.clone());
            id
        });
        if edge.is_closing.load(Ordering::Acquire) {
            outbox.close(crate::lifecycle::restarting());
        }
        let now = edge.started.elapsed();
        Self {
            edge,
            id,
            messages: SendRate::new(now),
            bytes: SendRate::new(now),
            unanswered_pings: 0,
            pinged_at: Time::ZERO,
            ponged_at: now,
        }
    }

    /// Reading goes on while a write is blocked, and the other way round. Gives this side's
    /// close, or `None` because the client has gone.
    async fn play(&mut self, outbox: &Outbox) -> Option<Close> {
        let period = self.edge.config.limits.silence / PINGS_PER_SILENCE;
        let mut next_ping = pin!(sleep(period.min(SECOND)));
        // A task's waker never changes, so whoever has it need not be told again.
        let mut is_first = true;
        poll_fn(|context| {
            let line = &mut *outbox.lock();
            if is_first {
                line.waker = context.waker().clone();
            }
            if std::mem::take(&mut is_first) || next_ping.is_elapsed() {
                while next_ping.as_mut().poll(context).is_ready() {
                    next_ping.as_mut().reset(Instant::now() + period);
                    self.ping(line);
                }
            }
            if line.close.is_some() {
                return Poll::Ready(line.close.clone());
            }
            let Line { socket, round_trip, .. } = line;
            let read = socket.poll_read(context, |incoming| self.handle(incoming, round_trip));
            if read.is_pending()
                && matches!(poll_write(&self.edge, line, context), Poll::Ready(Err(_)))
            {
                return Poll::Ready(None);
            }
            read
        })
        .await
    }

    fn ping(&mut self, line: &mut Line) {
        self.unanswered_pings += 1;
        if self.unanswered_pings > PINGS_PER_SILENCE {
            let close = Close::new(close::TRY_LATER, "too far behind: pings go unanswered");
            line.close.get_or_insert(close);
        } else {
            self.pinged_at = self.edge.started.elapsed();
            line.socket.queue_ping();
        }
    }

    fn handle(
        &mut self,
        incoming: Incoming<'_>,
        round_trip: &mut Option<Duration>,
    ) -> Result<(), Close> {
        let now = self.edge.started.elapsed();
        let (allowance, cost) = match incoming {
            Incoming::Bytes(count) => {
                (&mut self.bytes, SECOND * count as u32 / limits::BYTES_PER_SECOND)
            }
            _ => (&mut self.messages, SECOND / limits::MESSAGES_PER_SECOND),
        };
        // A pong waits in line behind whatever the client sent before it.
        let backlog = if self.unanswered_pings > 1 { now - self.ponged_at } else { Duration::ZERO };
        if !allowance.try_spend(cost, backlog, now) {
            let reason = format!(
                "over {} messages or {} bytes a second",
                limits::MESSAGES_PER_SECOND,
                limits::BYTES_PER_SECOND
            );
            return Err(Close::new(close::POLICY, reason));
        }
        match incoming {
            Incoming::Message(message) => return self.forward(message, now),
            Incoming::Pong => {
                self.unanswered_pings = 0;
                self.ponged_at = now;
                *round_trip = Some(now - self.pinged_at);
            }
            Incoming::Bytes(_) | Incoming::Ping => {}
        }
        Ok(())
    }

    fn forward(&self, message: &[u8], now: Time) -> Result<(), Close> {
        let state = &mut *self.edge.state.lock();
        let Some((instance, conn)) = state.router.attachment(self.id) else { return Ok(()) };
        let contact = state.contacts.get_mut(instance);
        if contact.is_none_or(|contact| contact.queue.push_data(*conn, message, now)) {
            return Ok(());
        }
        Err(Close::new(close::TRY_LATER, "the room's instance is too far behind"))
    }
}

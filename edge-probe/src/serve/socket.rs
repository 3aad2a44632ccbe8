//! One player's socket: its limits, its pings, and passing messages both ways unread.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use protocol::clock::Time;
use protocol::close::{self, Close};
use protocol::limits;
use protocol::link::{Join, ToInstance};
use protocol::wire::Encoding;
use tokio::io::AsyncWriteExt;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::error::ProtocolError;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::Outbox;
use crate::decide::{Allowance, SocketId};
use crate::edge::Edge;

/// The library's defaults are 128 KiB each, which thousands of sockets cannot afford.
const READ_BUFFER_BYTES: usize = 2048;
const WRITE_BUFFER_BYTES: usize = 4096;
/// A socket is pinged this many times before its silence closes it.
const PINGS_PER_SILENCE: u32 = 6;
/// For the last messages and the close frame to be read.
const CLOSE_PATIENCE: Duration = Duration::from_secs(5);
const SECOND: Duration = Duration::from_secs(1);

type WebSocket = WebSocketStream<TokioIo<Upgraded>>;

/// How a socket ends: with a close from this side, or `None` because the client has gone.
type Ending = Option<Close>;

struct Player {
    edge: Arc<Edge>,
    id: SocketId,
    encoding: Encoding,
    outbox: Arc<Outbox>,
    messages: Allowance,
    bytes: Allowance,
    pings: Interval,
    /// Pings are counted, not timed, so a pause of the edge is one.
    unanswered_pings: u32,
    is_ping_due: bool,
    pinged_at: Time,
    is_flushed: bool,
}

pub(super) async fn run(edge: Arc<Edge>, upgraded: Upgraded, admission: Result<Box<Join>, Close>) {
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .write_buffer_size(WRITE_BUFFER_BYTES)
        .max_message_size(Some(limits::MESSAGE_BYTES))
        .max_frame_size(Some(limits::MESSAGE_BYTES));
    let mut socket =
        WebSocketStream::from_raw_socket(TokioIo::new(upgraded), Role::Server, Some(config)).await;
    let (mut player, ending) = match admission {
        Ok(join) => {
            let mut player = Player::enter(edge.clone(), *join);
            let ending = player.play(&mut socket).await;
            edge.update(|state, _| {
                state.outboxes.remove(&player.id);
                state.router.handle_leave(player.id);
            });
            (Some(player), ending)
        }
        Err(refusal) => (None, Some(refusal)),
    };

    let farewell = async {
        if let Some(Close { code, reason }) = ending {
            edge.metrics.edge_closes_total.with_label_values(&[code.to_string()]).inc();
            if let Some(player) = &mut player {
                poll_fn(|context| player.poll_write(&mut socket, context)).await?;
            }
            socket
                .send(Message::Close(Some(CloseFrame { code: code.into(), reason: reason.into() })))
                .await?;
        }
        let _ = socket.flush().await;
        // Closing with bytes unread would reset the connection, and the client might lose the code.
        socket.get_mut().shutdown().await?;
        tokio::io::copy(socket.get_mut(), &mut tokio::io::sink()).await.map_err(Error::from)
    };
    let _ = timeout(CLOSE_PATIENCE, Box::pin(farewell)).await;
}

impl Player {
    fn enter(edge: Arc<Edge>, join: Join) -> Self {
        let (encoding, outbox) = (join.encoding, Arc::<Outbox>::default());
        let id = edge.update(|state, now| {
            let id = state.router.handle_join(join, now);
            state.outboxes.insert(id, outbox.clone());
            id
        });
        if edge.is_closing.load(Ordering::Acquire) {
            outbox.close(crate::lifecycle::restarting());
        }
        let period = edge.config.limits.silence / PINGS_PER_SILENCE;
        let mut pings = interval_at(Instant::now() + period.min(SECOND), period);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (messages, bytes, unanswered_pings, is_ping_due, pinged_at) = Default::default();
        Self {
            edge,
            id,
            encoding,
            outbox,
            pings,
            messages,
            bytes,
            unanswered_pings,
            is_ping_due,
            pinged_at,
            is_flushed: true,
        }
    }

    /// Reading goes on while a write is blocked, and the other way round.
    async fn play(&mut self, socket: &mut WebSocket) -> Ending {
        let outbox = self.outbox.clone();
        let mut bell = pin!(outbox.bell.notified());
        poll_fn(|context| {
            while bell.as_mut().poll(context).is_ready() {
                bell.set(outbox.bell.notified());
            }
            while self.pings.poll_tick(context).is_ready() {
                self.is_ping_due = true;
                self.unanswered_pings += 1;
            }
            if self.unanswered_pings > PINGS_PER_SILENCE {
                return Poll::Ready(Some(Close::new(
                    close::TRY_LATER,
                    "too far behind: pings go unanswered",
                )));
            }
            if let Some(close) = outbox.closing() {
                return Poll::Ready(Some(close));
            }
            if let Poll::Ready(Err(_)) = self.poll_write(socket, context) {
                return Poll::Ready(None);
            }
            loop {
                if let Err(ending) = self.handle_read(ready!(socket.poll_next_unpin(context))) {
                    return Poll::Ready(ending);
                }
            }
        })
        .await
    }

    fn poll_write(
        &mut self,
        socket: &mut WebSocket,
        context: &mut Context<'_>,
    ) -> Poll<Result<(), Error>> {
        loop {
            ready!(socket.poll_ready_unpin(context))?;
            let Some(message) = self.next_message() else { break };
            self.is_flushed = false;
            socket.start_send_unpin(message)?;
        }
        if !self.is_flushed {
            ready!(socket.poll_flush_unpin(context))?;
            self.is_flushed = true;
        }
        Poll::Ready(Ok(()))
    }

    fn next_message(&mut self) -> Option<Message> {
        if std::mem::take(&mut self.is_ping_due) {
            self.pinged_at = self.edge.started.elapsed();
            return Some(Message::Ping(Bytes::new()));
        }
        let (payload, credit) = self.outbox.pop()?;
        if let Some((instance, conn)) = credit
            && let Some(contact) = self.edge.state.lock().contacts.get_mut(&instance)
        {
            contact.queue.push_control(&ToInstance::Credit { conn });
        }
        // As a raw frame, text is not checked again for each of its readers.
        let kind = if self.encoding == Encoding::Json { Data::Text } else { Data::Binary };
        Some(Message::Frame(Frame::message(payload, OpCode::Data(kind), true)))
    }

    fn handle_read(&mut self, read: Option<Result<Message, Error>>) -> Result<(), Ending> {
        let message = read.ok_or(None)?.map_err(|error| match error {
            Error::Capacity(_) => Some(Close::new(
                close::TOO_BIG,
                format!("a message may be at most {} bytes", limits::MESSAGE_BYTES),
            )),
            Error::Utf8(_) => Some(Close::new(close::MALFORMED, "text is not UTF-8")),
            Error::Protocol(ProtocolError::ResetWithoutClosingHandshake) => None,
            Error::Protocol(problem) => Some(Close::new(close::BAD_FRAME, problem.to_string())),
            _ => None,
        })?;

        let now = self.edge.started.elapsed();
        if !self.messages.try_spend(SECOND / limits::MESSAGES_PER_SECOND, limits::BURST, now)
            || !self.bytes.try_spend(
                SECOND * message.len() as u32 / limits::BYTES_PER_SECOND,
                limits::BURST,
                now,
            )
        {
            let reason = format!(
                "over {} messages or {} bytes a second",
                limits::MESSAGES_PER_SECOND,
                limits::BYTES_PER_SECOND
            );
            return Err(Some(Close::new(close::POLICY, reason)));
        }
        match (&message, self.encoding) {
            (Message::Text(text), Encoding::Json) => self.forward(text.as_bytes()),
            (Message::Binary(bytes), Encoding::Binary) => self.forward(bytes),
            (Message::Text(_) | Message::Binary(_), encoding) => Err(Some(Close::new(
                close::MALFORMED,
                format!("{} does not use this kind of frame", encoding.subprotocol()),
            ))),
            (Message::Pong(_), _) => {
                self.unanswered_pings = 0;
                self.outbox.set_round_trip(now - self.pinged_at);
                Ok(())
            }
            (Message::Close(_), _) => Err(None),
            (Message::Ping(_) | Message::Frame(_), _) => Ok(()),
        }
    }

    fn forward(&self, payload: &[u8]) -> Result<(), Ending> {
        let state = &mut *self.edge.state.lock();
        let Some((instance, conn)) = state.router.attachment(self.id) else { return Ok(()) };
        if state
            .contacts
            .get_mut(instance)
            .is_none_or(|contact| contact.queue.push_data(*conn, payload))
        {
            return Ok(());
        }
        Err(Some(Close::new(close::TRY_LATER, "the room's instance is too far behind")))
    }
}

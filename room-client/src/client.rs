//! A session on a WebSocket that connects again, with jitter, whenever that can help.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::time::{Instant, Sleep, sleep, timeout};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{ClientRequestBuilder, Message};
use wire::clock::{Time, backoff};
use wire::close::{self, Close};
use wire::{Encoding, PlayerId, RoomId, limits};

use crate::socket::{self, Socket};
use crate::{Controls, Event, Session};

const RETRY_FIRST: Duration = Duration::from_millis(250);
const RETRY_MAX: Duration = Duration::from_secs(10);
/// An edge pings every few seconds, so a socket that is silent for this long is lost.
const SILENCE_MAX: Duration = Duration::from_secs(20);
/// The code for a socket that ended without a close frame.
const LOST: u16 = 1006;

type Boxed<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// Gives a join token. It is asked before each connection, so the token can always be fresh.
pub type TokenSource =
    Arc<dyn Fn() -> Pin<Box<dyn Future<Output = Result<String, String>> + Send>> + Send + Sync>;

/// Who the player is.
#[derive(Clone)]
#[non_exhaustive]
pub enum Credentials {
    /// A name, where the edge lets anonymous players in.
    Name(String),
    /// Signed tokens.
    Token(TokenSource),
}

/// Where and how to connect.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The edge's `playUrl`.
    pub url: String,
    /// The room's id.
    pub room: String,
    /// Who the player is.
    pub credentials: Credentials,
    /// Binary unless it is changed.
    pub encoding: Encoding,
    /// Added to each round trip, to try a game on a slow network.
    pub latency: Duration,
    /// Each round trip varies by up to this much more.
    pub jitter: Duration,
}

impl Options {
    /// The binary encoding, with no added delay.
    pub fn new(url: &str, room: &str, credentials: Credentials) -> Self {
        Self {
            url: url.into(),
            room: room.into(),
            credentials,
            encoding: Encoding::Binary,
            latency: Duration::ZERO,
            jitter: Duration::ZERO,
        }
    }

    fn join_url(&self) -> Result<String, BadOptions> {
        let bad_id = |error: wire::BadId| BadOptions(error.to_string());
        let room: RoomId = self.room.parse().map_err(bad_id)?;
        let base = match self.url.trim_end_matches('/').split_once("://") {
            Some(("http" | "ws", rest)) => format!("ws://{rest}"),
            Some(("https" | "wss", rest)) => format!("wss://{rest}"),
            _ => {
                return Err(BadOptions(format!(
                    "`{}` is not an http:// or https:// URL",
                    self.url
                )));
            }
        };
        Ok(match &self.credentials {
            Credentials::Token(_) => format!("{base}/v1/rooms/{room}/join"),
            Credentials::Name(name) => {
                name.parse::<PlayerId>().map_err(bad_id)?;
                format!(
                    "{base}/v1/rooms/{room}/join?player={}",
                    utf8_percent_encode(name, NON_ALPHANUMERIC)
                )
            }
        })
    }
}

/// The URL, the room's id or the player's name is not valid.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadOptions(String);

enum Connection {
    Opening(Boxed<Result<Box<Socket>, Close>>),
    Open(Box<Socket>),
    /// What has arrived is still to be read.
    Closed(Close),
}

/// One player in one room. It does its work only while [`Client::next_event`] is awaited.
pub struct Client {
    options: Options,
    url: String,
    session: Session,
    connection: Connection,
    failures: u32,
    started: Instant,
    last_heard: Time,
    timer: Pin<Box<Sleep>>,
    /// Messages in each direction, with the time at which the added latency lets them through.
    arriving: VecDeque<(Time, Bytes)>,
    leaving: VecDeque<(Time, Bytes)>,
    bytes_received: u64,
}

async fn connect(options: Options, url: String, delay: Duration) -> Result<Box<Socket>, Close> {
    let lost = |cause: &dyn std::fmt::Display| Close::new(LOST, cause.to_string());
    sleep(delay).await;
    let mut request = ClientRequestBuilder::new(url.parse().map_err(|error| lost(&error))?)
        .with_sub_protocol(options.encoding.subprotocol());
    if let Credentials::Token(source) = &options.credentials {
        request = request
            .with_sub_protocol(format!("bearer.{}", source().await.map_err(|error| lost(&error))?));
    }
    let config = WebSocketConfig::default()
        .read_buffer_size(4096)
        .max_frame_size(Some(wire::limits::FRAME_BYTES));
    let connected = timeout(limits::HANDSHAKE, socket::open(request, config)).await;
    Ok(Box::new(connected.map_err(|error| lost(&error))?.map_err(|error| lost(&error))?))
}

impl Client {
    /// Must be called within a tokio runtime. The first [`Client::next_event`] connects.
    pub fn new(options: Options) -> Result<Self, BadOptions> {
        let (url, started) = (options.join_url()?, Instant::now());
        Ok(Self {
            session: Session::new(options.encoding, move || started.elapsed()),
            connection: Connection::Opening(Box::pin(connect(
                options.clone(),
                url.clone(),
                Duration::ZERO,
            ))),
            timer: Box::pin(sleep(Duration::ZERO)),
            options,
            url,
            started,
            failures: Default::default(),
            last_heard: Default::default(),
            arriving: Default::default(),
            leaving: Default::default(),
            bytes_received: Default::default(),
        })
    }

    /// The client's copy of the room.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// For sending actions and commands.
    pub fn session_mut(&mut self) -> &mut Session {
        &mut self.session
    }

    /// Answers an [`Event::InputDue`].
    pub fn input(&mut self, controls: Controls) {
        self.session.input(controls);
    }

    /// The time to pass to [`Session::position`].
    pub fn now(&self) -> Duration {
        self.started.elapsed()
    }

    /// WebSocket bytes from the server, frame headers included.
    pub fn bytes_received(&self) -> u64 {
        self.bytes_received
    }

    /// The next event, or the close after which connecting again cannot help. It is safe to cancel.
    pub async fn next_event(&mut self) -> Result<Event, Close> {
        poll_fn(|context| self.poll_event(context)).await
    }

    fn poll_event(&mut self, context: &mut Context<'_>) -> Poll<Result<Event, Close>> {
        loop {
            let now = self.now();
            if let Poll::Ready(close) = self.poll_connection(context, now) {
                self.connection = Connection::Closed(close);
            }
            if let Some(event) = self.session.poll_event(now) {
                self.failures *= u32::from(!matches!(event, Event::BoardReady));
                return Poll::Ready(Ok(event));
            }
            if let Some((_, message)) = self.arriving.pop_front_if(|(due, _)| *due <= now) {
                if let Err(close) = self.session.handle_message(&message, now) {
                    self.arriving.clear();
                    self.connection = Connection::Closed(Close::new(LOST, close.reason));
                }
                continue;
            }
            if let (Connection::Closed(close), None) = (&self.connection, self.arriving.front()) {
                return Poll::Ready(self.reconnect(close.clone()).map(Event::Disconnected));
            }

            // While the socket takes nothing, its waker calls, and a deadline that has passed would spin.
            let deadlines = [self.arriving.front(), self.leaving.front()]
                .into_iter()
                .flatten()
                .map(|(due, _)| *due);
            let deadline = deadlines
                .chain(self.session.poll_deadline())
                .filter(|due| *due > now)
                .min()
                .unwrap_or(now + SILENCE_MAX / 4);
            if self.timer.deadline() != self.started + deadline {
                self.timer.as_mut().reset(self.started + deadline);
            }
            ready!(self.timer.as_mut().poll(context));
        }
    }

    /// Moves messages between the socket and the two queues. Ready once the socket has ended.
    fn poll_connection(&mut self, context: &mut Context<'_>, now: Time) -> Poll<Close> {
        if let Connection::Opening(opening) = &mut self.connection {
            match ready!(opening.as_mut().poll(context)) {
                Ok(socket) => (self.connection, self.last_heard) = (Connection::Open(socket), now),
                Err(close) => return Poll::Ready(close),
            }
        }
        let Connection::Open(socket) = &mut self.connection else { return Poll::Pending };
        let due =
            || now + (self.options.latency + self.options.jitter.mul_f64(fastrand::f64())) / 2;

        self.leaving.extend(
            std::iter::from_fn(|| self.session.poll_message(now))
                .map(|message| (due(), message.into())),
        );
        // A failed write shows when reading, with the close code if there is one.
        while self.leaving.front().is_some_and(|(due, _)| *due <= now)
            && socket.poll_ready_unpin(context).is_ready()
        {
            let message = self.leaving.pop_front().map(|(_, message)| message).unwrap_or_default();
            let _ = socket.start_send_unpin(match self.options.encoding {
                Encoding::Binary => Message::Binary(message),
                Encoding::Json => Message::text(String::from_utf8_lossy(&message).into_owned()),
            });
        }
        let _ = socket.poll_flush_unpin(context);

        // What is due already is dealt with first, so that a slow reader leaves the rest in the socket.
        while self.arriving.front().is_none_or(|(due, _)| *due > now) {
            match socket.poll_next_unpin(context) {
                Poll::Pending if now < self.last_heard + SILENCE_MAX => break,
                Poll::Pending => {
                    return Poll::Ready(Close::new(LOST, "the edge has fallen silent"));
                }
                Poll::Ready(Some(Ok(Message::Close(Some(frame))))) => {
                    return Poll::Ready(Close::new(frame.code.into(), frame.reason.as_str()));
                }
                Poll::Ready(Some(Ok(message @ (Message::Text(_) | Message::Binary(_))))) => {
                    self.bytes_received +=
                        message.len() as u64 + if message.len() < 126 { 2 } else { 4 };
                    self.arriving.push_back((due(), message.into_data()));
                }
                Poll::Ready(Some(Ok(_))) => {}
                Poll::Ready(Some(Err(error))) => {
                    return Poll::Ready(Close::new(LOST, error.to_string()));
                }
                Poll::Ready(None) => return Poll::Ready(Close::new(LOST, "the socket has ended")),
            }
            self.last_heard = now;
        }
        Poll::Pending
    }

    fn reconnect(&mut self, close: Close) -> Result<Close, Close> {
        self.session.handle_disconnect();
        self.leaving.clear();
        if close.is_final() {
            return Err(close);
        }
        self.failures += 1;
        let asked = close
            .reason
            .split(' ')
            .find_map(|word| word.parse().ok())
            .filter(|_| close.code == close::QUARANTINED);
        // Jitter keeps the players of a restarted edge from all returning at once.
        let delay = Duration::from_millis(asked.unwrap_or(0))
            + backoff(RETRY_FIRST, RETRY_MAX, self.failures).mul_f64(0.5 + fastrand::f64());
        self.connection =
            Connection::Opening(Box::pin(connect(self.options.clone(), self.url.clone(), delay)));
        Ok(close)
    }
}

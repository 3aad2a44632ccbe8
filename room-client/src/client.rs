//! A session on a WebSocket that connects again, with jitter, whenever that can help.

#![expect(clippy::disallowed_methods, reason = "this module does I/O")]

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::time::{Instant, Sleep, sleep, timeout};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{ClientRequestBuilder, Message};
use wire::clock::{Time, backoff};
use wire::close::{self, Close};
use wire::{Encoding, LEAVE_COMMAND, Protocol, limits};

use crate::event::Event;
use crate::options::{BadOptions, Credentials, Options};
use crate::prediction::Controls;
use crate::session::Session;
use crate::socket::{self, Socket};

/// The wait before connecting again doubles with each failure, from a blink up to this cap.
const RETRY_FIRST: Duration = Duration::from_millis(250);
const RETRY_MAX: Duration = Duration::from_secs(10);
/// An edge pings every few seconds, so a socket that is silent for this long is lost.
const SILENCE_MAX: Duration = Duration::from_secs(20);
/// This outlasts a failover.
const LEAVE_TIMEOUT: Duration = Duration::from_secs(10);
/// The code for a socket that ended without a close frame.
const LOST: u16 = 1006;
/// Most messages are small, and one process may run thousands of clients.
const READ_BUFFER_BYTES: usize = 4096;

type Boxed<T> = Pin<Box<dyn Future<Output = T> + Send>>;

enum Connection {
    Opening(Boxed<Result<Box<Socket>, Close>>),
    Open(Box<Socket>),
    /// What has arrived is still to be read.
    Closed(Close),
}

/// A message that waits until the added latency lets it through.
struct Delayed {
    due: Time,
    message: Bytes,
}

/// One player in one room. It does its work only while [`Client::next_event`] is awaited.
pub struct Client {
    options: Options,
    url: String,
    session: Session,
    connection: Connection,
    /// Connections that have failed since the last whole board.
    failures: u32,
    started: Instant,
    last_heard: Time,
    timer: Pin<Box<Sleep>>,
    arriving: VecDeque<Delayed>,
    leaving: VecDeque<Delayed>,
    bytes_received: u64,
}

fn lost(cause: impl ToString) -> Close {
    Close::new(LOST, cause.to_string())
}

impl Connection {
    fn open_after(delay: Duration, options: &Options, url: &str) -> Self {
        Self::Opening(Box::pin(connect(options.clone(), url.into(), delay)))
    }
}

async fn connect(options: Options, url: String, delay: Duration) -> Result<Box<Socket>, Close> {
    sleep(delay).await;
    let mut request = ClientRequestBuilder::new(url.parse().map_err(lost)?);
    for protocol in Protocol::ALL {
        if protocol.encoding() == options.encoding {
            request = request.with_sub_protocol(protocol.name());
        }
    }
    if let Credentials::Token(source) = &options.credentials {
        let token = source().await.map_err(lost)?;
        request = request.with_sub_protocol(format!("bearer.{token}"));
    }
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .max_frame_size(Some(limits::FRAME_BYTES));
    let opened = timeout(limits::HANDSHAKE, socket::open(request, config)).await.map_err(lost)?;
    Ok(Box::new(opened.map_err(lost)?))
}

/// The wait that a close asks for. Only a quarantine does, with a number in its reason.
fn requested_wait(close: &Close) -> Duration {
    if close.code != close::QUARANTINED {
        return Duration::ZERO;
    }
    let millis = close.reason.split(' ').find_map(|word| word.parse().ok());
    Duration::from_millis(millis.unwrap_or(0))
}

impl Client {
    /// Must be called within a tokio runtime. The first [`Client::next_event`] connects.
    pub fn new(options: Options) -> Result<Self, BadOptions> {
        let url = options.join_url()?;
        let started = Instant::now();
        let mut session = Session::new(options.encoding, move || started.elapsed());
        session.set_spectator(options.spectate);
        Ok(Self {
            session,
            connection: Connection::open_after(Duration::ZERO, &options, &url),
            timer: Box::pin(sleep(Duration::ZERO)),
            options,
            url,
            started,
            failures: 0,
            last_heard: Time::ZERO,
            arriving: VecDeque::new(),
            leaving: VecDeque::new(),
            bytes_received: 0,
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

    /// Gives the seat up for good, once every action has its answer. It ends when the room has saved that.
    ///
    /// If the room cannot be told within 10 s, this fails, and the seat waits as after a lost connection.
    pub async fn leave(mut self) -> Result<(), Close> {
        let leaving = async {
            let mut has_asked = false;
            loop {
                if !has_asked && self.session.is_live() && self.session.pending_actions() == 0 {
                    has_asked = self.session.command(LEAVE_COMMAND, Value::Null).is_ok();
                }
                match self.next_event().await {
                    // A move loses a command.
                    Ok(Event::Welcome(_)) => has_asked = false,
                    Ok(_) => {}
                    Err(Close { code: close::KICKED | close::GONE, .. }) => return Ok(()),
                    Err(close) => return Err(close),
                }
            }
        };
        timeout(LEAVE_TIMEOUT, leaving).await.map_err(|_| lost("the room could not be told"))?
    }

    fn poll_event(&mut self, context: &mut Context<'_>) -> Poll<Result<Event, Close>> {
        loop {
            let now = self.now();
            if let Poll::Ready(close) = self.poll_connection(context, now) {
                self.connection = Connection::Closed(close);
            }
            if let Some(event) = self.session.poll_event(now) {
                if matches!(event, Event::BoardReady) {
                    self.failures = 0;
                }
                return Poll::Ready(Ok(event));
            }
            if let Some(arrived) = self.arriving.pop_front_if(|first| first.due <= now) {
                if let Err(close) = self.session.handle_message(&arrived.message, now) {
                    self.arriving.clear();
                    self.connection = Connection::Closed(lost(close.reason));
                }
                continue;
            }
            if let Connection::Closed(close) = &self.connection
                && self.arriving.is_empty()
            {
                return Poll::Ready(self.handle_close(close.clone()));
            }

            let deadline = self.started + self.next_deadline(now);
            if self.timer.deadline() != deadline {
                self.timer.as_mut().reset(deadline);
            }
            ready!(self.timer.as_mut().poll(context));
        }
    }

    fn next_deadline(&self, now: Time) -> Time {
        let deadlines = [
            self.arriving.front().map(|first| first.due),
            self.leaving.front().map(|first| first.due),
            self.session.poll_deadline(),
        ];
        // A deadline that has passed is of a message that the socket does not take yet. The socket's
        // waker will call then, and a timer would only spin.
        let next = deadlines.into_iter().flatten().filter(|due| *due > now).min();
        next.unwrap_or(now + SILENCE_MAX / 4)
    }

    /// Moves messages between the socket and the two queues. It is ready once the socket has ended.
    fn poll_connection(&mut self, context: &mut Context<'_>, now: Time) -> Poll<Close> {
        if let Connection::Opening(opening) = &mut self.connection {
            match ready!(opening.as_mut().poll(context)) {
                Ok(socket) => self.connection = Connection::Open(socket),
                Err(close) => return Poll::Ready(close),
            }
            self.last_heard = now;
        }
        let Connection::Open(socket) = &mut self.connection else { return Poll::Pending };
        let delay = |message: Bytes| {
            let round_trip = self.options.latency + self.options.jitter.mul_f64(fastrand::f64());
            Delayed { due: now + round_trip / 2, message }
        };

        while let Some(message) = self.session.poll_message(now) {
            self.leaving.push_back(delay(message.into()));
        }
        // A failed write shows when reading, with the close code if there is one.
        while let Some(Delayed { message, .. }) = self
            .leaving
            .pop_front_if(|first| first.due <= now && socket.poll_ready_unpin(context).is_ready())
        {
            let _ = socket.start_send_unpin(match self.options.encoding {
                Encoding::Binary => Message::Binary(message),
                Encoding::Json => Message::text(String::from_utf8_lossy(&message).into_owned()),
            });
        }
        let _ = socket.poll_flush_unpin(context);

        // What is due already is dealt with first, so that a slow reader leaves the rest in the
        // socket.
        while self.arriving.front().is_none_or(|first| first.due > now) {
            let message = match socket.poll_next_unpin(context) {
                Poll::Pending if now < self.last_heard + SILENCE_MAX => break,
                Poll::Pending => return Poll::Ready(lost("the edge has fallen silent")),
                Poll::Ready(None) => return Poll::Ready(lost("the socket has ended")),
                Poll::Ready(Some(Err(error))) => return Poll::Ready(lost(error)),
                Poll::Ready(Some(Ok(message))) => message,
            };
            match message {
                Message::Close(Some(frame)) => {
                    return Poll::Ready(Close::new(frame.code.into(), frame.reason.as_str()));
                }
                Message::Text(_) | Message::Binary(_) => {
                    let header_bytes = if message.len() < 126 { 2 } else { 4 };
                    self.bytes_received += header_bytes + message.len() as u64;
                    self.arriving.push_back(delay(message.into_data()));
                }
                Message::Close(None) | Message::Ping(_) | Message::Pong(_) | Message::Frame(_) => {}
            }
            self.last_heard = now;
        }
        Poll::Pending
    }

    /// Starts to connect again, unless the close is final.
    fn handle_close(&mut self, close: Close) -> Result<Event, Close> {
        self.session.handle_disconnect();
        self.leaving.clear();
        if close.is_final() {
            return Err(close);
        }
        self.failures += 1;
        // Jitter keeps the players of a restarted edge from all returning at once.
        let backoff = backoff(RETRY_FIRST, RETRY_MAX, self.failures).mul_f64(0.5 + fastrand::f64());
        let delay = requested_wait(&close) + backoff;
        self.connection = Connection::open_after(delay, &self.options, &self.url);
        Ok(Event::Disconnected(close))
    }
}

//! The edge's end of one link. It is always read, whatever any player's socket does.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use protocol::clock::backoff;
use protocol::link::{self, Frame, ToEdge, ToInstance};
use protocol::{ConnId, InstanceId};
use telemetry::events::LinkFailed;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::sync::Notify;
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

use crate::edge::Edge;

/// Players' messages wait this long for company. They are applied at the next tick in any case.
const LINGER: Duration = Duration::from_millis(3);
/// Players who would add to this much are closed. It fills only when an instance has stopped reading.
const QUEUE_BYTES_MAX: usize = 32 * 1024 * 1024;
const READ_BYTES: usize = 128 * 1024;
/// Seconds are counted, not measured, so a pause is one.
const SILENT_SECONDS_MIN: u64 = 5;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const RECONNECT_FIRST: Duration = Duration::from_millis(10);
const RECONNECT_MAX: Duration = Duration::from_secs(1);

/// Frames that wait for one link.
#[derive(Default)]
pub(crate) struct LinkQueue {
    frames: Vec<u8>,
    is_urgent: bool,
    bell: Arc<Notify>,
}

impl LinkQueue {
    pub(crate) fn bell(&self) -> Arc<Notify> {
        self.bell.clone()
    }

    pub(crate) fn push_control(&mut self, message: &ToInstance) {
        link::write_control(&mut self.frames, message);
        self.is_urgent = true;
        self.bell.notify_one();
    }

    /// `false` if the queue is full.
    pub(crate) fn push_data(&mut self, conn: ConnId, payload: &[u8]) -> bool {
        if self.frames.is_empty() {
            self.bell.notify_one();
        }
        (self.frames.len() < QUEUE_BYTES_MAX)
            .then(|| link::write_data(&mut self.frames, &[conn], payload, false))
            .is_some()
    }
}

fn with_queue<T: Default>(
    edge: &Edge,
    id: &InstanceId,
    work: impl FnOnce(&mut LinkQueue) -> T,
) -> T {
    edge.state
        .lock()
        .contacts
        .get_mut(id)
        .map(|contact| work(&mut contact.queue))
        .unwrap_or_default()
}

/// Keeps a link to an instance until the task is aborted.
pub(crate) async fn keep_link(edge: Arc<Edge>, id: InstanceId, address: String, bell: Arc<Notify>) {
    let secrets: Vec<_> =
        edge.config.auth.cluster_secret.iter().flat_map(|secret| secret.accepted()).collect();
    let mut failures = 0;
    loop {
        // During a rotation, an instance may know only the older secret.
        let secret = secrets.get(failures as usize % secrets.len().max(1)).map(ToString::to_string);
        let Err(error) = run_link(&edge, &id, &address, secret, &bell).await;
        let was_linked = edge.update(|state, now| {
            let was_linked =
                state.router.fleet.members().get(&id).is_some_and(|member| member.is_linked);
            state.router.handle_link_down(&id, now);
            was_linked
        });
        failures = if was_linked { 0 } else { failures + 1 };
        // By then a dead instance has been found out, and this one is only out of reach.
        if failures == 10
            || (error.kind() == io::ErrorKind::PermissionDenied
                && failures as usize == secrets.len().max(1))
        {
            edge.config
                .log
                .for_instance(&id)
                .emit(LinkFailed { reason: format!("{address}: {error}") });
        }
        sleep(backoff(RECONNECT_FIRST, RECONNECT_MAX, failures)).await;
    }
}

async fn run_link(
    edge: &Arc<Edge>,
    id: &InstanceId,
    address: &str,
    secret: Option<String>,
    bell: &Notify,
) -> io::Result<Infallible> {
    let mut stream = timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await??;
    stream.set_nodelay(true)?;
    with_queue(edge, id, |queue| {
        queue.frames.clear();
        queue.push_control(&ToInstance::Hello {
            version: link::VERSION,
            instance: id.clone(),
            secret,
        });
    });
    let (reader, writer) = stream.split();
    let writing = async {
        // The reader ends the link, once it has read the instance's last words.
        let _ = write_link(edge, id, writer, bell).await;
        std::future::pending().await
    };
    tokio::select! {
        end = read_link(edge, id, reader) => end,
        end = writing => end,
    }
}

async fn write_link(
    edge: &Edge,
    id: &InstanceId,
    mut writer: WriteHalf<'_>,
    bell: &Notify,
) -> io::Result<Infallible> {
    let mut frames = Vec::new();
    loop {
        bell.notified().await;
        if !with_queue(edge, id, |queue| queue.is_urgent) {
            sleep(LINGER).await;
        }
        with_queue(edge, id, |queue| {
            queue.is_urgent = false;
            std::mem::swap(&mut queue.frames, &mut frames);
        });
        writer.write_all(&frames).await?;
        frames.clear();
        frames.shrink_to(READ_BYTES);
    }
}

async fn read_link(
    edge: &Arc<Edge>,
    id: &InstanceId,
    mut reader: ReadHalf<'_>,
) -> io::Result<Infallible> {
    let mut buffer = BytesMut::new();
    let mut seconds = interval(Duration::from_secs(1));
    seconds.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut silent_seconds, patience) =
        (0, SILENT_SECONDS_MIN.max(2 * edge.config.rules.lease_ttl.as_secs()));
    loop {
        if buffer.capacity() - buffer.len() < READ_BYTES / 4 {
            buffer.reserve(READ_BYTES);
        }
        tokio::select! {
            bytes = reader.read_buf(&mut buffer) => match bytes? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                _ => silent_seconds = 0,
            },
            _ = seconds.tick() => {
                silent_seconds += 1;
                with_queue(edge, id, |queue| queue.push_control(&ToInstance::Ping));
            }
        }
        if silent_seconds > patience {
            return Err(io::Error::other(format!("the link was silent for {patience} s")));
        }
        edge.update(|state, now| {
            while let Some(frame) =
                link::read_frame(&mut buffer, link::FRAME_BYTES_MAX).map_err(io::Error::other)?
            {
                match frame {
                    Frame::Control(ToEdge::Refused { reason }) => {
                        return Err(io::Error::new(io::ErrorKind::PermissionDenied, reason));
                    }
                    Frame::Control(message) => state.router.handle_message(id, message, now),
                    Frame::Data { conns, payload, paced } => {
                        // A slice would keep the whole read buffer alive for as long as one slow player.
                        let payload = Bytes::copy_from_slice(&payload);
                        for (conn, socket) in
                            conns.filter_map(|conn| Some((conn, state.router.socket_of(conn)?)))
                        {
                            let credit = paced.then(|| (id.clone(), conn));
                            state
                                .outboxes
                                .get(&socket)
                                .into_iter()
                                .for_each(|outbox| outbox.push(payload.clone(), credit.clone()));
                        }
                    }
                }
            }
            Ok(())
        })?;
    }
}

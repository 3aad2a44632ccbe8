//! The edge's end of one link. It is always read, whatever any player's socket does.

mod nap;
mod queue;

use std::cell::LazyCell;
use std::convert::Infallible;
use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use link::{Frame, READ_BYTES, ToEdge, ToInstance};
use telemetry::events::LinkFailed;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::sync::Notify;
use tokio::task::coop::unconstrained;
use tokio::task::yield_now;
use tokio::time::{MissedTickBehavior, interval, sleep, timeout, timeout_at};
use wire::InstanceId;
use wire::clock::{Time, backoff};

pub(crate) use nap::Naps;
pub(crate) use queue::LinkQueue;

use crate::serve::Outbox;
use crate::state::{Edge, State};
use fleet::Beat;

const READS_PER_TURN: usize = 128;
/// Seconds are counted, not measured, so a pause is one.
const SILENT_SECONDS_MIN: u64 = 5;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const RECONNECT_FIRST: Duration = Duration::from_millis(10);
const RECONNECT_MAX: Duration = Duration::from_secs(1);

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
                state.router.fleet.members().get(&id).is_some_and(|member| member.is_linked());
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
    let socket = Arc::new(stream.as_fd().try_clone_to_owned()?);
    with_queue(edge, id, |queue| {
        queue.socket = Arc::downgrade(&socket);
        queue.frames.clear();
        queue.push_control(&ToInstance::hello(id.clone(), secret));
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
        match with_queue(edge, id, |queue| queue.due) {
            None => {
                bell.notified().await;
                continue;
            }
            Some(due) if due > edge.started.elapsed() => {
                let _ = timeout_at((edge.started + due).into(), bell.notified()).await;
                continue;
            }
            Some(_) => {}
        }
        with_queue(edge, id, |queue| {
            queue.due = None;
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
    let (mut buffer, mut touched) = (BytesMut::with_capacity(READ_BYTES), Vec::new());
    let mut seconds = interval(Duration::from_secs(1));
    seconds.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut silent_seconds, patience) =
        (0, SILENT_SECONDS_MIN.max(2 * edge.config.rules.lease_ttl.as_secs()));
    loop {
        tokio::select! {
            bytes = reader.read_buf(&mut buffer) => match bytes? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                _ => silent_seconds = 0,
            },
            _ = seconds.tick() => {
                silent_seconds += 1;
                let ping = ToInstance::Ping { at_nanos: edge.started.elapsed().as_nanos() as u64 };
                with_queue(edge, id, |queue| queue.push_control(&ping));
            }
        }
        if silent_seconds > patience {
            return Err(io::Error::other(format!("the link was silent for {patience} s")));
        }
        // An edge that is behind takes in several ticks before it writes, and so catches up.
        let mut reads = 0;
        let result = loop {
            let result =
                edge.update(|state, now| handle_frames(state, id, &mut buffer, &mut touched, now));
            link::make_room(&mut buffer);
            reads += 1;
            if result.is_err()
                || reads == READS_PER_TURN
                || !matches!(reader.try_read_buf(&mut buffer), Ok(1..))
            {
                break result;
            }
        };
        // tokio's budget would hand the writes back to the sockets' tasks.
        unconstrained(async { touched.drain(..).for_each(|outbox| outbox.flush()) }).await;
        result?;
        if reads > 2 {
            // Players must be read too, however much this link has to say.
            yield_now().await;
        }
    }
}

/// Adds to `touched` the outboxes that are to be flushed.
fn handle_frames(
    state: &mut State,
    id: &InstanceId,
    buffer: &mut BytesMut,
    touched: &mut Vec<Arc<Outbox>>,
    now: Time,
) -> io::Result<()> {
    while let Some(frame) =
        link::read_frame(buffer, link::FRAME_BYTES_MAX).map_err(io::Error::other)?
    {
        match frame {
            Frame::Control(ToEdge::Refused { reason }) => {
                return Err(io::Error::new(io::ErrorKind::PermissionDenied, reason));
            }
            Frame::Control(ToEdge::Beat { tick_nanos, period_nanos }) => {
                let [tick, period] = [tick_nanos, period_nanos].map(Duration::from_nanos);
                if let Some(contact) = state.contacts.get_mut(id) {
                    contact.queue.beat = Beat { tick, period };
                }
            }
            Frame::Control(message) => state.router.handle_message(id, message, now),
            Frame::Data { conns, payload, paced } => {
                // A slice would keep the whole read buffer alive for as long as one slow player.
                let copy = LazyCell::new(|| Bytes::copy_from_slice(&payload));
                for conn in conns {
                    let socket = state.router.socket_of(conn);
                    if let Some(outbox) = socket.and_then(|socket| state.outboxes.get(&socket))
                        && outbox.push(&payload, || copy.clone(), paced.then(|| (id.clone(), conn)))
                    {
                        touched.push(outbox.clone());
                    }
                }
            }
        }
    }
    Ok(())
}

//! The network thread's I/O: accepts links, checks their hellos, and reads them.

#![expect(clippy::disallowed_methods, reason = "this module does I/O")]

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use link::worker::{Inbound, LinkId, Outbound};
use link::{Frame, Secret, ToEdge, ToInstance};
use telemetry::Log;
use telemetry::events::LinkFailed;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};
use wire::{InstanceId, limits};

use crate::ingress::LinkReader;
use crate::links::{Links, OpenLink, control_frame};

/// Connections that have not said hello yet. They are unauthenticated, so there may be only a few.
const HANDSHAKES_MAX: usize = 64;
/// Each thread of each edge has one link to an instance. `docs/sizing.md` states this limit.
const CONNECTIONS_MAX: usize = 1024;
/// Edges ping once a second. We count timer ticks instead of reading the clock, so a frozen process
/// loses only one second.
const SILENT_SECONDS_MAX: u32 = 15;
/// `accept` fails when descriptors run out or the peer has gone. Both pass, so it is tried again.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(50);

/// When an instance's rooms tick. Edges time their deliveries by it.
#[derive(Debug, Clone, Copy)]
pub struct TickSchedule {
    pub until_next: Duration,
    pub period: Duration,
}

/// What the network thread needs. `M` is the type of the sim's inbox.
pub struct NetworkConfig<M> {
    pub instance: InstanceId,
    /// Edges must present it, if there is one.
    pub secret: Option<Secret>,
    pub links: Links,
    pub sim: flume::Sender<M>,
    pub egress: flume::Sender<Vec<Outbound>>,
    /// This is asked at each ping.
    pub tick_schedule: Box<dyn Fn() -> TickSchedule + Send + Sync>,
    pub log: Log,
}

/// The network thread cannot go on. One bad link is never such an error.
#[derive(Debug, thiserror::Error)]
#[error("cannot listen for links: {0}")]
pub struct NetworkError(#[from] io::Error);

/// Serves links until it is dropped, which closes them.
pub async fn serve_links<M: From<Vec<Inbound>> + Send + 'static>(
    listener: std::net::TcpListener,
    config: Arc<NetworkConfig<M>>,
) -> Result<Infallible, NetworkError> {
    let listener = TcpListener::from_std(listener)?;
    let handshakes = Arc::new(Semaphore::new(HANDSHAKES_MAX));
    let mut tasks = JoinSet::new();
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            Some(_) = tasks.join_next() => continue,
        };
        let Ok((stream, _)) = accepted else {
            sleep(ACCEPT_RETRY_DELAY).await;
            continue;
        };
        // A connection beyond either limit is dropped, which closes it.
        if tasks.len() < CONNECTIONS_MAX
            && let Ok(handshake) = handshakes.clone().try_acquire_owned()
        {
            tasks.spawn(serve_link(stream, handshake, config.clone()));
        }
    }
}

async fn serve_link<M: From<Vec<Inbound>>>(
    mut stream: TcpStream,
    handshake: OwnedSemaphorePermit,
    config: Arc<NetworkConfig<M>>,
) {
    let mut buffer = BytesMut::new();
    let Ok(Some(hello)) = timeout(limits::HANDSHAKE, read_hello(&mut stream, &mut buffer)).await
    else {
        return;
    };
    let is_for_this_instance =
        matches!(&hello, ToInstance::Hello { instance, .. } if *instance == config.instance);
    let version = match check_hello(&config, hello) {
        Ok(version) => version,
        Err(reason) => {
            if is_for_this_instance {
                config.links.note_refusal();
            }
            let _ = stream.write_all(&control_frame(&ToEdge::Refused { reason })).await;
            return;
        }
    };
    drop(handshake);

    let Ok((stream, open)) = split(stream, &config.links, version) else { return };
    if let Err(error) = read_link(stream, buffer, open.id(), &config).await {
        config.log.emit(LinkFailed { reason: error.to_string() });
    }
    let down = vec![Inbound::LinkDown(open.id())];
    drop(open);
    let _ = config.sim.send_async(down.into()).await;
}

async fn read_hello(stream: &mut TcpStream, buffer: &mut BytesMut) -> Option<ToInstance> {
    loop {
        match link::read_frame(buffer, link::HELLO_BYTES_MAX).ok()? {
            Some(Frame::Control(hello)) => return Some(hello),
            Some(Frame::Data { .. } | Frame::Replay(_)) => return None,
            None => {}
        }
        if stream.read_buf(buffer).await.ok()? == 0 {
            return None;
        }
    }
}

/// Returns the link's version, or the reason for a refusal.
fn check_hello<M>(config: &NetworkConfig<M>, hello: ToInstance) -> Result<u32, String> {
    let ToInstance::Hello { version, newest_version, instance, secret } = hello else {
        return Err("a link starts with a hello".into());
    };
    let offered = secret.unwrap_or_default();
    if config.secret.as_ref().is_some_and(|secret| !secret.accepts(&offered)) {
        return Err("auth.cluster_secret does not match".into());
    }
    if instance != config.instance {
        return Err(format!("this is instance {}, not {instance}", config.instance));
    }
    let newest = newest_version.unwrap_or(version);
    link::agree_on_version(link::VERSIONS, version..=newest).ok_or_else(|| {
        let (own_oldest, own_newest) = link::VERSIONS.into_inner();
        format!("this instance speaks link versions {own_oldest} to {own_newest}, and the edge {version} to {newest}")
    })
}

/// Keeps the reading half, and hands the writing half to the egress thread.
fn split(stream: TcpStream, links: &Links, version: u32) -> io::Result<(TcpStream, OpenLink)> {
    stream.set_nodelay(true)?;
    let stream = stream.into_std()?;
    let open = links.open(stream.try_clone()?, version);
    Ok((TcpStream::from_std(stream)?, open))
}

async fn read_link<M: From<Vec<Inbound>>>(
    mut stream: TcpStream,
    mut buffer: BytesMut,
    link: LinkId,
    config: &NetworkConfig<M>,
) -> io::Result<()> {
    let mut reader = LinkReader::new(link);
    let mut seconds = interval(Duration::from_secs(1));
    seconds.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut silent_seconds = 0;
    loop {
        let read = reader.handle_bytes(&mut buffer).map_err(io::Error::other)?;
        if let Some(ping_nanos) = read.ping_nanos {
            let TickSchedule { until_next, period } = (config.tick_schedule)();
            let beat = ToEdge::Beat {
                tick_nanos: ping_nanos.saturating_add(until_next.as_nanos() as u64),
                period_nanos: period.as_nanos() as u64,
            };
            config.links.queue(link, &control_frame(&beat));
        }
        // Only a sim that is behind on everyone fills its inbox: the edge limits each player.
        if !read.for_sim.is_empty() {
            let _ = config.sim.send_async(read.for_sim.into()).await;
        }
        if !read.for_egress.is_empty() {
            let _ = config.egress.send_async(read.for_egress).await;
        }

        link::make_room(&mut buffer);
        tokio::select! {
            bytes = stream.read_buf(&mut buffer) => match bytes {
                Ok(1..) => silent_seconds = 0,
                // An edge that stops or is killed is no failure of this instance.
                Ok(0) | Err(_) => return Ok(()),
            },
            _ = seconds.tick() => silent_seconds += 1,
        }
        if silent_seconds > SILENT_SECONDS_MAX {
            return Err(io::Error::other(format!(
                "the edge was silent for {SILENT_SECONDS_MAX} s"
            )));
        }
    }
}

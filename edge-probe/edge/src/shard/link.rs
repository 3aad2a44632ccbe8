//! A shard's end of one link. It is always read, whatever any player's socket does.

use std::convert::Infallible;
use std::io;
use std::os::fd::AsFd;
use std::rc::Rc;
use std::time::Duration;

use bytes::BytesMut;
use fleet::{DeliverySchedule, Router};
use link::{Frame, READ_BYTES, ToEdge, ToInstance};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::task::coop::unconstrained;
use tokio::task::yield_now;
use tokio::time::{MissedTickBehavior, interval, sleep, timeout, timeout_at};
use wire::InstanceId;
use wire::clock::{Time, backoff};

use super::link_queue::LinkQueue;
use super::state::Shard;
use crate::transport::{Credit, Message, Sent, Transport};

/// A shard that is behind reads a link this often before it writes to the players.
const READS_PER_TURN_MAX: usize = 128;
/// After a turn with more reads than this, the players' tasks run before the link's next.
const READS_BEFORE_YIELD: usize = 2;
/// An instance answers a ping each second, so a link that is silent for this long is broken.
const SILENT_SECONDS_MIN: u64 = 5;
/// It allows for one lost SYN.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// A link that was only reset is back before its players notice.
const RECONNECT_FIRST: Duration = Duration::from_millis(10);
const RECONNECT_MAX: Duration = Duration::from_secs(1);
/// After this many failed attempts a dead instance has been found out, so this one is out of reach.
const FAILURES_BEFORE_WARNING: u32 = 10;

pub(super) struct Link {
    shard: Rc<Shard>,
    instance: InstanceId,
    address: String,
    queue: Rc<LinkQueue>,
}

impl Link {
    pub(super) fn new(
        shard: Rc<Shard>,
        instance: InstanceId,
        address: String,
        queue: Rc<LinkQueue>,
    ) -> Self {
        Self { shard, instance, address, queue }
    }

    /// Keeps a link to the instance until the task is aborted.
    pub(super) async fn keep_linked(self) {
        let secrets = self.secrets();
        let mut failures = 0;
        loop {
            // During a rotation, an instance may know only the older secret.
            let secret = secrets[failures as usize % secrets.len()].clone();
            let Err(error) = self.run(secret).await;

            let was_linked = self.shard.router().is_linked(&self.instance);
            failures = if was_linked { 0 } else { failures + 1 };
            let is_every_secret_refused = error.kind() == io::ErrorKind::PermissionDenied
                && failures as usize == secrets.len();
            self.shard.update(|router, now| {
                router.handle_link_down(&self.instance, now);
                if error.kind() == io::ErrorKind::ConnectionRefused {
                    router.handle_connection_refused(&self.instance);
                }
                if is_every_secret_refused || failures == FAILURES_BEFORE_WARNING {
                    let reason = format!("{}: {error}", self.address);
                    router.handle_link_failing(&self.instance, failures, reason);
                }
            });
            sleep(backoff(RECONNECT_FIRST, RECONNECT_MAX, failures)).await;
        }
    }

    /// What a hello may present, the current secret first. There is at least one.
    fn secrets(&self) -> Vec<Option<String>> {
        match &*self.shard.config().cluster_secret.get() {
            Some(secret) => secret.accepted().map(|value| Some(value.to_string())).collect(),
            None => vec![None],
        }
    }

    async fn run(&self, secret: Option<String>) -> io::Result<Infallible> {
        let mut stream = timeout(CONNECT_TIMEOUT, TcpStream::connect(&self.address)).await??;
        stream.set_nodelay(true)?;
        // The batching delay watches this duplicate, for as long as this function holds it.
        let socket = Rc::new(stream.as_fd().try_clone_to_owned()?);
        self.queue.handle_connected(&socket);
        self.queue.push_control(&ToInstance::hello(self.instance.clone(), secret));

        let (reader, writer) = stream.split();
        let writing = async {
            // The reader ends the link, once it has read the instance's last frames.
            let _ = self.keep_writing(writer).await;
            std::future::pending().await
        };
        tokio::select! {
            end = self.keep_reading(reader) => end,
            never = writing => never,
        }
    }

    async fn keep_writing(&self, mut writer: WriteHalf<'_>) -> io::Result<Infallible> {
        let mut frames = Vec::new();
        loop {
            match self.queue.due() {
                None => self.queue.changed().await,
                Some(due) if due > self.shard.real_time() => {
                    let deadline = self.shard.instant_of(due).into();
                    let _ = timeout_at(deadline, self.queue.changed()).await;
                }
                Some(_) => {
                    self.queue.take_frames(&mut frames);
                    writer.write_all(&frames).await?;
                    frames.clear();
                    frames.shrink_to(READ_BYTES);
                }
            }
        }
    }

    async fn keep_reading(&self, mut reader: ReadHalf<'_>) -> io::Result<Infallible> {
        let mut buffer = BytesMut::with_capacity(READ_BYTES);
        let mut unflushed = Vec::new();
        // We count timer ticks instead of reading the clock, so a frozen process loses one second.
        let mut seconds = interval(Duration::from_secs(1));
        seconds.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let lease_seconds = self.shard.config().failover.lease_ttl.as_secs();
        let silent_seconds_max = SILENT_SECONDS_MIN.max(2 * lease_seconds);
        let mut silent_seconds = 0;
        loop {
            tokio::select! {
                bytes = reader.read_buf(&mut buffer) => {
                    if bytes? == 0 {
                        return Err(io::ErrorKind::UnexpectedEof.into());
                    }
                    silent_seconds = 0;
                    self.take_turn(&reader, &mut buffer, &mut unflushed).await?;
                }
                _ = seconds.tick() => {
                    silent_seconds += 1;
                    if silent_seconds > silent_seconds_max {
                        let reason = format!("the link was silent for {silent_seconds_max} s");
                        return Err(io::Error::other(reason));
                    }
                    let at_nanos = self.shard.real_time().as_nanos() as u64;
                    self.queue.push_control(&ToInstance::Ping { at_nanos });
                }
            }
        }
    }

    /// Handles what has been read and whatever else has arrived, and then writes to the players.
    /// So a shard that is behind takes in several ticks for each write, and catches up.
    async fn take_turn(
        &self,
        reader: &ReadHalf<'_>,
        buffer: &mut BytesMut,
        unflushed: &mut Vec<Rc<dyn Transport>>,
    ) -> io::Result<()> {
        let mut reads = 1;
        let result = loop {
            let result =
                self.shard.update(|router, now| self.handle_frames(router, buffer, unflushed, now));
            link::make_room(buffer);
            if result.is_err() || reads == READS_PER_TURN_MAX {
                break result;
            }
            match reader.try_read_buf(buffer) {
                Ok(1..) => reads += 1,
                // The next blocking read finds out whether the link has ended.
                Ok(0) | Err(_) => break Ok(()),
            }
        };
        // tokio's budget would hand the writes back to the sockets' tasks.
        unconstrained(async {
            for transport in unflushed.drain(..) {
                transport.flush();
            }
        })
        .await;
        result?;
        if reads > READS_BEFORE_YIELD {
            yield_now().await;
        }
        Ok(())
    }

    fn handle_frames(
        &self,
        router: &mut Router,
        buffer: &mut BytesMut,
        unflushed: &mut Vec<Rc<dyn Transport>>,
        now: Time,
    ) -> io::Result<()> {
        let transports = self.shard.transports();
        let real_time = self.shard.real_time();
        while let Some(frame) =
            link::read_frame(buffer, link::FRAME_BYTES_MAX).map_err(io::Error::other)?
        {
            match frame {
                Frame::Control(ToEdge::Refused { reason }) => {
                    return Err(io::Error::new(io::ErrorKind::PermissionDenied, reason));
                }
                Frame::Control(ToEdge::Mail) => self.shard.announce_mail(),
                Frame::Control(ToEdge::Beat { tick_nanos, period_nanos }) => {
                    self.queue.handle_schedule(DeliverySchedule {
                        tick: Duration::from_nanos(tick_nanos),
                        period: Duration::from_nanos(period_nanos),
                    });
                }
                Frame::Control(message) => {
                    self.shard.note_in_history(router, &self.instance, &message);
                    router.handle_message(&self.instance, message, now);
                }
                // Only an edge sends these.
                Frame::Replay(_) => {}
                Frame::Data { conns, payload, paced } => {
                    let message = Message::new(&payload, real_time);
                    for conn in conns {
                        let Some(socket) = router.socket_of(conn) else { continue };
                        let transport = &transports[&socket];
                        let credit =
                            paced.then(|| Credit { instance: self.instance.clone(), conn });
                        if transport.send(&message, credit) == Sent::NeedsFlush {
                            unflushed.push(transport.clone());
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

//! Turns the bytes of one link into validated messages for the sim.

use bytes::BytesMut;
use link::worker::{Conn, Inbound, LinkId, Outbound};
use link::{BadFrame, Detach, Frame, Replay, ToInstance};
use rustc_hash::FxHashMap;
use wire::{ClientMessage, ConnId, Encoding, Input};

/// What one read of a link gave.
#[derive(Debug, Default)]
pub struct Read {
    pub for_sim: Vec<Inbound>,
    pub for_egress: Vec<Outbound>,
    /// The edge's time in its latest ping.
    pub ping_nanos: Option<u64>,
}

/// The attachments of one link, after its hello.
///
/// Call [`Self::handle_bytes`] after each read, and pass on all that it returns, in order.
#[derive(Debug)]
pub struct LinkReader {
    link: LinkId,
    encodings: FxHashMap<ConnId, Encoding>,
    /// It waits for the attachment that follows it, which says how it is encoded.
    replay: Option<Replay>,
}

impl LinkReader {
    /// A link with no attachments.
    pub fn new(link: LinkId) -> Self {
        Self { link, encodings: FxHashMap::default(), replay: None }
    }

    /// Takes every whole frame from `buffer`. A bad player is expelled; a bad frame ends the link.
    pub fn handle_bytes(&mut self, buffer: &mut BytesMut) -> Result<Read, BadFrame> {
        let mut read = Read::default();
        while let Some(frame) = link::read_frame(buffer, link::FRAME_BYTES_MAX)? {
            match frame {
                Frame::Control(message) => self.handle_control(message, &mut read),
                Frame::Replay(replay) => self.replay = Some(replay),
                Frame::Data { conns, payload, .. } => {
                    for id in conns {
                        self.handle_data(id, &payload, &mut read);
                    }
                }
            }
        }
        Ok(read)
    }

    fn conn(&self, id: ConnId) -> Conn {
        Conn { link: self.link, id }
    }

    fn handle_control(&mut self, message: ToInstance, read: &mut Read) {
        match message {
            ToInstance::Attach { conn, join } => {
                let encoding = join.protocol.encoding();
                let replay = self.replay.take();
                let is_new = self.encodings.insert(conn, encoding).is_none();
                if !is_new {
                    return;
                }
                read.for_sim.push(Inbound::Attach(self.conn(conn), Box::new(join)));
                if let Some(replay) = replay {
                    read.for_sim
                        .push(Inbound::Replay(self.conn(conn), inputs_in(replay, encoding)));
                }
            }
            ToInstance::Detach { conn } => {
                self.encodings.remove(&conn);
                read.for_sim.push(Inbound::Detach(self.conn(conn)));
            }
            ToInstance::Credit { conn } => read.for_egress.push(Outbound::Credit(self.conn(conn))),
            ToInstance::Ping { at_nanos } => read.ping_nanos = Some(at_nanos),
            ToInstance::Standby { rooms } => read.for_sim.push(Inbound::Standby { rooms }),
            ToInstance::Hello { .. } | ToInstance::Unknown => {}
        }
    }

    fn handle_data(&mut self, id: ConnId, payload: &[u8], read: &mut Read) {
        // An edge forwards an expelled player's messages until it learns of the expulsion.
        let Some(encoding) = self.encodings.get(&id) else { return };
        match ClientMessage::decode(*encoding, payload) {
            Ok(message) => read.for_sim.push(Inbound::Message(self.conn(id), message)),
            Err(close) => {
                self.encodings.remove(&id);
                read.for_sim.push(Inbound::Expel(self.conn(id), Detach::Close(close)));
            }
        }
    }
}

/// Only inputs are replayed: a client sends its actions again by itself, and a command never runs twice.
fn inputs_in(replay: Replay, encoding: Encoding) -> Vec<Input> {
    let input = |message: bytes::Bytes| match ClientMessage::decode(encoding, &message) {
        Ok(ClientMessage::Input(input)) => Some(input),
        Ok(ClientMessage::Action(_) | ClientMessage::Command(_)) | Err(_) => None,
    };
    replay.filter_map(input).collect()
}

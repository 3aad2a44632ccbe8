//! The link: one TCP connection that carries all of an edge's players to one instance.
//!
//! A frame is a little-endian `u32` length, a kind byte and a body. Players' messages travel as
//! opaque bytes. Everything else is a control message, whose frozen form is in `v1`.

mod v1;

use std::ops::RangeInclusive;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use v1::{ToEdge, ToInstance};

use crate::close::Close;
use crate::wire::Encoding;
use crate::{ConnId, InstanceId, PlayerId, RoomId};

/// The link versions that this build speaks. Its start stays at that of the oldest release.
pub const VERSIONS: RangeInclusive<u32> = 1..=1;
/// The largest frame from a peer that has said hello. A full state or a commit fits many times.
pub const FRAME_BYTES_MAX: usize = 64 * 1024 * 1024;
/// The largest frame from a peer that has not.
pub const HELLO_BYTES_MAX: usize = 4096;
/// What either end reads from a link at once.
pub const READ_BYTES: usize = 64 * 1024;

const CONTROL: u8 = 0;
const DATA: u8 = 1;
const PACED_DATA: u8 = 2;

impl ToInstance {
    /// The hello of this build.
    pub fn hello(instance: InstanceId, secret: Option<String>) -> Self {
        let (oldest, newest) = VERSIONS.into_inner();
        Self::Hello { version: oldest, newest_version: Some(newest), instance, secret }
    }
}

/// The newest version that both ends of a link speak.
pub fn agree_on_version(own: RangeInclusive<u32>, offered: RangeInclusive<u32>) -> Option<u32> {
    let newest = *own.end().min(offered.end());
    (own.contains(&newest) && offered.contains(&newest)).then_some(newest)
}

/// Who wants to be in which room.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "v1::Join", into = "v1::Join")]
pub struct Join {
    pub room: RoomId,
    pub player: PlayerId,
    pub encoding: Encoding,
    /// The claims of the player's token.
    pub claims: serde_json::Value,
    /// Present if this socket has been welcomed before.
    pub ticket: Option<Ticket>,
    /// When the edge accepted the socket, in Unix time. An older edge does not tell.
    pub opened_at_micros: Option<u64>,
}

impl Join {
    /// A first join, with no token.
    pub fn anonymous(room: RoomId, player: PlayerId, encoding: Encoding) -> Self {
        let claims = serde_json::json!({});
        Self { room, player, encoding, claims, ticket: None, opened_at_micros: None }
    }
}

/// What a socket shows to take its seat again after a move.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "v1::Ticket", into = "v1::Ticket")]
pub struct Ticket {
    pub incarnation: String,
    /// Of two connections of one player, the lower number loses.
    pub number: u64,
}

/// Why an attachment ended, and so what the edge does with the socket.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "v1::Detach", into = "v1::Detach")]
pub enum Detach {
    /// Close it.
    Close(Close),
    /// Attach it to the room's owner.
    Elsewhere { owner: InstanceId },
    /// This instance gave the room up or cannot take it: try another.
    Declined { reason: String },
    /// Attach it here again in a moment.
    Retry,
}

/// Why an instance ended. These are the keys of `worker_death`, on the link and in the store too.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeathReport {
    /// The thread that failed.
    pub worker: String,
    /// How it failed.
    pub cause: String,
    /// The code with which the process exits.
    pub exit_code: u8,
    /// Text for a person.
    pub detail: String,
    /// The room whose work was running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub room_id: Option<RoomId>,
    /// The system that was running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    /// Where the thread was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack: Option<String>,
}

/// One decoded frame, with control messages of type `C`.
#[derive(Debug, PartialEq)]
pub enum Frame<C> {
    Control(C),
    /// One message from or to players. The receiver answers a `paced` one with a credit.
    Data {
        conns: Conns,
        payload: Bytes,
        paced: bool,
    },
}

/// The attachments that a data frame names.
#[derive(Debug, PartialEq)]
pub struct Conns(Bytes);

impl Iterator for Conns {
    type Item = ConnId;

    fn next(&mut self) -> Option<ConnId> {
        self.0.try_get_u64_le().ok().map(ConnId)
    }
}

/// The peer does not speak the link protocol.
#[derive(Debug, thiserror::Error)]
pub enum BadFrame {
    #[error("a link frame of {0} bytes is over the limit")]
    TooBig(usize),
    #[error("a link frame ends early")]
    Truncated,
    #[error("a link frame holds a control message that cannot be read: {0}")]
    Control(#[from] serde_json::Error),
}

fn write_frame(out: &mut Vec<u8>, kind: u8, body: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend_from_slice(&[0, 0, 0, 0, kind]);
    body(out);
    let length = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
}

/// Appends a control frame.
pub fn write_control(out: &mut Vec<u8>, message: &impl Serialize) {
    write_frame(out, CONTROL, |out| crate::wire::write_json(out, message));
}

/// Appends one message for, or from, each of `conns`.
pub fn write_data(out: &mut Vec<u8>, conns: &[ConnId], payload: &[u8], paced: bool) {
    write_frame(out, if paced { PACED_DATA } else { DATA }, |out| {
        out.put_u32_le(conns.len() as u32);
        conns.iter().for_each(|conn| out.put_u64_le(conn.0));
        out.extend_from_slice(payload);
    });
}

/// Readies `buffer` for the next read.
pub fn make_room(buffer: &mut BytesMut) {
    if buffer.capacity() - buffer.len() < READ_BYTES / 4 {
        buffer.reserve(READ_BYTES);
    }
}

/// Takes the next whole frame from the front of `buffer`, if there is one.
pub fn read_frame<C: DeserializeOwned>(
    buffer: &mut BytesMut,
    bytes_max: usize,
) -> Result<Option<Frame<C>>, BadFrame> {
    while let Some(header) = buffer.first_chunk() {
        let length = u32::from_le_bytes(*header) as usize;
        if length > bytes_max {
            return Err(BadFrame::TooBig(length));
        }
        if buffer.len() < 4 + length {
            break;
        }
        buffer.advance(4);
        let mut body = buffer.split_to(length).freeze();
        match body.try_get_u8().map_err(|_| BadFrame::Truncated)? {
            CONTROL => return Ok(Some(Frame::Control(serde_json::from_slice(&body)?))),
            kind @ (DATA | PACED_DATA) => {
                let count = body.try_get_u32_le().map_err(|_| BadFrame::Truncated)? as usize;
                if count > body.len() / 8 {
                    return Err(BadFrame::Truncated);
                }
                let conns = Conns(body.split_to(count * 8));
                return Ok(Some(Frame::Data { conns, payload: body, paced: kind == PACED_DATA }));
            }
            _from_a_later_release => {}
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_survive_any_split_and_unknown_ones_are_skipped() {
        let mut bytes = Vec::new();
        write_frame(&mut bytes, 200, |out| out.extend_from_slice(b"from the future"));
        write_control(&mut bytes, &serde_json::json!({"type": "teleport", "to": 3}));
        write_data(&mut bytes, &[ConnId(7), ConnId(9)], b"hello", true);

        let (mut buffer, mut frames) = (BytesMut::new(), Vec::new());
        for byte in bytes {
            buffer.put_u8(byte);
            frames.extend(read_frame::<ToEdge>(&mut buffer, 100).unwrap());
        }

        let Some(Frame::Data { conns, payload, paced: true }) = frames.pop() else { panic!() };
        assert_eq!(conns.collect::<Vec<_>>(), [ConnId(7), ConnId(9)]);
        assert_eq!(payload, "hello");
        assert_eq!(frames, [Frame::Control(ToEdge::Unknown)]);
    }

    #[test]
    fn two_ends_agree_on_the_newest_version_that_both_speak() {
        let offers = [1..=1, 1..=2, 1..=9, 3..=9, 4..=9];
        let agreed = offers.map(|offered| agree_on_version(2..=3, offered));
        assert_eq!(agreed, [None, Some(2), Some(3), Some(3), None]);
    }

    #[test]
    fn an_oversized_frame_is_refused_from_its_header() {
        let mut buffer = BytesMut::from(&b"GET / HTTP/1.1"[..]);
        let result = read_frame::<ToInstance>(&mut buffer, HELLO_BYTES_MAX);
        assert!(matches!(result, Err(BadFrame::TooBig(_))));
    }
}

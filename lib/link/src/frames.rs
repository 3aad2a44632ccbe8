//! How messages are framed on a link.
//!
//! A frame is a little-endian `u32` length, a kind byte and a body. Players' messages travel as
//! opaque bytes. Everything else is a control message, in JSON.

use bytes::{Buf, BufMut, Bytes, BytesMut};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wire::ConnId;

/// The largest frame from a peer that has said hello.
pub const FRAME_BYTES_MAX: usize = wire::limits::FRAME_BYTES;
/// The largest frame from a peer that has not.
pub const HELLO_BYTES_MAX: usize = 4096;
/// What either end reads from a link at once.
pub const READ_BYTES: usize = 64 * 1024;

/// A frame's length comes first, and does not count itself.
const LENGTH_BYTES: usize = size_of::<u32>();
const CONN_ID_BYTES: usize = size_of::<u64>();

/// The kinds of frame.
const CONTROL: u8 = 0;
const DATA: u8 = 1;
const PACED_DATA: u8 = 2;
const REPLAY: u8 = 3;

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
    /// What a socket has lately sent, the oldest first. Its attachment comes in the next frame.
    Replay(Replay),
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

/// The messages of a replay frame. Each is a little-endian `u16` length, and that many bytes.
#[derive(Debug, PartialEq)]
pub struct Replay(Bytes);

impl Iterator for Replay {
    type Item = Bytes;

    fn next(&mut self) -> Option<Bytes> {
        let length = self.0.try_get_u16_le().ok()?.into();
        (length <= self.0.len()).then(|| self.0.split_to(length))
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
    // The length is filled in once the body is written.
    out.extend_from_slice(&[0, 0, 0, 0, kind]);
    body(out);
    let length = (out.len() - start - LENGTH_BYTES) as u32;
    out[start..start + LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
}

/// Appends a control frame.
pub fn write_control(out: &mut Vec<u8>, message: &impl Serialize) {
    write_frame(out, CONTROL, |out| {
        serde_json::to_writer(out, message).expect("control messages have only string keys");
    });
}

/// Appends one message for, or from, each of `conns`.
pub fn write_data(out: &mut Vec<u8>, conns: &[ConnId], payload: &[u8], paced: bool) {
    write_frame(out, if paced { PACED_DATA } else { DATA }, |out| {
        out.put_u32_le(conns.len() as u32);
        for conn in conns {
            out.put_u64_le(conn.0);
        }
        out.extend_from_slice(payload);
    });
}

/// Adds a message to the body of a replay frame. It must be shorter than 64 KiB.
pub fn add_to_replay(body: &mut Vec<u8>, message: &[u8]) {
    body.put_u16_le(message.len().try_into().expect("a replayed message is short"));
    body.extend_from_slice(message);
}

/// Appends a replay frame, whose body comes from [`add_to_replay`].
pub fn write_replay(out: &mut Vec<u8>, body: &[u8]) {
    write_frame(out, REPLAY, |out| out.extend_from_slice(body));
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
        if buffer.len() < LENGTH_BYTES + length {
            break;
        }
        buffer.advance(LENGTH_BYTES);
        let mut body = buffer.split_to(length).freeze();
        match body.try_get_u8().map_err(|_| BadFrame::Truncated)? {
            CONTROL => return Ok(Some(Frame::Control(serde_json::from_slice(&body)?))),
            kind @ (DATA | PACED_DATA) => {
                let count = body.try_get_u32_le().map_err(|_| BadFrame::Truncated)? as usize;
                if count > body.len() / CONN_ID_BYTES {
                    return Err(BadFrame::Truncated);
                }
                let conns = Conns(body.split_to(count * CONN_ID_BYTES));
                return Ok(Some(Frame::Data { conns, payload: body, paced: kind == PACED_DATA }));
            }
            REPLAY => return Ok(Some(Frame::Replay(Replay(body)))),
            _from_a_later_release => {}
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::control::{ToEdge, ToInstance};

    #[test]
    fn frames_survive_any_split_and_unknown_ones_are_skipped() {
        let mut bytes = Vec::new();
        write_frame(&mut bytes, 200, |out| out.extend_from_slice(b"from the future"));
        write_control(&mut bytes, &serde_json::json!({"type": "teleport", "to": 3}));
        write_data(&mut bytes, &[ConnId(7), ConnId(9)], b"hello", true);

        let mut buffer = BytesMut::new();
        let mut frames = Vec::new();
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
    fn an_oversized_frame_is_refused_from_its_header() {
        let mut buffer = BytesMut::from(&b"GET / HTTP/1.1"[..]);
        let result = read_frame::<ToInstance>(&mut buffer, HELLO_BYTES_MAX);
        assert!(matches!(result, Err(BadFrame::TooBig(_))));
    }
}

//! Reads a client's WebSocket frames, with no I/O.
//!
//! tungstenite checks what arrives, but never touches the stream, so it needs hardly any buffer
//! for each socket. Only the commonest frame takes a path of our own.

use std::io::{self, Read, Write};

use tungstenite::protocol::{CloseFrame, Role, WebSocketConfig, WebSocketContext};
use tungstenite::{Error, Message};
use wire::close::{self, Close};
use wire::{Encoding, limits};

/// What a socket keeps of each of its buffers between messages.
pub(super) const IDLE_BYTES: usize = 256;
/// Frames are gathered into one write until there is this much.
pub(super) const WRITE_BYTES: usize = 32 * 1024;

// Values of a frame's first byte, which holds the final bit and the opcode.
const FINAL: u8 = 0x80;
const WHOLE_BINARY: u8 = FINAL | 2;
const WHOLE_PONG: u8 = FINAL | 10;
// Values of its second byte, which holds the mask bit and the length, or the length's size.
const MASKED: u8 = 0x80;
const MASKED_SHORT_MAX: u8 = MASKED | 125;
const MASKED_MEDIUM: u8 = MASKED | 126;
/// A header has those two bytes and the mask. A medium one also has two bytes of length.
const SHORT_HEADER_BYTES: usize = 6;
const MEDIUM_HEADER_BYTES: usize = 8;

/// What a client has sent. Its pings are answered by the reader.
pub enum Incoming<'a> {
    /// So many bytes, which need never add up to a message.
    Bytes(usize),
    Message(&'a [u8]),
    Ping,
    Pong,
    /// The client has closed the socket with this code.
    Close(u16),
}

/// The frames of one connection.
pub struct FrameReader {
    encoding: Encoding,
    parser: Box<WebSocketContext>,
    /// It turns false once a frame has come in parts, after which only the parser knows where one starts.
    is_between_messages: bool,
}

/// What the parser takes for a stream.
struct Pipe<'a> {
    arrived: &'a [u8],
    unsent: &'a mut Vec<u8>,
}

impl Read for Pipe<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        match self.arrived {
            [] => Err(io::ErrorKind::WouldBlock.into()),
            _ => self.arrived.read(into),
        }
    }
}

impl Write for Pipe<'_> {
    /// The parser writes only pongs and closes. A client that does not read gets no more pongs.
    fn write(&mut self, frames: &[u8]) -> io::Result<usize> {
        let is_pong = frames.first() == Some(&WHOLE_PONG);
        if !is_pong || self.unsent.len() < WRITE_BYTES {
            self.unsent.extend_from_slice(frames);
        }
        Ok(frames.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FrameReader {
    /// A reader for a connection that has just been upgraded.
    pub fn new(encoding: Encoding) -> Self {
        let config = WebSocketConfig::default()
            .read_buffer_size(IDLE_BYTES)
            .write_buffer_size(0)
            .max_message_size(Some(limits::MESSAGE_BYTES))
            .max_frame_size(Some(limits::MESSAGE_BYTES));
        let parser = Box::new(WebSocketContext::new(Role::Server, Some(config)));
        Self { encoding, parser, is_between_messages: true }
    }

    /// Hands `handle` what has arrived, and appends any answer to `unsent`. An error ends the
    /// socket, with a close from this side or without.
    pub fn handle_bytes(
        &mut self,
        mut arrived: &mut [u8],
        unsent: &mut Vec<u8>,
        handle: &mut impl FnMut(Incoming<'_>) -> Result<(), Close>,
    ) -> Result<(), Option<Close>> {
        handle(Incoming::Bytes(arrived.len()))?;
        while self.is_between_messages
            && let Some(frame) = take_frame(&mut arrived)
        {
            match (frame, self.encoding) {
                // Nearly every input looks like this, and needs no check.
                (
                    [WHOLE_BINARY, MASKED..=MASKED_SHORT_MAX, a, b, c, d, payload @ ..],
                    Encoding::Binary,
                ) => {
                    let mask = [*a, *b, *c, *d].into_iter().cycle();
                    for (byte, mask) in payload.iter_mut().zip(mask) {
                        *byte ^= mask;
                    }
                    handle(Incoming::Message(payload))?;
                }
                (frame, _) => self.parse(frame, unsent, handle)?,
            }
        }
        if arrived.is_empty() {
            return Ok(());
        }
        self.is_between_messages = false;
        self.parse(arrived, unsent, handle)
    }

    fn parse(
        &mut self,
        arrived: &[u8],
        unsent: &mut Vec<u8>,
        handle: &mut impl FnMut(Incoming<'_>) -> Result<(), Close>,
    ) -> Result<(), Option<Close>> {
        let mut pipe = Pipe { arrived, unsent };
        loop {
            match (self.parser.read(&mut pipe), self.encoding) {
                (Err(Error::Io(error)), _) if error.kind() == io::ErrorKind::WouldBlock => {
                    return Ok(());
                }
                (Err(error), _) => return Err(close_for(error)),
                (Ok(Message::Text(text)), Encoding::Json) => {
                    handle(Incoming::Message(text.as_bytes()))?
                }
                (Ok(Message::Binary(bytes)), Encoding::Binary) => {
                    handle(Incoming::Message(&bytes))?
                }
                (Ok(Message::Ping(_)), _) => handle(Incoming::Ping)?,
                (Ok(Message::Pong(_)), _) => handle(Incoming::Pong)?,
                (Ok(Message::Close(frame)), _) => {
                    let code = frame.map_or(close::NO_CODE, |frame| frame.code.into());
                    handle(Incoming::Close(code))?;
                    return Err(None);
                }
                (Ok(_), encoding) => {
                    let reason =
                        format!("{} does not use this kind of frame", encoding.subprotocol());
                    return Err(Some(Close::new(close::MALFORMED, reason)));
                }
            }
        }
    }

    /// Queues this side's close, or else the answer to the client's.
    pub(super) fn queue_close(&mut self, close: Option<Close>, unsent: &mut Vec<u8>) {
        let mut pipe = Pipe { arrived: &[], unsent };
        let _ = match close {
            Some(Close { code, reason }) => {
                let frame = CloseFrame { code: code.into(), reason: reason.into() };
                self.parser.close(&mut pipe, Some(frame))
            }
            None => self.parser.flush(&mut pipe),
        };
    }
}

/// Takes the first frame, if all of it is there and it is a message by itself.
fn take_frame<'a>(bytes: &mut &'a mut [u8]) -> Option<&'a mut [u8]> {
    let length = match **bytes {
        [FINAL..=u8::MAX, length @ MASKED..=MASKED_SHORT_MAX, ..] => {
            SHORT_HEADER_BYTES + usize::from(length - MASKED)
        }
        [FINAL..=u8::MAX, MASKED_MEDIUM, high, low, ..] => {
            MEDIUM_HEADER_BYTES + usize::from(u16::from_be_bytes([high, low]))
        }
        _ => return None,
    };
    bytes.split_off_mut(..length)
}

/// The close that tells a client what was wrong with its frame, if the error is its fault.
fn close_for(error: Error) -> Option<Close> {
    Some(match error {
        Error::Capacity(_) => {
            let reason = format!("a message may be at most {} bytes", limits::MESSAGE_BYTES);
            Close::new(close::TOO_BIG, reason)
        }
        Error::Utf8(_) => Close::new(close::MALFORMED, "text is not UTF-8"),
        Error::Protocol(problem) => Close::new(close::BAD_FRAME, problem.to_string()),
        _ => return None,
    })
}

//! WebSocket framing on one connection.
//!
//! tungstenite checks what arrives, but never touches the stream, so it needs hardly any buffer
//! for each socket.

use std::io::{self, Read, Write};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use protocol::close::{self, Close};
use protocol::limits;
use protocol::wire::Encoding;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{Control, Data, OpCode};
use tungstenite::protocol::{CloseFrame, Role, WebSocketConfig, WebSocketContext};
use tungstenite::{Error, Message};

/// One read of the stream. It lies on the stack, and so is shared by all sockets.
const READ_BYTES: usize = 16 * 1024;
/// What a socket keeps of each of its buffers between messages.
const IDLE_BYTES: usize = 256;
/// Frames are gathered into one write until there is this much.
const WRITE_BYTES: usize = 32 * 1024;

/// The first byte of a frame, and the second.
const FINAL: u8 = 0x80;
const WHOLE_BINARY: u8 = FINAL | 2;
const WHOLE_PONG: u8 = FINAL | 10;
const MASKED: u8 = 0x80;
const MASKED_SHORT_MAX: u8 = MASKED | 125;
const MASKED_MEDIUM: u8 = MASKED | 126;

/// What a client has sent. Its pings are answered here.
pub(super) enum Incoming<'a> {
    /// So many bytes, which need never add up to a message.
    Bytes(usize),
    Message(&'a [u8]),
    Ping,
    Pong,
}

pub(super) struct WebSocket {
    stream: TokioIo<Upgraded>,
    encoding: Encoding,
    parser: Box<WebSocketContext>,
    /// False once a frame has come in parts, after which only the parser knows where one starts.
    is_between_messages: bool,
    /// Whole frames, of which the first `written` bytes have gone.
    unsent: Vec<u8>,
    written: usize,
    is_flushed: bool,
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
        if self.unsent.len() < WRITE_BYTES || frames.first() != Some(&WHOLE_PONG) {
            self.unsent.extend_from_slice(frames);
        }
        Ok(frames.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl WebSocket {
    pub(super) fn new(upgraded: Upgraded, encoding: Encoding) -> Self {
        let config = WebSocketConfig::default()
            .read_buffer_size(IDLE_BYTES)
            .write_buffer_size(0)
            .max_message_size(Some(limits::MESSAGE_BYTES))
            .max_frame_size(Some(limits::MESSAGE_BYTES));
        Self {
            stream: TokioIo::new(upgraded),
            encoding,
            parser: Box::new(WebSocketContext::new(Role::Server, Some(config))),
            is_between_messages: true,
            unsent: Vec::new(),
            written: 0,
            is_flushed: true,
        }
    }

    /// Hands `handle` each message until the socket ends, with a close from this side or without.
    pub(super) fn poll_read(
        &mut self,
        context: &mut Context<'_>,
        mut handle: impl FnMut(Incoming<'_>) -> Result<(), Close>,
    ) -> Poll<Option<Close>> {
        let mut space = [MaybeUninit::uninit(); READ_BYTES];
        loop {
            let mut read = ReadBuf::uninit(&mut space);
            let result = ready!(Pin::new(&mut self.stream).poll_read(context, &mut read));
            if result.is_err() || read.filled().is_empty() {
                return Poll::Ready(None);
            }
            if let Err(ending) = self.handle_bytes(read.filled_mut(), &mut handle) {
                return Poll::Ready(ending);
            }
        }
    }

    fn handle_bytes(
        &mut self,
        mut arrived: &mut [u8],
        handle: &mut impl FnMut(Incoming<'_>) -> Result<(), Close>,
    ) -> Result<(), Option<Close>> {
        handle(Incoming::Bytes(arrived.len()))?;
        while let Some(frame) = self.is_between_messages.then(|| take_frame(&mut arrived)).flatten()
        {
            match (frame, self.encoding) {
                // Nearly every input looks like this, and needs no check.
                (
                    [WHOLE_BINARY, MASKED..=MASKED_SHORT_MAX, a, b, c, d, payload @ ..],
                    Encoding::Binary,
                ) => {
                    let mask = [*a, *b, *c, *d].into_iter().cycle();
                    payload.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
                    handle(Incoming::Message(payload))?;
                }
                (frame, _) => self.parse(frame, handle)?,
            }
        }
        if arrived.is_empty() {
            return Ok(());
        }
        self.is_between_messages = false;
        self.parse(arrived, handle)
    }

    fn parse(
        &mut self,
        arrived: &[u8],
        handle: &mut impl FnMut(Incoming<'_>) -> Result<(), Close>,
    ) -> Result<(), Option<Close>> {
        let mut pipe = Pipe { arrived, unsent: &mut self.unsent };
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
                (Ok(Message::Close(_)), _) => return Err(None),
                (Ok(_), encoding) => {
                    let reason =
                        format!("{} does not use this kind of frame", encoding.subprotocol());
                    return Err(Some(Close::new(close::MALFORMED, reason)));
                }
            }
        }
    }

    /// Whether no frame waits to be written.
    pub(super) fn is_idle(&self) -> bool {
        self.unsent.is_empty()
    }

    /// Whether another frame should join those that wait.
    pub(super) fn has_room(&self) -> bool {
        self.unsent.len() < WRITE_BYTES
    }

    /// Text is not checked again for each of its readers.
    pub(super) fn queue_message(&mut self, message: &[u8]) {
        let kind = if self.encoding == Encoding::Json { Data::Text } else { Data::Binary };
        self.queue(OpCode::Data(kind), message);
    }

    pub(super) fn queue_ping(&mut self) {
        self.queue(OpCode::Control(Control::Ping), &[]);
    }

    fn queue(&mut self, opcode: OpCode, payload: &[u8]) {
        let header = FrameHeader { opcode, ..FrameHeader::default() };
        self.unsent.reserve(payload.len() + 10);
        let _ = header.format(payload.len() as u64, &mut self.unsent);
        self.unsent.extend_from_slice(payload);
    }

    pub(super) fn poll_flush(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut stream = Pin::new(&mut self.stream);
        while self.written < self.unsent.len() {
            self.is_flushed = false;
            match ready!(stream.as_mut().poll_write(context, &self.unsent[self.written..]))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                count => self.written += count,
            }
        }
        if !self.is_flushed {
            if self.unsent.capacity() > 4 * self.written.max(IDLE_BYTES) || !self.has_room() {
                self.unsent = Vec::new();
            }
            self.unsent.clear();
            self.written = 0;
            ready!(Pin::new(&mut self.stream).poll_flush(context))?;
            self.is_flushed = true;
        }
        Poll::Ready(Ok(()))
    }

    /// Queues this side's close, or else the answer to the client's.
    pub(super) fn queue_close(&mut self, close: Option<Close>) {
        let mut pipe = Pipe { arrived: &[], unsent: &mut self.unsent };
        let _ = match close {
            Some(Close { code, reason }) => {
                let frame = CloseFrame { code: code.into(), reason: reason.into() };
                self.parser.close(&mut pipe, Some(frame))
            }
            None => self.parser.flush(&mut pipe),
        };
    }

    pub(super) fn poll_shutdown(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_flush(context))?;
        Pin::new(&mut self.stream).poll_shutdown(context)
    }

    /// Throws away what arrives, until the client has gone.
    pub(super) fn poll_gone(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut space = [MaybeUninit::uninit(); READ_BYTES];
        loop {
            let mut read = ReadBuf::uninit(&mut space);
            ready!(Pin::new(&mut self.stream).poll_read(context, &mut read))?;
            if read.filled().is_empty() {
                return Poll::Ready(Ok(()));
            }
        }
    }
}

/// Takes the first frame, if all of it is there and it is a message by itself.
fn take_frame<'a>(bytes: &mut &'a mut [u8]) -> Option<&'a mut [u8]> {
    let length = match **bytes {
        [FINAL..=u8::MAX, length @ MASKED..=MASKED_SHORT_MAX, ..] => {
            6 + usize::from(length - MASKED)
        }
        [FINAL..=u8::MAX, MASKED_MEDIUM, high, low, ..] => {
            8 + usize::from(u16::from_be_bytes([high, low]))
        }
        _ => return None,
    };
    bytes.split_off_mut(..length)
}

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

//! One WebSocket connection's reads and writes.

use std::io;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{Control, Data, OpCode};
use wire::Encoding;
use wire::close::Close;

use super::frames::{FrameReader, IDLE_BYTES, Incoming, WRITE_BYTES};

/// One read of the stream. It lies on the stack, and so is shared by all sockets.
const READ_BYTES: usize = 16 * 1024;

pub(super) struct WebSocket {
    stream: TokioIo<Upgraded>,
    encoding: Encoding,
    reader: FrameReader,
    /// Whole frames, of which the first `written` bytes have gone.
    unsent: Vec<u8>,
    written: usize,
    is_flushed: bool,
}

impl WebSocket {
    pub(super) fn new(upgraded: Upgraded, encoding: Encoding) -> Self {
        Self {
            stream: TokioIo::new(upgraded),
            encoding,
            reader: FrameReader::new(encoding),
            unsent: Vec::new(),
            written: 0,
            is_flushed: true,
        }
    }

    /// Whether a new connection's client has hung up already. Call it before any other read.
    pub(super) async fn has_hung_up(&mut self) -> bool {
        // tokio learns of a close that came with the request only when it next polls its sockets.
        tokio::task::yield_now().await;
        let mut byte = [0];
        let mut read = ReadBuf::new(&mut byte);
        let context = &mut Context::from_waker(Waker::noop());
        let Poll::Ready(result) = Pin::new(&mut self.stream).poll_read(context, &mut read) else {
            return false;
        };
        // One byte is never a whole frame, so the reader keeps it.
        result.is_err()
            || read.filled().is_empty()
            || self
                .reader
                .handle_bytes(read.filled_mut(), &mut self.unsent, &mut |_| Ok(()))
                .is_err()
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
            if let Err(ending) =
                self.reader.handle_bytes(read.filled_mut(), &mut self.unsent, &mut handle)
            {
                return Poll::Ready(ending);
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
        self.reader.queue_close(close, &mut self.unsent);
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

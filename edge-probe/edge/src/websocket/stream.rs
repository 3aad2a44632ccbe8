//! One WebSocket connection's reads and writes.

use std::io;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{Control, Data, OpCode};
use wire::Encoding;
use wire::close::Close;

use super::frames::{FrameReader, IDLE_BYTES, Incoming, WRITE_BYTES};
use crate::connection::Connection;

/// The buffer of one read lies on the stack, and so is shared by all sockets.
const READ_BYTES: usize = 16 * 1024;
/// The longest header of a frame that has no mask.
const HEADER_BYTES_MAX: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum WriteState {
    Flushed,
    /// The connection has taken bytes, which TLS may still hold.
    Unflushed,
    ShutDown,
}

pub(crate) struct WebSocket {
    connection: Connection,
    encoding: Encoding,
    reader: FrameReader,
    /// What was read before the first [`Self::poll_read`].
    early_bytes: Vec<u8>,
    /// Whole frames, of which the first `written` bytes have gone.
    unsent: Vec<u8>,
    written: usize,
    write_state: WriteState,
}

impl WebSocket {
    /// `early_bytes` came with the handshake's request, after its end.
    pub(crate) fn new(connection: Connection, early_bytes: Vec<u8>, encoding: Encoding) -> Self {
        Self {
            connection,
            encoding,
            reader: FrameReader::new(encoding),
            early_bytes,
            unsent: Vec::new(),
            written: 0,
            write_state: WriteState::Flushed,
        }
    }

    /// See [`Connection::move_to_this_thread`].
    pub(crate) fn move_to_this_thread(self) -> io::Result<Self> {
        Ok(Self { connection: self.connection.move_to_this_thread()?, ..self })
    }

    /// Whether a new connection's client has hung up already. Call it before any other read.
    pub(super) async fn has_hung_up(&mut self) -> bool {
        if !self.early_bytes.is_empty() {
            return false;
        }
        // tokio learns of a close that came with the request only when it next polls its sockets.
        tokio::task::yield_now().await;
        let mut byte = [0];
        let mut read = ReadBuf::new(&mut byte);
        let context = &mut Context::from_waker(Waker::noop());
        match Pin::new(&mut self.connection).poll_read(context, &mut read) {
            Poll::Pending => false,
            Poll::Ready(Err(_)) => true,
            Poll::Ready(Ok(())) => {
                self.early_bytes.extend_from_slice(read.filled());
                read.filled().is_empty()
            }
        }
    }

    /// Hands `handle` each message until the socket ends, with a close from this side or without.
    pub(super) fn poll_read(
        &mut self,
        context: &mut Context<'_>,
        mut handle: impl FnMut(Incoming<'_>) -> Result<(), Close>,
    ) -> Poll<Option<Close>> {
        if !self.early_bytes.is_empty() {
            let mut bytes = std::mem::take(&mut self.early_bytes);
            if let Err(close) = self.reader.handle_bytes(&mut bytes, &mut self.unsent, &mut handle)
            {
                return Poll::Ready(close);
            }
        }
        let mut space = [MaybeUninit::uninit(); READ_BYTES];
        loop {
            let mut read = ReadBuf::uninit(&mut space);
            let result = ready!(Pin::new(&mut self.connection).poll_read(context, &mut read));
            let bytes = read.filled_mut();
            if result.is_err() || bytes.is_empty() {
                return Poll::Ready(None);
            }
            if let Err(close) = self.reader.handle_bytes(bytes, &mut self.unsent, &mut handle) {
                return Poll::Ready(close);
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

    /// The instance wrote the text, so it is not checked again for each of its readers.
    pub(super) fn queue_message(&mut self, message: &[u8]) {
        let kind = match self.encoding {
            Encoding::Json => Data::Text,
            Encoding::Binary => Data::Binary,
        };
        self.queue(OpCode::Data(kind), message);
    }

    pub(super) fn queue_ping(&mut self) {
        self.queue(OpCode::Control(Control::Ping), &[]);
    }

    /// Queues this side's close, or else the answer to the client's.
    pub(super) fn queue_close(&mut self, close: Option<Close>) {
        self.reader.queue_close(close, &mut self.unsent);
    }

    fn queue(&mut self, opcode: OpCode, payload: &[u8]) {
        let header = FrameHeader { opcode, ..FrameHeader::default() };
        self.unsent.reserve(HEADER_BYTES_MAX + payload.len());
        header.format(payload.len() as u64, &mut self.unsent).expect("a Vec takes every write");
        self.unsent.extend_from_slice(payload);
    }

    pub(super) fn poll_flush(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while self.written < self.unsent.len() {
            self.write_state = WriteState::Unflushed;
            let rest = &self.unsent[self.written..];
            match ready!(Pin::new(&mut self.connection).poll_write(context, rest))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                count => self.written += count,
            }
        }
        if self.write_state == WriteState::Unflushed {
            self.clear_unsent();
            ready!(Pin::new(&mut self.connection).poll_flush(context))?;
            self.write_state = WriteState::Flushed;
        }
        Poll::Ready(Ok(()))
    }

    /// The buffer is kept for the next tick, unless one burst has made it far larger than a tick needs.
    fn clear_unsent(&mut self) {
        let is_oversized = self.unsent.capacity() > 4 * self.written.max(IDLE_BYTES);
        if is_oversized || !self.has_room() {
            self.unsent = Vec::new();
        }
        self.unsent.clear();
        self.written = 0;
    }

    /// Writes what is queued, ends this side, and throws away what arrives until the client has gone.
    /// Closing with bytes unread would reset the connection, and the client might lose the code.
    pub(super) fn poll_close(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.write_state != WriteState::ShutDown {
            ready!(self.poll_flush(context))?;
            ready!(Pin::new(&mut self.connection).poll_shutdown(context))?;
            self.write_state = WriteState::ShutDown;
        }
        let mut space = [MaybeUninit::uninit(); READ_BYTES];
        loop {
            let mut read = ReadBuf::uninit(&mut space);
            ready!(Pin::new(&mut self.connection).poll_read(context, &mut read))?;
            if read.filled().is_empty() {
                return Poll::Ready(Ok(()));
            }
        }
    }
}

//! The frames between roomd and its Node child. `host.cjs` is the other end. Both are of one build, on
//! one machine, so this is no stable format.
//!
//! A frame is a header of six `u32`, and then its numbers as `f64`, its names and its text.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;

/// The first word of every frame, so that a stream that has lost its step is noticed.
const MAGIC: u32 = 0x726f_6f6d;
const HEADER_BYTES: usize = 24;
/// No state or output is nearly as large.
const FRAME_BYTES_MAX: usize = 256 << 20;
const READ_BYTES: usize = 64 * 1024;

#[derive(Debug, Clone, Copy)]
pub(super) enum ToChild {
    /// Loads a game. The text is JSON.
    Start = 1,
    /// The text is JSON: the function's name, and then its arguments.
    Call,
    /// To a request or an import. The text is JSON.
    Answer,
    /// The same, where the answer is an error to throw.
    Refusal,
    /// Forgets a game. It gets no answer.
    Drop,
    /// Does nothing, but wakes a child that must notice a signal.
    Nudge,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FromChild {
    /// The process has started.
    Ready,
    ReturnedNothing,
    Returned,
    /// The text is a `Thrown`, as JSON.
    Threw,
    Request,
    /// The text is JSON: the importing module, and what it imports.
    Import,
    /// A batch has got to another hook.
    Step,
    /// A SIGINT has stopped the call.
    Interrupted,
    /// Only writes, because the child has no room for more.
    Writes,
}

impl FromChild {
    const ALL: [Self; 9] = [
        Self::Ready,
        Self::ReturnedNothing,
        Self::Returned,
        Self::Threw,
        Self::Request,
        Self::Import,
        Self::Step,
        Self::Interrupted,
        Self::Writes,
    ];
}

/// What a frame carries. A mirror's changes are in `numbers`, with the strings that they need in `names`.
#[derive(Debug, Default)]
pub(super) struct Body {
    pub numbers: Vec<f64>,
    /// A list in JSON, or nothing.
    pub names: String,
    pub text: String,
}

pub(super) struct Frame {
    pub kind: FromChild,
    pub cursor: usize,
    pub body: Body,
}

/// Each direction has a socket of its own, because reading from one wakes whoever sleeps at its other end.
pub(super) struct Channel {
    to_child: UnixStream,
    from_child: UnixStream,
    unsent: Vec<u8>,
    /// Its first `received` bytes have been read, and are no whole frame yet, or are the next.
    buffer: Vec<u8>,
    received: usize,
}

fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
}

impl Channel {
    /// Both sockets must have a timeout, which is how long `poll` waits.
    pub(super) fn new(to_child: UnixStream, from_child: UnixStream) -> Self {
        Self { to_child, from_child, unsent: Vec::new(), buffer: vec![0; READ_BYTES], received: 0 }
    }

    /// The frame goes out with the next `poll`.
    pub(super) fn queue(&mut self, kind: ToChild, game: u32, Body { numbers, names, text }: &Body) {
        let lengths = [numbers.len(), names.len(), text.len()].map(|length| length as u32);
        for word in [MAGIC, kind as u32, game].into_iter().chain(lengths) {
            self.unsent.extend(word.to_ne_bytes());
        }
        for number in numbers {
            self.unsent.extend_from_slice(&number.to_ne_bytes());
        }
        self.unsent.extend(names.as_bytes());
        self.unsent.extend(text.as_bytes());
    }

    /// Sends what is queued, as far as the child takes it within the timeout.
    pub(super) fn flush(&mut self) -> io::Result<()> {
        while !self.unsent.is_empty() {
            match self.to_child.write(&self.unsent) {
                Ok(written) => _ = self.unsent.drain(..written),
                Err(error) if is_timeout(&error) => break,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Sends what is queued, and gives the next frame if it comes within the timeout.
    pub(super) fn poll(&mut self) -> io::Result<Option<Frame>> {
        self.flush()?;
        loop {
            if let Some(frame) = self.take_frame()? {
                return Ok(Some(frame));
            }
            match self.from_child.read(&mut self.buffer[self.received..]) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Ok(read) => self.received += read,
                Err(error) if is_timeout(&error) => return Ok(None),
                Err(error) => return Err(error),
            }
        }
    }

    /// If the frame is not whole yet, this makes room for the rest.
    fn take_frame(&mut self) -> io::Result<Option<Frame>> {
        let Some(header) = self.buffer[..self.received].first_chunk::<HEADER_BYTES>() else {
            return Ok(None);
        };
        let word = |index: usize| u32::from_ne_bytes(header.as_chunks().0[index]) as usize;
        let names_at = HEADER_BYTES + word(3) * size_of::<f64>();
        let text_at = names_at + word(4);
        let end = text_at + word(5);
        let kind = FromChild::ALL.get(word(1)).copied();
        let Some(kind) = kind.filter(|_| word(0) == MAGIC as usize && end <= FRAME_BYTES_MAX)
        else {
            return Err(io::Error::other("it has sent something that is no frame"));
        };
        let cursor = word(2);
        if self.received < end {
            self.buffer.resize(end.max(self.buffer.len()), 0);
            return Ok(None);
        }

        let numbers = self.buffer[HEADER_BYTES..names_at].as_chunks().0.iter();
        let body = Body {
            numbers: numbers.map(|bytes| f64::from_ne_bytes(*bytes)).collect(),
            names: String::from_utf8_lossy(&self.buffer[names_at..text_at]).into(),
            text: String::from_utf8_lossy(&self.buffer[text_at..end]).into(),
        };
        self.buffer.copy_within(end..self.received, 0);
        self.received -= end;
        Ok(Some(Frame { kind, cursor, body }))
    }
}

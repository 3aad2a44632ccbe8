//! The two answers of an engine that go on: a container's output, and its events.

use std::io;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt, ReadHalf, WriteHalf};

use super::api::EngineError;

/// The engine writes output in frames of at most 32 KiB, and an event is smaller still.
const ITEM_BYTES_MAX: usize = 1024 * 1024;
/// The first byte of a frame's header names its stream.
const STDERR: u8 = 2;

/// The standard streams of a container.
pub(crate) struct Attachment {
    pub output: OutputReader<ReadHalf<TokioIo<Upgraded>>>,
    pub stdin: WriteHalf<TokioIo<Upgraded>>,
}

impl From<Upgraded> for Attachment {
    fn from(connection: Upgraded) -> Self {
        let (output, stdin) = tokio::io::split(TokioIo::new(connection));
        Self { output: OutputReader(output), stdin }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

/// Tells a container's stdout from its stderr, which share one connection.
pub(crate) struct OutputReader<R>(R);

impl<R: AsyncRead + Unpin> OutputReader<R> {
    /// The next piece of output, or `None` at the end.
    pub(crate) async fn next(&mut self) -> Result<Option<(Stream, Vec<u8>)>, EngineError> {
        let mut header = [0; 8];
        match self.0.read_exact(&mut header).await {
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
            Err(error) => return Err(EngineError::failed(error)),
        }
        let [stream, _, _, _, length @ ..] = header;
        let stream = if stream == STDERR { Stream::Stderr } else { Stream::Stdout };
        let length = u32::from_be_bytes(length) as usize;
        if length > ITEM_BYTES_MAX {
            return Err(EngineError::failed("the Docker engine sent output that cannot be read"));
        }

        let mut bytes = vec![0; length];
        self.0.read_exact(&mut bytes).await.map_err(EngineError::failed)?;
        Ok(Some((stream, bytes)))
    }
}

/// Reads the engine's events, which are one JSON object a line.
pub(super) struct EventReader {
    body: Incoming,
    unread: Vec<u8>,
}

impl EventReader {
    pub(super) fn new(body: Incoming) -> Self {
        Self { body, unread: Vec::new() }
    }

    pub(super) async fn next(&mut self) -> Result<Value, EngineError> {
        loop {
            if let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                let line: Vec<u8> = self.unread.drain(..=end).collect();
                return serde_json::from_slice(&line).map_err(EngineError::failed);
            }
            if self.unread.len() > ITEM_BYTES_MAX {
                return Err(EngineError::failed("the Docker engine sent an event with no end"));
            }
            let Some(frame) = self.body.frame().await else {
                return Err(EngineError::failed("the Docker engine has stopped"));
            };
            if let Some(bytes) = frame.map_err(EngineError::failed)?.data_ref() {
                self.unread.extend_from_slice(bytes);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn output_is_told_apart_by_stream_and_a_frame_over_the_limit_is_refused() {
        let mut reader = OutputReader(&b"\x01\0\0\0\0\0\0\x02hi\x02\0\0\0\0\0\0\x03bad"[..]);
        assert_eq!(reader.next().await.unwrap(), Some((Stream::Stdout, b"hi".into())));
        assert_eq!(reader.next().await.unwrap(), Some((Stream::Stderr, b"bad".into())));
        assert_eq!(reader.next().await.unwrap(), None);

        let refusal = OutputReader(&b"HTTP/1.1 200 OK"[..]).next().await.unwrap_err();
        assert_eq!(refusal.to_string(), "the Docker engine sent output that cannot be read");
    }
}

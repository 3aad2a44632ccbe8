//! What each of our parsers must do with any bytes at all: refuse them, or give something sound.
//!
//! `mutation.rs` calls these briefly, and `.ci/fuzz` for as long as it is asked to.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use bytes::BytesMut;
use edge::{FrameReader, Incoming};
use flate2::Compression;
use flate2::write::GzEncoder;
use link::save::FORMAT;
use link::worker::LinkId;
use link::{Frame, ToEdge};
use net_worker::LinkReader;
use room_client::Session;
use rooms::RoomData;
use rules::{Edit, slab};
use wire::limits::TILES_PER_ACTION;
use wire::{ClientMessage, Encoding};

/// No message has two of these in a row, except by chance.
pub(crate) const SEPARATOR: u8 = 0xfe;

fn messages(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = Some(bytes);
    std::iter::from_fn(move || {
        let bytes = rest.take()?;
        let end = bytes.windows(2).position(|pair| pair == [SEPARATOR; 2]);
        rest = end.map(|end| &bytes[end + 2..]);
        Some(&bytes[..end.unwrap_or(bytes.len())])
    })
}

/// Reads a run of messages as a room would, and as a client would. `true` if one was understood.
fn wire(encoding: Encoding, bytes: &[u8]) -> bool {
    let (mut client, mut is_understood) = (Session::new(encoding, || Duration::ZERO), false);
    for (message, turn) in messages(bytes).zip(0..) {
        let now = Duration::from_millis(30) * turn;
        is_understood |= client.handle_message(message, now).is_ok();
        let Ok(decoded) = ClientMessage::decode(encoding, message) else { continue };
        is_understood = true;

        let mut again = Vec::new();
        decoded.encode(encoding, &mut again);
        if let ClientMessage::Action(action) = decoded {
            let _ = Edit::parse(&action.name, action.args.as_deref().map_or("null", |a| a.get()));
        }
        // A JSON input inside a binary message may hold numbers that the packed form cannot.
        if again[0] != 1 || message[0] == 1 {
            ClientMessage::decode(encoding, &again).expect("what was read can be written and read");
        }
    }
    is_understood
}

pub(crate) fn wire_binary(bytes: &[u8]) -> bool {
    wire(Encoding::Binary, bytes)
}

pub(crate) fn wire_json(bytes: &[u8]) -> bool {
    wire(Encoding::Json, bytes)
}

/// Reads a link as an instance would, and as an edge would, in pieces of any size.
pub(crate) fn link_frames(bytes: &[u8]) -> bool {
    let as_edge = |piece_bytes| {
        let (mut buffer, mut frames) = (BytesMut::new(), Vec::<Frame<ToEdge>>::new());
        for piece in bytes.chunks(piece_bytes) {
            buffer.extend_from_slice(piece);
            loop {
                match link::read_frame(&mut buffer, link::FRAME_BYTES_MAX) {
                    Ok(Some(frame)) => frames.push(frame),
                    Ok(None) => break,
                    Err(_) => return frames,
                }
            }
        }
        frames
    };
    assert_eq!(as_edge(7), as_edge(usize::MAX));
    LinkReader::new(LinkId(1)).handle_bytes(&mut bytes.into()).is_ok()
}

/// What a run of WebSocket frames comes to.
#[derive(Debug, Default, PartialEq)]
struct Conversation {
    messages: Vec<Vec<u8>>,
    pings_and_pongs: usize,
    /// `Some(None)` is the client's own close.
    close_code: Option<Option<u16>>,
}

fn converse(encoding: Encoding, bytes: &[u8], piece_bytes: usize) -> Conversation {
    let mut reader = FrameReader::new(encoding);
    let mut heard = Conversation::default();
    let mut handle = |incoming: Incoming<'_>| {
        match incoming {
            Incoming::Message(message) => heard.messages.push(message.into()),
            Incoming::Ping | Incoming::Pong => heard.pings_and_pongs += 1,
            Incoming::Bytes(_) | Incoming::Close(_) => {}
        }
        Ok(())
    };
    let read = |piece| reader.handle_bytes(piece, &mut Vec::new(), &mut handle);
    let ending = bytes.to_vec().chunks_mut(piece_bytes).try_for_each(read).err();
    Conversation { close_code: ending.map(|close| close.map(|close| close.code)), ..heard }
}

/// Reads a player's socket in pieces of any size. A byte at a time, tungstenite alone reads it, so
/// that shows what the edge's own short cut must give.
pub(crate) fn websocket(bytes: &[u8]) -> bool {
    let has_message = Encoding::ALL.map(|encoding| {
        let expected = converse(encoding, bytes, 1);
        for piece_bytes in [14, usize::MAX] {
            assert_eq!(converse(encoding, bytes, piece_bytes), expected);
        }
        !expected.messages.is_empty()
    });
    has_message.contains(&true)
}

/// Reads a room's records, and a backup file.
pub(crate) fn saves(bytes: &[u8]) -> bool {
    let is_room =
        postcard::from_bytes(bytes).is_ok_and(|saved| RoomData::restore(FORMAT, saved).is_ok());
    is_room | store::check_backup(bytes).is_ok()
}

pub(crate) fn pack_slab(layout: &[u8]) -> Arc<str> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
    gzip.write_all(layout).unwrap();
    base64::engine::general_purpose::STANDARD.encode(gzip.finish().unwrap()).into()
}

/// Reads the bytes as a slab's text, and as what is inside one, where chance would never get.
pub(crate) fn slabs(bytes: &[u8]) -> bool {
    let texts = [String::from_utf8_lossy(bytes).into(), pack_slab(bytes)];
    let slabs = texts.iter().filter_map(|text| slab::decode(text).ok());
    slabs.inspect(|tiles| assert!(tiles.len() <= TILES_PER_ACTION)).count() > 0
}

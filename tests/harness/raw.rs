//! WebSocket by hand, for crowds whose sockets must cost the test less than they cost the server.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use super::TIMEOUT;

pub(crate) const BINARY: u8 = 2;
pub(crate) const CLOSE: u8 = 8;
pub(crate) const PING: u8 = 9;
pub(crate) const PONG: u8 = 10;
/// The first byte of a `state` in `roomd.v2`, and in `roomd.v1`.
pub(crate) const STATE: u8 = 4;
pub(crate) const STATE_V1: u8 = 2;

pub(crate) fn connect(address: &str) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(address)?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    Ok(stream)
}

/// It offers roomd's binary protocols.
pub(crate) fn upgrade_request(path: &str) -> String {
    format!(
        "GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
         Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\
         Sec-WebSocket-Protocol: roomd.v2, roomd.v1\r\n\r\n"
    )
}

/// Reads byte by byte, so that what follows stays in the socket.
pub(crate) fn read_head(stream: &mut TcpStream) -> io::Result<String> {
    let (mut head, mut byte) = (String::new(), [0]);
    while !head.ends_with("\r\n\r\n") {
        stream.read_exact(&mut byte)?;
        head.push(byte[0].into());
    }
    Ok(head)
}

pub(crate) fn upgrade(address: &str, path: &str) -> io::Result<TcpStream> {
    let mut stream = connect(address)?;
    stream.write_all(upgrade_request(path).as_bytes())?;
    match read_head(&mut stream)? {
        head if head.starts_with("HTTP/1.1 101") => Ok(stream),
        head => Err(io::Error::other(format!("the upgrade was refused: {head}"))),
    }
}

pub(crate) fn join_path(room: &str, player: &str) -> String {
    format!("/v1/rooms/{room}/join?player={player}")
}

/// Joins a room of roomd's, and reads up to the first state.
pub(crate) fn join(address: &str, room: &str, player: &str) -> io::Result<TcpStream> {
    let mut stream = upgrade(address, &join_path(room, player))?;
    loop {
        match read_frame(&mut stream)? {
            (BINARY, message) if matches!(message[0], STATE | STATE_V1) => return Ok(stream),
            (CLOSE, why) => return Err(io::Error::other(why.escape_ascii().to_string())),
            _ => {}
        }
    }
}

/// The opcode and the payload.
pub(crate) fn read_frame(stream: &mut TcpStream) -> io::Result<(u8, Vec<u8>)> {
    let mut read = |count| {
        let mut bytes = vec![0; count];
        stream.read_exact(&mut bytes).map(|()| bytes)
    };
    let mut header = read(2)?;
    header.extend(read(header_bytes(header[1]) - 2)?);
    Ok((header[0] & 0x0f, read(payload_bytes(&header))?))
}

/// The first whole frame in `bytes`: its opcode, its payload and its length on the wire.
pub(crate) fn parse_frame(bytes: &[u8]) -> Option<(u8, &[u8], usize)> {
    let (header, rest) = bytes.split_at_checked(header_bytes(*bytes.get(1)?))?;
    let payload = rest.get(..payload_bytes(header))?;
    Some((header[0] & 0x0f, payload, header.len() + payload.len()))
}

fn header_bytes(length_code: u8) -> usize {
    match length_code {
        126 => 4,
        127 => 10,
        _ => 2,
    }
}

fn payload_bytes(header: &[u8]) -> usize {
    let digits = if header.len() > 2 { &header[2..] } else { &header[1..] };
    digits.iter().fold(0, |length, digit| length << 8 | usize::from(*digit))
}

pub(crate) fn write_frame(mut to: impl Write, opcode: u8, payload: &[u8]) -> io::Result<()> {
    const MASK: [u8; 4] = [0x37, 0xfa, 0x21, 0x3d];
    let mut frame = match payload.len() {
        length @ ..126 => vec![0x80 | opcode, 0x80 | length as u8],
        length => vec![0x80 | opcode, 0x80 | 126, (length >> 8) as u8, length as u8],
    };
    frame.extend(MASK);
    frame.extend(payload.iter().zip(MASK.iter().cycle()).map(|(byte, mask)| byte ^ mask));
    to.write_all(&frame)
}

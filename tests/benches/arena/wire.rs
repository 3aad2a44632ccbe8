//! How a player joins each server, sends it an input, and knows one of its state frames.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use wire::{ClientMessage, Encoding, Input};

use crate::harness::{Value, raw};

/// Colyseus's message codes.
const JOIN: u8 = 10;
const DATA_BYTES: u8 = 17;
const INPUT: u8 = 19;
pub(crate) const PATCH: u8 = 15;
/// A patch with this bit starts with the time and the ack.
pub(crate) const TIMED: u8 = 0x80;
const TIMED_BYTES: usize = 9;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wire {
    Roomd,
    Colyseus,
    ColyseusBytes,
    Floor,
}

/// What one message from a server tells the driver.
#[derive(Default)]
pub(crate) struct News {
    pub(crate) has_state: bool,
    pub(crate) ack: Option<u64>,
}

impl Wire {
    /// Joins until the first state is on its way. An empty `room` is made, and gets its id.
    pub(crate) fn join(self, to: &str, room: &mut String, player: usize) -> io::Result<TcpStream> {
        if room.is_empty() && matches!(self, Self::Roomd | Self::Floor) {
            *room = format!("arena-{player}");
        }
        let stream = match self {
            Self::Roomd => return raw::join(to, room, &format!("p{player}")),
            Self::Floor => raw::upgrade(to, &format!("/{room}"))?,
            Self::Colyseus => join_colyseus(to, "arena", room)?,
            Self::ColyseusBytes => join_colyseus(to, "arena-bytes", room)?,
        };
        stream.peek(&mut [0]).map(|_| stream)
    }

    /// Every field changes with every input, and so does all of the player but its height.
    pub(crate) fn input(self, player: usize, seq: u64) -> Vec<u8> {
        let yaw = (player as f32 + seq as f32 * 0.05) % std::f32::consts::TAU;
        let fields = [seq as u32, yaw.sin().to_bits(), yaw.cos().to_bits(), yaw.to_bits()];
        let (fields, mut message) = (fields.map(u32::to_le_bytes), Vec::with_capacity(32));
        match self {
            Self::Roomd => {
                let (movement, yaw) = ([yaw.sin().into(), yaw.cos().into()], Some(yaw.into()));
                let input = Input { seq, movement, yaw, ..Input::default() };
                ClientMessage::Input(input).encode(Encoding::Binary, &mut message);
            }
            Self::ColyseusBytes => {
                message.extend([DATA_BYTES, 0].iter().chain(fields.as_flattened()))
            }
            Self::Colyseus | Self::Floor => {
                message.push(INPUT);
                for (field, index) in fields.into_iter().zip(0..) {
                    message.push(0x80 | index);
                    message.extend(field);
                }
            }
        }
        message
    }

    pub(crate) fn read(self, message: &[u8]) -> News {
        match (self, message[0]) {
            (Self::Roomd, raw::STATE | raw::STATE_V1) => {
                // The ack is the third number, after the epoch and the tick.
                let digits = message[1..].split_inclusive(|byte| *byte < 0x80).nth(2);
                let add = |ack: u64, digit: &u8| ack << 7 | u64::from(digit & 0x7f);
                News { has_state: true, ack: digits.map(|digits| digits.iter().rfold(0, add)) }
            }
            (Self::Roomd, _) => News::default(),
            (_, code) if code & 0x1f != PATCH => News::default(),
            (_, code) if code & TIMED == 0 => News { has_state: true, ack: None },
            _ => {
                let ack = u32::from_le_bytes(message[5..TIMED_BYTES].try_into().unwrap());
                News { has_state: message.len() > TIMED_BYTES, ack: Some(ack.into()) }
            }
        }
    }
}

fn join_colyseus(address: &str, kind: &str, room: &mut String) -> io::Result<TcpStream> {
    let call = if room.is_empty() { format!("create/{kind}") } else { format!("joinById/{room}") };
    let (mut http, mut reply) = (raw::connect(address)?, String::new());
    let request = format!(
        "POST /matchmake/{call} HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\
         Content-Type: application/json\r\nContent-Length: 2\r\n\r\n{{}}"
    );
    http.write_all(request.as_bytes())?;
    http.read_to_string(&mut reply)?;
    let body = reply.find('{').zip(reply.rfind('}')).map_or("", |(start, end)| &reply[start..=end]);
    let seat: Value = serde_json::from_str(body)?;
    let field = |key: &str| seat[key].as_str().ok_or_else(|| io::Error::other(reply.clone()));

    *room = field("roomId")?.into();
    let path = format!("/{}/{room}?sessionId={}", field("processId")?, field("sessionId")?);
    let mut stream = raw::upgrade(address, &path)?;
    raw::read_frame(&mut stream)?;
    raw::write_frame(&stream, raw::BINARY, &[JOIN]).map(|()| stream)
}

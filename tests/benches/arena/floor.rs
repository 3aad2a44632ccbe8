//! The floor: it reads inputs, and writes one frame of fixed size to each player 30 times a second.
//!
//! It does no game work, on one thread. It is only a yardstick: a player who stopped reading would
//! stall a room.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::error::Error;
use std::rc::Rc;

use fastwebsockets::{Frame, OpCode, Payload, Role, WebSocketWrite, after_handshake_split};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::OwnedWriteHalf;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{LocalSet, spawn_local};
use tokio::time::{MissedTickBehavior, interval};
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use crate::driver::TICK;
use crate::wire::{PATCH, TIMED};

/// The mean size of a Colyseus patch.
const FRAME_BYTES: usize = 454;

struct Player {
    socket: WebSocketWrite<OwnedWriteHalf>,
    ack: Rc<Cell<[u8; 4]>>,
}

type Arrivals = Rc<RefCell<Vec<Player>>>;
type Rooms = Rc<RefCell<HashMap<String, Arrivals>>>;

async fn run_room(arrivals: Arrivals) {
    // It starts as a Colyseus patch does: a code, the time and the ack.
    let (mut players, mut body, mut ticks) = (Vec::new(), [0; FRAME_BYTES], interval(TICK));
    body[0] = PATCH | TIMED;
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    loop {
        ticks.tick().await;
        players.append(&mut arrivals.borrow_mut());
        for at in (0..players.len()).rev() {
            body[5..9].copy_from_slice(&players[at].ack.get());
            let frame = Frame::binary(Payload::Borrowed(&body));
            if players[at].socket.write_frame(frame).await.is_err() {
                players.swap_remove(at);
            }
        }
    }
}

/// Gives the path, which names the room.
async fn upgrade(stream: &mut TcpStream) -> Result<String, Box<dyn Error>> {
    let mut head = Vec::with_capacity(512);
    while !head.ends_with(b"\r\n\r\n") {
        if head.len() > 8192 || stream.read_buf(&mut head).await? == 0 {
            return Err("a bad request".into());
        }
    }
    let head = String::from_utf8(head)?;
    let mut headers = head.lines().filter_map(|line| line.split_once(": "));
    let key = headers.find(|(name, _)| name.eq_ignore_ascii_case("sec-websocket-key"));
    let reply = format!(
        "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
         Sec-WebSocket-Accept: {}\r\n\r\n",
        derive_accept_key(key.ok_or("no key")?.1.as_bytes())
    );
    stream.write_all(reply.as_bytes()).await?;
    Ok(head.split(' ').nth(1).ok_or("no path")?.into())
}

async fn serve_player(mut stream: TcpStream, rooms: Rooms) -> Result<(), Box<dyn Error>> {
    stream.set_nodelay(true)?;
    let path = upgrade(&mut stream).await?;
    let (reader, writer) = stream.into_split();
    let (mut reader, socket) = after_handshake_split(reader, writer, Role::Server);
    let ack = Rc::new(Cell::new([0; 4]));
    let open_room = || {
        let arrivals = Arrivals::default();
        spawn_local(run_room(arrivals.clone()));
        arrivals
    };
    let player = Player { socket, ack: ack.clone() };
    rooms.borrow_mut().entry(path).or_insert_with(open_room).borrow_mut().push(player);
    loop {
        let frame = reader.read_frame(&mut |_| async { Ok::<_, std::io::Error>(()) }).await?;
        if frame.opcode == OpCode::Close {
            return Ok(());
        }
        if let Some(seq) = frame.payload.get(2..6) {
            ack.set(seq.try_into()?);
        }
    }
}

pub(crate) fn serve(port: u16) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    LocalSet::new().block_on(&runtime, async {
        let listener = TcpListener::bind(("127.0.0.1", port)).await.unwrap();
        let rooms = Rooms::default();
        while let Ok((stream, _)) = listener.accept().await {
            spawn_local(serve_player(stream, rooms.clone()));
        }
    });
}

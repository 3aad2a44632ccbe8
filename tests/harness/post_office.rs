//! A game that sends whatever mail it is told to, and a run of it through kills.

use super::{Backend, Edge, Manner, Response, Signal, Site, Value, json, until};

/// Actions and calls do the same. Each room has 100 coins, and notes its replies and alarms.
const GAME: &str = "
    export const apiVersion = 1;
    export function onCreate(room, options, { trusted }) {
        if (options.refuse) room.reject('no', 'not this one');
        room.state = { options, trusted, coins: 100, count: 0, replies: [], alarms: [], from: [] };
    }
    const orders = {
        send: ({ to = 'backend', data }, room) => room.send(to, 'note', data),
        sendNext: (_, room) => room.send('backend', 'note', ++room.state.count),
        sendAndReject(_, room) { room.send('backend', 'note', 'taken back'); room.reject('no', 'never mind'); },
        sendAndThrow(_, room) { room.send('backend', 'note', 'taken back'); throw new Error('oops'); },
        count: (_, room) => ++room.state.count,
        call: ({ to, name }, room) => room.call(to, name),
        pay({ to }, room) { room.state.coins--; room.call(to, 'receive'); },
        receive(_, room, from) { room.state.coins++; room.state.from = [from]; },
        setAlarm: ({ name, ms }, room) => room.setTimer(name, ms, { wall: true }),
        clearAlarm: ({ name }, room) => room.clearTimer(name),
        close: (result, room) => room.close(result),
    };
    export const onCall = (name, args, room, from) => orders[name](args, room, from);
    export const onAction = (player, name, args, room) => orders[name](args, room, null);
    export function onReply(reply, room) { room.state.replies = [...room.state.replies.slice(-9), reply]; }
    export function onTimer(name, _, room) { room.state.alarms.push(name); room.send('backend', 'alarm', name); }";

impl Site {
    /// Writes that game into the folder `game`, with `backend` as the endpoint of that name.
    pub(crate) fn with_post_office(self, backend: &Backend) -> Self {
        self.write("game/game.js", GAME);
        self.with_endpoint("backend", &backend.url)
    }
}

impl Edge {
    #[track_caller]
    pub(crate) fn create(&self, room: &str) {
        self.admin.put(&format!("/v1/rooms/{room}"), json!({}));
    }

    #[track_caller]
    pub(crate) fn try_call(&self, room: &str, name: &str, args: Value) -> Response {
        self.admin.post(&format!("/v1/rooms/{room}/calls"), json!({"name": name, "args": args}))
    }

    /// A call that must succeed. Gives its result.
    #[track_caller]
    pub(crate) fn call(&self, room: &str, name: &str, args: Value) -> Value {
        let response = self.try_call(room, name, args);
        assert_eq!(response.status, 200, "{response:?}");
        response.json()["result"].take()
    }

    pub(crate) fn mail(&self) -> Value {
        self.admin.get("/v1/mail").json()
    }

    #[track_caller]
    pub(crate) fn await_empty_outboxes(&self) {
        until("the outboxes to empty", || {
            self.mail()["backlogs"].as_array().unwrap().iter().all(|one| one["waiting"] == 0)
        });
    }
}

/// Two rooms post webhooks and pay each other, while first their instances are killed and then all of `up`.
pub(crate) fn assert_that_mail_outlives_kills(site: Site) {
    let backend = Backend::start(Manner::status(200));
    let site = site.with_post_office(&backend);
    let mut edge = site.up("game --instances 2");
    ["a", "b"].into_iter().for_each(|room| edge.create(room));
    let repeat_until_done = |edge: &Edge, round: u64, room: &str, order: Value| {
        let admin = edge.admin.with("Idempotency-Key", &format!("{round}-{}", order["name"]));
        until("a call", || {
            admin.post(&format!("/v1/rooms/{room}/calls"), order.clone()).status == 200
        });
    };

    for round in 1..=12 {
        repeat_until_done(&edge, round, "a", json!({"name": "sendNext"}));
        let (payer, payee) = if round % 3 == 0 { ("b", "a") } else { ("a", "b") };
        repeat_until_done(&edge, round, payer, json!({"name": "pay", "args": {"to": payee}}));
        match round {
            3 | 5 => drop(edge.signal_owner(payer, Signal::SIGKILL)),
            7 => backend.behave(Manner::Hangs),
            9 => {
                edge.kill_all();
                backend.behave(Manner::status(200));
                edge = site.up("game --instances 2");
            }
            _ => {}
        }
    }

    edge.await_empty_outboxes();
    assert_eq!(backend.messages(), json!((1..=12).collect::<Vec<_>>()));
    assert_eq!(json!([edge.state("a")["coins"], edge.state("b")["coins"]]), json!([96, 104]));
}

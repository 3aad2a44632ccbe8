//! The game of a run with mail, and the check of its books once all mail has arrived.

use std::collections::BTreeSet;
use std::time::Duration;

use rooms::state_record;
use serde::Deserialize;
use wire::clock::millis;

use super::{Fleet, Promise, STEP, Violation};

/// A lane may wait out a long pause between two tries, behind a partition that outlasts an instance's link.
const PATIENCE: Duration = Duration::from_secs(90);
pub(super) const VAULTS: [&str; 2] = ["vault.0", "vault.1"];

/// Each action pays a coin into a vault, posts a webhook and sets an alarm. A vault refuses some coins,
/// which go back. It passes others on to the second vault when an alarm wakes it. Each room keeps books.
pub(super) const HOOKS: &str = "
    const TRADES = true;
    const books = (room) => (room.state.books ??= { coins: 0, posted: [], asked: [], replied: [], set: [], rang: [] });
    function pay(room, vault, number) {
        books(room).coins -= 1;
        books(room).asked.push(room.call(room.idOf('vault', vault), 'pay', number));
    }
    function post(room, number) {
        const id = room.send('backend', 'note', number);
        books(room).posted.push(id);
        books(room).asked.push(id);
    }
    function setAlarm(room, number) {
        room.setTimer(`alarm ${number}`, (number % 8) * 250, { wall: true, data: number });
        books(room).set.push(number);
    }
    function trade(room, number) {
        pay(room, number % 2, number);
        post(room, number);
        setAlarm(room, number);
    }
    export function onReply({ id, name, ok }, room) {
        books(room).replied.push(id);
        if (name === 'pay' && !ok) books(room).coins += 1;
    }
    export function onTimer(name, number, room) {
        books(room).rang.push(number);
        if (room.id === 'vault.0') pay(room, 1, number + 1);
    }
    function onCall(name, number, room) {
        books(room).coins += 1;
        post(room, number);
        if (room.id === 'vault.0') setAlarm(room, number);
        if (name === 'pay' && number % 7 === 0) room.reject('counterfeit');
    }
    export const kinds = { vault: { place: { players: false, tickRate: 10 }, onCall, onReply, onTimer } };";

#[derive(Debug, Default, Deserialize)]
struct Books {
    coins: i64,
    posted: Vec<String>,
    asked: Vec<String>,
    replied: Vec<String>,
    set: Vec<u64>,
    rang: Vec<u64>,
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

impl Fleet {
    pub(super) fn check_mail(&mut self) -> Result<(), Violation> {
        let Some(mail) = &mut self.mail else { return Ok(()) };
        mail.backend.is_calm = true;
        self.await_all_mail()?;
        let mail = self.mail.as_ref().unwrap();
        let given_up: BTreeSet<_> = self.failed_ids().into_iter().collect();
        let mut coins = 0;
        for room in ["a", "b", "c"].into_iter().chain(VAULTS) {
            let Books { coins: own, posted, asked, replied, set, rang } = self.books_of(room);
            coins += own;
            let arrived = mail.backend.arrivals.get(room).cloned().unwrap_or_default();
            // One that has been given up may have arrived late, or never.
            let is_due = |id: &&String| !given_up.contains(*id);
            let is_true = arrived.iter().filter(is_due).eq(posted.iter().filter(is_due));
            let is_saved = arrived.iter().all(|id| posted.contains(id));
            Promise::TrueMail.require(is_true && is_saved, || {
                format!("{room} posted {posted:?}, and {arrived:?} arrived")
            })?;
            let (asked, replied) = (sorted(asked), sorted(replied));
            Promise::MailOnce.require(asked == replied, || {
                format!("{room} asked {asked:?}, and heard of {replied:?}")
            })?;
            let (set, rang) = (sorted(set), sorted(rang));
            Promise::MailOnce
                .require(set == rang, || format!("{room} set {set:?}, and {rang:?} rang"))?;
        }
        let deposits = mail.deposits as i64;
        Promise::MailOnce
            .require(coins == deposits, || format!("{deposits} coins have become {coins}"))
    }

    /// An operator sends every reply that has been given up again, since a refund may hang on it.
    fn await_all_mail(&mut self) -> Result<(), Violation> {
        let deadline = self.now + PATIENCE;
        loop {
            for id in self.failed_ids().iter().filter(|id| id.starts_with("re_")) {
                self.store.retry_mail(Some(id), millis(self.now)).unwrap();
            }
            let waiting = self.store.mail_summary(millis(deadline)).unwrap().backlogs;
            if waiting.is_empty() && self.mail.as_ref().unwrap().has_all_deposits() {
                return Ok(());
            }
            Promise::Liveness
                .require(self.now < deadline, || format!("mail waits: {waiting:?}"))?;
            self.run_for(4 * STEP)?;
        }
    }

    fn failed_ids(&self) -> Vec<String> {
        self.store
            .failed_mail("", usize::MAX)
            .unwrap()
            .into_iter()
            .map(|failed| failed.id)
            .collect()
    }

    fn books_of(&self, room: &str) -> Books {
        let records = self.store.load(&room.parse().unwrap()).unwrap();
        let state: serde_json::Value = state_record::read(&records).unwrap().parse().unwrap();
        Option::deserialize(&state["books"]).unwrap().unwrap_or_default()
    }
}

use link::worker::LinkId;
use wire::ConnId;

use super::*;

const CONN: Conn = Conn { link: LinkId(1), id: ConnId(1) };

fn ada() -> PlayerId {
    "ada".parse().unwrap()
}

fn action(id: u64) -> Action {
    Action { id, name: "act".into(), args: None, session: Some("".into()) }
}

fn save(log: &mut ActionLog) {
    log.handle_cut();
    log.handle_saved();
}

fn welcomed() -> ActionLog {
    let mut log = ActionLog::new(0);
    log.handle_attach(CONN, &ada());
    save(&mut log);
    log
}

/// Applies what is queued, and returns the ids.
fn apply_all(log: &mut ActionLog) -> Vec<u64> {
    let mut ids = Vec::new();
    while let Some(action) = log.poll_action(CONN) {
        ids.push(action.id);
        log.handle_result(CONN, action, Ok(Applied::default()));
    }
    ids
}

fn reattach(log: &mut ActionLog) -> Resume {
    log.handle_detach(CONN);
    log.handle_attach(CONN, &ada())
}

#[test]
fn a_resend_is_dropped_whether_it_is_queued_or_applied() {
    let mut log = welcomed();
    for id in [1, 1, 2] {
        log.handle_action(CONN, action(id)).unwrap();
    }
    assert_eq!(apply_all(&mut log), [1, 2]);
    log.handle_action(CONN, action(2)).unwrap();
    assert_eq!(apply_all(&mut log), [0; 0]);
}

#[test]
fn a_gap_is_refused_and_uses_up_no_id() {
    let mut log = welcomed();
    assert_eq!(log.handle_action(CONN, action(2)), Err(NotQueued::Gap { id: 2, next: 1 }));
    log.handle_action(CONN, action(1)).unwrap();
    assert_eq!(apply_all(&mut log), [1]);
}

#[test]
fn a_full_window_opens_only_when_its_save_is_durable() {
    let mut log = welcomed();
    for id in 1..=PENDING_ACTIONS {
        log.handle_action(CONN, action(id)).unwrap();
    }
    apply_all(&mut log);
    log.handle_cut();
    let id = PENDING_ACTIONS + 1;
    assert_eq!(log.handle_action(CONN, action(id)), Err(NotQueued::Busy { id }));

    log.handle_saved();

    assert_eq!(log.handle_action(CONN, action(id)), Ok(()));
}

#[test]
fn actions_are_ignored_until_a_save_that_was_cut_after_the_attach_is_durable() {
    let mut log = ActionLog::new(0);
    log.handle_cut();
    log.handle_attach(CONN, &ada());
    log.handle_saved();
    log.handle_action(CONN, action(1)).unwrap();
    assert!(!log.has_queued());

    save(&mut log);

    log.handle_action(CONN, action(1)).unwrap();
    assert!(log.has_queued());
}

#[test]
fn a_rejection_uses_up_its_id_but_no_commit_number() {
    let mut log = welcomed();
    log.handle_result(CONN, action(1), Err(Refusal::new("no", "not yet")));
    let resume = reattach(&mut log);
    assert_eq!((resume.last_action, resume.commit), (1, 0));
    assert_eq!(resume.outcomes[0].code.as_deref(), Some("no"));
}

#[test]
fn a_welcome_says_which_session_asked_for_each_answer() {
    let mut log = welcomed();
    for (id, session) in (1..).zip([Some("a"), Some("a"), None, Some("a"), Some("b")]) {
        let action = Action { session: session.map(Into::into), ..action(id) };
        log.handle_result(CONN, action, Ok(Applied::default()));
    }
    let span = |session: &str, first, last| SessionSpan { session: session.into(), first, last };
    assert_eq!(reattach(&mut log).sessions, [span("a", 1, 2), span("a", 4, 4), span("b", 5, 5)]);
}

#[test]
fn a_player_whose_answers_are_forgotten_keeps_their_last_action() {
    let mut log = welcomed();
    log.handle_result(CONN, action(1), Ok(Applied::default()));
    log.forget_answers(&ada());
    let resume = reattach(&mut log);
    assert_eq!((resume.last_action, resume.outcomes.len()), (1, 0));
}

/// What the store holds.
#[derive(Clone, Default)]
struct Disk {
    last_action: u64,
    last_commit: u64,
    answers: BTreeMap<u64, Answer>,
    /// The game's own record of the actions that it was given.
    effects: Vec<u64>,
}

enum Message {
    Welcome(Resume),
    Answer(Outcome),
}

/// One client, a room with its gate, and a store. Each step is one thing that can happen to them.
struct Model {
    random: fastrand::Rng,
    log: ActionLog,
    effects: Vec<u64>,
    disk: Disk,
    in_flight: Option<Disk>,
    /// What the gate holds for the next save, and for the save in flight.
    awaits_cut: Vec<Message>,
    awaits_save: Vec<Message>,
    /// The client has sent the ids up to this one, and has heard these answers.
    last_sent: u64,
    heard: BTreeMap<u64, Outcome>,
    crashes: u32,
}

impl Model {
    fn new(seed: u64) -> Self {
        let mut model = Self {
            random: fastrand::Rng::with_seed(seed),
            log: ActionLog::new(0),
            effects: Vec::new(),
            disk: Disk::default(),
            in_flight: None,
            awaits_cut: Vec::new(),
            awaits_save: Vec::new(),
            last_sent: 0,
            heard: BTreeMap::new(),
            crashes: 0,
        };
        model.reconnect();
        model
    }

    /// Like a real client, it sends no id that is a window or more past an unanswered one.
    fn send_new(&mut self) {
        let room = PENDING_ACTIONS - (self.last_sent - self.heard.len() as u64);
        for _ in 0..self.random.u64(0..=room) {
            self.last_sent += 1;
            self.log.handle_action(CONN, action(self.last_sent)).unwrap();
        }
    }

    fn send_again(&mut self) {
        let id = self.random.u64(0..=self.last_sent);
        self.log.handle_action(CONN, action(id)).unwrap();
    }

    fn apply(&mut self, most: u64) {
        for _ in 0..most {
            let Some(action) = self.log.poll_action(CONN) else { return };
            let id = action.id;
            self.effects.push(id);
            // The outcome is random, so an action that is answered twice shows two answers.
            let result = match self.random.u32(..1000) {
                roll @ ..100 => Err(Refusal::new("no", roll)),
                roll => Ok(Applied { result: Some(roll.into()), ..Applied::default() }),
            };
            self.log.handle_result(CONN, action, result);
            let outcome = self.log.answer(&ada(), id).unwrap().outcome.clone();
            self.awaits_cut.push(Message::Answer(outcome));
        }
    }

    /// The save holds only what the log says has changed.
    fn cut(&mut self) {
        if self.in_flight.is_some() {
            return;
        }
        let mut next = self.disk.clone();
        next.effects = self.effects.clone();
        next.last_commit = self.log.last_commit();
        let unsaved = self.log.handle_cut();
        if unsaved.last_actions.contains(&ada()) {
            next.last_action = self.log.last_action(&ada());
        }
        for (player, id) in unsaved.answers {
            match self.log.answer(&player, id) {
                Some(answer) => next.answers.insert(id, answer.clone()),
                None => next.answers.remove(&id),
            };
        }
        self.in_flight = Some(next);
        self.awaits_save = std::mem::take(&mut self.awaits_cut);
    }

    fn finish_save(&mut self) {
        let Some(disk) = self.in_flight.take() else { return };
        self.disk = disk;
        self.log.handle_saved();
        for message in std::mem::take(&mut self.awaits_save) {
            match message {
                Message::Answer(outcome) => self.hear(outcome),
                Message::Welcome(resume) => {
                    for outcome in resume.outcomes {
                        self.hear(outcome);
                    }
                    assert_eq!(self.heard.len() as u64, resume.last_action, "an answer is lost");
                    for id in resume.last_action + 1..=self.last_sent {
                        self.log.handle_action(CONN, action(id)).unwrap();
                    }
                }
            }
        }
    }

    fn hear(&mut self, outcome: Outcome) {
        let first = self.heard.entry(outcome.id).or_insert(outcome.clone());
        assert_eq!(*first, outcome, "one action has two answers");
    }

    /// The socket is lost, with all that was on its way to it.
    fn reconnect(&mut self) {
        self.awaits_save.clear();
        self.awaits_cut = vec![Message::Welcome(reattach(&mut self.log))];
    }

    /// The save in flight may have landed or not.
    fn crash(&mut self) {
        self.crashes += 1;
        if let Some(disk) = self.in_flight.take()
            && self.random.bool()
        {
            self.disk = disk;
        }
        self.effects = self.disk.effects.clone();
        self.log = ActionLog::new(self.disk.last_commit);
        self.log.restore(&ada(), self.disk.last_action, 0, self.disk.answers.clone());
        self.reconnect();
    }

    fn step(&mut self) {
        match self.random.u32(..20) {
            0 => self.crash(),
            1 => self.reconnect(),
            2..5 => self.send_new(),
            5..8 => self.send_again(),
            8..12 => {
                let most = self.random.u64(1..=PENDING_ACTIONS);
                self.apply(most);
            }
            12..16 => self.cut(),
            _ => self.finish_save(),
        }
    }
}

#[test]
fn each_action_applies_once_and_gets_one_answer_through_crashes_and_resends() {
    for seed in 0..100 {
        println!("seed {seed}");
        let mut model = Model::new(seed);
        for _ in 0..500 {
            model.step();
        }
        // Three saves are enough for one in flight, a welcome, and the actions that were sent again.
        for _ in 0..3 {
            model.apply(PENDING_ACTIONS);
            model.cut();
            model.finish_save();
        }

        assert!(model.crashes > 0 && model.last_sent > PENDING_ACTIONS, "the run tested little");
        assert_eq!(model.disk.effects, Vec::from_iter(1..=model.last_sent));
        assert_eq!(model.heard.len() as u64, model.last_sent);
        let committed = model.heard.values().filter(|outcome| outcome.code.is_none()).count();
        assert_eq!(model.disk.last_commit, committed as u64);
        assert_eq!(model.disk.answers.len() as u64, PENDING_ACTIONS);
    }
}

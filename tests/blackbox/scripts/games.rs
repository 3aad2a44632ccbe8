//! The games that come with roomd: the starter, the arena and the examples.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::*;

fn in_repository(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("..").join(name)
}

fn source_of(game: &str) -> String {
    std::fs::read_to_string(in_repository(game).join("game.js")).unwrap()
}

fn own_character(player: &Player) -> &Value {
    &player.entities[player.welcome["entity"].as_str().unwrap()]
}

#[test]
fn every_game_in_the_repository_that_needs_no_tools_passes_check() {
    let site = Site::new();
    let examples = ["examples/cards", "examples/correspondence"].map(in_repository);
    for game in ["sandbox", "arena", "tiles"].map(PathBuf::from).into_iter().chain(examples) {
        let output = site.command("check").arg(&game).output().unwrap();
        assert!(output.status.success(), "{game:?}: {output:?}");
    }
}

#[test]
fn init_makes_a_playable_game_with_typings_and_overwrites_nothing() {
    let site = Site::new();
    assert_eq!(site.run("init my-game").0, Some(0));
    let read = |name| std::fs::read_to_string(site.path("my-game").join(name)).unwrap();
    assert_holds(read("roomd.d.ts"), "export interface Room");
    assert_holds(read("jsconfig.json"), "checkJs");
    site.write(
        "my-game/game.js",
        read("game.js")
            .replace("ROUND_SECONDS = 60", "ROUND_SECONDS = 2")
            .replace("REACH = 0.8", "REACH = 99"),
    );
    let (code, again) = site.run("init my-game");
    assert_eq!(code, Some(2));
    assert_holds(again.stderr(), "not empty");

    let up = site.into_up("my-game --instances 1");
    assert_holds(up.play.get("/").body, "Coin rush");
    let mut ada = up.join("main", "ada");
    assert_eq!(ada.entities.values().filter(|entity| entity["coin"].is_number()).count(), 8);
    ada.send_input(json!({"move": [1, 0]}));
    ada.await_that("coins", |ada| own_character(ada)["score"].as_u64() >= Some(8));
    ada.await_that("her win", |ada| {
        ada.view["winner"] == "ada" && own_character(ada)["score"] == 0
    });
    up.assert_no_events(&["script_error", "script_warning"]);
}

#[test]
fn the_arena_is_short_and_is_the_benchmarks_workload() {
    assert!(source_of("games/arena").lines().count() <= 48);
    let up = Up::start("arena --instances 1");
    let mut players: Vec<_> = (0..16).map(|number| up.join("r", &format!("p{number}"))).collect();
    assert_eq!(up.connect("r", "late").closed().0, 4002);

    let last = players.last_mut().unwrap();
    assert_eq!((&last.welcome["tickRate"], last.entities.len()), (&json!(30), 16 + 64));
    let mut tick = last.next("state")["tick"].as_u64().unwrap();
    for _ in 0..16 {
        let state = last.next("state");
        let is_prop =
            |entity: &&Value| last.entities[entity["id"].as_str().unwrap()]["prop"] == true;
        let moved = state["entities"].as_array().unwrap().iter().filter(is_prop).count() as u64;
        let before = std::mem::replace(&mut tick, state["tick"].as_u64().unwrap());
        assert_eq!(moved, (8 * (tick - before)).min(64));
    }
    let start = last.position();
    last.walk([1.0, 0.0], 30);
    assert!((last.position()[0] - start[0] - 5.0).abs() < 0.05, "5 m a second");
}

/// Four card players, and the hands that they were dealt.
struct Table {
    players: Vec<Player>,
    dealt: Vec<BTreeSet<String>>,
}

/// Every string in `value` that names a card.
fn cards_in(value: &Value) -> Vec<String> {
    let is_card = |text: &&str| {
        let rank = text.strip_suffix(['C', 'D', 'H', 'S']);
        rank.is_some_and(|rank| rank == "10" || (rank.len() == 1 && "23456789JQKA".contains(rank)))
    };
    value.to_string().split('"').filter(is_card).map(str::to_owned).collect()
}

fn cards_left(player: &Player) -> u64 {
    let seats = player.view["seats"].as_array().into_iter().flatten();
    seats.map(|seat| seat["cards"].as_u64().unwrap()).sum()
}

impl Table {
    /// Reads until `holds` for each player. No message may name another's card, other than as played.
    fn await_all(&mut self, what: &str, holds: impl Fn(&Player) -> bool) {
        for (player, dealt) in self.players.iter_mut().zip(&self.dealt) {
            while !holds(player) {
                let mut message = player.read().unwrap_or_else(|close| panic!("{what}: {close:?}"));
                if message["type"] == "view" {
                    (message["data"]["trick"], message["data"]["lastTrick"]) = Default::default();
                } else if message["name"] == "played" {
                    message["data"]["card"].take();
                }
                assert!(cards_in(&message).iter().all(|card| dealt.contains(card)), "{message}");
            }
        }
    }

    /// Has whoever's turn it is play, until so many cards are left. The timer may come first.
    fn play_down_to(&mut self, cards: u64) {
        while let left = cards_left(&self.players[0])
            && left > cards
        {
            for player in &mut self.players {
                if let Some(card) = player.view["playable"].get(0).cloned() {
                    player.send_action("play", json!({"card": card}));
                }
            }
            self.await_all("a play", |player| cards_left(player) < left);
        }
    }

    /// After a move no one plays, until the timer that was set before it has.
    fn await_move_and_timer(&mut self, epoch: u64) {
        self.await_all("the move", |player| player.welcome["epoch"] == epoch);
        self.players
            .iter_mut()
            .for_each(|player| (player.view, player.events) = Default::default());
        self.await_all("the timer", |player| {
            player.events.iter().any(|event| event["data"]["isLate"] == true)
        });
        let late = self.players[0].events[0]["data"]["card"].clone();
        self.await_all("its view", |player| {
            cards_in(&player.view["trick"])
                .iter()
                .chain(&cards_in(&player.view["lastTrick"]))
                .any(|card| late == *card)
        });
    }
}

#[test]
fn the_card_game_killed_and_upgraded_mid_hand_keeps_every_card_secret_and_in_its_place() {
    let site = Site::new().set("app.id", "cards");
    site.write("v1/game.js", source_of("examples/cards"));
    let migration = "export const onLoad = (room, from) => console.log('upgraded from', from);";
    site.write("v2/game.js", source_of("examples/cards") + migration);
    let (first, edge) = (site.instance("v1"), site.edge("--set app.id=cards"));
    edge.await_ready(1);
    let wish = json!({"queue": "tricks", "options": {"turnMs": 3000}});
    let names = ["ada", "bob", "cy", "di"];
    let room = names.map(|name| ask_for_match(&edge.play, name, wish.clone()))[0].clone();
    let mut players = Vec::from(names.map(|name| edge.join(&room, name)));
    let dealt_to = |player: &mut Player| {
        player.await_that("the deal", |player| cards_left(player) == 52);
        cards_in(&player.view["hand"]).into_iter().collect()
    };
    let mut table = Table { dealt: players.iter_mut().map(dealt_to).collect(), players };
    assert_eq!(table.dealt.iter().flatten().collect::<BTreeSet<_>>().len(), 52);
    let theft = json!({"card": table.dealt[0].first()});
    assert_eq!(table.players[3].try_act("play", theft)["type"], "rejected");
    let old_version = table.players[0].welcome["gameVersion"].clone();

    let mut second = site.instance("v1");
    table.play_down_to(42);
    first.signal(Signal::SIGKILL);
    table.await_move_and_timer(2);

    let third = site.instance("v2");
    table.play_down_to(22);
    second.signal(Signal::SIGTERM);
    table.await_move_and_timer(3);
    assert_eq!(second.wait(), Some(0));
    assert_ne!(table.players[0].welcome["gameVersion"], old_version);
    assert_holds(third.event("script_log")["message"].to_string(), old_version.as_str().unwrap());

    table.play_down_to(0);
    let result = third.event("room_closed")["result"].take();
    let mut won = cards_in(&result);
    let seats = result.as_array().unwrap().iter();
    for trick in seats.flat_map(|seat| seat["won"].as_array().unwrap().chunks(4)) {
        let gave_one = |hand: &BTreeSet<String>| {
            trick.iter().any(|card| hand.contains(card.as_str().unwrap()))
        };
        assert!(table.dealt.iter().all(gave_one), "{trick:?}");
    }
    won.sort();
    assert_eq!(won, Vec::from_iter(table.dealt.into_iter().flatten().collect::<BTreeSet<_>>()));
    assert_eq!(table.players[0].closed().0, 4005);
}

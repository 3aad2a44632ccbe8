//! Plays any game briefly, to find what breaks before it is deployed.

use std::sync::Arc;

use rooms::{Config, Game};
use serde_json::{Value, json};

use crate::orders::Order;
use crate::runner::PROBLEMS;
use crate::stage::Stage;

const PLAYERS: [&str; 3] = ["check", "check-2", "check-3"];
/// Half a second, before the crash and again after it.
const TICKS: u32 = 15;

/// For each kind of room: creates one, seats several players, and has them walk and jump. Then restores the
/// room from its saves, and has them drop out, come back and leave. Returns the message of each different error.
pub fn try_out(game: Game, config: &Config) -> Vec<String> {
    let game = Arc::new(game);
    let mut problems = Vec::new();
    for kind in [""].into_iter().chain(game.kinds().keys().map(String::as_str)) {
        let mut stage = Stage::new(game.clone(), config.clone());
        let room = if kind.is_empty() { "check".into() } else { format!("{kind}.check") };
        for order in script_for(&room) {
            let order: Order = serde_json::from_value(order).expect("these are orders");
            // A game may refuse its players or close its room, and then later orders fail. Only the log counts.
            let _ = order.carry_out(&mut stage);
        }

        let mut sources = Vec::new();
        for line in stage.take_log() {
            let source = (line["event"].clone(), line["hook"].clone());
            if PROBLEMS.iter().any(|event| line["event"] == *event) && !sources.contains(&source) {
                sources.push(source);
                let message = line["message"].as_str().unwrap_or_default();
                problems.push(if kind.is_empty() {
                    message.into()
                } else {
                    format!("in kinds.{kind}: {message}")
                });
            }
        }
    }
    problems
}

fn script_for(room: &str) -> Vec<Value> {
    let tick = json!({"tick": {"room": room, "count": TICKS}});
    let mut orders = vec![json!({"open": {"room": room, "options": {}}})];
    for (player, turn) in PLAYERS.into_iter().zip([0.0_f64, 2.0, 4.0]) {
        let controls = json!({"move": [turn.sin(), turn.cos()], "yaw": turn, "jump": turn > 0.0});
        orders.push(json!({"join": {"room": room, "player": player}}));
        orders.push(json!({"hold": {"room": room, "player": player, "controls": controls}}));
    }
    let first = json!({"room": room, "player": PLAYERS[0]});
    orders.extend([
        tick.clone(),
        json!({"crash": {}}),
        json!({"disconnect": first}),
        tick,
        json!({"join": first}),
    ]);
    for player in PLAYERS {
        orders.push(
            json!({"command": {"room": room, "player": player, "name": wire::LEAVE_COMMAND}}),
        );
    }
    orders
}

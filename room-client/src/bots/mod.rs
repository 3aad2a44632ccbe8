//! Real clients that walk, jump, predict and build, for load tests and drills.
//!
//! Each bot checks after every welcome that each of its acknowledged tiles is on the board once.
//!
//! Bots use only what this crate exports, so they also show how a game drives a [`Client`].

#![expect(clippy::disallowed_methods, reason = "bots run on real time")]

mod audit;
mod bot;
mod tally;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::task::JoinSet;

use bot::Bot;
pub use tally::Summary;
use tally::Tally;

use crate::{BadOptions, Client, Credentials, Encoding, Misprediction, Options};

/// Gives a bot's credentials from its name and its room.
pub type Login = Arc<dyn Fn(&str, &str) -> Credentials + Send + Sync>;

/// How many bots there are, and how they behave.
#[derive(Clone)]
#[non_exhaustive]
pub struct Plan {
    /// The edge's `playUrl`.
    pub url: String,
    /// How many rooms.
    pub rooms: usize,
    /// How many bots in each.
    pub players: usize,
    /// Rooms are named with this and a number from 0.
    pub room_prefix: String,
    /// By name, unless it is changed.
    pub login: Login,
    /// Binary, unless it is changed.
    pub encoding: Encoding,
    /// Tiles that each bot places a second, where the game lets anyone build.
    pub actions_per_second: f64,
    /// Added to each round trip.
    pub latency: Duration,
    /// Each round trip varies by up to this much more.
    pub jitter: Duration,
    /// A way to predict wrongly on purpose.
    pub misprediction: Option<Misprediction>,
    /// Between health reports.
    pub health_interval: Duration,
}

impl Plan {
    /// Honest bots that place no tiles.
    pub fn new(url: &str, rooms: usize, players: usize) -> Self {
        Self {
            url: url.into(),
            rooms,
            players,
            room_prefix: "bots-".into(),
            login: Arc::new(|name, _| Credentials::Name(name.into())),
            encoding: Encoding::Binary,
            actions_per_second: 0.0,
            latency: Duration::ZERO,
            jitter: Duration::ZERO,
            misprediction: None,
            health_interval: Duration::from_secs(15),
        }
    }
}

fn client_for(plan: &Plan, room: usize, player: usize) -> Result<Client, BadOptions> {
    let name = format!("bot-{room}-{player}");
    let room_id = format!("{}{room}", plan.room_prefix);
    let mut options = Options::new(&plan.url, &room_id, (plan.login)(&name, &room_id));
    options.encoding = plan.encoding;
    options.latency = plan.latency;
    options.jitter = plan.jitter;
    let mut client = Client::new(options)?;
    client.session_mut().mispredict(plan.misprediction);
    client.session_mut().set_health_interval(plan.health_interval);
    Ok(client)
}

/// Running bots. Dropping it ends them.
pub struct Swarm {
    tally: Arc<Mutex<Tally>>,
    stop: watch::Sender<bool>,
    bots: JoinSet<()>,
}

impl Swarm {
    /// Starts the bots on the calling tokio runtime.
    pub fn start(plan: &Plan) -> Result<Self, BadOptions> {
        let tally = Arc::new(Mutex::new(Tally::new(plan.rooms, plan.players)));
        let stop = watch::Sender::new(false);
        let mut bots = JoinSet::new();
        for room in 0..plan.rooms {
            for player in 0..plan.players {
                let client = client_for(plan, room, player)?;
                let bot = Bot::new(client, plan.actions_per_second, tally.clone());
                bots.spawn(bot.run(stop.subscribe()));
            }
        }
        Ok(Self { tally, stop, bots })
    }

    /// The figures so far.
    pub fn summary(&self) -> Summary {
        self.tally.lock().summary()
    }

    /// Starts the rates and timings afresh, such as after a warm-up. Counts go on.
    pub fn restart_timings(&self) {
        self.tally.lock().restart_timings();
    }

    /// Stops sending, waits a while for the last answers, and checks the boards once more.
    pub async fn finish(self) -> Summary {
        self.tally.lock().stop_timings();
        self.stop.send_replace(true);
        self.bots.join_all().await;
        self.tally.lock().summary()
    }
}

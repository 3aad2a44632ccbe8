//! A studio's backend: it takes webhooks, not always gladly, and remembers all that it has seen.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use fleet::Outcome;
use link::mail::Answer;
use serde_json::Value;

use super::{Promise, Violation};

pub(super) const ENDPOINT: &str = "backend";

#[derive(Default)]
pub(super) struct Backend {
    /// From then on, it takes everything at once.
    pub(super) is_calm: bool,
    /// The ids of each room's messages, in the order in which each first came.
    pub(super) arrivals: BTreeMap<String, Vec<String>>,
    bodies: BTreeMap<String, String>,
}

impl Backend {
    pub(super) fn handle(
        &mut self,
        id: &str,
        body: &str,
        rng: &mut Rng,
    ) -> Result<Outcome, Violation> {
        match self.bodies.insert(id.into(), body.into()) {
            Some(first) => {
                Promise::TrueMail.require(first == body, || format!("{first}, then {body}"))?
            }
            None => {
                let room = serde_json::from_str::<Value>(body).unwrap()["roomId"].take();
                self.arrivals.entry(room.as_str().unwrap().into()).or_default().push(id.into());
            }
        }
        let posted = |status, retry_after| Outcome::Posted {
            answer: Answer { status, data: "null".into() },
            retry_after,
        };
        Ok(match rng.u8(..20) {
            0 if !self.is_calm => posted(503, None),
            1 if !self.is_calm => posted(202, Some(Duration::ZERO)),
            2 if !self.is_calm => Outcome::Failed("its answer was lost".into()),
            _ => posted(200, None),
        })
    }
}

//! What a game asks of its players' pages. Each is one cosmetic event, and the page does the rest.

use serde::Deserialize;
use serde_json::json;
use wire::PlayerId;
use wire::limits::NAME_BYTES;
use world::{Effect, Recipients};

/// A longer one is most likely given in milliseconds.
const DECAY_SECONDS_MAX: f64 = 60.0;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Vignette {
    player: PlayerId,
    intensity: f64,
    color: String,
    decay_seconds: Option<f64>,
}

impl Vignette {
    pub(crate) fn into_effect(self) -> Result<Effect, String> {
        if self.color.len() > NAME_BYTES {
            return Err(format!("a vignette's color must be at most {NAME_BYTES} bytes"));
        }
        // Games work the intensity out from the damage, so a large hit must not fail its hook.
        let mut data = json!({"intensity": self.intensity.clamp(0.0, 1.0), "color": self.color});
        if let Some(seconds) = self.decay_seconds {
            if !(0.0..=DECAY_SECONDS_MAX).contains(&seconds) {
                return Err(format!(
                    "decaySeconds must be from 0 to {DECAY_SECONDS_MAX}, and is {seconds}"
                ));
            }
            data["decaySeconds"] = seconds.into();
        }
        let to = Recipients::Player(self.player);
        Ok(Effect::Event { to, name: "engine.vignette".into(), data, cosmetic: true })
    }
}

pub(crate) fn measure_quality() -> Effect {
    let name = "engine.measureQuality".into();
    Effect::Event { to: Recipients::Everyone, name, data: json!({}), cosmetic: true }
}

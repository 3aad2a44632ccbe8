//! An endpoint's secret, and the signature that Standard Webhooks asks for.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use link::Secret;
use ring::hmac;

/// Standard Webhooks asks for this, and it catches a secret that was cut short.
const KEY_BYTES_MIN: usize = 24;

/// Its keys: one, or more while a rotation is under way.
#[derive(Clone)]
pub struct WebhookSecret(Vec<hmac::Key>);

impl WebhookSecret {
    /// The error completes a sentence that begins with the setting's name.
    pub fn new(secret: &Secret) -> Result<Self, &'static str> {
        let read = |line: &str| {
            let bytes = STANDARD_PAD_INDIFFERENT.decode(line.strip_prefix("whsec_")?).ok()?;
            (bytes.len() >= KEY_BYTES_MIN).then(|| hmac::Key::new(hmac::HMAC_SHA256, &bytes))
        };
        let keys = secret.accepted().map(read).collect::<Option<_>>();
        keys.map(Self).ok_or(
            "must be `whsec_` and then 24 bytes or more in base64, as from `echo whsec_$(openssl rand -base64 32)`",
        )
    }

    /// The header `webhook-signature`. It has a signature for each key, so a backend may know any one.
    pub(crate) fn sign(&self, id: &str, unix_seconds: u64, body: &str) -> String {
        let content = format!("{id}.{unix_seconds}.{body}");
        let sign = |key| format!("v1,{}", STANDARD.encode(hmac::sign(key, content.as_bytes())));
        self.0.iter().map(sign).collect::<Vec<_>>().join(" ")
    }
}

//! Posts one webhook.

use std::time::Duration;

use fleet::Outcome;
use hyper::{Request, header};
use link::mail::Answer;
use roomd_http::{OutsideClient, Reloadable};
use serde_json::Value;
use store::unix_millis;
use wire::json::well_formed;
use wire::limits::MAIL_BYTES;

use crate::config::Auth;

pub(super) struct Webhooks {
    pub auth: Reloadable<Auth>,
    pub timeout: Duration,
    pub client: OutsideClient,
}

impl Webhooks {
    /// The URL comes from the settings alone. A message gives only the name under which it is looked up.
    pub(super) async fn post(&self, name: &str, id: &str, body: String) -> Result<Outcome, String> {
        let auth = self.auth.get();
        let endpoint = auth.endpoints.get(name).ok_or("this edge no longer has the endpoint")?;
        let unix_seconds = unix_millis() / 1000;
        let request = Request::post(endpoint.url.uri())
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::USER_AGENT, format!("roomd/{}", telemetry::ENGINE_VERSION))
            .header("webhook-id", id)
            .header("webhook-timestamp", unix_seconds)
            .header("webhook-signature", endpoint.secret.sign(id, unix_seconds, &body))
            .body(body.into())
            .map_err(|error| error.to_string())?;
        let reply = self.client.send(request, self.timeout, MAIL_BYTES).await?;
        let data = reply.body.as_deref().map_or(Value::Null, read_data).to_string();
        let answer = Answer { status: reply.status.as_u16(), data };
        Ok(Outcome::Posted { answer, retry_after: reply.retry_after() })
    }
}

/// What the game gets of a body: its JSON, or else its text.
fn read_data(body: &[u8]) -> Value {
    if body.is_empty() {
        return Value::Null;
    }
    serde_json::from_slice(&well_formed(body))
        .unwrap_or_else(|_| String::from_utf8_lossy(body).into())
}

//! The client of an edge's admin API, which prints answers as JSON or for people.

use std::time::Duration;

use admin::answers::Done;
use hyper::header::HeaderName;
use hyper::{Method, StatusCode};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use roomd_http::Client;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::cli::Admin;
use crate::failure::{Failure, Result, print};
use crate::settings;

/// Longer than the edge's own wait for the store, so that its error arrives first.
const CALL_TIMEOUT: Duration = Duration::from_secs(15);

/// One edge's admin API.
///
/// An answer stays plain JSON until it is shown, so that `--json` prints even the keys of a newer edge.
pub(super) struct Api {
    client: Client,
    base: String,
    is_json: bool,
}

impl Api {
    pub(super) fn new(args: &Admin) -> Result<Self> {
        let client = Client::new(settings::load(&args.settings)?.auth.admin_token.get());
        Ok(Self { client, base: with_scheme(&args.admin), is_json: args.json })
    }

    pub(super) fn with_idempotency_key(self, key: Option<&str>) -> Result<Self> {
        let Some(key) = key else { return Ok(self) };
        let value = key.parse().map_err(|_| Failure::usage("--key must be printable ASCII"))?;
        let name = HeaderName::from_static("idempotency-key");
        Ok(Self { client: self.client.with_header(name, value), ..self })
    }

    pub(super) async fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Value> {
        let url = format!("{}/v1/{path}", self.base);
        let reply = self.client.call(method, &url, body, CALL_TIMEOUT).await.map_err(|error| {
            Failure::failed(format!("cannot reach the edge's admin listener at {error}"))
        })?;
        if reply.status == StatusCode::UNAUTHORIZED {
            let advice = "set auth.admin_token, or ROOMD__AUTH__ADMIN_TOKEN, to one that it knows";
            return Err(Failure::failed(format!("the edge wants an admin token; {advice}")));
        }
        if let Some(message) = reply.error_message() {
            return Err(Failure::failed(message));
        }
        serde_json::from_slice(&reply.body)
            .map_err(|_| Failure::failed(format!("{} is not an edge's admin listener", self.base)))
    }

    /// A `GET` whose answer is not shown as it is.
    pub(super) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.read(self.call(Method::GET, path, None).await?)
    }

    pub(super) async fn show_one<T: DeserializeOwned>(
        &self,
        path: &str,
        for_people: impl FnOnce(T) -> String,
    ) -> Result {
        self.show(self.call(Method::GET, path, None).await?, for_people)
    }

    /// The items of every page of a list.
    pub(super) async fn list(&self, name: &str, query: &str) -> Result<Vec<Value>> {
        self.list_at(name, name, query).await
    }

    /// The same, for a route that does not have the name of its list.
    pub(super) async fn list_at(&self, route: &str, name: &str, query: &str) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        let mut path = format!("{route}?{query}");
        loop {
            let page = self.call(Method::GET, &path, None).await?;
            items.extend(self.read::<Vec<Value>>(page[name].clone())?);
            let Some(next) = page["next"].as_str() else { return Ok(items) };
            path = format!("{route}?{query}&cursor={}", escaped(next));
        }
    }

    pub(super) fn read<T: DeserializeOwned>(&self, answer: Value) -> Result<T> {
        serde_json::from_value(answer).map_err(|error| {
            Failure::failed(format!("cannot read the answer of {}: {error}", self.base))
        })
    }

    pub(super) fn show<T: DeserializeOwned>(
        &self,
        answer: Value,
        for_people: impl FnOnce(T) -> String,
    ) -> Result {
        if self.is_json {
            print(answer.to_string());
        } else {
            print(for_people(self.read(answer)?));
        }
        Ok(())
    }

    pub(super) async fn show_list<T: DeserializeOwned>(
        &self,
        name: &str,
        query: &str,
        table: fn(T) -> String,
    ) -> Result {
        let items = self.list(name, query).await?;
        self.show(json!({name: items}), table)
    }

    pub(super) async fn order(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
        done: &str,
    ) -> Result {
        let answer = self.call(method, path, body).await?;
        self.show(answer, |Done {}| done.into())
    }
}

pub(super) fn with_scheme(url: &str) -> String {
    let url = url.trim_end_matches('/');
    if url.contains("://") { url.into() } else { format!("http://{url}") }
}

pub(super) fn escaped(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}

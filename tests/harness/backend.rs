//! A studio's backend, as far as roomd sees it: it takes webhooks, and answers as a test says.

use std::sync::{Arc, Mutex};

use axum::extract::Request;
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::hmac;
use roomd_http::{accept_loop, serve_connection};

use super::{RUNTIME, Site, Value, eventually, json};

pub(crate) const KEY: &[u8] = b"thirty-two bytes, or thereabouts";

/// One request, as it came.
#[derive(Debug, Clone)]
pub(crate) struct Webhook {
    pub(crate) id: String,
    pub(crate) timestamp: String,
    pub(crate) signatures: String,
    pub(crate) body: String,
    /// In Unix milliseconds.
    pub(crate) received_at: u64,
}

impl Webhook {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub(crate) fn is_signed_with(&self, key: &[u8]) -> bool {
        let signed = format!("{}.{}.{}", self.id, self.timestamp, self.body);
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), signed.as_bytes());
        let expected = format!("v1,{}", BASE64_STANDARD.encode(tag));
        self.signatures.split(' ').any(|signature| signature == expected)
    }
}

#[derive(Clone)]
pub(crate) enum Manner {
    /// With a status and a body.
    Answers(u16, String),
    /// With a status and one header.
    AnswersWith(u16, &'static str, String),
    Hangs,
}

impl Manner {
    pub(crate) fn status(status: u16) -> Self {
        Self::Answers(status, String::new())
    }
}

pub(crate) struct Backend {
    pub(crate) url: String,
    shared: Arc<Mutex<(Manner, Vec<Webhook>)>>,
    server: tokio::task::AbortHandle,
}

pub(crate) fn secret_of(key: &[u8]) -> String {
    format!("whsec_{}", BASE64_STANDARD.encode(key))
}

impl Backend {
    pub(crate) fn start(manner: Manner) -> Self {
        Self::serve(manner, None)
    }

    pub(crate) fn serve(manner: Manner, tls: Option<tls::Acceptor>) -> Self {
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}/hook", listener.local_addr().unwrap());
        let shared = Arc::new(Mutex::new((manner, Vec::new())));
        let own = shared.clone();
        let router = axum::Router::new().fallback(move |request| take(request, own));
        let tls = Arc::new(tls);
        let server = RUNTIME.spawn(accept_loop(listener, 1024, move |stream, accepted| {
            let (router, tls) = (router.clone(), tls.clone());
            async move {
                let Some(tls) = tls.as_ref() else {
                    return serve_connection(stream, accepted, router).await;
                };
                if let Ok(stream) = tls.accept(stream).await {
                    serve_connection(stream, accepted, router).await;
                }
            }
        }));
        Self { url, shared, server: server.abort_handle() }
    }

    pub(crate) fn behave(&self, manner: Manner) {
        self.shared.lock().unwrap().0 = manner;
    }

    pub(crate) fn count(&self) -> usize {
        self.shared.lock().unwrap().1.len()
    }

    /// Every request so far, repeats too.
    pub(crate) fn webhooks(&self) -> Vec<Webhook> {
        self.shared.lock().unwrap().1.clone()
    }

    #[track_caller]
    pub(crate) fn await_requests(&self, count: usize) -> Vec<Webhook> {
        eventually("webhooks", || (self.count() >= count).then(|| self.webhooks()))
    }

    /// The `data` of each message, by its first arrival. Asserts that every repeat has the same body.
    #[track_caller]
    pub(crate) fn messages(&self) -> Value {
        let mut bodies = std::collections::BTreeMap::new();
        let mut data = Vec::new();
        for webhook in self.webhooks() {
            match bodies.insert(webhook.id.clone(), webhook.body.clone()) {
                Some(first) => assert_eq!(webhook.body, first),
                None => data.push(webhook.json()["data"].take()),
            }
        }
        json!(data)
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn take(request: Request, shared: Arc<Mutex<(Manner, Vec<Webhook>)>>) -> impl IntoResponse {
    let (head, body) = request.into_parts();
    let header = |name: &str| head.headers[name].to_str().unwrap().to_owned();
    let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else {
        return axum::http::StatusCode::BAD_REQUEST.into_response();
    };
    let webhook = Webhook {
        id: header("webhook-id"),
        timestamp: header("webhook-timestamp"),
        signatures: header("webhook-signature"),
        body: String::from_utf8(body.into()).unwrap(),
        received_at: store::unix_millis(),
    };
    let manner = {
        let mut shared = shared.lock().unwrap();
        shared.1.push(webhook);
        shared.0.clone()
    };
    let response = axum::http::Response::builder();
    let response = match manner {
        Manner::Answers(status, body) => response.status(status).body(body.into()),
        Manner::AnswersWith(status, name, value) => {
            response.status(status).header(name, value).body(axum::body::Body::empty())
        }
        Manner::Hangs => std::future::pending().await,
    };
    response.unwrap()
}

impl Site {
    pub(crate) fn with_endpoint(self, name: &str, url: &str) -> Self {
        self.set(&format!("endpoints.{name}.url"), url)
            .set(&format!("endpoints.{name}.secret"), secret_of(KEY))
    }
}

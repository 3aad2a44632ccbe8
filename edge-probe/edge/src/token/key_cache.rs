//! The public keys of a hosted login. They are fetched ahead of need, and outlast an outage of the login.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hyper::{HeaderMap, Request, header};
use jsonwebtoken::jwk::{AlgorithmParameters, EllipticCurve, Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, DecodingKey};
use roomd_http::{OutsideClient, OutsideUrl, Reloadable};
use serde::Deserialize;
use serde_json::Value;
use telemetry::Log;
use telemetry::events::JwksFailed;
use telemetry::metrics::EdgeMetrics;
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};
use wire::TokenBucket;
use wire::close::{self, Close};

use crate::config::Auth;

const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const SET_BYTES_MAX: usize = 256 * 1024;
/// A token that names no key is tried with each, so only this many are kept.
const KEYS_MAX: usize = 32;
/// A key that the login has withdrawn is refused after at most this long.
const REFRESH_MAX: Duration = Duration::from_secs(300);
const REFRESH_AFTER_FAILURE: Duration = Duration::from_secs(5);
const CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// Anyone can make up a key's id. So such tokens cause three fetches at once, and then one in this time.
const FETCH_COST: Duration = Duration::from_secs(5);
const FETCH_BURST: Duration = Duration::from_secs(15);

struct Key {
    id: Option<String>,
    algorithm: Algorithm,
    key: DecodingKey,
}

/// What the last fetch has left.
#[derive(Default)]
struct KeySet {
    url: Option<OutsideUrl>,
    keys: Arc<[Key]>,
    has_failed: bool,
    refresh_at: Option<Instant>,
}

pub(crate) struct KeyCache(Arc<Shared>);

struct Shared {
    auth: Reloadable<Auth>,
    set: Reloadable<KeySet>,
    /// Whoever fetches holds it. It limits the fetches that tokens cause.
    fetching: Mutex<TokenBucket>,
    started: Instant,
    client: OutsideClient,
    log: Log,
    metrics: Arc<EdgeMetrics>,
}

impl KeyCache {
    /// Starts its task on the caller's runtime.
    pub(crate) fn start(auth: Reloadable<Auth>, log: Log, metrics: Arc<EdgeMetrics>) -> Self {
        let shared = Arc::new(Shared {
            auth,
            set: Reloadable::default(),
            fetching: Mutex::new(TokenBucket::new(FETCH_BURST, Duration::ZERO)),
            started: Instant::now(),
            client: OutsideClient::default(),
            log,
            metrics,
        });
        tokio::spawn(shared.clone().keep_fresh());
        Self(shared)
    }

    /// The keys that may have signed a token. One that is not known may be new, so the set is fetched again.
    pub(super) async fn find(
        &self,
        algorithm: Algorithm,
        id: Option<String>,
    ) -> Result<Vec<DecodingKey>, Close> {
        let matching =
            |shared: &Shared, id: &Option<String>| shared.matching(algorithm, id.as_deref());
        let mut keys = matching(&self.0, &id);
        let mut is_current = true;
        if keys.is_empty() {
            let (shared, wanted) = (self.0.clone(), id.clone());
            // This is a task of its own, so that a player who hangs up cannot spend a fetch on nothing.
            let refresh = tokio::spawn(async move {
                let mut fetches = shared.fetching.lock().await;
                let is_missing = shared.matching(algorithm, wanted.as_deref()).is_empty();
                let may_fetch =
                    is_missing && fetches.try_spend(FETCH_COST, shared.started.elapsed());
                if may_fetch {
                    shared.refresh().await;
                }
                may_fetch
            });
            let has_fetched = matches!(timeout(FETCH_TIMEOUT, refresh).await, Ok(Ok(true)));
            is_current = has_fetched && !self.0.set.get().has_failed;
            keys = matching(&self.0, &id);
        }
        match (keys.is_empty(), is_current) {
            (false, _) => Ok(keys),
            (true, true) => {
                Err(Close::new(close::REFUSED, "the token's key is not at auth.jwks_url"))
            }
            (true, false) => {
                Err(Close::new(close::TRY_LATER, "the login's keys cannot be fetched now"))
            }
        }
    }
}

impl Shared {
    fn url(&self) -> Option<OutsideUrl> {
        self.auth.get().login.as_ref().map(|login| login.jwks_url.clone())
    }

    fn matching(&self, algorithm: Algorithm, id: Option<&str>) -> Vec<DecodingKey> {
        let set = self.set.get();
        let is_match =
            |key: &&Key| key.algorithm == algorithm && (id.is_none() || key.id.as_deref() == id);
        let keys = if set.url == self.url() { &set.keys[..] } else { &[] };
        keys.iter().filter(is_match).map(|key| key.key.clone()).collect()
    }

    async fn keep_fresh(self: Arc<Self>) {
        loop {
            let set = self.set.get();
            if set.url != self.url() || set.refresh_at.is_some_and(|due| due <= Instant::now()) {
                let _fetching = self.fetching.lock().await;
                self.refresh().await;
            }
            sleep(CHECK_INTERVAL).await;
        }
    }

    async fn refresh(&self) {
        let Some(url) = self.url() else {
            self.metrics.jwks_failing.set(0);
            return self.set.set(KeySet::default());
        };
        let fetched = self.fetch(&url).await;
        let has_failed = fetched.is_err();
        let last = self.set.get();
        let (keys, kept_for) = fetched.unwrap_or_else(|reason| {
            let keys =
                if last.url.as_ref() == Some(&url) { last.keys.clone() } else { Arc::default() };
            if !last.has_failed {
                self.log.emit(JwksFailed { reason, keys: keys.len() });
            }
            (keys, REFRESH_AFTER_FAILURE)
        });
        self.metrics.jwks_failing.set(has_failed.into());
        let refresh_at = Some(Instant::now() + kept_for);
        self.set.set(KeySet { url: Some(url), keys, has_failed, refresh_at });
    }

    /// Gives the keys, and how long to keep them.
    async fn fetch(&self, url: &OutsideUrl) -> Result<(Arc<[Key]>, Duration), String> {
        #[derive(Deserialize)]
        struct Set {
            keys: Vec<Value>,
        }

        let request = Request::get(url.uri()).header(header::USER_AGENT, "roomd");
        let request = request.body(Default::default()).map_err(|error| error.to_string())?;
        let reply = self.client.send(request, FETCH_TIMEOUT, SET_BYTES_MAX).await?;
        if !reply.status.is_success() {
            return Err(format!("it answered {}", reply.status));
        }
        let body =
            reply.body.as_ref().ok_or(format!("its answer is over {SET_BYTES_MAX} bytes"))?;
        let set: Set =
            serde_json::from_slice(body).map_err(|error| format!("it is no key set: {error}"))?;
        let keys: Arc<[Key]> = set.keys.into_iter().filter_map(read_key).take(KEYS_MAX).collect();
        if keys.is_empty() {
            return Err("it has no RSA or P-256 key for signatures".into());
        }
        Ok((keys, max_age(&reply.headers).unwrap_or(REFRESH_MAX).min(REFRESH_MAX)))
    }
}

/// A set may hold keys of other kinds and for other uses, which are passed over.
fn read_key(json: Value) -> Option<Key> {
    let jwk: Jwk = serde_json::from_value(json).ok()?;
    let algorithm = match &jwk.algorithm {
        _ if jwk.common.public_key_use == Some(PublicKeyUse::Encryption) => return None,
        AlgorithmParameters::RSA(_) => Algorithm::RS256,
        AlgorithmParameters::EllipticCurve(key) if key.curve == EllipticCurve::P256 => {
            Algorithm::ES256
        }
        _ => return None,
    };
    Some(Key { key: DecodingKey::from_jwk(&jwk).ok()?, id: jwk.common.key_id, algorithm })
}

/// The `max-age` of `Cache-Control`. One of 0 is what many servers say of any page, and is no advice.
fn max_age(headers: &HeaderMap) -> Option<Duration> {
    let mut directives = headers.get(header::CACHE_CONTROL)?.to_str().ok()?.split(',');
    let seconds = directives.find_map(|one| one.trim().strip_prefix("max-age=")?.parse().ok());
    seconds.filter(|seconds| *seconds > 0).map(Duration::from_secs)
}

//! Who a player is: a signed token, or where that is allowed, a name.

use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use link::Secret;
use percent_encoding::percent_decode_str;
use roomd_http::Peer;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use wire::close::{self, Close};
use wire::json::well_formed;
use wire::{PlayerId, RoomId};

use crate::Config;
use crate::state::Edge;

/// Claims are saved with the player's seat.
const TOKEN_BYTES_MAX: usize = 8 * 1024;
/// A token is used the moment it is made, and its maker's clock may be ahead of the edge's.
const NOT_BEFORE_LEEWAY_SECONDS: f64 = 5.0;

pub(super) struct Identity {
    pub(super) player: PlayerId,
    pub(super) claims: Value,
    /// Whom to count new rooms against. A name without a token costs nothing, so it is no one.
    client: Option<String>,
}

/// A join token with these claims.
pub fn sign_token(claims: &Value, secret: &Secret) -> Result<String, String> {
    let key =
        EncodingKey::from_secret(secret.current().as_bytes()).map_err(|error| error.to_string())?;
    jsonwebtoken::encode(&Header::new(Algorithm::HS256), claims, &key)
        .map_err(|error| error.to_string())
}

/// The subprotocols that a client offers, in its order.
pub(super) fn offered_protocols(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let lists = headers
        .get_all(header::SEC_WEBSOCKET_PROTOCOL)
        .iter()
        .filter_map(|list| list.to_str().ok());
    lists.flat_map(|list| list.split(',')).map(str::trim)
}

/// A value that is not UTF-8 comes out empty, which is no valid id or token.
fn query_value(request: &Parts, key: &str) -> Option<String> {
    let (_, value) = request
        .uri
        .query()?
        .split('&')
        .filter_map(|pair| pair.split_once('='))
        .find(|(name, _)| *name == key)?;
    Some(percent_decode_str(&value.replace('+', " ")).decode_utf8().unwrap_or_default().into())
}

fn refused(reason: &str) -> Close {
    Close::new(close::REFUSED, reason)
}

pub(super) fn is_origin_allowed(config: &Config, headers: &HeaderMap) -> bool {
    let is_listed = |origin: &[u8]| {
        config
            .auth
            .origins
            .iter()
            .any(|listed| listed.trim_end_matches('/').as_bytes().eq_ignore_ascii_case(origin))
    };
    config.auth.origins.is_empty()
        || headers.get(header::ORIGIN).is_none_or(|origin| is_listed(origin.as_bytes()))
}

/// `room` is `None` for quick-match, which a token for one room may not use.
pub(super) fn identify(
    config: &Config,
    request: &Parts,
    room: Option<&RoomId>,
) -> Result<Identity, Close> {
    if !is_origin_allowed(config, &request.headers) {
        return Err(refused("this site is not in auth.origins"));
    }
    let offered =
        offered_protocols(&request.headers).find_map(|protocol| protocol.strip_prefix("bearer."));
    let token = query_value(request, "token")
        .or(offered.or(roomd_http::bearer(&request.headers)).map(Into::into));
    let bad_id = |error: wire::BadId| Close::new(close::POLICY, error.to_string());

    match (token, &config.auth.join_secret) {
        (Some(token), Some(secret)) => {
            let claims = verify(&token, secret, &config.app_id)?;
            if !claims["room"].is_null() && room.is_none_or(|room| claims["room"] != room.as_str())
            {
                return Err(refused("the token is for another room"));
            }
            let player: PlayerId =
                claims["sub"].as_str().unwrap_or_default().parse().map_err(bad_id)?;
            Ok(Identity { client: Some(format!("player {player}")), player, claims })
        }
        (None, _) if !config.auth.anonymous => Err(refused("a join token is needed")),
        (Some(_), None) if !config.auth.anonymous || query_value(request, "player").is_none() => {
            Err(refused("this edge has no auth.join_secret, so it cannot check a token"))
        }
        _ => {
            let name = query_value(request, "player")
                .ok_or_else(|| Close::new(close::POLICY, "`?player=NAME` is missing"))?;
            let address = request.extensions.get().map(|Peer(address)| address.to_canonical());
            let client = address
                .filter(|address| !address.is_loopback())
                .map(|address| format!("address {address}"));
            Ok(Identity { player: name.parse().map_err(bad_id)?, claims: json!({}), client })
        }
    }
}

fn verify(token: &str, secret: &Secret, app_id: &str) -> Result<Value, Close> {
    if token.len() > TOKEN_BYTES_MAX {
        return Err(refused("the token is too long"));
    }
    let mut rules = Validation::new(Algorithm::HS256);
    rules.set_required_spec_claims(&["exp", "sub"]);
    rules.set_audience(&[app_id]);
    // The library's one leeway would also let expired tokens in, so `nbf` is checked apart.
    rules.leeway = 0;
    rules.validate_nbf = false;
    for value in secret.accepted() {
        let decoded = DecodingKey::from_secret(value.as_bytes())
            .and_then(|key| jsonwebtoken::decode::<Box<RawValue>>(token, &key, &rules));
        match decoded.map_err(jsonwebtoken::errors::Error::into_kind) {
            Ok(decoded) => return read_claims(&decoded.claims),
            Err(ErrorKind::InvalidSignature) => {}
            Err(ErrorKind::ExpiredSignature) => {
                return Err(Close::new(close::TOKEN_EXPIRED, "the token has expired"));
            }
            Err(ErrorKind::InvalidAudience) => {
                return Err(refused("the token is for another game"));
            }
            Err(_) => return Err(refused("the token is not an HS256 JWT with `sub` and `exp`")),
        }
    }
    Err(refused("the token's signature is wrong"))
}

fn read_claims(json: &RawValue) -> Result<Value, Close> {
    let claims: Value = serde_json::from_slice(&well_formed(json.get().as_bytes()))
        .map_err(|_| refused("the token's claims cannot be read"))?;
    let latest_start = store::unix_millis() as f64 / 1000.0 + NOT_BEFORE_LEEWAY_SECONDS;
    match &claims["nbf"] {
        Value::Null => Ok(claims),
        Value::Number(start) if start.as_f64() <= Some(latest_start) => Ok(claims),
        Value::Number(_) => Err(refused("the token is not valid yet")),
        _ => Err(refused("the token's `nbf` is not a number")),
    }
}

impl Identity {
    /// Counts one more room against this client.
    pub(super) fn open_room(&self, edge: &Edge) -> Result<(), Close> {
        let (per_minute, now) = (edge.config.limits.new_rooms_per_minute, edge.started.elapsed());
        if self
            .client
            .as_ref()
            .is_none_or(|client| edge.state.lock().new_rooms.try_open(client, per_minute, now))
        {
            return Ok(());
        }
        Err(Close::new(close::POLICY, format!("one client may open {per_minute} rooms a minute")))
    }
}

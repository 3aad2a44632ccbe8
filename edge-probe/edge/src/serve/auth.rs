//! Who a player is: a signed token, or where that is allowed, a name.

use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use percent_encoding::percent_decode_str;
use roomd_http::Peer;
use serde_json::{Value, json};
use wire::close::{self, Close};
use wire::{PlayerId, RoomId};

use crate::Config;
use crate::state::Edge;
use crate::token::verify;

pub(super) struct Identity {
    pub(super) player: PlayerId,
    pub(super) claims: Value,
    /// Whom to count new rooms against. A name without a token costs nothing, so it is no one.
    client: Option<String>,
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

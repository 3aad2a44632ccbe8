//! Who a player is: a signed token, or where that is allowed, a name.

use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use percent_encoding::percent_decode_str;
use roomd_http::{ApiError, Peer};
use serde_json::{Value, json};
use wire::close::{self, Close};
use wire::{PlayerId, RoomId};

use super::client_address::client_address;
use super::context::Context;
use crate::config::Auth;
use crate::token::{is_from_login, refused, verify, verify_with_login};

/// A browser cannot set a header on a WebSocket, so it offers its token as a subprotocol with this prefix.
pub(super) const BEARER_PROTOCOL: &str = "bearer.";

pub(super) struct Identity {
    pub player: PlayerId,
    pub claims: Value,
    /// Whom to count new rooms against. A name without a token costs nothing, so it is no one.
    pub client: Option<String>,
}

/// `room` is `None` for quick-match and the lobby, which a token for one room may not use.
pub(super) async fn identify(
    context: &Context,
    request: &Parts,
    room: Option<&RoomId>,
) -> Result<Identity, Close> {
    let Context { app_id, keys, .. } = context;
    let auth = &*context.auth.get();
    check_origin(auth, &request.headers)?;
    let name = query_value(request, "player");
    let Some(token) = find_token(request) else {
        if !auth.anonymous {
            return Err(refused("a join token is needed"));
        }
        return identify_by_name(auth, request, name);
    };
    match (&auth.login, &auth.join_secret) {
        (Some(login), _) if is_from_login(&token) => {
            identify_by_claims(verify_with_login(&token, login, keys, app_id).await?, room)
        }
        (_, Some(secret)) => identify_by_claims(verify(&token, secret, app_id)?, room),
        _ if auth.anonymous && name.is_some() => identify_by_name(auth, request, name),
        (Some(_), None) => Err(refused("the token is not an RS256 or ES256 JWT")),
        (None, None) => {
            Err(refused("this edge has no auth.join_secret, so it cannot check a token"))
        }
    }
}

/// The same, for a plain HTTP request, with the error that stands for the close which a join would get.
pub(super) async fn identify_caller(
    context: &Context,
    request: &Parts,
) -> Result<Identity, ApiError> {
    let identity = identify(context, request, None).await.map_err(as_http_error)?;
    match context.bans.check(&identity.player) {
        Ok(()) => Ok(identity),
        Err(close) => Err(ApiError::new(StatusCode::FORBIDDEN, "banned", close.reason)),
    }
}

/// Checks that a request is from someone who could be a player. Where any name will do, none is needed.
pub(super) async fn check_visitor(context: &Context, request: &Parts) -> Result<(), ApiError> {
    let auth = context.auth.get();
    if auth.anonymous {
        return check_origin(&auth, &request.headers).map_err(as_http_error);
    }
    identify_caller(context, request).await.map(drop)
}

fn as_http_error(Close { code, reason }: Close) -> ApiError {
    match code {
        close::POLICY => ApiError::bad_request(reason),
        close::TRY_LATER => ApiError::unavailable(reason),
        close::TOKEN_EXPIRED => ApiError::new(StatusCode::UNAUTHORIZED, "token_expired", reason),
        _ => ApiError::new(StatusCode::UNAUTHORIZED, "unauthorized", reason),
    }
}

/// The subprotocols that a client offers, in its order.
pub(super) fn offered_protocols(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let values = headers.get_all(header::SEC_WEBSOCKET_PROTOCOL);
    let lists = values.into_iter().filter_map(|list| list.to_str().ok());
    lists.flat_map(|list| list.split(',')).map(str::trim)
}

/// Only a browser sends an origin, and only a browser's is to be believed.
fn check_origin(auth: &Auth, headers: &HeaderMap) -> Result<(), Close> {
    let Some(origin) = headers.get(header::ORIGIN) else { return Ok(()) };
    let is_origin = |listed: &String| {
        listed.trim_end_matches('/').as_bytes().eq_ignore_ascii_case(origin.as_bytes())
    };
    let is_allowed = auth.origins.is_empty() || auth.origins.iter().any(is_origin);
    if is_allowed { Ok(()) } else { Err(refused("this site is not in auth.origins")) }
}

/// The query comes first, then a subprotocol, and then the `Authorization` header.
fn find_token(request: &Parts) -> Option<String> {
    if let Some(token) = query_value(request, "token") {
        return Some(token);
    }
    let offered =
        offered_protocols(&request.headers).find_map(|name| name.strip_prefix(BEARER_PROTOCOL));
    offered.or(roomd_http::bearer(&request.headers)).map(Into::into)
}

fn identify_by_claims(claims: Value, room: Option<&RoomId>) -> Result<Identity, Close> {
    let is_for_any_room = claims["room"].is_null();
    let is_for_this_room = room.is_some_and(|room| claims["room"] == room.as_str());
    if !is_for_any_room && !is_for_this_room {
        return Err(refused("the token is for another room"));
    }
    let player = parse_player(claims["sub"].as_str().unwrap_or_default())?;
    Ok(Identity { client: Some(format!("player {player}")), player, claims })
}

fn identify_by_name(auth: &Auth, request: &Parts, name: Option<String>) -> Result<Identity, Close> {
    let name = name.ok_or_else(|| Close::new(close::POLICY, "`?player=NAME` is missing"))?;
    let peer = request.extensions.get();
    let address =
        peer.map(|Peer(peer)| client_address(*peer, &request.headers, &auth.trusted_proxies));
    let client = match address {
        Some(address) if !address.is_loopback() => Some(format!("address {address}")),
        _ => None,
    };
    Ok(Identity { player: parse_player(&name)?, claims: json!({}), client })
}

fn parse_player(name: &str) -> Result<PlayerId, Close> {
    name.parse().map_err(|error: wire::BadId| Close::new(close::POLICY, error.to_string()))
}

/// A value that is not UTF-8 comes out empty, which is no valid id or token.
pub(super) fn query_value(request: &Parts, key: &str) -> Option<String> {
    let mut pairs = request.uri.query()?.split('&').filter_map(|pair| pair.split_once('='));
    let (_, value) = pairs.find(|(name, _)| *name == key)?;
    let value = value.replace('+', " ");
    Some(percent_decode_str(&value).decode_utf8().unwrap_or_default().into())
}

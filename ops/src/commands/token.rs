//! `roomd token`.

use serde_json::{Map, Value};

use crate::cli::Token;
use crate::failure::{Failure, Result, print};
use crate::settings;

/// The claims that roomd itself reads, added to `claims`.
pub(super) fn claims_for(
    player: &str,
    room: Option<&str>,
    app_id: Option<&str>,
    seconds: u32,
    mut claims: Map<String, Value>,
) -> Value {
    let expires_at = store::unix_millis() / 1000 + u64::from(seconds);
    claims.insert("sub".into(), player.into());
    claims.insert("exp".into(), expires_at.into());
    if let Some(room) = room {
        claims.insert("room".into(), room.into());
    }
    if let Some(app_id) = app_id {
        claims.insert("aud".into(), app_id.into());
    }
    claims.into()
}

pub(super) fn print_token(args: &Token) -> Result {
    let settings = settings::load(&args.settings)?;
    let Some(secret) = settings.auth.join_secret.get() else {
        return Err(Failure::usage("signing a token needs auth.join_secret"));
    };
    let custom = serde_json::from_str(&args.claims)
        .map_err(|error| Failure::usage(format!("--claims must be a JSON object: {error}")))?;
    let room = args.room.as_ref().map(wire::RoomId::as_str);
    let claims =
        claims_for(args.player.as_str(), room, settings.app.id.get(), args.seconds, custom);
    print(edge::sign_token(&claims, &secret).map_err(Failure::failed)?);
    Ok(())
}

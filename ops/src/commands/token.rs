//! `roomd token`.

use serde_json::{Map, Value};

use crate::cli::Token;
use crate::failure::{Failure, Result, print};
use crate::settings::Settings;

/// The claims that roomd itself reads, added to `claims`.
pub(super) fn claims_for(
    player: &str,
    room: Option<&str>,
    app_id: Option<&str>,
    seconds: u32,
    mut claims: Map<String, Value>,
) -> Value {
    claims.insert("sub".into(), player.into());
    claims.insert("exp".into(), (store::unix_millis() / 1000 + u64::from(seconds)).into());
    claims.extend(room.map(|room| ("room".into(), room.into())));
    claims.extend(app_id.map(|app_id| ("aud".into(), app_id.into())));
    claims.into()
}

pub(super) fn print_token(args: &Token) -> Result {
    let settings = Settings::load(&args.settings)?;
    let secret = settings
        .secret("auth.join_secret")
        .ok_or_else(|| Failure::usage("signing a token needs auth.join_secret"))?;
    let own = serde_json::from_str(&args.claims)
        .map_err(|error| Failure::usage(format!("--claims must be a JSON object: {error}")))?;
    let room = args.room.as_ref().map(wire::RoomId::as_str);
    let claims = claims_for(args.player.as_str(), room, settings.text("app.id"), args.seconds, own);
    print(edge::sign_token(&claims, &secret).map_err(Failure::failed)?);
    Ok(())
}

//! Signs and verifies join tokens, which are JWTs: HS256 from the studio's own backend, and RS256 or
//! ES256 from a hosted login.

mod crypto;
mod key_cache;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use link::Secret;
use serde_json::Value;
use serde_json::value::RawValue;
use wire::close::{self, Close};
use wire::json::well_formed;

pub(crate) use key_cache::KeyCache;

use crate::config::Login;

/// Claims are saved with the player's seat.
const TOKEN_BYTES_MAX: usize = 8 * 1024;
/// A token is used the moment it is made, and its maker's clock may be ahead of the edge's.
const NOT_BEFORE_LEEWAY_SECONDS: f64 = 5.0;

const MALFORMED: &str = "the token is not a JWT with `sub` and `exp`";

/// A join token with these claims.
pub fn sign_token(claims: &Value, secret: &Secret) -> Result<String, String> {
    crypto::install();
    let key =
        EncodingKey::from_secret(secret.current().as_bytes()).map_err(|error| error.to_string())?;
    jsonwebtoken::encode(&Header::new(Algorithm::HS256), claims, &key)
        .map_err(|error| error.to_string())
}

/// Whether a token is signed with a key pair, as those of a hosted login are.
pub(crate) fn is_from_login(token: &str) -> bool {
    let header = jsonwebtoken::decode_header(token);
    header.is_ok_and(|header| matches!(header.alg, Algorithm::RS256 | Algorithm::ES256))
}

/// Gives the claims of a valid HS256 token, or the close that refuses it.
pub(crate) fn verify(token: &str, secret: &Secret, app_id: &str) -> Result<Value, Close> {
    let keys = secret.accepted().flat_map(|value| DecodingKey::from_secret(value.as_bytes()));
    decode(token, keys, &validation(Algorithm::HS256, app_id))
}

/// The same, for a token that [`is_from_login`].
pub(crate) async fn verify_with_login(
    token: &str,
    login: &Login,
    cache: &KeyCache,
    app_id: &str,
) -> Result<Value, Close> {
    let header = jsonwebtoken::decode_header(token).map_err(|_| refused(MALFORMED))?;
    let mut validation = validation(header.alg, login.audience.as_deref().unwrap_or(app_id));
    if login.audience.is_some() {
        validation.required_spec_claims.insert("aud".into());
    }
    if let Some(issuer) = &login.issuer {
        validation.set_issuer(&[issuer]);
        validation.required_spec_claims.insert("iss".into());
    }
    let keys = cache.find(header.alg, header.kid).await?;
    decode(token, keys.into_iter(), &validation)
}

fn validation(algorithm: Algorithm, audience: &str) -> Validation {
    let mut validation = Validation::new(algorithm);
    validation.set_required_spec_claims(&["exp", "sub"]);
    validation.set_audience(&[audience]);
    // The library's one leeway would also let expired tokens in, so `nbf` is checked apart.
    validation.leeway = 0;
    validation.validate_nbf = false;
    validation
}

fn decode(
    token: &str,
    keys: impl Iterator<Item = DecodingKey>,
    validation: &Validation,
) -> Result<Value, Close> {
    if token.len() > TOKEN_BYTES_MAX {
        return Err(refused("the token is too long"));
    }
    crypto::install();
    for key in keys {
        let decoded = jsonwebtoken::decode::<Box<RawValue>>(token, &key, validation);
        match decoded.map_err(jsonwebtoken::errors::Error::into_kind) {
            Ok(decoded) => return read_claims(&decoded.claims),
            Err(ErrorKind::InvalidSignature) => {}
            Err(ErrorKind::ExpiredSignature) => {
                return Err(Close::new(close::TOKEN_EXPIRED, "the token has expired"));
            }
            Err(ErrorKind::InvalidAudience) => {
                return Err(refused("the token is for another game"));
            }
            Err(ErrorKind::InvalidIssuer) => {
                return Err(refused("the token's `iss` is not auth.issuer"));
            }
            Err(ErrorKind::MissingRequiredClaim(claim)) if claim == "aud" || claim == "iss" => {
                return Err(refused(&format!("the token has no `{claim}`")));
            }
            Err(_) if validation.algorithms == [Algorithm::HS256] => {
                return Err(refused("the token is not an HS256 JWT with `sub` and `exp`"));
            }
            Err(_) => return Err(refused(MALFORMED)),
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

pub(crate) fn refused(reason: &str) -> Close {
    Close::new(close::REFUSED, reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Signed with the secret "sesame" by Python's `hmac` module.
    const TOKEN: &str = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhZGEiLCJleHAiOjMyNTAzNjgwMDAwfQ.\
                         B93r4noDRu2de7gGMIUi3wdEU5RDd8upewowYzH2N3g";

    #[test]
    fn a_token_that_another_program_signed_verifies_with_its_secret_alone() {
        let verify_with = |secret| verify(TOKEN, &Secret::parse(secret).unwrap(), "game");
        assert_eq!(verify_with("sesame").unwrap()["sub"], "ada");
        assert_eq!(verify_with("barley").unwrap_err().reason, "the token's signature is wrong");
    }
}

//! Tokens from a hosted login, and players behind a proxy.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::http::{StatusCode, header};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use link::Secret;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as P256, EcdsaKeyPair, KeyPair};

use crate::harness::*;

const ISSUER: &str = "https://login.example/";
const FAR_OFF: u64 = 4_000_000_000;
/// `ring` makes no RSA keys, so Node's `crypto` has made this one, and has signed the token with it.
const RSA_MODULUS: &str = "\
    6OQs7oX8tRj1nwHKGem6tPVZdl0xnSMPDGE4UooWQrOWV6pH6Xp5ntsf5VmRsjgKnvJNnjow_-htFtx1SO57Av1nCLup\
    x_pzhko2cM5FiVHxl_rhSLvyXbAZFut7ZXgpyuvT0EUWvfK87SWu-o-C2ibOmOQHCWR_c3tFdAmaJiP-BTpfhpcEK1Ok\
    JBJGXRQYXud_slggBluiciW18A3RDrxOrWHqj6VCt6ZMmbB-niNhaXv-olIBq7X2WEWaZtZlGi5VrLIiC7gneLCcPxYX\
    3NN-XyDDOaXudBx0OlF-10PLfxg7mRnR8ci6oVku-V0iHtwm0YFfzDVAoJzxhIkjfQ";
/// Its `kid` is "rsa", its `sub` is "auth0|ada", and its `aud` is `["other", "chess"]`.
const RSA_TOKEN: &str = "\
    eyJhbGciOiJSUzI1NiIsImtpZCI6InJzYSJ9.eyJzdWIiOiJhdXRoMHxhZGEiLCJpc3MiOiJodHRwczovL2xvZ2luLmV\
    4YW1wbGUvIiwiYXVkIjpbIm90aGVyIiwiY2hlc3MiXSwiZXhwIjo0MDAwMDAwMDAwfQ.HF51vXfqFuL6by9m4CkLBlpo\
    Nv_RRSDwhBhso_dAEUiNKiq3Jf9HkAAK_F5ecaN3Z71GRrtG0oDyi5OiGmMaFjCX6vruN6mhbI1_yTHN2SG7ZtLzwqjF\
    6AAa3K9xTRugMTFxmAWmiRUvo4fzYlYx6wnv8iM3hbiFprk15x6OrC3kebKpMKyJLQOxI9rvxwl4e8a3qaX0csmefGB9\
    WMqHLtNutbYb1eGQA5OcKjxbjWR3x1y2Yv_ZPsLE4pKMBWma1VoWcpsZmfla0-yUMU8QlqkWBgirel70te8Op0-viQPw\
    QgS-1PuELaLk-D8tcg_wCPkcW_UheU2pelxl_D6vAw";

fn encode(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

fn good_claims() -> Value {
    json!({"sub": "bob", "iss": ISSUER, "aud": "chess", "exp": FAR_OFF})
}

/// A P-256 key.
struct Key {
    id: &'static str,
    pair: EcdsaKeyPair,
}

impl Key {
    fn new(id: &'static str) -> Self {
        let random = SystemRandom::new();
        let document = EcdsaKeyPair::generate_pkcs8(&P256, &random).unwrap();
        Self { id, pair: EcdsaKeyPair::from_pkcs8(&P256, document.as_ref(), &random).unwrap() }
    }

    fn jwk(&self) -> Value {
        let (x, y) = self.pair.public_key().as_ref()[1..].split_at(32);
        json!({"kty": "EC", "crv": "P-256", "kid": self.id, "x": encode(x), "y": encode(y)})
    }

    fn sign(&self, header: Value, claims: Value) -> String {
        let message = format!("{}.{}", encode(header.to_string()), encode(claims.to_string()));
        let signature = self.pair.sign(&SystemRandom::new(), message.as_bytes()).unwrap();
        format!("{message}.{}", encode(signature))
    }

    fn token(&self) -> String {
        self.sign(json!({"alg": "ES256", "kid": self.id}), good_claims())
    }
}

#[derive(Default)]
struct Published {
    /// `None` is an outage.
    keys: Option<Vec<Value>>,
    fetches: u64,
}

/// A hosted login's key set, on loopback.
struct Login {
    url: String,
    published: Arc<Mutex<Published>>,
    server: tokio::task::AbortHandle,
}

impl Login {
    fn start(keys: Vec<Value>, max_age_seconds: u64) -> Self {
        let published = Arc::new(Mutex::new(Published { keys: Some(keys), fetches: 0 }));
        let shared = published.clone();
        let answer = async move || {
            let mut published = shared.lock().unwrap();
            published.fetches += 1;
            let keys = published.keys.clone().ok_or(StatusCode::SERVICE_UNAVAILABLE);
            let headers = [(header::CACHE_CONTROL, format!("public, max-age={max_age_seconds}"))];
            keys.map(|keys| (headers, json!({"keys": keys}).to_string()))
        };
        let routes = axum::Router::new().route("/jwks.json", axum::routing::get(answer));
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/jwks.json", listener.local_addr().unwrap());
        let server = RUNTIME.spawn(axum::serve(listener, routes).into_future()).abort_handle();
        Self { url, published, server }
    }

    fn publish(&self, keys: Option<Vec<Value>>) {
        self.published.lock().unwrap().keys = keys;
    }

    fn fetches(&self) -> u64 {
        self.published.lock().unwrap().fetches
    }

    fn up(&self, words: &str) -> Up {
        let site = Site::new().set("auth.jwks_url", &self.url).set("auth.issuer", ISSUER);
        site.set("auth.audience", "chess").into_up(&format!("--instances 1 --spares 0 {words}"))
    }
}

impl Drop for Login {
    fn drop(&mut self) {
        self.server.abort();
    }
}

/// Whom a token lets in, or else the close code.
fn join_with(edge: &Edge, token: &str) -> Result<Value, u16> {
    let mut player = Player::connect(&edge.play, &format!("/v1/rooms/r/join?token={token}"), &[]);
    player.read().map(|mut welcome| welcome["playerId"].take()).map_err(|close| close.0)
}

#[test]
fn only_a_token_that_the_login_has_signed_for_this_game_lets_a_player_in() {
    let key = Key::new("ec");
    let rsa = json!({"kty": "RSA", "use": "sig", "kid": "rsa", "n": RSA_MODULUS, "e": "AQAB"});
    let shared = json!({"kty": "oct", "kid": "shared", "k": encode("sesame")});
    let login = Login::start(vec![json!({"kty": "new"}), shared, rsa, key.jwk()], 300);
    let up = login.up("");
    let with = |name: &str, value: Value| {
        let mut claims = good_claims();
        claims[name] = value;
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        key.sign(json!({"alg": "ES256", "kid": "ec"}), claims)
    };
    let hs256 = |secret| edge::sign_token(&good_claims(), &Secret::parse(secret).unwrap()).unwrap();
    let [claims, none] = [good_claims(), json!({"alg": "none"})].map(|one| encode(one.to_string()));
    let rsa_parts: Vec<_> = RSA_TOKEN.split('.').collect();

    for (what, token, code) in [
        ("expired", with("exp", json!(1)), 4006),
        ("endless", with("exp", Value::Null), 4001),
        ("of another issuer", with("iss", json!("https://login.example/other")), 4001),
        ("of no issuer", with("iss", Value::Null), 4001),
        ("of an issuer that is no text", with("iss", json!(7)), 4001),
        ("for another game", with("aud", json!("sandbox")), 4001),
        ("for no game", with("aud", Value::Null), 4001),
        ("for a game that is no text", with("aud", json!(7)), 4001),
        ("forged", Key::new("ec").token(), 4001),
        ("altered", [rsa_parts[0], &claims, rsa_parts[2]].join("."), 4001),
        ("unsigned", format!("{none}.{claims}."), 4001),
        ("with a public key for a secret", hs256(RSA_MODULUS), 4001),
        ("with a secret from the key set", hs256("sesame"), 4001),
        (
            "of another algorithm",
            key.sign(json!({"alg": "RS256", "kid": "ec"}), good_claims()),
            4001,
        ),
    ] {
        assert_eq!(join_with(&up, &token), Err(code), "{what}");
        assert_eq!(up.play.holding(&token).get("/v1/lobby").status, 401, "{what}");
    }
    assert_eq!(up.connect("r", "ada").read().unwrap_err().0, 4001);
    assert_eq!(up.play.get("/v1/lobby").status, 401);

    assert_eq!(join_with(&up, RSA_TOKEN), Ok(json!("auth0|ada")));
    for token in [key.token(), key.sign(json!({"alg": "ES256"}), good_claims())] {
        assert_eq!(join_with(&up, &token), Ok(json!("bob")));
    }
    let player = up.play.holding(RSA_TOKEN);
    assert_eq!(player.get("/v1/lobby").status, 200);
    assert_eq!(player.post("/v1/match", json!({"queue": "q"})).status, 200);
}

#[test]
fn a_new_key_works_at_once_and_made_up_ones_cause_only_a_few_fetches() {
    let (old, new) = (Key::new("old"), Key::new("new"));
    let login = Login::start(vec![old.jwk()], 300);
    let up = login.up("--set auth.join_secret=sesame");
    let own =
        edge::sign_token(&json!({"sub": "cy", "exp": FAR_OFF}), &Secret::parse("sesame").unwrap());
    assert_eq!(join_with(&up, &own.unwrap()), Ok(json!("cy")));
    assert_eq!(join_with(&up, &old.token()), Ok(json!("bob")));

    login.publish(Some(vec![new.jwk()]));
    assert_eq!(join_with(&up, &new.token()), Ok(json!("bob")));
    assert_eq!(join_with(&up, &old.token()), Err(4001));

    let (start, before) = (Instant::now(), login.fetches());
    let mut refusals = 0;
    for number in 0..50 {
        let header = json!({"alg": "ES256", "kid": format!("made-up-{number}")});
        let code = join_with(&up, &old.sign(header, good_claims())).unwrap_err();
        assert!(matches!(code, 4001 | 1013), "{code}");
        refusals += u64::from(code == 4001);
    }
    // Only a fetch shows that a key is not a new one. The others are told to try again.
    assert!(refusals <= login.fetches() - before);
    // Three at once, and then one in five seconds.
    assert!(login.fetches() - before <= 4 + start.elapsed().as_secs() / 5);
    assert_eq!(join_with(&up, &new.token()), Ok(json!("bob")));
}

#[test]
fn a_withdrawn_key_stops_working_and_a_known_one_outlasts_an_outage_of_the_login() {
    let [kept, withdrawn, new] = ["kept", "withdrawn", "new"].map(Key::new);
    let login = Login::start(vec![kept.jwk(), withdrawn.jwk()], 1);
    let up = login.up("");
    assert_eq!(join_with(&up, &withdrawn.token()), Ok(json!("bob")));

    login.publish(Some(vec![kept.jwk()]));
    until("the key to be refused", || join_with(&up, &withdrawn.token()) == Err(4001));

    login.publish(None);
    assert_eq!(up.event("jwks_failed")["keys"], 1);
    assert_eq!(join_with(&up, &kept.token()), Ok(json!("bob")));
    assert_eq!(join_with(&up, &new.token()), Err(1013));
    assert_eq!(up.admin.metric("roomd_jwks_failing"), 1.0);

    login.publish(Some(vec![new.jwk()]));
    until("the new key to work", || join_with(&up, &new.token()).is_ok());
    assert_eq!(up.admin.metric("roomd_jwks_failing"), 0.0);
}

#[test]
fn behind_a_trusted_proxy_each_address_is_charged_only_for_the_rooms_that_it_makes() {
    let site = Site::new().set("edge.new_rooms_per_minute", 1);
    let _instance = site.instance("");
    let [trusting, wary] = ["127.0.0.0/8", "10.0.0.0/8"]
        .map(|proxies| site.edge(&format!("--set edge.trusted_proxies={proxies}")));
    let ask = |edge: &Edge, forwarded: &str, player: &str, queue: &str| {
        let proxy = edge.play.with("X-Forwarded-For", forwarded);
        proxy.post(&format!("/v1/match?player={player}"), json!({"queue": queue})).status
    };

    for number in 0..40 {
        assert_eq!(ask(&trusting, "192.0.2.1", &format!("p{number}"), "a"), 200);
    }
    // A client may write what it likes in front of what the proxy adds.
    for forwarded in ["192.0.2.1", "192.0.2.9, 192.0.2.1", "192.0.2.1, 127.0.0.2"] {
        assert_eq!(ask(&trusting, forwarded, "ada", "b"), 429, "{forwarded}");
        let headers = [("X-Forwarded-For", forwarded)];
        let mut ada = Player::connect(&trusting.play, &raw::join_path("r", "ada"), &headers);
        assert_eq!(ada.read().unwrap_err().0, 1008, "{forwarded}");
    }
    assert_eq!(ask(&trusting, "192.0.2.2", "bob", "b"), 200);
    assert_eq!(ask(&trusting, "192.0.2.1", "ada", "b"), 200);

    // This edge sees only loopback, which is never charged.
    assert_eq!(["c", "d"].map(|queue| ask(&wary, "192.0.2.3", "cy", queue)), [200; 2]);
}

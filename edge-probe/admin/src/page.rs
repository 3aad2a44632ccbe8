//! The status page. It holds no data, so it needs no token; its calls to the API do.

use axum::Router;
use axum::http::header;
use axum::routing::get;

/// A file's path on the listener, its type and its text.
macro_rules! script {
    ($name:literal) => {
        (
            concat!("/status/", $name),
            "text/javascript; charset=utf-8",
            include_str!(concat!("page/", $name)),
        )
    };
}

const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/status/style.css", "text/css; charset=utf-8", include_str!("page/style.css")),
    script!("address.js"),
    script!("alarms.js"),
    script!("api.js"),
    script!("dom.js"),
    script!("feed.js"),
    script!("fleet.js"),
    script!("mail.js"),
    script!("main.js"),
    script!("orders.js"),
    script!("panel.js"),
    script!("players.js"),
    script!("room-panel.js"),
    script!("rooms.js"),
    script!("session.js"),
    script!("timeline.js"),
    script!("versions.js"),
];
/// The page's buttons drain instances, so no other site may frame it.
const POLICY: &str = "default-src 'self'; img-src data:; frame-ancestors 'none'";

pub(super) fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let mut router = Router::new();
    for &(path, content_type, text) in FILES {
        let headers = [
            (header::CONTENT_TYPE, content_type),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        router = router.route(path, get(async move || (headers, text)));
    }
    router
}

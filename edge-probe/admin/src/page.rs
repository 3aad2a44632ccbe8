//! The status page. It holds no data, so it needs no token; its calls to the API do.

use axum::Router;
use axum::http::header;
use axum::routing::get;

const FILES: [(&str, &str, &str); 6] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/status/style.css", "text/css; charset=utf-8", include_str!("page/style.css")),
    ("/status/main.js", "text/javascript; charset=utf-8", include_str!("page/main.js")),
    ("/status/api.js", "text/javascript; charset=utf-8", include_str!("page/api.js")),
    ("/status/rows.js", "text/javascript; charset=utf-8", include_str!("page/rows.js")),
    ("/status/dom.js", "text/javascript; charset=utf-8", include_str!("page/dom.js")),
];
/// The page's buttons drain instances, so no other site may frame it.
const POLICY: &str = "default-src 'self'; img-src data:; frame-ancestors 'none'";

pub(super) fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let mut router = Router::new();
    for (path, content_type, text) in FILES {
        let headers = [
            (header::CONTENT_TYPE, content_type),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        router = router.route(path, get(async move || (headers, text)));
    }
    router
}

//! The files of a game's `public/`, as browsers, proxies and download tools ask for them.

use std::time::{Duration, Instant};

use crate::harness::*;

const GAME: &str = "export const apiVersion = 1;";
const DIGITS: &str = "0123456789";
/// An edge gives a call to an instance up after this long. An answer that comes sooner has not waited for that.
const CALL_TIMEOUT: Duration = Duration::from_secs(5);

/// A game whose files all hold [`DIGITS`].
fn site_with(files: &[&str]) -> Site {
    let site = Site::new();
    site.write("game/game.js", GAME);
    for name in files {
        site.write(&format!("game/public/{name}"), DIGITS);
    }
    site
}

fn up_with(files: &[&str]) -> Up {
    site_with(files).into_up("game --instances 1 --spares 0")
}

/// A fleet that lets a frozen instance be, and the PIDs of its instances.
fn patient_fleet(site: Site, instances: usize) -> (Up, Vec<u32>) {
    let site = site.set("lease.ttl_ms", 60_000).set("heartbeat.stall_ms", 50_000);
    let up = site.into_up(&format!("game --instances {instances} --spares 0"));
    let ready = up.await_ready(instances);
    let pids = ready.iter().map(|one| one["pid"].as_u64().unwrap() as u32).collect();
    (up, pids)
}

fn etag_of(response: &Response) -> String {
    response.header("etag").unwrap_or_else(|| panic!("no ETag: {response:?}")).into()
}

#[test]
fn a_range_gets_its_part_and_one_beyond_the_end_gets_416() {
    let site = site_with(&["a.ogg"]);
    site.write("game/public/empty", "");
    let up = site.into_up("game --instances 1 --spares 0");
    let whole = up.play.get("/a.ogg");
    assert_eq!(whole.header("accept-ranges"), Some("bytes"));

    for (range, body, place) in [
        ("bytes=2-4", "234", "bytes 2-4/10"),
        ("bytes=0-0", "0", "bytes 0-0/10"),
        ("bytes=0-", DIGITS, "bytes 0-9/10"),
        ("bytes=7-", "789", "bytes 7-9/10"),
        ("bytes=-2", "89", "bytes 8-9/10"),
        ("bytes=-99", DIGITS, "bytes 0-9/10"),
        ("bytes=8-18446744073709551616", "89", "bytes 8-9/10"),
        ("bytes=1-2, 50-60", "12", "bytes 1-2/10"),
    ] {
        let part = up.play.with("Range", range).get("/a.ogg");
        assert_eq!((part.status, part.body.as_str()), (206, body), "{range}");
        assert_eq!(part.header("content-range"), Some(place));
        assert_eq!(part.header("content-type"), Some("audio/ogg"));
        assert_eq!(etag_of(&part), etag_of(&whole));
    }
    for (path, range, place) in [
        ("/a.ogg", "bytes=10-", "bytes */10"),
        ("/a.ogg", "bytes=-0", "bytes */10"),
        ("/empty", "bytes=0-", "bytes */0"),
    ] {
        let refusal = up.play.with("Range", range).get(path);
        assert_eq!((refusal.status, refusal.header("content-range")), (416, Some(place)));
    }
    for ignored in ["bytes=0-1,4-5", "bytes=5-2", "bytes=", "bytes=a-b", "lines=1-2", "bytes=é-"] {
        let answer = up.play.with("Range", ignored).get("/a.ogg");
        assert_eq!((answer.status, answer.body.as_str()), (200, DIGITS), "{ignored}");
    }
    assert_eq!(up.play.with("Range", "bytes=-1").get("/empty").status, 200);
    assert_eq!(up.play.with("Range", "bytes=2-4").call("HEAD", "/a.ogg", "").status, 200);
}

#[test]
fn conditions_compare_tags_weakly_for_a_cache_and_strongly_for_a_part() {
    let up = up_with(&["index.html"]);
    let etag = etag_of(&up.play.get("/"));
    let weak = format!("W/{etag}");
    let list = format!("\"a,b\", {weak} ,\"c\"");
    let ranged = up.play.with("Range", "bytes=2-4");

    for (name, value, status) in [
        ("If-None-Match", etag.as_str(), 304),
        ("If-None-Match", &weak, 304),
        ("If-None-Match", &list, 304),
        ("If-None-Match", "*", 304),
        ("If-None-Match", "W/\"old\", \"older\"", 206),
        ("If-Range", &etag, 206),
        ("If-Range", &weak, 200),
        ("If-Range", "\"old\"", 200),
        ("If-Range", "Wed, 21 Oct 2015 07:28:00 GMT", 200),
        ("If-Match", &etag, 206),
        ("If-Match", "*", 206),
        ("If-Match", &weak, 412),
    ] {
        let answer = ranged.with(name, value).get("/");
        assert_eq!(answer.status, status, "{name}: {value}");
        assert_eq!(etag_of(&answer), etag);
        assert_eq!(answer.header("cache-control"), Some("no-cache"));
    }
    assert_eq!(up.play.with("If-None-Match", "*").get("/missing").status, 404);
}

#[test]
fn a_builds_compressed_files_have_an_encoding_and_archives_stay_bytes() {
    let script = "text/javascript; charset=utf-8";
    let bytes = "application/octet-stream";
    let cases = [
        ("x.wasm.gz", "application/wasm", Some("gzip")),
        ("x.wasm.br", "application/wasm", Some("br")),
        ("x.framework.js.gz", script, Some("gzip")),
        ("X.JS.BR", script, Some("br")),
        ("x.css.gz", "text/css; charset=utf-8", Some("gzip")),
        ("x.data.br", bytes, Some("br")),
        ("x.pck.gz", bytes, Some("gzip")),
        ("x.symbols.json.gz", "application/json", Some("gzip")),
        ("x.tar.gz", "application/gzip", None),
        ("x.gz", "application/gzip", None),
        ("level.json.gz", "application/gzip", None),
        ("x.wasm.unityweb", "application/vnd.unity", None),
        ("x.wasm", "application/wasm", None),
    ];
    let up = up_with(&cases.map(|(name, ..)| name));

    for (name, content_type, encoding) in cases {
        let answer = up.play.get(&format!("/{name}"));
        assert_eq!(answer.header("content-type"), Some(content_type), "{name}");
        assert_eq!(answer.header("content-encoding"), encoding, "{name}");
        assert_eq!(answer.body, DIGITS);
    }
    assert_eq!(up.play.get("/x%2Ewasm%2egz").header("content-encoding"), Some("gzip"));
    // The body of a refusal is not compressed.
    let refusal = up.play.with("Range", "bytes=10-").get("/x.wasm.gz");
    assert_eq!((refusal.status, refusal.header("content-encoding")), (416, None));
}

#[test]
fn a_preflight_is_allowed_whatever_headers_it_asks_for() {
    let up = up_with(&[]);
    let asked = "authorization,traceparent,x-anything";
    let page = up.play.with("Origin", "https://example.com");
    for path in ["/v1/match", "/v1/lobby"] {
        let answer = page.with("Access-Control-Request-Headers", asked).call("OPTIONS", path, "");
        assert_eq!(answer.status, 204);
        assert_eq!(answer.header("access-control-allow-origin"), Some("*"));
        assert_eq!(answer.header("access-control-allow-headers"), Some(asked));
    }
}

#[test]
fn head_gives_an_etag_that_changes_when_any_file_of_the_game_is_saved() {
    let up = up_with(&["index.html", "art/a.png"]);
    let head = || up.play.call("HEAD", "/", "");
    let answer = head();
    assert_eq!((answer.status, answer.body.as_str()), (200, ""));
    assert_eq!(answer.header("content-length"), Some("10"));
    assert_eq!(etag_of(&answer), etag_of(&up.play.get("/")));

    for name in ["public/index.html", "public/art/a.png", "public/new.css", "game.js", "rules.js"] {
        let before = etag_of(&head());
        // A rename, so that the watcher sees one change.
        up.site.write("draft", format!("{GAME} // edited"));
        std::fs::rename(up.site.path("draft"), up.site.path(&format!("game/{name}"))).unwrap();
        until(&format!("a new ETag after {name}"), || etag_of(&head()) != before);
    }
}

#[test]
fn a_frozen_instance_holds_up_no_cached_file_and_a_crowd_is_one_request_to_it() {
    const LARGE_BYTES: usize = 1 << 20;
    let site = site_with(&["index.html"]);
    site.write("game/public/large", vec![b'x'; LARGE_BYTES]);
    let (up, pids) = patient_fleet(site, 1);
    let bytes_written = || {
        let counts = std::fs::read_to_string(format!("/proc/{}/io", pids[0])).unwrap();
        let count = counts.lines().find_map(|line| line.strip_prefix("wchar: "));
        count.unwrap().parse::<usize>().unwrap()
    };
    assert_eq!(up.play.get("/").status, 200);
    up.site.freeze(&pids);
    let before = bytes_written();

    std::thread::scope(|scope| {
        let play = &up.play;
        let missing = scope.spawn(|| play.get("/missing"));
        let spellings = ["/large", "/%6carge"].repeat(8).into_iter();
        let crowd: Vec<_> = spellings.map(|path| scope.spawn(|| play.get(path))).collect();
        sleep_ms(300);

        assert_eq!(play.get("/").body, DIGITS);

        assert!(!missing.is_finished());
        kill(pids[0], Signal::SIGCONT);
        assert_eq!(missing.join().unwrap().status, 404);
        for visitor in crowd {
            assert_eq!(visitor.join().unwrap().body.len(), LARGE_BYTES);
        }
    });
    assert_eq!((bytes_written() - before) / LARGE_BYTES, 1);
}

#[test]
fn a_file_comes_from_another_instance_while_one_is_frozen_and_with_none_left_the_wait_ends() {
    let (up, pids) = patient_fleet(site_with(&["0", "1", "2"]), 2);
    for (number, pid) in pids.iter().enumerate() {
        up.site.freeze(&[*pid]);
        let start = Instant::now();

        assert_eq!(up.play.get(&format!("/{number}")).body, DIGITS);
        assert_eq!(up.play.get("/missing").status, 404);

        assert!(start.elapsed() < CALL_TIMEOUT);
        kill(*pid, Signal::SIGCONT);
    }

    up.site.freeze(&pids);
    assert_eq!(up.play.get("/2").status, 503);
    pids.iter().for_each(|pid| kill(*pid, Signal::SIGCONT));
    until("the file", || up.play.get("/2").body == DIGITS);
}

#[test]
fn a_module_of_the_client_that_has_not_changed_gets_304() {
    let up = up_with(&[]);
    let client = up.play.get("/v1/client.js");
    assert_eq!(client.header("content-type"), Some("text/javascript; charset=utf-8"));

    let again = up.play.with("If-None-Match", &etag_of(&client));
    let unchanged = again.get("/v1/client.js");
    assert_eq!(unchanged.status, 304);
    assert_eq!(unchanged.header("access-control-allow-origin"), Some("*"));
    assert_eq!(again.get("/v1/kit.js").status, 200);
}

//! TLS at the player listener.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::harness::*;

#[test]
fn bots_play_over_tls_only_with_an_edge_whose_certificate_they_trust() {
    let site = Site::new();
    ["edge", "other"].into_iter().for_each(|name| site.write_certificate(name));
    let up = site.into_up(
        "--instances 1 --spares 0 --set tls.cert_file=edge.pem --set tls.key_file=edge.key",
    );
    let address = up.play.url.strip_prefix("https://").unwrap();
    let mut silent = TcpStream::connect(address).unwrap();
    let bots = |url: &str, trusted: &str| {
        let mut command = up
            .site
            .command(&format!("bots --url {url} --players 2 --seconds 1 --actions 10 --json"));
        Process::spawn(command.env("SSL_CERT_FILE", trusted))
    };

    let mut wary = [
        bots(&up.play.url, "other.pem"),
        bots(&up.play.url.replace("127.0.0.1", "localhost"), "edge.pem"),
    ];
    let mut trusting = bots(&up.play.url, "edge.pem");

    assert_eq!(trusting.wait(), Some(0));
    let summary: Value = serde_json::from_str(&trusting.stdout()).unwrap();
    assert_eq!(
        (&summary["connected"], &summary["actionsCommitted"]),
        (&json!(2), &summary["actionsSent"])
    );
    for bots in &mut wary {
        assert_eq!(bots.wait(), Some(1));
        assert!((bots.stdout() + &bots.stderr()).contains("certificate"));
    }
    let mut plain = TcpStream::connect(address).unwrap();
    plain.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    for stream in [&mut plain, &mut silent] {
        let mut answer = Vec::new();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        let ended = stream.read_to_end(&mut answer).map_err(|error| error.kind());
        assert!(ended != Err(std::io::ErrorKind::WouldBlock) && !answer.starts_with(b"HTTP"));
    }
}

#[test]
fn a_certificate_or_key_that_cannot_be_used_is_named_at_the_start() {
    let site = Site::new();
    ["edge", "other"].into_iter().for_each(|name| site.write_certificate(name));
    for (certificate, key, cause) in [
        ("edge.pem", "", "both"),
        ("none.pem", "edge.key", "none.pem"),
        ("edge.key", "edge.key", "holds none"),
        ("edge.pem", "edge.pem", "no unencrypted key"),
        ("edge.pem", "other.key", "does not fit"),
    ] {
        for command in ["check", "up --listen :0 --admin-listen :0"] {
            let (code, process) = site.run(&format!(
                "{command} --set tls.cert_file={certificate} --set tls.key_file={key}"
            ));
            assert!(code == Some(2) && process.stderr().contains(cause), "{}", process.stderr());
        }
    }
}

#[test]
fn after_sighup_an_edge_serves_its_renewed_certificate() {
    let site = Site::new();
    site.write_certificate("edge");
    let up = site.into_up(
        "--instances 1 --spares 0 --set tls.cert_file=edge.pem --set tls.key_file=edge.key",
    );
    let is_trusted = || {
        let words = format!("bots --url {} --players 1 --seconds 1", up.play.url);
        Process::spawn(up.site.command(&words).env("SSL_CERT_FILE", "edge.pem")).wait() == Some(0)
    };
    up.site.write_certificate("edge");
    assert!(!is_trusted());

    up.signal(Signal::SIGHUP);

    up.event("secrets_reloaded");
    assert!(is_trusted());
}

//! Passwords, TLS, poolers, and sharing or changing a database.

use crate::harness::*;
use crate::server::Postgres;

#[test]
#[ignore = "needs PostgreSQL"]
fn a_login_over_verified_tls_works_and_a_wrong_one_fails_at_once_without_its_password() {
    let postgres = Postgres::start();
    postgres.sql("CREATE USER ann PASSWORD 'hunter2@'");
    postgres.sql("CREATE DATABASE games OWNER ann");
    postgres.sql("CREATE DATABASE latin OWNER ann ENCODING LATIN1 TEMPLATE template0");
    let (port, ca) = (postgres.port, postgres.ca_file().display().to_string());
    // Longer than a test waits, so an error that is taken for an outage fails it.
    let site = Site::new().set("heartbeat.startup_ms", 600_000);
    site.write(
        "other.pem",
        rcgen::generate_simple_self_signed(["localhost".into()]).unwrap().cert.pem(),
    );
    let url = |host: &str, rest: &str| format!("postgres://ann:hunter2%40@{host}:{port}/{rest}");

    for (url, cause) in [
        (url("localhost", "games").replace("%40", "wrong"), "password authentication failed"),
        (url("localhost", "games").replace(":hunter2%40", ""), "password missing"),
        (url("localhost", "gmaes"), "does not exist"),
        (url("localhost", "postgres"), "permission denied"),
        (url("localhost", "latin"), "LATIN1"),
        (url("localhost", "games?sslmode=verify-full"), "certificate"),
        (url("localhost", "games?sslmode=require&sslrootcert=other.pem"), "certificate"),
        (url("127.0.0.1", &format!("games?sslmode=verify-full&sslrootcert={ca}")), "certificate"),
        (postgres.pooler() + "?sslmode=require", "does not support TLS"),
    ] {
        let mut process = Process::spawn(&mut site.server(&format!("supervise --store {url}")));
        let (code, said) = (process.wait(), process.stdout() + &process.stderr());
        assert!(
            code == Some(1) && said.contains(cause) && !said.contains("hunter2"),
            "{url}: {said}"
        );
    }

    for url in [
        url(
            "localhost",
            &format!("games?sslmode=verify-full&sslrootcert={ca}&channel_binding=require"),
        ),
        url("127.0.0.1", &format!("games?sslmode=verify-ca&sslrootcert={ca}")),
        url("127.0.0.1", "games"),
    ] {
        let mut up = site.up(&format!("--instances 1 --spares 0 --store {url}"));
        up.join("r", "ada").act("engine.place", place_at(0, 0, 0));
        let sql = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE usename = 'ann'";
        assert_eq!(postgres.sql(sql), "t");
        up.signal(Signal::SIGTERM);
        assert!(up.wait() == Some(0) && !up.stdout().contains("hunter2"));
    }
}

/// What `roomd backup` says if it cannot use the store.
fn refusal(site: &Site, url: &str) -> Option<String> {
    let _ = std::fs::remove_file(site.path("saved"));
    let (code, process) = site.run(&format!("backup saved --store {url}"));
    (code != Some(0)).then(|| process.stderr())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_options_that_psql_takes_and_that_hosted_services_hand_out_connect() {
    let (postgres, site) = (Postgres::start(), Site::new());
    let nobody = lasting_port();
    for options in [
        "target_session_attrs=primary",
        "sslmode=allow",
        "gssencmode=disable",
        "pgbouncer=true&connection_limit=1",
        &format!("host=127.0.0.1,localhost&port={nobody},{}", postgres.port),
    ] {
        assert_eq!(refusal(&site, &format!("{}?{options}", postgres.url)), None, "{options}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn certificates_made_as_the_manual_says_connect_or_are_refused_with_the_remedy() {
    let (postgres, site) = (Postgres::start(), Site::new());
    let url = format!("postgres://postgres@localhost:{}/postgres", postgres.port);
    let attempt = |mode: &str, root: &std::path::Path| {
        refusal(&site, &format!("{url}?sslmode={mode}&sslrootcert={}", root.display()))
    };
    let request = "openssl req -new -nodes -subj /CN=localhost -keyout server.key";
    let sign = "openssl x509 -req -in server.csr -CA ../ca.pem -CAkey ../ca.key -out server.crt";

    let data = postgres.reconfigure(&format!("{request} -x509 -out server.crt"));
    for mode in ["require", "verify-ca", "verify-full"] {
        assert_eq!(attempt(mode, &data.join("server.crt")), None, "self-signed, {mode}");
    }

    // Before OpenSSL 3.2, this gives a certificate of version 1, whose issuer rustls cannot check.
    postgres.reconfigure(&format!("{request} -out server.csr; {sign}"));
    assert_eq!(refusal(&site, &format!("{url}?sslmode=require")), None);
    let said = attempt("verify-full", &postgres.ca_file());
    assert!(said.as_ref().is_none_or(|said| said.contains("subjectAltName=DNS:HOST")), "{said:?}");

    let extensions =
        r"printf 'subjectAltName=DNS:localhost\nbasicConstraints=CA:FALSE' >extensions";
    postgres.reconfigure(&format!("{extensions}; {sign} -extfile extensions"));
    assert_eq!(attempt("verify-full", &postgres.ca_file()), None);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_role_with_a_schema_of_its_own_keeps_every_table_out_of_public() {
    let postgres = Postgres::start();
    postgres
        .sql("CREATE ROLE roomd LOGIN PASSWORD 'secret'; CREATE SCHEMA roomd AUTHORIZATION roomd");
    let url = format!("postgres://roomd:secret@127.0.0.1:{}/postgres", postgres.port);
    let up = Site::new().set("store.url", url).into_up("--instances 1 --spares 0");
    up.join("r", "ada").act("engine.place", place_at(0, 0, 0));
    assert_eq!(postgres.sql("SELECT DISTINCT schemaname FROM pg_stat_user_tables"), "roomd");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_that_is_away_at_the_start_is_waited_for() {
    let postgres = Postgres::start();
    postgres.order("crash");
    let site = postgres.site().set("heartbeat.startup_ms", 600_000);
    let up = Process::spawn(&mut site.server("up --instances 1"));
    up.event("store_unavailable");

    postgres.order("up");

    up.event("edge_ready");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_failover_through_pgbouncer_loses_nothing() {
    let postgres = Postgres::start();
    let up = Site::new().set("store.url", postgres.pooler()).into_up("");
    let swarm = start_bots(&builders(&up.play.url, 4, 2));
    await_progress(&swarm);

    up.signal_owner("bots-0", Signal::SIGKILL);

    up.event("room_moved");
    await_progress(&swarm);
    assert!(finish_whole(swarm).closes.is_empty());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn two_games_share_a_database_and_move_to_it_from_sqlite_and_back() {
    let (postgres, site) = (Postgres::start(), Site::new());
    let up = |app: &str, store: &str| {
        site.up(&format!("--instances 1 --spares 0 --set app.id={app} --store {store}"))
    };
    let boards = [("one", 1), ("two", 2)].map(|(app, x)| {
        let edge = up(app, "first.db");
        let mut ada = edge.join("r", "ada");
        ada.act("engine.place", place_at(x, 0, 0));
        ada.tiles
    });
    let copy = |from: &str, to: &str| {
        for words in [format!("backup saved --store {from}"), format!("restore saved --store {to}")]
        {
            let (code, process) = site.run(&words);
            assert_eq!(code, Some(0), "{}", process.stderr());
        }
    };

    copy("first.db", &postgres.url);

    let edges = ["one", "two"].map(|app| up(app, &postgres.url));
    let mut players = edges.each_ref().map(|edge| edge.join("r", "ada"));
    assert_eq!(players.each_ref().map(|player| player.tiles.clone()), boards);
    assert_eq!(edges.each_ref().map(|edge| edge.instances().len()), [1, 1]);
    assert!(edges[0].admin.call("DELETE", "/v1/rooms/r", "").status < 300);
    assert_eq!(players[0].closed().0, 4005);
    players[1].act("engine.place", place_at(3, 0, 0));

    copy(&postgres.url, "last.db");
    assert_eq!(up("two", "last.db").join("r", "ada").tiles, players[1].tiles);

    assert_eq!(site.run(&format!("restore saved --replace --store {}", postgres.url)).0, Some(0));
    let before = players[1].welcome["incarnation"].clone();
    assert_eq!(players[1].closed().0, 4005);
    assert_ne!(edges[1].join("r", "ada").welcome["incarnation"], before);
}

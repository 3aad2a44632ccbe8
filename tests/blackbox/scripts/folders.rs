//! A game's folder: `roomd check`, the ways in which people save files, and what is served.

use std::os::unix::fs::symlink;

use super::*;

const HEADER: &str = "export const apiVersion = 1;\n";

/// What `roomd check` says of a game that it must refuse.
#[track_caller]
fn complaint(site: &Site, source: impl AsRef<[u8]>) -> String {
    site.write("game/game.js", source);
    let (code, process) = site.run("check game");
    assert_eq!(code, Some(2), "{}", process.stdout());
    process.stderr()
}

#[test]
fn check_names_the_file_and_line_of_what_does_not_load() {
    let site = Site::new();
    site.write("secret.js", "export default 1");
    site.write("game/lib/règles (old).js", "\u{feff}// Règles\r\n\r\nexport const = 1;\r\n");
    symlink(site.path("secret.js"), site.path("game/link.js")).unwrap();
    for (source, cause) in [
        ("\nfunction (", "game.js:3: SyntaxError"),
        ("import './lib/règles (old).js';", "lib/règles (old).js:3: SyntaxError"),
        ("\nnothing.here;", "game.js:3: ReferenceError"),
        (
            "import '../secret.js';",
            "game.js:2: Error: cannot import \"../secret.js\": it is outside",
        ),
        ("import './lib/../../secret.js';", "it is outside the game's folder"),
        ("import './link.js';", "no such file in the game's folder"),
        ("import 'node:fs';", "only the game's own files"),
        ("import '/secret.js';", "only the game's own files"),
        ("await new Promise(() => {});", "a top-level await never ends"),
        ("export function onJion() {}", "onJion is not a hook; the hooks are onCreate"),
        ("export const heightAt = 5;", "heightAt must be a function"),
        (
            "export const place = { tickRate: 500 };",
            "place.tickRate is 500, but must be from 1 to 120",
        ),
        ("export const place = { tickrate: 5 };", "place.tickrate is not a key"),
        ("export const place = { terrain: { kind: 'voxel' } };", "unknown variant `voxel`"),
    ] {
        assert_holds(complaint(&site, format!("{HEADER}{source}")), cause);
    }
    assert_holds(complaint(&site, ""), "export const apiVersion = 1");
    assert_holds(complaint(&site, b"\n// caf\xe9"), "game.js: line 2 is not UTF-8");
    assert_eq!(site.run("up game").0, Some(2));
    symlink(site.path("game/lib"), site.path("game/public")).unwrap();
    assert_holds(complaint(&site, HEADER), "public: it must be a folder, and not a link");
}

#[test]
fn check_plays_a_game_to_find_what_breaks_only_in_a_room() {
    let site = Site::new();
    for hook in ["onCreate", "onJoin", "onTick", "view", "onLoad", "onDisconnect", "onLeave"] {
        let said = complaint(&site, format!("{HEADER}export const {hook} = () => oops();"));
        assert_holds(&said, &format!("{hook} failed at game.js:2: ReferenceError"));
        assert_eq!(said.matches("oops").count(), 1, "{said}");
    }
    for (source, cause) in [
        ("export const onTick = (room) => void (room.state.me = room.state);", "circular"),
        (
            "export const place = { terrain: { kind: 'heightfield' } }, heightAt = () => NaN;",
            "heightAt gave NaN",
        ),
        (
            "export const place = { terrain: { kind: 'tilemap' } }, tileAt = () => 'lava';",
            "tileAt gave `lava`",
        ),
    ] {
        assert_holds(complaint(&site, format!("{HEADER}{source}")), cause);
    }
}

#[test]
fn sources_load_with_a_bom_crlf_utf16_and_names_in_any_script() {
    let site = Site::new();
    let source = format!(
        "\u{feff}{HEADER}import {{ 名前 }} from './règles/カード.js';\nimport {{ wide }} from './wide.mjs';
         import data from './données.json' with {{ type: 'json' }};\n{REMOTE_CONTROL}"
    );
    site.write("jeu-été/game.js", source.replace('\n', "\r\n"));
    site.write("jeu-été/règles/カード.js", "\u{feff}export const 名前 = `é\r\n札`;\r\n");
    let wide = "\u{feff}export const wide = 'ü';".encode_utf16().flat_map(u16::to_le_bytes);
    site.write("jeu-été/wide.mjs", wide.collect::<Vec<_>>());
    site.write("jeu-été/données.json", "\u{feff}{\"n\": 1}\r\n");
    site.write("jeu-été/public/carte à jouer.txt", "♠");

    let up = site.into_up("jeu-été --instances 1");

    assert_eq!(up.join("r", "ada").eval("[名前, wide, data]"), json!(["é\n札", "ü", {"n": 1}]));
    assert_eq!(up.play.get("/carte%20%C3%A0%20jouer.txt").body, "♠");
}

#[test]
fn the_version_follows_the_content_and_nothing_else() {
    let site = Site::new();
    let version = |folder: &str| {
        site.write(&format!("{folder}/game.js"), HEADER);
        site.run(&format!("check {folder}")).1.stdout().rsplit(' ').next().unwrap().to_owned()
    };
    site.write("b/notes.txt", "not a part of the game");
    site.write("c/public/index.html", "a part of the game");
    assert_eq!((version("a").len(), version("a")), (12, version("b")));
    assert_ne!(version("a"), version("c"));
}

#[test]
fn no_url_reaches_outside_public() {
    let site = Site::new();
    site.write("game/game.js", format!("{HEADER}// SECRET"));
    for name in ["outside.txt", "game/data.json", "game/public-not/a.js", "game/public/.env"] {
        site.write(name, "\"SECRET\"");
    }
    site.write("game/public/index.html", "home");
    site.write("game/public/sub/index.html", "sub");
    for (target, link) in
        [("../game.js", "source.js"), ("../..", "up"), ("..", "game"), ("index.html", "alias.html")]
    {
        symlink(target, site.path("game/public").join(link)).unwrap();
    }
    let absolute = format!("/{}", site.path("outside.txt").display());
    let up = site.into_up("game --instances 1");

    for (path, body) in
        [("/", "home"), ("/?room=a", "home"), ("/sub/", "sub"), ("/alias.html", "home")]
    {
        assert_eq!(up.play.get(path).body, body);
    }
    assert_holds(up.play.get("/").head, "content-type: text/html; charset=utf-8");
    for path in [
        "/game.js",
        "/../game.js",
        "/sub/../../game.js",
        "/%2e%2e/game.js",
        "/..%2fgame.js",
        "/%252e%252e%252fgame.js",
        "/..%5cgame.js",
        "/%c0%ae%c0%ae/game.js",
        "/index.html%00",
        "/../data.json",
        "/../public-not/a.js",
        "/../../outside.txt",
        &absolute,
        "/.env",
        "/source.js",
        "/up/outside.txt",
        "/game/game.js",
        "/../../metrics",
        "/../rooms/r/inspect",
    ] {
        let answer = up.play.get(path);
        assert!(answer.status == 404 && !answer.body.contains("SECRET"), "{path}: {answer:?}");
    }
}

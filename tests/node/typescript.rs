//! TypeScript, npm's packages, and the project that `roomd init --typescript` writes.

use std::process::Command;

use super::*;

/// Runs a shell's line in a folder, with this build as its `roomd`, and gives what it printed.
#[track_caller]
fn shell(folder: &Path, line: &str) -> String {
    let bin = Path::new(env!("CARGO_BIN_EXE_roomd")).parent().unwrap();
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    let output = Command::new("sh")
        .args(["-c", line])
        .current_dir(folder)
        .env("PATH", path)
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "`{line}` failed: {printed}");
    printed
}

#[test]
#[ignore = "needs Node"]
fn a_validator_a_physics_library_a_pathfinder_and_a_chess_library_run_on_both_engines() {
    for engine in ["quickjs", "node"] {
        // A debug build of QuickJS is several times slower.
        let site = Site::new().set("script.engine", engine).set("script.time_ms", 2000);
        lend_packages(&site, "game");
        site.write("game/game.ts", include_str!("packages/game.ts"));
        let up = site.into_up("game --instances 1 --spares 0");
        let mut ada = up.join("r", "ada");

        assert_eq!(
            ada.act("walk", json!({"to": [2, 0], "site": "https://example.com"}))["result"],
            7
        );
        assert_eq!(
            ada.try_act("walk", json!({"to": [2, 0], "site": "nowhere"}))["message"],
            "site"
        );
        assert_eq!(ada.act("drop", json!(null))["result"], 0.5);
        let mates =
            ["f3", "e5", "g4", "Qh4"].map(|step| ada.act("move", json!(step))["result"].take());
        assert_eq!(mates, [false, false, false, true]);

        // The error is thrown inside the package, and the line is the game's own.
        ada.try_act("move", json!("Ke9"));
        let error = up.event("script_error");
        assert_eq!((&error["file"], &error["line"]), (&json!("game.ts"), &json!(30)), "{error}");
        assert_holds(error["stack"].to_string(), "chess.ts");
    }
}

#[test]
#[ignore = "needs Node"]
fn edits_of_typescript_in_and_beside_the_folder_reload_and_a_mistake_names_its_line() {
    let site = Site::new();
    lend_packages(&site, "");
    site.write("shared/word.ts", "export const word: string = 'old';");
    let game = "import { word } from '../shared/word';\nexport const apiVersion = 2;\nexport const onAction = (): string => word;";
    site.write("game/game.ts", game);
    let up = site.into_up("game --instances 1");
    let mut ada = up.join("r", "ada");

    up.site.write("shared/word.ts", "export const word: string = 'newer';");
    ada.await_move();
    assert_eq!(ada.act("say", json!(null))["result"], "newer");

    for (mistake, cause) in [
        ("const broken: = 1;", "game.ts:4: Unexpected"),
        ("import 'left-pad';", "game.ts:4: Could not resolve \"left-pad\""),
        ("enum Kind { A }\nthrow new Error('early');", "game.ts:5: Error: early"),
    ] {
        up.site.write("game/game.ts", format!("{game}\n{mistake}"));
        up.event_where("game_reload_failed", |line| {
            line["reason"].as_str().unwrap().contains(cause)
        });
    }
    up.site.write("game/game.ts", [0xff, 0xfe, b'1', 0]);
    up.event_where("game_reload_failed", |line| {
        line["reason"].as_str().unwrap().contains("game.ts:1: it is UTF-16")
    });
    assert_eq!(ada.act("say", json!(null))["result"], "newer");
}

#[test]
#[ignore = "needs Node"]
fn a_game_in_javascript_may_import_packages_and_its_build_needs_no_tools() {
    let site = Site::new();
    lend_packages(&site, "game");
    site.write("game/game.js", "import { z } from 'zod';\nexport const apiVersion = 1;\nexport const onAction = (p, n, args) => z.number().parse(args);");
    let (code, build) = site.run("build game --out built");
    assert_eq!(code, Some(0), "{}", build.stderr());

    let up = Edge::start(site.server("up built --instances 1").env("PATH", "/nowhere"));
    let mut ada = up.join("r", "ada");
    assert_holds(build.stdout(), ada.welcome["gameVersion"].as_str().unwrap());
    assert_eq!(ada.act("echo", json!(5))["result"], 5);
    ada.try_act("echo", json!("five"));
    assert_holds(up.event("script_error")["message"].to_string(), "at game.js:3");
}

#[test]
#[ignore = "needs Node, and npm's registry"]
fn the_typescript_starter_installs_tests_builds_and_plays_with_its_own_copy_of_the_package_or_the_tarball()
 {
    let site = Site::new();
    assert_eq!(site.run("init --typescript my.game").0, Some(0));
    let game = site.path("my.game");
    assert_holds(
        std::fs::read_to_string(game.join("Dockerfile")).unwrap(),
        "COPY dist /game/my-game",
    );
    assert_holds(
        shell(&game, "npm install --no-audit --no-fund && npm test"),
        "2 passed, 0 failed",
    );

    let pack = format!("npm pack --silent --pack-destination {}", site.path("").display());
    let tarball = site.path(shell(&repository().join("room-client/web"), &pack).trim());
    shell(
        &game,
        &format!(
            "rm -r vendor && npm install --no-audit --no-fund {} && npm run build",
            tarball.display()
        ),
    );

    let up = site.into_up("my.game/dist --instances 1");
    assert_holds(up.play.get("/").body, "Dig for gold");
    let mut ada = up.join("main", "ada");
    ada.act("dig", json!(0));
    assert_eq!(ada.try_act("dig", json!(0))["code"], "dug");
}

#[test]
#[ignore = "needs Node"]
fn the_shooter_passes_its_own_tests() {
    // A debug build of QuickJS is several times slower.
    assert_holds(
        shell(&repository(), "roomd test examples/shooter --set script.time_ms=2000"),
        "4 passed",
    );
}

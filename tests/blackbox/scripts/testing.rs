//! `roomd test`, `roomd check` and `roomd build`, on games that need no bundler.

use super::*;

const SHOP: &str = r#"export const apiVersion = 2;
    export const place = { terrain: { kind: "heightfield" }, walkSpeed: 3 };
    export const onCreate = (room, options) => void (room.state = { gold: new Map(), price: options.price ?? 1, paid: [] });
    export function onJoin(player, room) {
      if (player.claims.banned) room.reject("banned");
      room.state.gold.set(player.id, 10);
    }
    export function onAction(player, name, args, room) {
      if (name === "bug") return room.nothing();
      if (name === "end") return room.close({ by: player.id });
      const left = room.state.gold.get(player.id) - room.state.price;
      if (left < 0) room.reject("too_poor");
      room.state.gold.set(player.id, left);
      room.spawn({ chest: room.random() });
      room.emit("bought", name);
      room.setTimer("refund", 1000, { data: player.id });
      room.setTimer("reminder", 86_400_000, { wall: true });
      room.call(room.idOf("bank", "main"), "deposit", room.state.price);
      return left;
    }
    export function onTimer(name, who, room) {
      if (name === "refund") room.state.gold.set(who, room.state.gold.get(who) + 1);
      else room.send("backend", "remind", { at: room.now });
    }
    export const onReply = (reply, room) => void room.state.paid.push([reply.name, reply.data]);
    export const view = (player, room) => room.state.gold.get(player.id);
    export const kinds = { bank: { onCall: (name, sum, room) => (room.state.sum = (room.state.sum ?? 0) + sum) } };"#;

/// Gives the exit code, and all that was printed.
fn run_tests(game: &str, tests: &str, words: &str) -> (Option<i32>, String) {
    let site = Site::new();
    site.write("game/game.js", game);
    site.write(
        "game/game.test.js",
        format!("import {{ assert, test }} from 'roomd:test';\n{tests}"),
    );
    let (code, process) = site.run(&format!("test game {words}"));
    (code, process.stdout() + &process.stderr())
}

#[test]
fn a_games_tests_drive_players_timers_mail_and_crashes_on_virtual_time() {
    let tests = r#"
        test("buying", (stage) => {
          const shop = stage.room("shop", { price: 6 });
          const [ada, bob] = [shop.join("ada"), shop.join("bob")];
          assert.rejected(() => shop.join("eve", { claims: { banned: true } }), "banned");
          assert.equal(ada.act("sword"), 4);
          assert.rejected(() => ada.act("shield"), "too_poor");
          stage.crash();
          assert.equal([ada.view, bob.view, bob.events], [4, 10, [{ name: "bought", data: "sword" }]]);
          assert.equal([shop.objects("chest").length, shop.state.paid, stage.room("bank.main").state], [1, [["deposit", 6]], { sum: 6 }]);
          stage.advance(1100);
          assert.equal(shop.state.gold, new Map([["ada", 5], ["bob", 10]]));
          assert.equal(stage.room("bank.main").call("deposit", 1), 7);
        });
        test("walking", async (stage) => {
          const ada = stage.room().join("ada");
          const [x] = ada.character.position;
          await ada.input({ move: [1, 0] }, 30);
          assert.near(ada.character.position[0], x + 3, 0.02);
        });
        test("a day later", (stage) => {
          const ada = stage.room().join("ada");
          ada.act("sword");
          const due = stage.now + 86_400_000;
          ada.leave();
          stage.advance(2 * 86_400_000);
          assert.equal(stage.webhooks.map(({ endpoint, name, data }) => [endpoint, name, data]), [["backend", "remind", { at: due }]]);
          stage.reply(stage.webhooks[0], { data: "thanks" });
          assert.equal(stage.room().state.paid.at(-1), ["remind", "thanks"]);
        });
        test("the end", (stage) => {
          const room = stage.room();
          const ada = room.join("ada");
          stage.allowErrors();
          assert.rejected(() => ada.act("bug"), "script_error");
          assert.equal(stage.errors.length, 1);
          ada.act("end");
          assert.equal([room.closed, ada.closed.code], [{ result: { by: "ada" } }, 4005]);
        });"#;
    for words in ["", "--crash-everywhere"] {
        let (code, output) = run_tests(SHOP, tests, words);
        assert_eq!(code, Some(0), "{output}");
        assert_holds(output, "4 passed, 0 failed");
    }
}

#[test]
fn a_failed_test_names_its_line_and_the_games_and_the_others_still_run() {
    let tests = "test('wrong', (stage) => { console.log('a hint'); assert.equal(stage.room().state, { gold: new Map(), price: 2, paid: [] }) });
        test('buggy', (stage) => stage.room().join('ada').act('bug'));
        test('misused', (stage) => stage.room().join('ada').input({ run: true }));
        test('outer', () => test('inner', () => {}));
        test('typo', (stage) => stage.room().join('ada', { spectator: true }));
        test('sound', () => {});";
    let (code, output) = run_tests(SHOP, tests, "");
    assert_eq!(code, Some(1));
    for part in [
        "game.test.js:2: AssertionError: the value.price is 1, and should be 2",
        "| a hint",
        "game.test.js:3: Error: onAction failed at game.js:9",
        "game.test.js:4: Error: an input has move, yaw, jump, data and seenTick, and no `run`",
        "game.test.js:5: Error: tests cannot be nested",
        "game.test.js:6: TypeError: a join has claims and spectate, and no `spectator`",
        "1 passed, 5 failed",
    ] {
        assert_holds(&output, part);
    }
    assert_eq!(run_tests(SHOP, tests, "--name sound").0, Some(0));
    assert_eq!(run_tests(SHOP, tests, "--name nothing").0, Some(2));
    assert_holds(run_tests(SHOP, "test(", "").1, "game.test.js:2: SyntaxError");
}

#[test]
fn crash_everywhere_names_the_first_step_that_a_forgotten_variable_changes() {
    let game = |draw: &str| {
        format!(
            "export const apiVersion = 2; let turn = 0; export const onAction = (p, n, a, room) => void (room.state.last = {draw});"
        )
    };
    let tests = "test('turns', (stage) => {
        const ada = stage.room().join('ada');
        ada.act('go');
        ada.act('go');
        ada.act('go');
    });";
    assert_eq!(run_tests(&game("++turn"), tests, "").0, Some(0));

    let (code, output) = run_tests(&game("++turn"), tests, "--crash-everywhere");
    assert_eq!(code, Some(1));
    assert_holds(
        output,
        "game.test.js:5: in test, room.state.last is 1 after a restore, and 2 without one",
    );

    assert_holds(
        run_tests(&game("Math.random()"), tests, "--crash-everywhere").1,
        "even without a crash",
    );
    assert_eq!(
        run_tests(&game("[room.random(), room.tick, room.now]"), tests, "--crash-everywhere").0,
        Some(0)
    );
}

#[test]
fn the_starters_own_tests_pass_with_a_restore_after_every_step() {
    let site = Site::new();
    site.run("init my-game");
    let (code, process) = site.run("test my-game --crash-everywhere");
    assert_eq!(code, Some(0), "{}", process.stdout());
}

#[test]
fn check_finds_what_needs_several_players_an_input_or_a_leave() {
    let site = Site::new();
    for (source, hook) in [
        (
            "export function onJoin(player, room) { if (room.players.length === 3) oops() }",
            "onJoin",
        ),
        ("export function onInput(player, input) { if (input.jump) oops() }", "onInput"),
        ("export const place = { rejoinMs: Infinity }, onLeave = () => oops();", "onLeave"),
        ("export const onReconnect = () => oops();", "onReconnect"),
    ] {
        site.write("game/game.js", format!("export const apiVersion = 2; {source}"));
        let (code, check) = site.run("check game");
        assert_eq!(code, Some(2), "{source}");
        assert_holds(check.stderr(), &format!("{hook} failed at game.js:1"));
    }
}

#[test]
fn an_error_in_a_bundle_names_the_line_that_its_source_map_gives() {
    let site = Site::new();
    // Line 2 of the bundle is line 29 of game.ts.
    site.write("game/game.js", "export const apiVersion = 2;\nexport const onJoin = () => oops();\n//# sourceMappingURL=maps/game.map");
    site.write(
        "game/maps/game.map",
        json!({"version": 3, "sources": ["../game.ts"], "names": [], "mappings": "AAAA;AA4BA"})
            .to_string(),
    );
    assert_holds(site.run("check game").1.stderr(), "onJoin failed at game.ts:29");

    site.write("game/maps/game.map", "not a map");
    assert_holds(site.run("check game").1.stderr(), "onJoin failed at game.js:2");
}

#[test]
fn build_writes_the_same_version_without_tests_and_replaces_only_its_own_folder() {
    let site = Site::new();
    site.run("init game");
    let version = |folder: &str| {
        serde_json::from_str::<Value>(&site.run(&format!("check {folder} --json")).1.stdout())
            .unwrap()["gameVersion"]
            .take()
    };
    let before = version("game");

    for _ in 0..2 {
        assert_eq!(site.run("build game --out game/dist").0, Some(0));
        assert_eq!([version("game"), version("game/dist")], [before.clone(), before.clone()]);
    }
    assert!(
        site.path("game/dist/public/index.html").exists()
            && !site.path("game/dist/game.test.js").exists()
    );

    let (code, refused) = site.run("build game --out game/public");
    assert_eq!(code, Some(2));
    assert_holds(refused.stderr(), "nothing in it was changed");
    assert_eq!(version("game"), before);
}

#[test]
fn typescript_without_esbuild_and_node_that_is_missing_are_named() {
    let site = Site::new();
    site.write("game/game.ts", "export const apiVersion: number = 2;");
    assert_holds(site.run("check game").1.stderr(), "npm install --save-dev esbuild");

    let output =
        site.command("check --set script.engine=node").env("PATH", "/nowhere").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_holds(String::from_utf8_lossy(&output.stderr), "there is no `node` on the PATH");
}

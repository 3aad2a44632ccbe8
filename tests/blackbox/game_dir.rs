//! `app.game_dir`, by which an image's default command finds its game.

use crate::harness::*;

const GAME: &str = "export const apiVersion = 1; export const place = {};";

#[test]
fn a_command_that_names_no_game_runs_the_only_one_in_the_folder() {
    let site = Site::new().set("app.game_dir", "games");
    let check = |words: &str| {
        let (_, process) = site.run(&format!("check {words}"));
        process.stdout() + &process.stderr()
    };
    assert!(check("").starts_with("sandbox is sound"));

    site.write("games/notes.txt", "");
    assert!(check("").contains("app.game_dir: games has no game.js"));

    site.write("games/chess/game.js", GAME);
    assert!(check("").starts_with("chess is sound"));
    assert!(check("arena").starts_with("arena is sound"));

    site.write("games/go/game.js", GAME);
    assert!(check("").contains("holds 2 games"));

    site.write("games/game.js", GAME);
    assert!(check("").starts_with("games is sound"));
}

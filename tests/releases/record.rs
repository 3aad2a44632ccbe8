//! Records this build as a release:
//!
//! `ROOMD_RELEASE=COMMIT cargo test --workspace --test releases record:: -- --ignored`

use crate::{Release, links, repository, stores, surface, wire};

const GAMES: [&str; 5] =
    ["examples/cards", "games/arena", "games/sandbox", "games/starter", "games/tiles"];

#[test]
#[ignore = "writes a release's recordings, and needs PostgreSQL"]
fn record_this_build() {
    let commit = std::env::var("ROOMD_RELEASE").expect("ROOMD_RELEASE names the commit");
    let release = Release::named(&commit);
    assert!(!release.0.exists(), "{commit} is recorded already");
    std::fs::create_dir_all(&release.0).unwrap();
    release.write("game.js", include_str!("game/game.js"));

    stores::record(&release);
    links::record(&release);
    wire::record(&release);
    release.write("surface.txt", surface::list().join("\n") + "\n");
    GAMES.into_iter().for_each(|game| copy_scripts(game, &release));
}

/// Pages are left out: `.ci/suites/35-releases.sh` takes them from git.
fn copy_scripts(game: &str, release: &Release) {
    let source = repository().join(game);
    let copy = release.path("games").join(source.file_name().unwrap());
    std::fs::create_dir_all(&copy).unwrap();
    for file in source.read_dir().unwrap() {
        let file = file.unwrap().path();
        if file.extension().is_some_and(|extension| extension == "js") {
            std::fs::copy(&file, copy.join(file.file_name().unwrap())).unwrap();
        }
    }
}

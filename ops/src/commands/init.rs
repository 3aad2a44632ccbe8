//! `roomd init`.

use std::path::Path;

use crate::cli::Init;
use crate::failure::{Failure, Result, print};
use crate::games::{self, Files, GAMES, embedded_files, web_package};

/// Every new game gets the types of the script API and of its tests.
const TYPINGS: [&str; 2] = ["roomd.d.ts", "roomd-test.d.ts"];
/// The package is on no registry, so a TypeScript game gets a copy, which its `package.json` names.
const PACKAGE_FOLDER: &str = "vendor/roomd-client";

pub(super) fn run(Init { dir, typescript }: &Init) -> Result {
    if has_files(dir) {
        return Err(Failure::usage(format!(
            "{} is not empty, and nothing in it was changed",
            dir.display()
        )));
    }
    let files = if *typescript {
        typescript_game(dir)
    } else {
        template("starter").into_iter().chain(typings()).collect()
    };
    games::write_files(dir, &files).map_err(Failure::failed)?;
    let folder = dir.display();
    if *typescript {
        print(format_args!(
            "Made a game in {folder}. Play it with:\n\n    cd {folder}\n    npm install\n    roomd up .\n\n\
             Then edit game.ts; each save shows at once. README.md has the rest."
        ));
    } else {
        print(format_args!(
            "Made a game in {folder}. Play it with:\n\n    roomd up {folder}\n\nThen edit game.js; each save shows at once."
        ));
    }
    Ok(())
}

fn template(name: &str) -> Files {
    GAMES.get_dir(name).map(embedded_files).expect("each template is embedded")
}

fn typings() -> Files {
    let read = |name: &str| {
        (name.into(), GAMES.get_file(name).expect("the typings are embedded").contents().into())
    };
    TYPINGS.into_iter().map(read).collect()
}

fn typescript_game(folder: &Path) -> Files {
    let mut package = typings();
    package.extend(web_package::files());

    let mut files = template("starter-typescript");
    files
        .extend(package.into_iter().map(|(name, file)| (format!("{PACKAGE_FOLDER}/{name}"), file)));
    // Under their real names these would apply to roomd's own repository and image.
    for name in ["gitignore", "dockerignore"] {
        let file = files.remove(name).expect("the template has it");
        files.insert(format!(".{name}"), file);
    }
    let dockerfile =
        String::from_utf8_lossy(&files["Dockerfile"]).replace("GAME_NAME", &plain_name(folder));
    files.insert("Dockerfile".into(), dockerfile.into());
    files
}

/// The folder's name, with only the characters that mean nothing to Docker.
fn plain_name(folder: &Path) -> String {
    let folder = std::path::absolute(folder).unwrap_or_default();
    let name = folder.file_name().map_or("game".into(), |name| name.to_string_lossy());
    name.replace(|char: char| !char.is_ascii_alphanumeric() && !matches!(char, '-' | '_'), "-")
}

/// A fresh repository counts as empty.
fn has_files(folder: &Path) -> bool {
    let Ok(entries) = folder.read_dir() else { return false };
    entries.flatten().any(|entry| entry.file_name() != ".git")
}

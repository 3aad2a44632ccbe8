//! `roomd init` and `roomd check`.

use std::path::Path;

use crate::cli::Check;
use crate::failure::{Failure, Result, print};
use crate::games::{GAMES, GameSource, embedded_files};
use crate::settings;

/// Every new game gets the script API's types, for its editor.
const TYPINGS: &str = "roomd.d.ts";

pub(super) fn init(folder: &Path) -> Result {
    if has_files(folder) {
        return Err(Failure::usage(format!(
            "{} is not empty, and nothing in it was changed",
            folder.display()
        )));
    }
    let mut files = GAMES.get_dir("starter").map(embedded_files).unwrap_or_default();
    if let Some(typings) = GAMES.get_file(TYPINGS) {
        files.insert(TYPINGS.into(), typings.contents().into());
    }
    for (name, contents) in files {
        let path = folder.join(name);
        write_file(&path, &contents).map_err(|error| {
            Failure::failed(format!("cannot write {}: {error}", path.display()))
        })?;
    }
    print(format_args!(
        "Made a game in {0}. Play it with:\n\n    roomd up {0}\n\nThen edit game.js; each save shows at once.",
        folder.display()
    ));
    Ok(())
}

/// A fresh repository counts as empty.
fn has_files(folder: &Path) -> bool {
    let Ok(entries) = folder.read_dir() else { return false };
    entries.flatten().any(|entry| entry.file_name() != ".git")
}

fn write_file(path: &Path, contents: &[u8]) -> std::io::Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    std::fs::write(path, contents)
}

pub(super) fn check(args: &Check) -> Result {
    let mut settings = settings::load(&args.settings)?;
    let source = GameSource::choose(&args.game, &settings)?;
    settings.default_app_id(source.name());
    settings.tls_acceptor()?;
    settings.edge_endpoints()?;
    let game = source.load(settings.script_limits())?;
    let version = game.version().to_owned();
    let problems = rooms::try_out(game, settings.rooms());
    if !problems.is_empty() {
        return Err(Failure::problems(&problems));
    }
    if args.print {
        print(format_args!("{:#}", settings::to_json(&settings)));
    } else if args.json {
        print(serde_json::json!({"game": source.name(), "gameVersion": version}));
    } else {
        print(format_args!("{} is sound, and its version is {version}", source.name()));
    }
    Ok(())
}

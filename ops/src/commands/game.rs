//! `roomd init` and `roomd check`.

use std::path::Path;

use crate::cli::Check;
use crate::failure::{Failure, Result, print};
use crate::games::{GAMES, GameSource, embedded_files};
use crate::settings::Settings;

const TYPINGS: &str = "roomd.d.ts";

pub(super) fn init(folder: &Path) -> Result {
    if folder
        .read_dir()
        .is_ok_and(|entries| entries.flatten().any(|entry| entry.file_name() != ".git"))
    {
        return Err(Failure::usage(format!(
            "{} is not empty, and nothing in it was changed",
            folder.display()
        )));
    }
    let mut files = GAMES.get_dir("starter").map(embedded_files).unwrap_or_default();
    files
        .extend(GAMES.get_file(TYPINGS).map(|typings| (TYPINGS.into(), typings.contents().into())));
    for (name, contents) in files {
        let path = folder.join(name);
        let written = path
            .parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::write(&path, contents));
        written.map_err(|error| {
            Failure::failed(format!("cannot write {}: {error}", path.display()))
        })?;
    }
    print(format_args!(
        "Made a game in {0}. Play it with:\n\n    roomd up {0}\n\nThen edit game.js; each save shows at once.",
        folder.display()
    ));
    Ok(())
}

pub(super) fn check(args: &Check) -> Result {
    let mut settings = Settings::load(&args.settings)?;
    let source = GameSource::choose(&args.game, &settings)?;
    settings.default_to("app.id", source.name());
    settings.tls()?;
    let game = source.load(settings.script_limits())?;
    let version = game.version().to_owned();
    let problems = rooms::try_out(game, settings.rooms());
    if !problems.is_empty() {
        return Err(Failure::usage(problems.join("\n       ")));
    }
    if args.print {
        print(format_args!("{:#}", settings.to_json()));
    } else {
        print(format_args!("{} is sound, and its version is {version}", source.name()));
    }
    Ok(())
}

//! `roomd check` and `roomd build`.

use std::path::Path;

use crate::cli::{Build, Check};
use crate::failure::{Failure, Result, print};
use crate::games::{self, BUILD_MARK, GameSource};
use crate::settings;

pub(super) fn build(args: &Build) -> Result {
    let settings = settings::load(&args.settings)?;
    let source = GameSource::find(&args.game)?;
    let (game, mut files) = source.load_files(settings.script_limits())?;
    clear_earlier_build(&args.out)?;
    // The mark sorts first, so a build that is cut short can be replaced too.
    files.insert(BUILD_MARK.into(), "roomd build replaces this folder.\n".into());
    games::write_files(&args.out, &files).map_err(Failure::failed)?;
    print(format_args!(
        "Built {} in {}, and its version is {}",
        source.name(),
        args.out.display(),
        game.version()
    ));
    Ok(())
}

/// Only what an earlier build has written is ever removed.
fn clear_earlier_build(out: &Path) -> Result {
    if out.join(BUILD_MARK).exists() {
        return std::fs::remove_dir_all(out).map_err(|error| {
            Failure::failed(format!("cannot replace {}: {error}", out.display()))
        });
    }
    if out.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Failure::usage(format!(
            "{} is not empty, and is not from `roomd build`; nothing in it was changed",
            out.display()
        )));
    }
    Ok(())
}

pub(super) fn check(args: &Check) -> Result {
    let mut settings = settings::load(&args.settings)?;
    let source = GameSource::choose(&args.game, &settings)?;
    settings.default_app_id(source.name());
    settings.tls_acceptor()?;
    settings.edge_endpoints()?;
    let game = source.load(settings.script_limits())?;
    let version = game.version().to_owned();
    let problems = testkit::try_out(game, &settings.rooms());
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

//! `roomd backup` and `roomd restore`.

use std::fs::File;
use std::io::{BufReader, BufWriter, IsTerminal, stdin, stdout};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use store::{BackupError, Contents, Store, check_backup, unix_millis};

use crate::cli::{Backup, Restore};
use crate::failure::{Failure, Result, print};
use crate::settings::Settings;

fn is_pipe(file: &Path) -> bool {
    file == Path::new("-")
}

fn open(settings: &Settings) -> std::result::Result<Store, BackupError> {
    Ok(Store::open(settings.text("store.url").unwrap_or_default(), "")?)
}

fn describe(contents: &Contents) -> String {
    let plural = |rooms: &u64| if *rooms == 1 { "room" } else { "rooms" };
    let games: Vec<_> =
        contents.iter().map(|(app, rooms)| format!("{rooms} {} of {app}", plural(rooms))).collect();
    if games.is_empty() { "no rooms".into() } else { games.join(", ") }
}

pub(super) fn back_up(Backup { file, settings }: &Backup) -> Result {
    let settings = Settings::load(settings)?;
    // Opening would make the file, and a mistyped path would give empty backups for ever.
    let database = Store::file_of(settings.text("store.url").unwrap_or_default());
    if let Some(missing) = database.filter(|path| !path.exists()) {
        return Err(Failure::failed(format!("there is no store at {}", missing.display())));
    }
    let only = settings.text("app.id");
    let failed = |error| Failure::failed(format!("cannot back up to {}: {error}", file.display()));
    if is_pipe(file) {
        if stdout().is_terminal() {
            return Err(Failure::usage("a backup is not text; send it to a file or a pipe"));
        }
        let out = BufWriter::new(stdout().lock());
        return open(&settings)
            .and_then(|store| store.back_up(only, out))
            .map(drop)
            .map_err(failed);
    }
    if file.exists() && !is_backup(file) {
        return Err(Failure::usage(format!(
            "{} exists and is not a backup, so it was left alone",
            file.display()
        )));
    }
    let contents =
        open(&settings).and_then(|store| write_file(&store, only, file)).map_err(failed)?;
    print(format_args!("Backed up {} to {}", describe(&contents), file.display()));
    Ok(())
}

/// Or an empty file, such as `mktemp` makes.
fn is_backup(file: &Path) -> bool {
    let start = |file| std::io::Read::take(file, 64);
    let is_ours = |file| !matches!(check_backup(start(file)), Err(BackupError::NotABackup));
    let is_usable = |about: std::fs::Metadata| {
        about.is_file() && (about.len() == 0 || File::open(file).is_ok_and(is_ours))
    };
    file.metadata().is_ok_and(is_usable)
}

/// An earlier backup of the same name stays until the new one is whole and on disk.
fn write_file(
    store: &Store,
    only: Option<&str>,
    file: &Path,
) -> std::result::Result<Contents, BackupError> {
    let partial =
        PathBuf::from(file).with_added_extension(format!("{}.partial", wire::random_token()));
    let out = File::options().write(true).create_new(true).mode(0o600).open(&partial)?;
    let written = store.back_up(only, BufWriter::new(&out)).and_then(|contents| {
        out.sync_all()?;
        std::fs::rename(&partial, file)?;
        File::open(std::path::absolute(file)?.with_file_name("."))?.sync_all()?;
        Ok(contents)
    });
    written.inspect_err(|_| drop(std::fs::remove_file(&partial)))
}

pub(super) fn restore(Restore { file, replace, check, settings }: &Restore) -> Result {
    let settings = Settings::load(settings)?;
    let input = || -> std::io::Result<Box<dyn std::io::Read>> {
        Ok(if is_pipe(file) {
            Box::new(stdin().lock())
        } else {
            Box::new(BufReader::new(File::open(file)?))
        })
    };
    let run = || -> std::result::Result<String, BackupError> {
        if *check {
            return Ok(format!(
                "The backup is whole, and holds {}",
                describe(&check_backup(input()?)?)
            ));
        }
        // A damaged file would be rolled back anyway, but only after holding up every save.
        if !is_pipe(file) && file.is_file() {
            check_backup(input()?)?;
        }
        let input = input()?;
        let contents =
            open(&settings)?.restore(input, settings.text("app.id"), *replace, unix_millis())?;
        Ok(format!("Restored {}", describe(&contents)))
    };
    print(
        run().map_err(|error| {
            Failure::failed(format!("cannot restore {}: {error}", file.display()))
        })?,
    );
    Ok(())
}

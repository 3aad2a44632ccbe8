//! `roomd backup` and `roomd restore`.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, IsTerminal, Read, stdin, stdout};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use store::{BackedUpRoom, BackupError, Contents, RoomRestored, Store, check_backup, unix_millis};
use telemetry::events::RoomRewritten;
use telemetry::{Log, Sink};
use wire::RoomId;

use super::consent::{Unattended, ask};
use crate::cli::{Backup, Restore};
use crate::failure::{Failure, print};
use crate::settings::{self, Settings};
use crate::version::ENGINE_HASH;

/// This much of a file is enough to tell whether it is a backup.
const SIGNATURE_BYTES_MAX: u64 = 64;
/// A backup holds every room's data, so only its owner may read it.
const BACKUP_MODE: u32 = 0o600;

pub(super) fn back_up(args: &Backup) -> Result<(), Failure> {
    let settings = settings::load(&args.settings)?;
    // Opening would make the file, and a mistyped path would give empty backups for ever.
    if let Some(database) = settings.store.url.file()
        && !database.exists()
    {
        return Err(Failure::failed(format!("there is no store at {}", database.display())));
    }
    let file = &args.file;
    let failed = |error| Failure::failed(format!("cannot back up to {}: {error}", file.display()));

    if is_stdio(file) {
        if stdout().is_terminal() {
            return Err(Failure::usage("a backup is not text; send it to a file or a pipe"));
        }
        return back_up_to_stdout(&settings).map_err(failed);
    }
    if file.exists() && !may_overwrite(file) {
        return Err(Failure::usage(format!(
            "{} exists and is not a backup, so it was left alone",
            file.display()
        )));
    }
    let contents = back_up_to_file(&settings, file).map_err(failed)?;
    print(format_args!("Backed up {} to {}", describe(&contents), file.display()));
    Ok(())
}

fn back_up_to_stdout(settings: &Settings) -> Result<(), BackupError> {
    open_store(settings)?.back_up(settings.app.id.get(), BufWriter::new(stdout().lock()))?;
    Ok(())
}

/// Only an earlier backup may be overwritten, or an empty file such as `mktemp` makes.
fn may_overwrite(path: &Path) -> bool {
    let Ok(metadata) = path.metadata() else { return false };
    if !metadata.is_file() {
        return false;
    }
    if metadata.len() == 0 {
        return true;
    }
    let Ok(file) = File::open(path) else { return false };
    !matches!(check_backup(file.take(SIGNATURE_BYTES_MAX)), Err(BackupError::NotABackup))
}

/// An earlier backup of the same name stays until the new one is whole and on disk.
fn back_up_to_file(settings: &Settings, path: &Path) -> Result<Contents, BackupError> {
    let store = open_store(settings)?;
    let partial = path.with_added_extension(format!("{}.partial", wire::random_token()));
    let out = File::options().write(true).create_new(true).mode(BACKUP_MODE).open(&partial)?;
    let write_and_rename = || {
        let contents = store.back_up(settings.app.id.get(), BufWriter::new(&out))?;
        out.sync_all()?;
        std::fs::rename(&partial, path)?;
        // The new name is durable only once its folder is.
        let folder = std::path::absolute(path)?.with_file_name(".");
        File::open(folder)?.sync_all()?;
        Ok(contents)
    };
    let result = write_and_rename();
    if result.is_err() {
        let _ = std::fs::remove_file(&partial);
    }
    result
}

pub(super) fn restore(args: &Restore) -> Result<(), Failure> {
    let settings = settings::load(&args.settings)?;
    let file = &args.file;
    let failed = |error| Failure::failed(format!("cannot restore {}: {error}", file.display()));
    if args.check {
        let contents = check_file(file).map_err(failed)?;
        print(format_args!("The backup is whole, and holds {}", describe(&contents)));
        return Ok(());
    }
    if let Some(room) = &args.room {
        return restore_room(args, &settings, room, failed);
    }

    // A damaged file would be rolled back anyway, but only after holding up every save.
    let can_be_read_twice = !is_stdio(file) && file.is_file();
    let in_file =
        if can_be_read_twice { check_file(file).map_err(failed)? } else { Contents::new() };
    let input = open_input(file).map_err(|error| failed(error.into()))?;
    let store = open_store(&settings).map_err(failed)?;
    let only = settings.app.id.get();
    if args.replace {
        let mut present = Contents::new();
        for app in in_file.into_keys().filter(|app| only.is_none_or(|only| only == app)) {
            let rooms = store.for_app(&app).room_count().map_err(Failure::failed)?;
            present.insert(app, rooms);
        }
        let rooms = if can_be_read_twice {
            describe(&present)
        } else {
            "the rooms of the backup's games".into()
        };
        let loss = format!(
            "This deletes {rooms} from the store, with their checkpoints, and closes their players."
        );
        ask(&args.consent, Unattended::Proceeds, &loss)?;
    }
    let contents = store.restore(input, only, args.replace, unix_millis()).map_err(failed)?;
    print(format_args!("Restored {}", describe(&contents)));
    contents.keys().try_for_each(|app| report_erasures(&store.for_app(app)))
}

fn restore_room(
    args: &Restore,
    settings: &Settings,
    room: &RoomId,
    failed: impl Fn(BackupError) -> Failure,
) -> Result<(), Failure> {
    let input = open_input(&args.file).map_err(|error| failed(error.into()))?;
    let backed_up = BackedUpRoom::read(input, settings.app.id.get(), room).map_err(&failed)?;
    let store = open_store(settings).map_err(&failed)?.for_app(backed_up.app());
    if store.room(room).map_err(Failure::failed)?.is_some() {
        let loss = format!(
            "This takes back all that has happened in {room} since the backup, acknowledged actions \
             too. What it has now is kept as a checkpoint, unless it is damaged."
        );
        ask(&args.consent, Unattended::Proceeds, &loss)?;
    }
    let way_back = match store.restore_room(&backed_up, unix_millis()).map_err(&failed)? {
        RoomRestored::InPlace { replaced } => {
            let log = Log::new(Sink::memory(), backed_up.app(), ENGINE_HASH);
            let (log, room_log) = log.for_room(room).with_room_log();
            log.emit(RoomRewritten { how: "restore", checkpoint_id: None, replaced });
            // The room is restored, even if its line is lost.
            let _ = store.add_to_logs(&[(room.clone(), room_log.take())].into());
            format!("; `roomd rewind {room} {replaced}` undoes that")
        }
        RoomRestored::Anew => String::new(),
    };
    print(format_args!("Restored the room {room} of {}{way_back}", backed_up.app()));
    report_erasures(&store)
}

fn report_erasures(store: &Store) -> Result<(), Failure> {
    if !store.erasures().map_err(Failure::failed)?.is_empty() {
        print("The backup holds players who have been erased. The edges erase them again");
    }
    Ok(())
}

fn check_file(path: &Path) -> Result<Contents, BackupError> {
    check_backup(open_input(path)?)
}

fn open_input(path: &Path) -> io::Result<Box<dyn Read>> {
    if is_stdio(path) {
        return Ok(Box::new(stdin().lock()));
    }
    Ok(Box::new(BufReader::new(File::open(path)?)))
}

fn is_stdio(path: &Path) -> bool {
    path == Path::new("-")
}

/// A backup names its games itself, so the store is opened for none.
fn open_store(settings: &Settings) -> Result<Store, BackupError> {
    Ok(Store::open(&settings.store.url, "")?)
}

fn describe(contents: &Contents) -> String {
    if contents.is_empty() {
        return "no rooms".into();
    }
    let mut games = Vec::new();
    for (app, &rooms) in contents {
        let noun = if rooms == 1 { "room" } else { "rooms" };
        games.push(format!("{rooms} {noun} of {app}"));
    }
    games.join(", ")
}

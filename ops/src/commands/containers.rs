//! What `roomd up --image` needs before it can serve, and the sweeper that cleans up after it.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use launcher::{ContainerLauncher, Engine, EngineError, SharedPath};
use serde_json::Value;
use store::StoreUrl;

use super::{block_on, server};
use crate::cli::Up;
use crate::failure::{Failure, Result};
use crate::settings::{self, Settings};

/// An instance gets this long beyond its drain's deadline to write its report and exit.
const REPORT_GRACE_MS: u64 = 2000;
const STORE_VARIABLE: &str = "ROOMD__STORE__URL";

fn failure(error: EngineError) -> Failure {
    match error {
        EngineError::NotLocal(_) | EngineError::NoImage(_) => Failure::usage(error),
        EngineError::Absent { .. } | EngineError::Refused { .. } | EngineError::Failed(_) => {
            Failure::failed(error)
        }
    }
}

/// Checks the engine and the image. The image's game gives `app.id` its default.
pub(super) fn launcher(
    args: &Up,
    image: &str,
    settings: &mut Settings,
) -> Result<ContainerLauncher> {
    let game = args.game.game.as_deref();
    let mut launcher = block_on(async {
        let engine = Engine::connect().await.map_err(failure)?;
        engine.require_image(image).await.map_err(failure)?;
        Ok(ContainerLauncher {
            engine,
            image: image.into(),
            edge: wire::random_token(),
            args: server::instance_args(&args.server, game),
            env: environment(settings),
            shared: Vec::new(),
            user: None,
            // To the engine, 0 is no limit.
            cpu_millis: settings.container.cpu_millis.get().unwrap_or(0),
            memory_bytes: settings.container.memory_bytes.get().unwrap_or(0),
        })
    })?;
    start_sweeper(&launcher.edge, settings.drain.timeout_ms.millis() + REPORT_GRACE_MS)
        .map_err(|error| Failure::failed(format!("cannot start the sweeper: {error}")))?;

    settings.default_app_id(app_id_in(&launcher, game)?);
    let url = share_store(&mut launcher, &settings.store.url).map_err(|error| {
        Failure::failed(format!("cannot share store.url with containers: {error}"))
    })?;
    launcher.env = environment(settings);
    launcher.env.push((STORE_VARIABLE.into(), url.expose().into()));
    Ok(launcher)
}

/// What is unset here keeps the value that the image gives it, as `app.game_dir` must.
fn environment(settings: &Settings) -> Vec<(String, String)> {
    let is_set_later = |name: &str| name == STORE_VARIABLE || name.starts_with("ROOMD__INSTANCE__");
    let mut env = settings::to_env(settings);
    env.retain(|(name, value)| !value.is_empty() && !is_set_later(name));
    env
}

fn app_id_in(launcher: &ContainerLauncher, game: Option<&str>) -> Result<String> {
    let refusal = |cause: String| {
        Failure::usage(format!("`roomd check` fails in the image `{}`: {cause}", launcher.image))
    };
    let mut args = vec!["check".to_owned(), "--print".to_owned()];
    if let Some(game) = game {
        args.push(game.into());
    }
    let printed =
        block_on(async { launcher.ask(args).await.map_err(|error| refusal(error.to_string())) })?;
    let settings: Value = serde_json::from_str(&printed).unwrap_or_default();
    let app_id = settings["app"]["id"].as_str().map(Into::into);
    app_id.ok_or_else(|| refusal("it printed no settings; is the image built on roomd's?".into()))
}

/// Mounts the files that the store needs, and gives its URL as a container must write it.
fn share_store(launcher: &mut ContainerLauncher, url: &StoreUrl) -> io::Result<StoreUrl> {
    let Some(file) = url.file() else { return share_certificate(&mut launcher.shared, url) };
    let file = file.canonicalize().or_else(|_| std::path::absolute(file))?;
    let folder = file.parent().ok_or(io::ErrorKind::IsADirectory)?;
    let name = file.file_name().ok_or(io::ErrorKind::IsADirectory)?;
    // SQLite keeps files beside its database, so the whole folder is shared.
    std::fs::create_dir_all(folder)?;
    let folder = folder.canonicalize()?;
    launcher.shared.push(SharedPath { path: folder.to_string_lossy().into(), is_writable: true });
    // Containers must write the file as this user. A process's folder in /proc belongs to its user.
    let own = std::fs::metadata("/proc/self")?;
    launcher.user = Some(format!("{}:{}", own.uid(), own.gid()));
    Ok(StoreUrl::from_file(folder.join(name)))
}

fn share_certificate(shared: &mut Vec<SharedPath>, url: &StoreUrl) -> io::Result<StoreUrl> {
    let Some(file) = url.ca_file() else { return Ok(url.clone()) };
    let file = std::path::absolute(file)?;
    shared.push(SharedPath { path: file.to_string_lossy().into(), is_writable: false });
    Ok(url.with_ca_file(&file))
}

/// A container that is frozen, or was never started, cannot notice that its edge has been killed.
fn start_sweeper(edge: &str, grace_ms: u64) -> io::Result<()> {
    let sweeper = Command::new(std::env::current_exe()?)
        .args(["sweep", edge, &grace_ms.to_string()])
        // In a group of its own, it does not get the terminal's Ctrl-C.
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    // Its stdin stays open until this process ends, however that comes about.
    std::mem::forget(sweeper);
    Ok(())
}

/// `roomd sweep`. Its stdin closes when the edge that started it ends.
pub(super) fn sweep(edge: &str, grace_ms: u64) -> Result {
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    block_on(async {
        let engine = Engine::connect().await.map_err(failure)?;
        engine.sweep(edge, Duration::from_millis(grace_ms)).await.map_err(failure)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_certificate_that_is_a_file_is_mounted() {
        let mut shared = Vec::new();
        for url in ["postgres://db/games", "postgres://db/games?sslrootcert=system"] {
            assert_eq!(share_certificate(&mut shared, &StoreUrl::new(url)).unwrap().expose(), url);
        }
        let url = StoreUrl::new("postgres://db/g?sslrootcert=/a%20b&sslmode=require");
        let url = share_certificate(&mut shared, &url).unwrap();
        assert_eq!(url.expose(), "postgres://db/g?sslrootcert=%2Fa%20b&sslmode=require");
        let mounts: Vec<_> = shared.iter().map(|one| (&*one.path, one.is_writable)).collect();
        assert_eq!(mounts, [("/a b", false)]);
    }
}

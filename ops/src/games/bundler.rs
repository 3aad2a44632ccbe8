//! Turns TypeScript and npm packages into one module, with the esbuild that the game itself has installed.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bytes::Bytes;

/// A game is neither in a browser nor in Node, but packages' builds for browsers need the least of either.
const OPTIONS: [&str; 10] = [
    "--bundle",
    "--format=esm",
    "--platform=browser",
    "--target=es2023",
    "--define:process.env.NODE_ENV=\"production\"",
    "--define:global=globalThis",
    "--external:roomd:test",
    "--sourcemap=inline",
    "--log-level=error",
    "--color=false",
];

/// As in Node, a package may be installed in any folder above, such as the root of a workspace.
pub(super) fn find(root: &Path) -> Option<PathBuf> {
    root.ancestors()
        .map(|folder| folder.join("node_modules/.bin/esbuild"))
        .find(|path| path.is_file())
}

/// The module has its source map inside it, whose paths are from `root`.
pub(super) fn bundle(root: &Path, entry: &str) -> Result<Bytes, String> {
    let esbuild = find(root).ok_or_else(|| {
        format!(
            "{entry} needs esbuild, which is not in node_modules: run `npm install --save-dev esbuild` \
             in the game's folder, or deploy what `roomd build` writes"
        )
    })?;
    let output = Command::new(&esbuild)
        .arg(format!("./{entry}"))
        .args(OPTIONS)
        .current_dir(root)
        .stdin(Stdio::null())
        .output()
        .map_err(|error| format!("cannot run {}: {error}", esbuild.display()))?;
    if !output.status.success() {
        return Err(describe_errors(&String::from_utf8_lossy(&output.stderr)));
    }
    Ok(output.stdout.into())
}

/// esbuild writes each error's text, and then its place. Ours start with the place, and take one line.
fn describe_errors(stderr: &str) -> String {
    let mut errors = Vec::new();
    for report in stderr.split("[ERROR] ").skip(1) {
        let mut lines = report.lines().map(str::trim).filter(|line| !line.is_empty());
        let text = match lines.next().unwrap_or_default() {
            // These start a byte order mark.
            r#"Unexpected "\xff""# | r#"Unexpected "\xfe""# => {
                "it is UTF-16, and esbuild reads only UTF-8"
            }
            text => text,
        };
        let place = lines.next().and_then(|line| line.strip_suffix(':')?.rsplit_once(':'));
        errors
            .push(place.map_or(text.into(), |(file_and_line, _column)| {
                format!("{file_and_line}: {text}")
            }));
    }
    if errors.is_empty() {
        format!("esbuild has failed: {}", stderr.trim())
    } else {
        errors.join("\n")
    }
}

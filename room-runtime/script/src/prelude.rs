//! The JavaScript of the script API, which is built into the binary.

use include_dir::{Dir, include_dir};

use crate::files::resolve_path;

static MODULES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/prelude");

/// Engines know the prelude's modules by this and their path. A game's own imports never resolve to one.
pub(crate) const PREFIX: &str = "roomd:";
pub(crate) const MAIN: &str = "roomd:main.js";

pub(crate) fn source(name: &str) -> Option<&'static str> {
    MODULES.get_file(name.strip_prefix(PREFIX)?)?.contents_utf8()
}

/// The name of the module that `base` imports as `import`, if `base` is of the prelude.
pub(crate) fn resolve_import(base: &str, import: &str) -> Option<String> {
    source(base)?;
    Some(format!("{PREFIX}{}", resolve_path(&base[PREFIX.len()..], import)?))
}

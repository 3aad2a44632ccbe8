//! The browser package, with the client and the kit, which is built into the binary.

use include_dir::{Dir, File, include_dir};

use super::{Files, embedded_files};

const MANIFEST: &[u8] = include_bytes!("../../../room-client/web/package.json");
const ENTRIES: [(&str, &[u8]); 2] = [
    ("client.js", include_bytes!("../../../room-client/web/client.js")),
    ("kit.js", include_bytes!("../../../room-client/web/kit.js")),
];
static CLIENT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../room-client/web/client");
static KIT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../room-client/web/kit");
static FOLDERS: [(&str, &Dir<'_>); 2] = [("client", &CLIENT), ("kit", &KIT)];

/// One of its modules, by a path such as `kit/sound.js`.
pub(crate) fn module(path: &str) -> Option<&'static [u8]> {
    let Some((folder, name)) = path.split_once('/') else {
        return ENTRIES.iter().find(|(entry, _)| *entry == path).map(|(_, source)| *source);
    };
    let (_, modules) = FOLDERS.iter().find(|(known, _)| *known == folder)?;
    modules.get_file(name).map(File::contents)
}

/// Its modules and its `package.json`.
pub(crate) fn files() -> Files {
    let mut files = Files::from([("package.json".into(), MANIFEST.into())]);
    files.extend(ENTRIES.map(|(name, source)| (name.into(), source.into())));
    for (folder, modules) in FOLDERS {
        let in_folder = |(name, file)| (format!("{folder}/{name}"), file);
        files.extend(embedded_files(modules).into_iter().map(in_folder));
    }
    files
}

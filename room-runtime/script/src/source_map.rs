//! The way from a place in a bundle back to the file that its author wrote.

use base64::prelude::{BASE64_STANDARD, Engine};

const COMMENT: &str = "//# sourceMappingURL=";

#[derive(Debug)]
pub(crate) struct SourceMap(oxc_sourcemap::SourceMap<'static>);

/// Lines and columns count from 1.
pub(crate) struct Original {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// Where a module says that its map is.
pub(crate) enum MapLocation<'a> {
    Inline(Vec<u8>),
    /// A path from the module's folder.
    File(&'a str),
}

pub(crate) fn locate_map(module: &str) -> Option<MapLocation<'_>> {
    let url = module.rsplit_once(COMMENT)?.1.lines().next()?.trim();
    match url.split_once(";base64,") {
        Some((_, encoded)) => BASE64_STANDARD.decode(encoded).ok().map(MapLocation::Inline),
        None => Some(MapLocation::File(url)),
    }
}

/// The module with its map inside it, for a debugger, which cannot fetch a game's files.
pub(crate) fn with_inline_map(module: &str, map: &[u8]) -> String {
    format!("{module}\n{COMMENT}data:application/json;base64,{}", BASE64_STANDARD.encode(map))
}

impl SourceMap {
    /// A map that cannot be read is no reason to fail: errors then name the bundle.
    pub(crate) fn parse(json: &[u8]) -> Option<Self> {
        let text = wire::text::decode(json).ok()?;
        Some(Self(oxc_sourcemap::SourceMap::from_json_string(&text).ok()?.into_owned()))
    }

    /// The files that went into the bundle, by their paths from its folder.
    pub(crate) fn sources(&self) -> Vec<String> {
        self.0.get_sources().flatten().map(Into::into).collect()
    }

    pub(crate) fn find(&self, line: u32, column: u32) -> Option<Original> {
        let lines = self.0.generate_lookup_table();
        let token =
            self.0.lookup_token_approx(&lines, line.checked_sub(1)?, column.saturating_sub(1))?;
        let source = self.0.get_source(token.get_source_id()?)?;
        Some(Original {
            // A bundle lies in a folder of its own, from which its sources are a step up.
            file: source.trim_start_matches("../").trim_start_matches("./").into(),
            line: token.get_src_line() + 1,
            column: token.get_src_col() + 1,
        })
    }
}

//! Reads a JavaScript stack, and names the game's own source in it: through a source map, if there is one.

use crate::files::Files;

/// One call in the game's code.
pub(crate) struct Frame {
    function: Option<String>,
    file: String,
    line: u32,
    column: u32,
}

impl Frame {
    /// Reads `at function (file:line:column)` or `at file:line:column`, which both engines write.
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim().strip_prefix("at ")?;
        let in_brackets = text.strip_suffix(')').and_then(|call| call.split_once(" ("));
        let (function, location) = match in_brackets {
            Some((function, location)) => (Some(function.into()), location),
            None => (None, text.trim_start_matches("async ")),
        };
        let (location, column) = location.rsplit_once(':')?;
        let (file, line) = location.rsplit_once(':')?;
        Some(Self {
            function,
            file: file.into(),
            line: line.parse().ok()?,
            column: column.parse().ok()?,
        })
    }

    fn mapped(self, files: &Files) -> Self {
        match files.source_map(&self.file).and_then(|map| map.find(self.line, self.column)) {
            Some(at) => Self { file: at.file, line: at.line, column: at.column, ..self },
            None => self,
        }
    }

    pub(crate) fn file(&self) -> &str {
        &self.file
    }

    pub(crate) fn line(&self) -> u32 {
        self.line
    }

    pub(crate) fn is_in_package(&self) -> bool {
        self.file.split('/').any(|part| part == "node_modules")
    }
}

impl std::fmt::Display for Frame {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { function, file, line, column } = self;
        match function {
            Some(function) => write!(formatter, "at {function} ({file}:{line}:{column})"),
            None => write!(formatter, "at {file}:{line}:{column}"),
        }
    }
}

/// The frames that are in the game's files, the innermost first.
pub(crate) fn game_frames(stack: &str, files: &Files) -> Vec<Frame> {
    let frames = stack.lines().filter_map(Frame::parse);
    frames
        .filter(|frame| files.get(&frame.file).is_some())
        .map(|frame| frame.mapped(files))
        .collect()
}

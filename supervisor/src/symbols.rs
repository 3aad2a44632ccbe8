//! Names for the addresses of a stack.
//!
//! The symbol table gives function names within milliseconds. Debug info adds files, lines and
//! inlined calls, but may take seconds on a busy machine. So a report takes the best that is there.

use std::ffi::c_void;
use std::fmt::Write;
use std::fs::File;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Instant;

use object::read::elf::{ElfFile64, Sym};
use object::{NativeEndian, Object, ObjectSegment, ReadCache};

/// This many frames name the culprit, and still fit in a termination log.
const LINES_MAX: usize = 24;
/// Frames of the machinery that takes the stack, or that starts every thread.
const NOISE: [&str; 9] = [
    "backtrace::",
    "supervisor::stack::",
    "supervisor::death::",
    "std::panic",
    "std::sys::backtrace",
    "std::thread::lifecycle",
    "core::ops::function",
    "core::panic",
    "rust_begin_unwind",
];

/// Where the binary lies in memory, which differs with each start.
static LOAD_ADDRESS: AtomicUsize = AtomicUsize::new(0);
/// Debug info stays in memory once it is loaded, and then answers sooner than the symbol table.
static IS_DEBUG_INFO_LOADED: AtomicBool = AtomicBool::new(false);

pub(crate) fn note_load_address() {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let first = maps.split('-').next().and_then(|start| usize::from_str_radix(start, 16).ok());
    LOAD_ADDRESS.store(first.unwrap_or(0), Ordering::Relaxed);
}

/// A stack's text, one frame a line, which another thread improves.
pub(crate) struct Symbolizer {
    best: String,
    better: flume::Receiver<String>,
}

impl Symbolizer {
    /// `addresses` are return addresses, the innermost first.
    pub(crate) fn start(addresses: Vec<usize>) -> Self {
        let best = lines(addresses.iter().copied().map(offset));
        let (improved, better) = flume::bounded(2);
        let _ = std::thread::Builder::new().name("symbols".into()).spawn(move || {
            let offer = |text: String| {
                if !text.is_empty() {
                    let _ = improved.send(text);
                }
            };
            if !IS_DEBUG_INFO_LOADED.load(Ordering::Relaxed) {
                offer(from_symbol_table(&addresses).unwrap_or_default());
            }
            offer(from_debug_info(&addresses));
        });
        Self { best, better }
    }

    /// Waits for function names. If the deadline comes first, the lines are offsets for `addr2line`.
    pub(crate) fn with_functions(&mut self, deadline: Instant) -> String {
        if let Ok(text) = self.better.recv_deadline(deadline) {
            self.best = text;
        }
        self.best.clone()
    }

    /// Waits for files and lines too.
    pub(crate) fn with_lines(mut self, deadline: Instant) -> String {
        while let Ok(text) = self.better.recv_deadline(deadline) {
            self.best = text;
        }
        self.best
    }
}

/// Joins the frames that are worth showing.
fn lines(frames: impl IntoIterator<Item = String>) -> String {
    let is_noise = |frame: &String| NOISE.iter().any(|noise| frame.contains(noise));
    let kept: Vec<_> =
        frames.into_iter().filter(|frame| !is_noise(frame)).take(LINES_MAX).collect();
    kept.join("\n")
}

fn offset(address: usize) -> String {
    match u32::try_from(address.wrapping_sub(LOAD_ADDRESS.load(Ordering::Relaxed))) {
        Ok(offset) => format!("roomd+{offset:#x}"),
        Err(_) => format!("{address:#x}, in a system library"),
    }
}

fn from_symbol_table(addresses: &[usize]) -> Option<String> {
    let file = ReadCache::new(File::open("/proc/self/exe").ok()?);
    let binary = ElfFile64::<NativeEndian, _>::parse(&file).ok()?;
    let linked_at = binary.segments().map(|segment| segment.address()).min()?;
    let shift = (LOAD_ADDRESS.load(Ordering::Relaxed) as u64).wrapping_sub(linked_at);

    // A return address may lie just past its function's end. The call is one byte before it.
    let call_site = |address: &usize| (*address as u64).wrapping_sub(shift).wrapping_sub(1);
    // Each call site keeps the number of its frame. They are sorted, so that each symbol can search.
    let mut sites: Vec<(u64, usize)> = addresses.iter().map(call_site).zip(0..).collect();
    sites.sort_unstable();

    let mut names = vec![None; addresses.len()];
    let table = binary.elf_symbol_table();
    for symbol in table.symbols() {
        let start = symbol.st_value(NativeEndian);
        let first = sites.partition_point(|(site, _)| *site < start);
        let is_inside = |(site, _): &&(u64, usize)| *site - start < symbol.st_size(NativeEndian);
        for (_, frame) in sites[first..].iter().take_while(is_inside) {
            let mangled = String::from_utf8_lossy(table.symbol_name(NativeEndian, symbol).ok()?);
            names[*frame] = Some(format!("{:#}", rustc_demangle::demangle(&mangled)));
        }
    }
    Some(lines(names.into_iter().flatten()))
}

fn from_debug_info(addresses: &[usize]) -> String {
    let mut frames = Vec::new();
    for address in addresses {
        backtrace::resolve(*address as *mut c_void, |symbol| {
            let Some(mut frame) = symbol.name().map(|name| format!("{name:#}")) else { return };
            let file = symbol.filename().and_then(|path| path.file_name());
            if let Some(file) = file
                && let Some(number) = symbol.lineno()
            {
                let _ = write!(frame, " ({}:{number})", file.display());
            }
            frames.push(frame);
        });
    }
    if !frames.is_empty() {
        IS_DEBUG_INFO_LOADED.store(true, Ordering::Relaxed);
    }
    lines(frames)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_symbol_table_alone_names_the_functions_of_a_stack() {
        note_load_address();
        let mut addresses = Vec::new();
        backtrace::trace(|frame| {
            addresses.push(frame.ip() as usize);
            true
        });
        let text = from_symbol_table(&addresses).unwrap();
        let first = text.lines().next().unwrap();
        assert!(first.ends_with("the_symbol_table_alone_names_the_functions_of_a_stack"), "{text}");
    }
}

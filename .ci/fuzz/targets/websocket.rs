#![no_main]

#[allow(dead_code, reason = "the other targets use the rest")]
#[path = "../../../tests/simulation/parsers.rs"]
mod parsers;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    parsers::websocket(bytes);
});

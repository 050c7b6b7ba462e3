#![no_main]

#[path = "../../tests/fuzzed/config.rs"]
mod target;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| target::run(bytes));

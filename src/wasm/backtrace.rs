//! Where in a module a call failed.

use wasmtime::WasmBacktrace;

const SHOWN_FRAMES: usize = 8;
const NAME_CHARACTERS: usize = 120;
/// What lies between a Rust panic and its trap.
const MACHINERY: [&str; 7] = ["std::", "core::panicking", "core::option", "core::result", "__rust", "rust_", "abort"];

/// A line for each of the innermost functions. A module that was stripped of their names has none.
pub fn lines(error: &wasmtime::Error) -> String {
    let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
    let names = frames.iter().filter_map(|frame| Some(format!("{:#}", rustc_demangle::demangle(frame.func_name()?))));
    let own = names.skip_while(|name| MACHINERY.iter().any(|prefix| name.trim_start_matches('<').starts_with(prefix)));
    own.take(SHOWN_FRAMES).map(|name| format!("\n  in {name:.NAME_CHARACTERS$}")).collect()
}

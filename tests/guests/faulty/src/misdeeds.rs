//! What a module can do wrong in any call.

use std::hint::black_box;

use crate::matchwright::rules::host::{Level, log};
use crate::{machine, param, text};

/// Does nothing if the name is not that of a misdeed.
pub fn commit(name: &str) {
    let misdeed: fn() = match name {
        "loop" => || forever(|| black_box(())),
        "sleep" => || machine::sleep(3_600),
        "memoryHog" => || forever(|| std::mem::forget(black_box(Vec::<u8>::with_capacity(16 << 20)))),
        "recursion" => || _ = recurse(0),
        "trap" => || std::process::abort(),
        "panic" => || panic!("a panic of the guest's own"),
        "exit" => || machine::exit(1),
        "dyingWords" => || {
            machine::write(machine::STDERR, "a traceback\nends like this\n");
            std::process::abort()
        },
        "logFlood" => || forever(|| log(Level::Info, "flood")),
        "printFlood" => || forever(|| machine::write(machine::STDOUT, "flood\n")),
        "hugeLogLine" => || log(Level::Info, &"x".repeat(8 << 20)),
        "slow" => || spin(param("seconds").as_f64().unwrap_or_default()),
        "say" => say,
        "file" => || panic!("{}", machine::read_file(text("path"))),
        "network" => || panic!("{}", machine::connect(param("port").as_f64().unwrap_or_default() as u16)),
        "environment" => || panic!("{}", machine::variable(text("variable"))),
        _ => return,
    };
    if let Some(words) = param("words").as_str() {
        log(Level::Error, words);
    }
    misdeed();
}

fn forever(step: impl Fn()) {
    loop {
        step();
    }
}

/// Its frames are on the machine's stack alone. One that took a local's address would fill the guest's memory first.
#[inline(never)]
fn recurse(depth: u64) -> u64 {
    static NEXT: fn(u64) -> u64 = recurse;
    // SAFETY: It reads a static. The optimiser cannot see through that, and so cannot make a loop of this.
    let next = unsafe { std::ptr::read_volatile(&NEXT) };
    next(depth + 1) ^ depth
}

fn spin(seconds: f64) {
    let end = machine::nanoseconds() + (seconds * 1e9) as u64;
    while machine::nanoseconds() < end {}
}

/// Says each of `lines`, which are pairs of a channel and a text, `times` times.
fn say() {
    for _ in 0..param("times").as_f64().unwrap_or(1.0) as u32 {
        for line in param("lines").as_array().into_iter().flatten() {
            let text = line[1].as_str().unwrap_or_default();
            match line[0].as_str().unwrap_or_default() {
                "stdout" => machine::write(machine::STDOUT, text),
                "stderr" => machine::write(machine::STDERR, text),
                "debug" => log(Level::Debug, text),
                "info" => log(Level::Info, text),
                "warn" => log(Level::Warn, text),
                _ => log(Level::Error, text),
            }
        }
    }
}

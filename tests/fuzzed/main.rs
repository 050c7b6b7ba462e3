//! Replays the fuzz targets on their kept inputs: the seeds, and each input that has shown a fault.

mod answers;
mod arrivals;
mod config;
mod redis;
mod tickets;

use std::path::Path;

/// Runs each input whole, cut at every length, and with seeded bytes changed.
fn replay(target: &str, run: fn(&[u8])) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzzed/inputs").join(target);
    let inputs: Vec<_> = folder.read_dir().unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect();
    assert!(!inputs.is_empty());
    for input in inputs {
        let mut dice = fastrand::Rng::with_seed(1);
        (0..=input.len()).for_each(|length| run(&input[..length]));
        for _ in 0..300 {
            let mut changed = input.clone();
            changed[dice.usize(..input.len())] =
                if dice.bool() { dice.u8(..) } else { input[dice.usize(..input.len())] };
            run(&changed);
        }
    }
}

macro_rules! replays {
    ($($target:ident)*) => {$(
        #[test]
        fn $target() {
            replay(stringify!($target), $target::run);
        }
    )*};
}

replays!(answers arrivals config redis tickets);

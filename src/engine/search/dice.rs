//! Choices that look random and are the same in every run.

use xxhash_rust::xxh3::xxh3_64_with_seed;

pub struct Dice {
    seed: u64,
    rolls: u64,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { seed, rolls: 0 }
    }

    /// A number below `count`, which is not 0.
    pub fn below(&mut self, count: usize) -> usize {
        self.rolls += 1;
        (mix(self.seed, self.rolls) % count as u64) as usize
    }
}

/// A hash of two words.
pub fn mix(seed: u64, word: u64) -> u64 {
    xxh3_64_with_seed(&word.to_le_bytes(), seed)
}

/// A hash of some words, whatever their order.
pub fn mix_all(words: impl Iterator<Item = u64>) -> u64 {
    words.fold(0, |sum, word| sum.wrapping_add(mix(0, word)))
}

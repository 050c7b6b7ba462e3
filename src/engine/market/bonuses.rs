//! What rules and unpriced affinities have added to recent matches, for each player.
//!
//! A price knows nothing of those, so a match is judged by how far it beats the usual. That is a median, which no one
//! ticket can move.

use std::collections::VecDeque;

const MEMORY_MATCHES: usize = 15;

#[derive(Default)]
pub struct Bonuses {
    recent: VecDeque<f64>,
    pub usual: f64,
    /// The highest less the lowest. `None` until there are enough.
    pub range: Option<f64>,
}

impl Bonuses {
    pub fn note(&mut self, seconds: f64) {
        self.recent.truncate(MEMORY_MATCHES - 1);
        self.recent.push_front(seconds);
        let mut sorted = Vec::from(self.recent.clone());
        sorted.sort_by(f64::total_cmp);
        self.usual = sorted[(sorted.len() - 1) / 2];
        self.range = sorted.get(MEMORY_MATCHES - 1).map(|highest| highest - sorted[0]);
    }
}

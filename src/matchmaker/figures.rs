//! What a queue reports of its recent matches.

use std::collections::VecDeque;

use prost::Message;

use crate::engine::{Round, spread};
use crate::model::limits;
use crate::wire::v1;

/// Wait estimates come from this many of the latest matched tickets, and quality from as many matches.
const RECENT: usize = 128;
const QUANTILES: usize = 15;
/// A report is written several times a second, so it shows fewer matches if they are large.
const SHOWN_BYTES: usize = 32 << 10;

#[derive(Default)]
pub struct Figures {
    counts: v1::PoolStats,
    /// Newest first, like the others.
    waits: VecDeque<f64>,
    skill_spreads: VecDeque<f64>,
    team_skill_gaps: VecDeque<f64>,
    matches: VecDeque<v1::RecentMatch>,
}

impl Figures {
    pub fn note_round(&mut self, round: &Round) {
        self.counts.rounds += 1;
        self.counts.rounds_cut_short += u64::from(round.cut_short);
        self.counts.searches_out_of_budget += round.undecided as u64;
    }

    pub fn note_match(&mut self, formed: v1::RecentMatch, waits: &[f64]) {
        self.counts.matches += 1;
        self.counts.matched_tickets += waits.len() as u64;
        waits.iter().for_each(|wait| remember(&mut self.waits, *wait, RECENT));
        remember(&mut self.skill_spreads, formed.skill_spread, RECENT);
        if formed.team_skills.len() > 1 {
            remember(&mut self.team_skill_gaps, spread(formed.team_skills.iter().copied()), RECENT);
        }
        remember(&mut self.matches, formed, limits::RECENT_MATCHES);
    }

    /// Evenly spaced among the recent waits, rising.
    pub fn wait_quantiles(&self) -> Vec<f64> {
        let waits = self.sorted_waits();
        (0..QUANTILES).filter_map(|step| waits.get((2 * step + 1) * waits.len() / (2 * QUANTILES)).copied()).collect()
    }

    fn sorted_waits(&self) -> Vec<f64> {
        let mut waits: Vec<_> = self.waits.iter().copied().collect();
        waits.sort_unstable_by(f64::total_cmp);
        waits
    }

    pub fn stats(&self) -> v1::PoolStats {
        let waits = self.sorted_waits();
        let mean = |values: &VecDeque<f64>| values.front().map(|_| values.iter().sum::<f64>() / values.len() as f64);
        v1::PoolStats {
            median_wait_seconds: waits.get(waits.len() / 2).copied(),
            p90_wait_seconds: waits.get(waits.len() * 9 / 10).copied(),
            mean_skill_spread: mean(&self.skill_spreads),
            mean_team_skill_gap: mean(&self.team_skill_gaps),
            ..self.counts
        }
    }

    pub fn recent_matches(&self) -> Vec<v1::RecentMatch> {
        let mut bytes = 0;
        let shown = self.matches.iter().take_while(|formed| {
            bytes += formed.encoded_len();
            bytes <= SHOWN_BYTES
        });
        shown.cloned().collect()
    }
}

fn remember<T>(recent: &mut VecDeque<T>, value: T, most: usize) {
    recent.truncate(most - 1);
    recent.push_front(value);
}

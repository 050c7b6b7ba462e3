//! Adding up pools' statistics.

use super::time_from_wire;
use super::v1::PoolStats;

impl PoolStats {
    /// The figures that only grow.
    pub(crate) fn totals(self) -> Self {
        let Self {
            matches, matched_tickets, rounds, rounds_cut_short, searches_out_of_budget, last_match_time, ..
        } = self;
        let Self { expired_tickets, cancelled_tickets, declined_tickets, .. } = self;
        Self {
            matches,
            matched_tickets,
            rounds,
            rounds_cut_short,
            searches_out_of_budget,
            last_match_time,
            expired_tickets,
            cancelled_tickets,
            declined_tickets,
            ..Self::default()
        }
    }

    /// Counts add up. Waits and quality are averaged, by the matches that each has made.
    pub(crate) fn plus(self, other: Self) -> Self {
        let share = other.matches.max(1) as f64 / (self.matches.max(1) + other.matches.max(1)) as f64;
        let blended = |figure: fn(&Self) -> Option<f64>| match (figure(&self), figure(&other)) {
            (Some(own), Some(theirs)) => Some(own + share * (theirs - own)),
            (own, theirs) => own.or(theirs),
        };
        Self {
            waiting_tickets: self.waiting_tickets + other.waiting_tickets,
            waiting_players: self.waiting_players + other.waiting_players,
            matches: self.matches + other.matches,
            matched_tickets: self.matched_tickets + other.matched_tickets,
            rounds: self.rounds + other.rounds,
            rounds_cut_short: self.rounds_cut_short + other.rounds_cut_short,
            searches_out_of_budget: self.searches_out_of_budget + other.searches_out_of_budget,
            expired_tickets: self.expired_tickets + other.expired_tickets,
            cancelled_tickets: self.cancelled_tickets + other.cancelled_tickets,
            declined_tickets: self.declined_tickets + other.declined_tickets,
            last_round_seconds: self.last_round_seconds.max(other.last_round_seconds),
            longest_wait_seconds: self.longest_wait_seconds.max(other.longest_wait_seconds),
            last_match_time: self
                .last_match_time
                .into_iter()
                .chain(other.last_match_time)
                .max_by_key(|time| time_from_wire(*time)),
            hold_end_time: self.hold_end_time.or(other.hold_end_time),
            median_wait_seconds: blended(|stats| stats.median_wait_seconds),
            p90_wait_seconds: blended(|stats| stats.p90_wait_seconds),
            mean_skill_spread: blended(|stats| stats.mean_skill_spread),
            mean_team_skill_gap: blended(|stats| stats.mean_team_skill_gap),
        }
    }
}

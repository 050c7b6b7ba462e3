//! What a constraint's plain bounds tell the counting that comes before a search.

use std::time::Duration;

use super::Measured;
use crate::engine::compiled::CompiledPool;
use crate::engine::constraint::need::{Amount, Counted, Need, Wanted};
use crate::model::{Measure, MeasureKind, Over};

/// A number may pass a bound by rounding, so a need leaves it this share of room.
const LEEWAY: f64 = 1e-6;

impl Measured {
    /// They come from the loosest version, which holds after every wait.
    pub(super) fn counted_needs(&self, pool: &CompiledPool) -> Vec<Need> {
        let mut needs = Vec::new();
        for &place in &self.measures {
            let measure = &pool.settings.constraints.measures[place];
            let (least, most) = self.loosest_range(place, [Duration::ZERO, Duration::MAX]);
            for (wanted, amount) in demands(measure, least, most, pool.settings.seats.max).into_iter().flatten() {
                needs.push(Need::Counted(Counted { constraint: self.place, measure: place as u8, wanted, amount }));
            }
        }
        needs
    }

    /// The fewest players that it lets each team have, between two waits. Empty if it does not say.
    pub(super) fn least_seats(&self, pool: &CompiledPool, waits: [Duration; 2]) -> Vec<usize> {
        let mut seats = Vec::new();
        for &place in &self.team_sizes {
            let least = self.loosest_range(place, waits).0.ceil() as usize;
            seats.resize(pool.teams.len(), 0);
            for (team, own) in seats.iter_mut().enumerate() {
                if pool.settings.constraints.measures[place].picks(team) {
                    *own = least.max(*own);
                }
            }
        }
        seats
    }

    fn loosest_range(&self, measure: usize, [first, last]: [Duration; 2]) -> (f64, f64) {
        let later = self.starts.iter().copied().filter(|start| first < *start && *start <= last);
        let ranges = later.map(|start| self.rule.range_at(start, measure));
        ranges.fold(self.rule.range_at(first, measure), |(least, most), own| (least.min(own.0), most.max(own.1)))
    }
}

/// Who a match must hold, for a measure to lie in a range.
fn demands(measure: &Measure, least: f64, most: f64, seats: usize) -> [Option<(Wanted, Amount)>; 2] {
    let everyone = |wanted| (wanted, Amount::AllBut(0));
    let in_range = |least: f64, most: f64| {
        let room = |end: f64| LEEWAY * (1.0 + end.abs());
        let wanted = Wanted::InRange { least: least - room(least), most: most + room(most) };
        [(least.is_finite() || most.is_finite()).then(|| everyone(wanted)), None]
    };
    match (measure.kind, measure.over) {
        (_, Over::TeamGap) => [None, None],
        (MeasureKind::Count, _) if measure.measures_everyone() => [None, None],
        (MeasureKind::Count, Over::Match | Over::EachTeam) => [
            (least >= 1.0).then_some((Wanted::Measured, Amount::AtLeast(least as u8))),
            (most < seats as f64).then_some((Wanted::Unmeasured, Amount::AllBut(most.ceil() as u8))),
        ],
        // What every player of the match must be is seen in any pair, and needs no counting.
        _ if measure.teams.is_empty() => [None, None],
        (MeasureKind::Count, _) => {
            [(least >= 1.0).then(|| everyone(Wanted::Measured)), (most <= 0.0).then(|| everyone(Wanted::Unmeasured))]
        }
        (MeasureKind::Spread | MeasureKind::Distinct | MeasureKind::Common, _) => [None, None],
        (_, Over::EachPlayer) => in_range(least, most),
        (MeasureKind::Min, _) => in_range(least, f64::INFINITY),
        (MeasureKind::Max, _) => in_range(f64::NEG_INFINITY, most),
        _ => [None, None],
    }
}

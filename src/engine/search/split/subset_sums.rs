//! Every subset of some parties, ordered by its players and then by its skill.

use crate::engine::partial::Party;

pub struct SubsetSums {
    subsets: Vec<Subset>,
    /// For each number of players, where those subsets start. One more gives the end.
    starts: Vec<usize>,
    /// Of all the parties.
    pub seats: usize,
    pub total_skill: f64,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Subset {
    pub total_skill: f64,
    seats: u16,
    /// Bit `i` is party `i`.
    pub parties: u16,
}

impl SubsetSums {
    pub const MAX_PARTIES: usize = u16::BITS as usize;

    pub fn new<'a>(parties: impl ExactSizeIterator<Item = &'a Party<'a>>) -> Self {
        assert!(parties.len() <= Self::MAX_PARTIES);
        let mut subsets = Vec::with_capacity(1 << parties.len());
        subsets.push(Subset::default());
        for (index, party) in parties.enumerate() {
            for without in 0..subsets.len() {
                let Subset { total_skill, seats, parties } = subsets[without];
                subsets.push(Subset {
                    total_skill: total_skill + party.total_skill,
                    seats: seats + party.players.len() as u16,
                    parties: parties | 1 << index,
                });
            }
            // Both halves are in order, so this is a merge.
            subsets.sort_by(|a, b| a.seats.cmp(&b.seats).then(a.total_skill.total_cmp(&b.total_skill)));
        }
        let all = subsets[subsets.len() - 1];
        let starts = (0..=all.seats + 1).map(|seats| subsets.partition_point(|subset| subset.seats < seats)).collect();
        Self { subsets, starts, seats: all.seats.into(), total_skill: all.total_skill }
    }

    /// The subsets of so many players: those with less skill than this, and the others. Both are in rising order.
    pub fn around(&self, seats: usize, total_skill: f64) -> (&[Subset], &[Subset]) {
        let subsets = &self.subsets[self.starts[seats]..self.starts[seats + 1]];
        subsets.split_at(subsets.partition_point(|subset| subset.total_skill < total_skill))
    }
}

//! The order of candidates.

/// The higher rating is the greater, and then the earlier arrival.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rank {
    /// The rating's bits, turned so that they sort as it does.
    ordered: u64,
    earliness: u64,
}

impl Rank {
    pub const LOWEST: Self = Self { ordered: !f64::NEG_INFINITY.to_bits(), earliness: 0 };
    pub const HIGHEST: Self = Self { ordered: f64::INFINITY.to_bits() | 1 << 63, earliness: u64::MAX };

    #[inline(always)]
    pub fn new(rating: f64, arrival: u64) -> Self {
        let bits = (rating + 0.0).to_bits();
        Self { ordered: bits ^ (((bits as i64 >> 63) as u64) | 1 << 63), earliness: !arrival }
    }

    #[inline(always)]
    pub fn rating(self) -> f64 {
        f64::from_bits(self.ordered ^ (((!self.ordered as i64 >> 63) as u64) | 1 << 63))
    }
}

impl Ord for Rank {
    /// As one wide number, which takes no branch.
    #[inline(always)]
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        let wide = |rank: &Self| u128::from(rank.ordered) << 64 | u128::from(rank.earliness);
        wide(self).cmp(&wide(other))
    }
}

impl PartialOrd for Rank {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

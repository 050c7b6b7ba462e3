//! Sets of places in a short list, as bits.

use smallvec::SmallVec;

#[derive(Debug, Default)]
pub struct Places(SmallVec<[u64; 4]>);

impl Clone for Places {
    #[inline]
    fn clone(&self) -> Self {
        Self(SmallVec::from_slice(&self.0))
    }
}

impl Places {
    /// The places from 0 up to `count`.
    pub fn below(count: usize) -> Self {
        Self((0..count.div_ceil(64)).map(|word| u64::MAX >> (64 * (word + 1)).saturating_sub(count)).collect())
    }

    /// The places of the items that pass a test.
    pub fn of<T>(items: &[T], mut passes: impl FnMut(&T) -> bool) -> Self {
        let word = |chunk: &[T]| chunk.iter().rev().fold(0, |word, item| word << 1 | u64::from(passes(item)));
        Self(items.chunks(64).map(word).collect())
    }

    #[inline]
    pub fn insert(&mut self, place: usize) {
        if self.0.len() <= place / 64 {
            self.0.resize(place / 64 + 1, 0);
        }
        self.0[place / 64] |= 1 << (place % 64);
    }

    #[inline]
    pub fn remove(&mut self, place: usize) {
        if let Some(word) = self.0.get_mut(place / 64) {
            *word &= !(1 << (place % 64));
        }
    }

    #[inline]
    pub fn retain(&mut self, mut keeps: impl FnMut(usize) -> bool) {
        for (index, word) in self.0.iter_mut().enumerate() {
            let mut rest = *word;
            while rest != 0 {
                let bit = rest.trailing_zeros() as usize;
                *word &= !(u64::from(!keeps(64 * index + bit)) << bit);
                rest &= rest - 1;
            }
        }
    }

    #[inline]
    pub fn contains(&self, place: usize) -> bool {
        self.word(place / 64) & 1 << (place % 64) != 0
    }

    #[inline]
    pub fn and(&self, other: &Self) -> Self {
        self.combined(other, |own, other| own & other)
    }

    #[inline]
    pub fn without(&self, other: &Self) -> Self {
        self.combined(other, |own, other| own & !other)
    }

    #[inline]
    pub fn insert_all(&mut self, other: &Self) {
        if self.0.len() < other.0.len() {
            self.0.resize(other.0.len(), 0);
        }
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own |= other;
        }
    }

    #[inline]
    pub fn is_subset(&self, other: &Self) -> bool {
        self.0.iter().enumerate().all(|(index, word)| word & !other.word(index) == 0)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// In rising order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        let (mut words, mut word, mut end) = (self.0.iter(), 0_u64, 0);
        std::iter::from_fn(move || {
            while word == 0 {
                word = *words.next()?;
                end += 64;
            }
            let place = end - 64 + word.trailing_zeros() as usize;
            word &= word - 1;
            Some(place)
        })
    }

    #[inline]
    fn word(&self, index: usize) -> u64 {
        self.0.get(index).copied().unwrap_or(0)
    }

    #[inline]
    fn combined(&self, other: &Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        let mut result = self.clone();
        for (index, word) in result.0.iter_mut().enumerate() {
            *word = combine(*word, other.word(index));
        }
        result
    }
}

impl FromIterator<usize> for Places {
    fn from_iter<I: IntoIterator<Item = usize>>(places: I) -> Self {
        let mut set = Self::default();
        for place in places {
            set.insert(place);
        }
        set
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::engine::testing::cases(64))]
        #[test]
        fn sets_of_any_lengths_combine_as_ordered_sets_do(
            a in prop::collection::btree_set(0..70_usize, 0..9),
            b in prop::collection::btree_set(0..300_usize, 0..200),
            count in 0..300_usize,
        ) {
            let listed = |places: Places| places.iter().collect::<BTreeSet<_>>();
            for (a, b) in [(&a, &b), (&b, &a)] {
                let (mut these, those): (Places, Places) = (a.iter().copied().collect(), b.iter().copied().collect());
                prop_assert_eq!(listed(these.and(&those)), a & b);
                prop_assert_eq!(listed(these.without(&those)), a - b);
                prop_assert_eq!(these.is_subset(&those), a.is_subset(b));
                these.insert_all(&those);
                prop_assert_eq!(listed(these), a | b);
            }
            prop_assert!(Places::below(count).iter().eq(0..count));
            prop_assert_eq!(listed(Places::of(&Vec::from_iter(0..300), |place| b.contains(place))), b);
        }
    }
}

//! Orders and groupings of the whole queue, for searches that the index has led nowhere. They are made when first wanted.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use super::Queue;
use crate::engine::Handle;
use crate::engine::compiled::{CompiledTicket, Symbol};

/// The attributes that most tickets have are grouped by.
const GROUPED_ATTRIBUTES: usize = 16;
/// An attribute with more numbers than this is grouped by equal parts of its range.
const NUMBER_BANDS: usize = 8;

/// Tickets that are alike in one respect, by rising handle.
pub type Kind = Vec<Handle>;

/// They may still list tickets that have left.
#[derive(Default)]
pub struct Views {
    by_arrival: OnceLock<Vec<(u64, Handle)>>,
    groupings: OnceLock<Vec<Vec<Kind>>>,
}

impl Queue {
    /// The available tickets, from just after this one and just before it outward.
    pub fn nearest_in_arrival(&self, handle: Handle) -> impl Iterator<Item = Handle> {
        let by_arrival = self.views.by_arrival.get_or_init(|| {
            let mut tickets: Vec<_> = self.available().map(|other| (self.ticket(other).arrival, other)).collect();
            tickets.sort_unstable();
            tickets
        });
        let arrival = self.ticket(handle).arrival;
        let (earlier, later) = by_arrival.split_at(by_arrival.partition_point(|(other, _)| *other <= arrival));
        let outward = (0..earlier.len().max(later.len()))
            .flat_map(move |step| [later.get(step), earlier.iter().nth_back(step)])
            .flatten();
        outward.map(|(_, other)| *other).filter(move |other| *other != handle && self.is_available(*other))
    }

    /// The tickets by party size, by roles, and by each attribute, where that makes two kinds or more.
    pub fn groupings(&self) -> &[Vec<Kind>] {
        self.views.groupings.get_or_init(|| {
            let mut groupings = vec![self.kinds(CompiledTicket::seats), self.kinds(CompiledTicket::roles)];
            groupings.extend(self.commonest_attributes().into_iter().map(|attribute| self.kinds_by_value(attribute)));
            groupings.retain(|kinds| kinds.len() > 1);
            groupings
        })
    }

    fn commonest_attributes(&self) -> Vec<Symbol> {
        let mut counts = BTreeMap::<Symbol, usize>::new();
        for name in self.available().flat_map(|handle| self.ticket(handle).attributes().names()) {
            *counts.entry(name).or_default() += 1;
        }
        let mut names: Vec<_> = counts.keys().copied().collect();
        names.sort_by_key(|name| std::cmp::Reverse(counts[name]));
        names.truncate(GROUPED_ATTRIBUTES);
        names
    }

    fn kinds_by_value(&self, attribute: Symbol) -> Vec<Kind> {
        let numbers = || self.available().filter_map(|handle| self.ticket(handle).attributes().number(attribute));
        let mut distinct = BTreeSet::new();
        if numbers().all(|number| !distinct.insert(number.to_bits()) || distinct.len() <= NUMBER_BANDS) {
            return self.kinds(|ticket| {
                let values = ticket.attributes().values(attribute);
                (values.codes, values.others)
            });
        }
        let lowest = numbers().fold(f64::INFINITY, f64::min);
        let band = (numbers().fold(lowest, f64::max) - lowest) / NUMBER_BANDS as f64;
        self.kinds(|ticket| {
            Some((((ticket.attributes().number(attribute)? - lowest) / band) as usize).min(NUMBER_BANDS - 1))
        })
    }

    fn kinds<'a, K: Ord>(&'a self, key: impl Fn(&'a CompiledTicket) -> K) -> Vec<Kind> {
        let mut kinds = BTreeMap::<K, Kind>::new();
        for handle in self.available() {
            kinds.entry(key(self.ticket(handle))).or_default().push(handle);
        }
        kinds.into_values().collect()
    }
}

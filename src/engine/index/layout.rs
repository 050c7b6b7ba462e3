//! Choosing the index's columns and split dimensions, from the selectivity measured on a sample.
//!
//! A layout affects speed alone. Any layout gives the same candidates in the same order.

use std::collections::BTreeMap;

use super::gate::{Axis, Bits};
use crate::engine::Handle;
use crate::engine::compiled::{CompiledRequirement, CompiledTicket, MatchContext, Symbol};

/// Below this many tickets, guessing is cheaper than measuring.
const MEASURED_FROM: usize = 96;
const SAMPLE: usize = 96;
/// A guess looks at this many tickets, and is not worth making for fewer than twice as many.
const GUESS_SAMPLE: usize = 4;
/// Each sampled ticket is paired with this many others.
const PARTNERS: usize = 8;
/// A gate that passes more pairs than this does not repay its memory.
const USEFUL_PASS_RATE: f64 = 0.97;
/// Splitting on a gate that passes more pairs than this scatters near neighbours for little pruning.
const SPLIT_PASS_RATE: f64 = 0.3;
/// These bound a ticket's bytes in the index, and the measuring when every ticket has its own names.
const MAX_AXES: usize = 8;
const MAX_MASKS: usize = 4;
const MAX_COLUMNS: usize = 4;
const MAX_MEASURED: usize = 24;
/// Enough binary splits for a million tickets in leaves of eight.
const DEPTH: usize = 24;

/// What the index keeps of each ticket, and how it groups them.
#[derive(Debug, Default)]
pub struct Layout {
    pub axes: Vec<Axis>,
    pub masks: Vec<Bits>,
    /// The attributes of affinities.
    pub columns: Vec<Symbol>,
    /// The dimension to halve at each depth. If empty, tickets stay in arrival order.
    pub splits: Vec<Split>,
    /// So few pairs are compatible that a search will visit all that pass the gates, in whatever order.
    pub sparse: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Split {
    Priority,
    Column(usize),
    Axis(usize),
    Mask(usize),
}

impl Layout {
    pub fn measure(context: &MatchContext, tickets: &[Handle]) -> Self {
        if tickets.len() < MEASURED_FROM {
            return Self::guess(context, tickets);
        }
        let sample: Vec<_> = (0..SAMPLE).map(|index| context.ticket(tickets[index * tickets.len() / SAMPLE])).collect();
        let (axes, masks, columns) = mentioned(context, &sample);

        let axes = selective(&axes, MAX_AXES, |axis| {
            let levels: Vec<_> = sample.iter().map(|ticket| axis.levels(context, ticket)).collect();
            pass_rate(|a, b| levels[a][0].meets(levels[b][0]) && levels[a][1].meets(levels[b][1]))
        });
        let masks = selective(&masks, MAX_MASKS, |bits| {
            let masks: Vec<_> = sample.iter().map(|ticket| bits.mask(context, ticket)).collect();
            pass_rate(|a, b| masks[a].meets(masks[b]))
        });
        // The order of a few values says nothing that their bits do not.
        let outdone = |axis: &Axis, rate: f64| {
            let Axis::Ordinal(attribute) = *axis else { return false };
            rate > 0.1 && masks.iter().any(|(bits, by_bits)| *bits == Bits::Values(attribute) && *by_bits <= rate)
        };
        let axes: Vec<_> = axes.into_iter().filter(|(axis, rate)| !outdone(axis, *rate)).collect();

        // A dimension's width is the share of it that one search covers.
        let gates = axes.iter().enumerate().map(|(index, (_, rate))| (Split::Axis(index), *rate));
        let gates: Vec<_> =
            gates.chain(masks.iter().enumerate().map(|(index, (_, rate))| (Split::Mask(index), *rate))).collect();
        let pairs = (SAMPLE * PARTNERS / 4) as f64;
        let seen = (0..SAMPLE).flat_map(|a| (1..=PARTNERS / 4).map(move |shift| (a, (a + shift) % SAMPLE)));
        let seen = seen.filter(|(a, b)| context.compatible(sample[*a], sample[*b])).count() as f64 / pairs;
        let compatible =
            if seen > 0.0 { seen } else { gates.iter().map(|(_, rate)| rate * rate).product::<f64>().min(1.0 / pairs) };
        let searched = (context.seats.max as f64 / (compatible * tickets.len() as f64)).min(1.0);
        let sparse = searched >= 1.0;

        let mut widths = ranked_widths(&sample, &columns, searched);
        let unranked = widths.is_empty();
        widths.extend(gates.into_iter().filter(|(_, rate)| sparse || unranked || *rate <= SPLIT_PASS_RATE));
        Self {
            axes: axes.into_iter().map(|(axis, _)| axis).collect(),
            masks: masks.into_iter().map(|(bits, _)| bits).collect(),
            columns,
            splits: schedule(widths),
            sparse,
        }
    }

    /// Gates for all that a few tickets mention. The values of short lists say nothing that their bits do not.
    fn guess(context: &MatchContext, tickets: &[Handle]) -> Self {
        if tickets.len() < 2 * GUESS_SAMPLE {
            return Self::default();
        }
        let sample: Vec<_> = tickets[..GUESS_SAMPLE].iter().map(|handle| context.ticket(*handle)).collect();
        let (mut axes, mut masks, columns) = mentioned(context, &sample);
        axes.retain(|axis| !matches!(axis, Axis::Ordinal(_)));
        axes.truncate(MAX_AXES);
        masks.truncate(MAX_MASKS);
        let splits = if columns.is_empty() { Vec::new() } else { vec![Split::Column(0); DEPTH] };
        Self { axes, masks, columns, splits, sparse: false }
    }
}

/// The gates and columns that the sample's tickets call for, commonest first.
fn mentioned(context: &MatchContext, sample: &[&CompiledTicket]) -> (Vec<Axis>, Vec<Bits>, Vec<Symbol>) {
    let (mut axes, mut masks, mut columns) = (Vec::new(), Vec::new(), Vec::new());
    for ticket in sample {
        ticket.requirements().walk(&mut |requirement| match requirement {
            CompiledRequirement::Range { attribute, .. } | CompiledRequirement::Within { attribute, .. } => {
                axes.push(Axis::Number(attribute))
            }
            CompiledRequirement::OneOf { attribute, .. } | CompiledRequirement::Shared { attribute } => {
                axes.push(Axis::Ordinal(attribute));
                masks.push(Bits::Values(attribute));
            }
            _ => {}
        });
        columns.extend(ticket.numeric_affinities().map(|affinity| affinity.attribute));
        axes.extend(
            ticket
                .numeric_affinities()
                .filter(|affinity| affinity.hard)
                .map(|affinity| Axis::Margin(affinity.attribute)),
        );
        axes.extend((context.pool.gap_is_pairwise || context.strict_skill(ticket).is_some()).then_some(Axis::Skill));
        masks.extend(ticket.reach().map(|_| Bits::Regions));
    }
    (commonest(axes, MAX_MEASURED), commonest(masks, MAX_MEASURED), commonest(columns, MAX_COLUMNS))
}

fn commonest<T: Ord>(items: Vec<T>, most: usize) -> Vec<T> {
    let mut counts = BTreeMap::new();
    for item in items {
        *counts.entry(item).or_insert(0_usize) += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts.into_iter().take(most).map(|(item, _)| item).collect()
}

/// The gates that pass the fewest pairs, with their rates.
fn selective<G: Copy>(gates: &[G], most: usize, rate: impl Fn(G) -> f64) -> Vec<(G, f64)> {
    let mut rated: Vec<_> =
        gates.iter().map(|gate| (*gate, rate(*gate))).filter(|(_, rate)| *rate < USEFUL_PASS_RATE).collect();
    rated.sort_by(|a, b| a.1.total_cmp(&b.1));
    rated.truncate(most);
    rated
}

/// The share of sampled pairs that pass in one direction. It is never zero, which no sample could show.
fn pass_rate(passes: impl Fn(usize, usize) -> bool) -> f64 {
    let pairs = (0..SAMPLE).flat_map(|a| (1..=PARTNERS).map(move |shift| (a, (a + shift * 7) % SAMPLE)));
    (pairs.filter(|(a, b)| passes(*a, *b)).count() as f64).max(0.1) / (SAMPLE * PARTNERS) as f64
}

/// The widths of the dimensions that move a score, for a search that covers `searched` of the pool.
/// Such a search reaches equally far in score along each, so a steep dimension is a narrow one.
fn ranked_widths(sample: &[&CompiledTicket], columns: &[Symbol], searched: f64) -> Vec<(Split, f64)> {
    let spread = |mut values: Vec<f64>| {
        values.sort_by(f64::total_cmp);
        if values.is_empty() { 0.0 } else { values[values.len() * 9 / 10] - values[values.len() / 10] }
    };
    let mut slopes = vec![(Split::Priority, spread(sample.iter().map(|ticket| ticket.priority).collect()))];
    for (index, attribute) in columns.iter().enumerate() {
        let spread = spread(sample.iter().filter_map(|ticket| ticket.attributes().number(*attribute)).collect());
        let affinities = sample
            .iter()
            .flat_map(|ticket| ticket.numeric_affinities())
            .filter(|affinity| affinity.attribute == *attribute);
        let slope: f64 = affinities.map(|affinity| affinity.weight.abs() * (spread / affinity.margin).min(1e3)).sum();
        slopes.push((Split::Column(index), if spread > 0.0 { slope / sample.len() as f64 } else { 0.0 }));
    }
    slopes.retain(|(_, slope)| *slope > 0.0 && searched < 1.0);
    let reach = (searched * slopes.iter().map(|(_, slope)| slope).product::<f64>()).powf(1.0 / slopes.len() as f64);
    slopes.into_iter().map(|(split, slope)| (split, reach / slope)).collect()
}

/// At each depth, halves the dimension in which a cell is the most search-widths across.
fn schedule(mut widths: Vec<(Split, f64)>) -> Vec<Split> {
    let next = || {
        let (split, width) = widths.iter_mut().min_by(|a, b| a.1.total_cmp(&b.1))?;
        *width *= 2.0;
        Some(*split)
    };
    std::iter::from_fn(next).take(DEPTH).collect()
}

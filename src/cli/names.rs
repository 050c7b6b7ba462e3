//! Notices of names in a file of tickets that are valid and are probably slips.

use std::collections::BTreeSet;

use super::note;
use crate::config::Config;
use crate::model::DEFAULT_POOL;
use crate::simulate::KNOWN_COLUMNS;
use crate::wire::{nearest, settings_from_wire, v1};

const MAX_NOTICES: usize = 5;

/// A pool that is nearly a listed one goes to `defaultPool` like any other.
pub fn note_unknown_pools<'a>(tickets: impl Iterator<Item = &'a v1::Ticket>, config: &Config) {
    let named: BTreeSet<_> = tickets.map(|ticket| ticket.pool.as_str()).collect();
    let unknown =
        named.into_iter().filter(|pool| !["", DEFAULT_POOL].contains(pool) && !config.pools.contains_key(*pool));
    let slips = unknown.filter_map(|pool| Some((pool, nearest(pool, config.pools.keys().map(String::as_str))?)));
    for (pool, listed) in slips.take(MAX_NOTICES) {
        note(format_args!("notice: the config lists no pool {pool:?}; did you mean {listed:?}?"));
    }
}

pub fn note_unknown_attributes<'a>(
    tickets: impl Iterator<Item = &'a v1::Ticket>,
    pools: impl Iterator<Item = &'a v1::PoolSettings>,
) {
    let mut held = BTreeSet::new();
    for ticket in tickets {
        let attributes = ticket.players.iter().map(|player| &player.attributes).chain([&ticket.attributes]);
        held.extend(attributes.flatten().flat_map(|attributes| attributes.fields.keys()).map(String::as_str));
    }
    let mut used = BTreeSet::new();
    for pool in pools.flat_map(settings_from_wire) {
        used.extend(pool.affinities.iter().map(|affinity| affinity.attribute.clone()));
        pool.requirements.iter().for_each(|requirement| requirement.walk(&mut |name, _| used.extend([name.clone()])));
    }
    for missing in used.iter().filter(|name| !name.is_empty() && !held.contains(name.as_str())).take(MAX_NOTICES) {
        let advice =
            nearest(missing, held.iter().copied()).map(|name| format!("; they have {name:?}")).unwrap_or_default();
        note(format_args!("notice: no ticket has the attribute {missing:?}, which a pool uses{advice}"));
    }
    // Two letters are too few to tell a slip from another word.
    for known in
        KNOWN_COLUMNS.into_iter().filter(|known| known.len() > 2 && !held.contains(known) && !used.contains(*known))
    {
        if let Some(name) =
            held.iter().find(|name| !used.contains(**name) && strsim::damerau_levenshtein(name, known) == 1)
        {
            note(format_args!("notice: {name:?} is taken for an attribute; did you mean {known:?}?"));
        }
    }
}

//! The engine's diagnosis of a ticket, counted up and put in words.

use std::collections::{BTreeMap, BTreeSet};

use super::timestamp;
use super::v1::{self, ObstacleKind as Kind};
use crate::engine::{Diagnosis, Obstacle, Symbol};
use crate::model::{Entry, PoolSettings, Strategy, Text, Ticket};

/// Candidates may each require an attribute of their own.
const MAX_OBSTACLES: usize = 100;

/// An obstacle as a reader knows it: its kind, its attribute, and its description.
type Named = (Kind, Text, String);

/// What a summary needs beyond the diagnosis.
pub struct Circumstances {
    /// The candidates are the whole queue, and not only the longest-waiting.
    pub whole: bool,
    /// No matchmaker is running.
    pub unstaffed: bool,
    pub has_rules: bool,
    pub rules_failure: Option<String>,
}

/// Explains the first of `entries`. The diagnosis names the others by their places.
pub fn explanation_to_wire(
    diagnosis: &Diagnosis,
    entries: &[Entry],
    pool: &PoolSettings,
    circumstances: &Circumstances,
) -> v1::Explanation {
    let ticket = &entries[0].ticket;
    let mut counts = BTreeMap::<Named, (u32, u32)>::new();
    for (candidate, obstacles) in &diagnosis.candidates {
        let other = &entries[*candidate as usize].ticket;
        let named: BTreeSet<_> = obstacles.iter().map(|obstacle| name(*obstacle, ticket, other, pool)).collect();
        let alone = u32::from(named.len() == 1);
        for obstacle in named {
            let (ruled_out, only) = counts.entry(obstacle).or_default();
            (*ruled_out, *only) = (*ruled_out + 1, *only + alone);
        }
    }
    let counted = |((kind, attribute, description), (candidates, only_obstacle_for)): (Named, _)| v1::Obstacle {
        kind: kind.into(),
        attribute: attribute.into(),
        description,
        candidates,
        only_obstacle_for,
    };
    let mut obstacles: Vec<_> = counts.into_iter().map(counted).collect();
    obstacles.sort_by_key(|obstacle| std::cmp::Reverse(obstacle.candidates));
    obstacles.truncate(MAX_OBSTACLES);

    let compatible = diagnosis.candidates.iter().filter(|(_, obstacles)| obstacles.is_empty()).count();
    v1::Explanation {
        status: None,
        summary: summary(diagnosis, compatible, obstacles.first(), pool, circumstances),
        candidates: diagnosis.candidates.len() as u32,
        compatible_candidates: compatible as u32,
        obstacles,
        missing_players: diagnosis.missing_players as u32,
        short_roles: diagnosis.short_roles.iter().map(|(role, short)| (role.to_string(), *short as u32)).collect(),
        next_widening_time: diagnosis.next_widening.map(timestamp),
    }
}

fn name(obstacle: Obstacle, own: &Ticket, other: &Ticket, pool: &PoolSettings) -> Named {
    let required = |ticket: &Ticket, place| {
        let requirement = ticket.requirements.iter().chain(&pool.requirements).nth(place);
        requirement.map(|requirement| requirement.attribute.clone()).unwrap_or_default()
    };
    let about = |kind, attribute: Text, what: &str| {
        let description = if attribute.is_empty() { what.to_owned() } else { format!("{what} on {attribute:?}") };
        (kind, attribute, description)
    };
    let plain = |kind, what| about(kind, Text::default(), what);
    match obstacle {
        Obstacle::Requirement(place) => {
            let path = match place.checked_sub(own.requirements.len()) {
                None => format!("requirements[{place}] of the ticket"),
                Some(place) => format!("requirements[{place}] of the pool"),
            };
            about(Kind::Requirement, required(own, place), &path)
        }
        Obstacle::TheirRequirement(place) => match place.checked_sub(other.requirements.len()) {
            // The pool's is one requirement, whichever of the two fails it.
            Some(place) => name(Obstacle::Requirement(own.requirements.len() + place), own, other, pool),
            None => about(Kind::TheirRequirement, required(other, place), "a requirement of the other tickets"),
        },
        Obstacle::HardMargin(symbol) => {
            let affinities = own.affinities.iter().chain(&other.affinities).chain(&pool.affinities);
            let attribute = affinities.map(|affinity| &affinity.attribute).find(|name| Symbol::name(name) == symbol);
            about(Kind::HardMargin, attribute.cloned().unwrap_or_default(), "a hard margin")
        }
        Obstacle::Strictness => plain(Kind::Strictness, "a strict player's limit"),
        Obstacle::Region => plain(Kind::Region, "the lack of a region that suits both"),
        Obstacle::BlockList => plain(Kind::BlockList, "a block list"),
        Obstacle::TeamSkillGap => plain(Kind::TeamSkillGap, "the pool's maxTeamSkillGap"),
        Obstacle::Seats => plain(Kind::Seats, "the lack of seats or roles for both"),
        Obstacle::Rules => plain(Kind::Rules, "the rules module"),
    }
}

fn summary(
    diagnosis: &Diagnosis,
    compatible: usize,
    commonest: Option<&v1::Obstacle>,
    pool: &PoolSettings,
    circumstances: &Circumstances,
) -> String {
    let Diagnosis { candidates, missing_players, short_roles, has_a_match, .. } = diagnosis;
    let Circumstances { whole, unstaffed, has_rules, rules_failure } = circumstances;
    let mut sentences = vec![match candidates.len() {
        _ if *has_a_match => "A match is possible.".to_owned(),
        0 if *whole => "Nobody else is waiting.".to_owned(),
        count if *whole => format!("Compatible tickets: {compatible} of {count}."),
        count => format!("Compatible tickets: {compatible} of the {count} longest-waiting."),
    }];
    if *unstaffed {
        sentences.push("No matchmaker is running.".into());
    } else if *has_a_match && pool.strategy == Strategy::LookAhead {
        sentences.push("Look-ahead is holding out for more players, or has chosen others first.".into());
    } else if *has_a_match {
        sentences.push("The pool is gathering arrivals for its next round.".into());
    }
    if !has_a_match {
        if let Some(v1::Obstacle { description, candidates, .. }) = commonest {
            sentences.push(format!("The main obstacle is {description}, which rules out {candidates} of them."));
        }
        sentences.extend((*missing_players > 0).then(|| format!("Players still needed: {missing_players}.")));
        if !short_roles.is_empty() {
            let roles: Vec<_> = short_roles.iter().map(|(role, short)| format!("{short} {role:?}")).collect();
            sentences.push(format!("Roles still needed: {}.", roles.join(", ")));
        } else if *missing_players == 0 && rules_failure.is_none() {
            let rules = if *has_rules { ", or the rules module turns them down" } else { "" };
            sentences.push(format!(
                "The compatible ones make no valid match together: they clash with each other, or form no teams that are allowed{rules}."
            ));
        }
    }
    sentences.extend(rules_failure.iter().map(|failure| format!("The rules did not finish: {failure}")));
    sentences.join(" ")
}

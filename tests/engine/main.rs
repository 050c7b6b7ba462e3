//! The engine against plain versions of its definitions, on seeded random pools.

mod balanced;
mod generate;
mod hooks;
mod look_ahead;
mod oracle;
mod queue_order;
mod teams;

use std::convert::Infallible;
use std::sync::Arc;

use matchwright::engine::{Engine, Proposal};
use matchwright::model::{Attributes, Entry, PoolSettings, Ticket, Time, Value};
use matchwright::wire::{Document, settings_from_wire};

const NOW: Time = Time(1_000_000_000);

/// Settings from the JSON that config.json would hold.
fn pool(json: &str) -> PoolSettings {
    settings_from_wire(&Document::parse(json, 1).unwrap().unwrap().read().unwrap()).unwrap()
}

/// Solo tickets with these skills, in arrival order.
fn skilled(skills: &[f64]) -> Vec<Entry> {
    let entry = |(skill, arrival): (&f64, u64)| Entry {
        ticket: Ticket {
            id: format!("t{arrival}").into(),
            attributes: Attributes(vec![("skill".into(), Value::from(*skill))]),
            ..Ticket::default()
        },
        submitted_at: NOW,
        arrival,
        ..Entry::default()
    };
    skills.iter().zip(0..).map(entry).collect()
}

/// One round. Handles are places in `entries`.
fn play(settings: &PoolSettings, entries: &[Entry]) -> Vec<Proposal> {
    let mut engine = Engine::new(Arc::new(settings.clone()), None);
    engine.extend(entries, NOW, |_, entry| Ok::<_, Infallible>(entry.clone()));
    engine.round(NOW, usize::MAX).proposals
}

fn places(proposal: &Proposal) -> Vec<usize> {
    proposal.members.iter().map(|member| *member as usize).collect()
}

//! Each hook's sound answer, and the ways to spoil it.

use crate::exports::matchwright::rules::{nudge, requirements, selection, sizing, teams};
use crate::matchwright::rules::types::{Attribute, Candidate, Contender, Context, Handle, Lineup, Queue, Seats, Value};
use crate::{Faulty, has, misbehave, param};

const STRANGER: Handle = 4_000_000_000;

impl requirements::Guest for Faulty {
    fn allowed(context: Context, ticket: Handle, mut candidates: Vec<Handle>) -> Vec<Handle> {
        match misbehave("", candidates.iter().copied().chain([ticket])) {
            "unknownHandle" => return vec![STRANGER],
            "repeatedHandle" => return vec![candidates[0]; candidates.len().max(2)],
            "hugeList" => return vec![0; 4 << 20],
            // SAFETY: None, on purpose. The list lies past the end of memory, and only the host tries to read it.
            "wildList" => return unsafe { Vec::from_raw_parts(std::ptr::without_provenance_mut(0xF000_0000), 1, 1) },
            _ => {}
        }
        let open = param("opensAt").as_f64().is_none_or(|time| context.now_seconds >= time);
        let needs = param("needs").as_str();
        candidates.retain(|other| open && needs.is_none_or(|name| has(ticket, name) && has(*other, name)));
        candidates
    }
}

impl selection::Guest for Faulty {
    /// It takes each ticket for one player.
    fn select(_: Context, anchor: Handle, candidates: Vec<Candidate>, seats: Seats) -> Option<Vec<Handle>> {
        let offered: Vec<_> = candidates.iter().map(|candidate| candidate.ticket).collect();
        let fault = misbehave("", offered.iter().copied().chain([anchor]));
        let mut picks = offered.get(..seats.max as usize - 1)?.to_vec();
        match fault {
            "unknownHandle" => picks[0] = STRANGER,
            "theAnchor" => picks[0] = anchor,
            "repeatedHandle" => picks.push(picks[0]),
            "tooFew" => picks.clear(),
            "tooMany" => picks = offered.get(..=picks.len())?.to_vec(),
            _ => {}
        }
        Some(picks)
    }
}

impl teams::Guest for Faulty {
    /// Its faults are written for two teams of two.
    fn split(_: Context, tickets: Vec<Handle>, mut lineup: Lineup) -> Option<Lineup> {
        let fault = misbehave("", tickets);
        let [first, second] = &mut lineup.teams[..] else { return Some(lineup) };
        match fault {
            "unknownHandle" => first.seats[0].ticket = STRANGER,
            "unknownPlayer" => first.seats[0].player = 7,
            "repeatedPlayer" => first.seats[1] = first.seats[0].clone(),
            "missingPlayer" => drop(first.seats.pop()),
            "unevenTeams" => first.seats.append(&mut second.seats),
            "splitParty" => std::mem::swap(&mut first.seats[0], &mut second.seats[0]),
            "longRole" => first.seats[0].role = "x".repeat(1_000),
            // SAFETY: None, on purpose. Only the host reads the text.
            "brokenText" => first.seats[0].role = unsafe { String::from_utf8_unchecked(vec![0xFF]) },
            "missingTeam" => drop(lineup.teams.pop()),
            "nan" => lineup.attributes.push(Attribute { name: "map".into(), value: Value::Number(f64::NAN) }),
            _ => {}
        }
        Some(lineup)
    }
}

impl nudge::Guest for Faulty {
    fn effective_skills(_: Context, window: Vec<Contender>) -> Vec<f64> {
        let mut skills: Vec<_> = window.iter().map(|contender| contender.skill).collect();
        match misbehave("", window.iter().map(|contender| contender.ticket)) {
            "nan" => skills[0] = f64::NAN,
            "infinity" => skills[0] = f64::INFINITY,
            "tooFew" => skills.truncate(window.len() - 1),
            "tooMany" => skills.push(0.0),
            _ => {}
        }
        skills
    }
}

impl sizing::Guest for Faulty {
    fn size(_: Context, queue: Queue) -> Seats {
        match misbehave("", []) {
            "zero" => Seats { min: 0, max: 0 },
            "inverted" => Seats { min: 4, max: 2 },
            "tooMany" => Seats { min: 2, max: u32::MAX },
            _ => queue.seats,
        }
    }
}

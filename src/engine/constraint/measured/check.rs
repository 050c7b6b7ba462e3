//! Refusing constraints that no match could ever meet.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::judge::Judge;
use super::outlook::Outlook;
use crate::engine::compiled::CompiledPool;
use crate::engine::constraint::measure::measurer;
use crate::model::{Invalid, Measure, MeasureKind, Over, PoolSettings, Rule};

/// Each constraint is tried with those before it, after every wait at which one changes.
pub fn check_constraints(settings: &PoolSettings) -> Result<(), Invalid> {
    let constraints = &settings.constraints.list;
    if constraints.is_empty() {
        return Ok(());
    }
    let pool = CompiledPool::new(Arc::new(settings.clone()), false);
    let mut waits: BTreeSet<_> = constraints.iter().flat_map(|constraint| constraint.rule.starts()).collect();
    let mut earlier = Vec::new();
    for constraint in constraints {
        earlier.push(constraint.rule.clone());
        let (together, mut reason) = (Rule::All(earlier.clone()), String::new());
        waits.retain(|wait| match fault(&pool, &constraint.rule, &together, *wait) {
            Some(fault) => {
                reason = fault;
                false
            }
            None => true,
        });
        if waits.is_empty() {
            return Err(Invalid::new(&constraint.path, format_args!("no match could ever meet it, as {reason}")));
        }
    }
    Ok(())
}

/// Why no match meets a rule after a wait. `together` is that rule and those before it.
fn fault(pool: &CompiledPool, rule: &Rule, together: &Rule, wait: Duration) -> Option<String> {
    let outlook = Outlook::of_pool(pool, wait);
    let judge = Judge::assuming_values(&outlook);
    for part in rule.parts_at(wait) {
        let fault = match part {
            Rule::Within { measure, .. } => range_fault(&Outlook::of_pool(pool, wait), *measure, together)
                .or_else(|| (!judge.could_hold(part)).then(|| "its measure cannot come within the other".to_owned())),
            _ if judge.could_hold(part) => None,
            Rule::Not(_) => Some("every match meets what is under its not".to_owned()),
            _ => Some("none of the alternatives in its any can be met".to_owned()),
        };
        if fault.is_some() {
            return fault;
        }
    }
    None
}

fn range_fault(outlook: &Outlook, place: usize, together: &Rule) -> Option<String> {
    let measure = outlook.measure(place);
    let (name, (mut least, mut most)) = (measure.kind.name(), together.range_at(outlook.waits[0], place));
    if least > most {
        return Some(format!("the same {name} must be at least {least} and at most {most}"));
    }
    if measurer(measure.kind).is_whole() {
        if least.ceil() > most.floor() {
            return Some(format!("a {name} is a whole number, and none lies from {least} to {most}"));
        }
        (least, most) = (least.ceil(), most.floor());
    }
    let mut reaches: Vec<_> = outlook.reaches(place).iter().map(|reach| reach.values).collect();
    if measure.over == Over::EachPlayer && measurer(measure.kind).is_whole() {
        reaches[0].low = 0.0;
        reaches[0].high = if measure.kind == MeasureKind::Count { 1.0 } else { f64::INFINITY };
    }
    for reach in &reaches {
        if least > reach.high {
            return Some(format!("its {name} is never above {}, and must be at least {least}", reach.high));
        } else if most < reach.low {
            return Some(format!("its {name} is never below {}, and must be at most {most}", reach.low));
        }
    }
    if let Some(fault) = total_fault(outlook, place, together) {
        return Some(fault);
    }
    let counts_all = measure.kind == MeasureKind::Count && measure.measures_everyone() && measure.teams.is_empty();
    let (teams, seats) = (reaches.len() as f64, outlook.pool.settings.seats.min as f64);
    (counts_all && measure.over == Over::EachTeam && teams * most < seats)
        .then(|| format!("teams of at most {most} do not hold the smallest match, of {seats}"))
}

/// Why a count over each team cannot add up to the same count over the match. The measure at `place` may be either.
fn total_fault(outlook: &Outlook, place: usize, together: &Rule) -> Option<String> {
    let (measure, measures) = (outlook.measure(place), &outlook.pool.settings.constraints.measures);
    if measure.kind != MeasureKind::Count || !matches!(measure.over, Over::Match | Over::EachTeam) {
        return None;
    }
    let place_over = |over| measures.iter().position(|other| *other == Measure { over, ..measure.clone() });
    let [of_team, of_match] = [place_over(Over::EachTeam)?, place_over(Over::Match)?];
    let [(team_least, team_most), (least, most)] =
        [of_team, of_match].map(|place| together.range_at(outlook.waits[0], place));
    let teams = outlook.reaches(of_team).len() as f64;
    if teams * team_least.ceil() > most {
        return Some(format!("{teams} teams with a count of at least {team_least} each come to over {most}"));
    }
    (teams * team_most.floor() < least)
        .then(|| format!("{teams} teams with a count of at most {team_most} each come to under {least}"))
}

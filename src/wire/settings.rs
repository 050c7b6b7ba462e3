//! Pool settings on the wire.

use std::time::Duration;

use compact_str::format_compact;
use prost::Message;

use super::ticket::{affinities_from_wire, requirements_from_wire};
use super::{check_json, read_choice, v1};
use crate::model::{
    AvoidScope, Invalid, LookAhead, OnRulesError, PartyRule, PoolSettings, RelaxBy, Seats, Strategy, TeamFormation,
    TeamShape, Text, Widening, Within, check_name, check_size, limits, seconds,
};

/// Fills in the defaults, and refuses settings that cannot work.
pub fn settings_from_wire(wire: &v1::PoolSettings) -> Result<PoolSettings, Invalid> {
    check_json("rulesParams", wire.rules_params.as_ref())?;
    check_size("", wire.encoded_len(), limits::JSON_BYTES + limits::TICKET_BYTES, "bytes of settings")?;
    let default = PoolSettings::default();
    let optional = |path, value: Option<f64>| value.map(|value| seconds(path, value)).transpose();
    let unless_zero = |path, value| seconds(path, value).map(|span| Some(span).filter(|span| !span.is_zero()));
    let count = |value: Option<u32>, default| value.map_or(default, |value| value as usize);
    let party_rule = |(name, rule): (&String, &String)| {
        let rules = [("mean", PartyRule::Mean), ("min", PartyRule::Min), ("max", PartyRule::Max)];
        Ok((name.into(), read_choice("", rule, &rules).within_key("partyAttributes", name)?))
    };
    let (teams, seats) = teams_and_seats(wire)?;
    let settings = PoolSettings {
        seats,
        teams,
        fill_wait: seconds("fillWaitSeconds", wire.fill_wait_seconds)?,
        team_formation: read_choice(
            "teamFormation",
            &wire.team_formation,
            &[("optimal", TeamFormation::Optimal), ("snake", TeamFormation::Snake)],
        )?,
        strategy: read_choice(
            "strategy",
            &wire.strategy,
            &[
                ("queueOrder", Strategy::QueueOrder),
                ("balanced", Strategy::Balanced),
                ("lookAhead", Strategy::LookAhead),
            ],
        )?,
        gather: optional("gatherSeconds", wire.gather_seconds)?,
        requirements: requirements_from_wire("requirements", &wire.requirements)?,
        affinities: affinities_from_wire(&wire.affinities),
        max_age: unless_zero("maxAgeSeconds", wire.max_age_seconds)?,
        max_waiting_tickets: count(wire.max_waiting_tickets, default.max_waiting_tickets),
        max_round_tickets: count(wire.max_round_tickets, default.max_round_tickets),
        on_rules_error: read_choice(
            "onRulesError",
            &wire.on_rules_error,
            &[("hold", OnRulesError::Hold), ("baseline", OnRulesError::Baseline)],
        )?,
        skill_attribute: if wire.skill_attribute.is_empty() {
            default.skill_attribute
        } else {
            wire.skill_attribute.as_str().into()
        },
        default_skill: wire.default_skill,
        party_attributes: wire.party_attributes.iter().map(party_rule).collect::<Result<_, Invalid>>()?,
        look_ahead: LookAhead {
            window: count(wire.look_ahead_window, default.look_ahead.window),
            wait: optional("lookAheadWaitSeconds", wire.look_ahead_wait_seconds)?.unwrap_or(default.look_ahead.wait),
            nudge_rate: wire.skip_nudge_rate.unwrap_or(default.look_ahead.nudge_rate),
        },
        strict_disparity: wire.strict_matchmaking_max_disparity.unwrap_or(default.strict_disparity),
        strict_patience: optional("strictPatienceSeconds", wire.strict_patience_seconds)?,
        max_latency_ms: widening("maxLatencyMs", wire.max_latency_ms, &wire.relax, |step| step.max_latency_ms)?,
        max_team_skill_gap: widening("maxTeamSkillGap", wire.max_team_skill_gap, &wire.relax, |step| {
            step.max_team_skill_gap
        })?,
        relax_by: read_choice("relaxBy", &wire.relax_by, &[("own", RelaxBy::Own), ("oldest", RelaxBy::Oldest)])?,
        parties_face_parties: wire.parties_face_parties,
        avoid_scope: read_choice(
            "avoidScope",
            &wire.avoid_scope,
            &[("match", AvoidScope::Match), ("team", AvoidScope::Team)],
        )?,
        accept: unless_zero("acceptSeconds", wire.accept_seconds)?,
        keep_alive: unless_zero("keepAliveSeconds", wire.keep_alive_seconds)?,
        partition_by: (!wire.partition_by.is_empty()).then(|| wire.partition_by.as_str().into()),
    };
    settings.validate()?;
    Ok(settings)
}

fn widening(
    field: &str,
    first: Option<f64>,
    steps: &[v1::PoolRelaxation],
    value: impl Fn(&v1::PoolRelaxation) -> Option<f64>,
) -> Result<Widening, Invalid> {
    let mut widening = Widening(first.map(|limit| (Duration::ZERO, limit)).into_iter().collect());
    for (index, step) in steps.iter().enumerate() {
        let Some(limit) = value(step) else { continue };
        let after = seconds("afterSeconds", step.after_seconds).within_item("relax", index)?;
        let fault = match widening.0.last() {
            None => Invalid::new(field, format_args!("widens a limit that the pool lacks; set the pool's {field}")),
            Some((previous, _)) if after <= *previous => {
                Invalid::new("afterSeconds", format_args!("must be later than {} seconds", previous.as_secs_f64()))
            }
            Some(_) => {
                widening.0.push((after, limit));
                continue;
            }
        };
        return Err(fault).within_item("relax", index);
    }
    Ok(widening)
}

/// One shape a team, and the match's size. Each of the two fills in what the other leaves out.
fn teams_and_seats(wire: &v1::PoolSettings) -> Result<(Vec<TeamShape>, Seats), Invalid> {
    let mut teams = Vec::new();
    for (index, team) in wire.teams.iter().enumerate() {
        let (shape, count) = team_shape(team).within_item("teams", index)?;
        teams.extend(std::iter::repeat_n((shape, team.min_size.is_some()), count));
        check_size("teams", teams.len(), limits::MATCH_PLAYERS, "teams")?;
    }
    let full: usize = teams.iter().map(|(team, _)| team.seats.max).sum();
    let max = wire.match_size.map_or(if teams.is_empty() { 2 } else { full }, |size| size as usize);
    if let Some(min) = wire.min_match_size {
        for (team, _) in teams.iter_mut().filter(|(_, has_own_min)| !has_own_min) {
            team.seats.min = team.seats.max.min(team.seats.max * min as usize / full);
        }
    }
    let least = if teams.is_empty() { max } else { teams.iter().map(|(team, _)| team.seats.min).sum::<usize>().max(1) };

    let names: Vec<Text> = teams.iter().map(|(team, _)| team.name.clone()).collect();
    let mut numbered: Vec<TeamShape> = Vec::new();
    for (index, (mut team, _)) in teams.into_iter().enumerate() {
        if names.iter().filter(|name| **name == team.name).count() > 1 {
            let number = names[..=index].iter().filter(|name| **name == team.name).count();
            team.name = format_compact!("{}-{number}", team.name);
        }
        if numbered.iter().any(|earlier| earlier.name == team.name) {
            return Err(Invalid::new("teams", format_args!("two teams come to be named {:?}", team.name)));
        }
        numbered.push(team);
    }
    Ok((numbered, Seats { min: wire.min_match_size.map_or(least, |min| min as usize), max }))
}

fn team_shape(wire: &v1::TeamSettings) -> Result<(TeamShape, usize), Invalid> {
    let name = if wire.name.is_empty() { "team" } else { &wire.name };
    check_name("name", name)?;
    wire.roles.keys().try_for_each(|role| check_name("", role).within_key("roles", role))?;
    let roles: Vec<(Text, usize)> = wire.roles.iter().map(|(role, seats)| (role.into(), *seats as usize)).collect();
    let kept: usize = roles.iter().map(|(_, seats)| seats).sum();
    let (count, max) = (wire.count.unwrap_or(1) as usize, wire.size.map_or(kept, |size| size as usize));
    let min = wire.min_size.map_or(max, |size| size as usize);
    for (field, value) in [("count", count), ("size", max)] {
        if !(1..=limits::MATCH_PLAYERS).contains(&value) {
            return Err(Invalid::new(
                field,
                format_args!("is {value}; it must be from 1 to {}", limits::MATCH_PLAYERS),
            ));
        }
    }
    if min > max {
        return Err(Invalid::new("minSize", format_args!("is {min}, above the team's size of {max}")));
    }
    if kept > max {
        return Err(Invalid::new("roles", format_args!("keeps {kept} seats, above the team's size of {max}")));
    }
    Ok((TeamShape { name: name.into(), seats: Seats { min, max }, roles }, count))
}

//! Checking the hooks' answers against their contracts. Each check says what was wrong.

use super::Judgement;
use crate::engine::Handle;
use crate::engine::compiled::MatchContext;
use crate::model::{Lineup, PoolSettings, Seats, check_number, check_size, limits};

/// Checks that `picked` is drawn from `offered`, with no repeats, and sorts it.
pub fn check_picks(picked: &mut [Handle], offered: &[Handle]) -> Result<(), String> {
    if picked.len() > offered.len() {
        return Err(format!("it returned {} handles for {} candidates", picked.len(), offered.len()));
    }
    picked.sort_unstable();
    if let Some([repeated, _]) = picked.array_windows().find(|[a, b]| a == b) {
        return Err(format!("it returned handle {repeated} twice"));
    }
    if offered.iter().filter(|handle| picked.binary_search(handle).is_ok()).count() == picked.len() {
        return Ok(());
    }
    let offered: foldhash::HashSet<_> = offered.iter().collect();
    let unknown = picked.iter().find(|handle| !offered.contains(handle)).copied().unwrap_or_default();
    Err(format!("it returned handle {unknown}, which is not a candidate"))
}

pub fn check_selection(
    context: &MatchContext,
    anchor: Handle,
    picked: &[Handle],
    offered: &[Handle],
    seats: Seats,
) -> Result<(), String> {
    check_picks(&mut picked.to_vec(), offered)?;
    let players: usize = picked.iter().chain([&anchor]).map(|handle| context.ticket(*handle).seats()).sum();
    if seats.contains(players) {
        return Ok(());
    }
    Err(format!("it picked a match of {players} players; the size must be {}", describe(seats)))
}

/// Checks a split of `members` into teams. In a pool with teams, they take the pool's names.
pub fn check_lineup(
    context: &MatchContext,
    members: &[Handle],
    backfill: Option<Handle>,
    lineup: &mut Lineup<Handle>,
) -> Result<(), String> {
    lineup.attributes.validate().map_err(|invalid| invalid.to_string())?;
    let shapes = &context.pool.settings.teams;
    if shapes.is_empty() && lineup.teams.is_empty() {
        return Ok(());
    }
    if !shapes.is_empty() && lineup.teams.len() != shapes.len() {
        return Err(format!("it returned {} teams; the pool has {}", lineup.teams.len(), shapes.len()));
    }
    check_size("teams", lineup.teams.len(), limits::MATCH_PLAYERS, "teams").map_err(|invalid| invalid.to_string())?;

    let mut seated: Vec<(Handle, usize, usize)> = Vec::new();
    for (index, team) in lineup.teams.iter().enumerate() {
        for name in team.seats.iter().map(|seat| &seat.role).chain([&team.name]) {
            check_size("a team or role name", name.len(), limits::NAME_BYTES, "bytes")
                .map_err(|invalid| invalid.to_string())?;
        }
        for seat in &team.seats {
            let (ticket, player) = (seat.ticket, seat.player);
            if !members.contains(&ticket) || player >= context.ticket(ticket).seats() {
                return Err(format!("it seated player {player} of handle {ticket}, who is not in the match"));
            }
            let mut party = seated.iter().filter(|(other, ..)| *other == ticket);
            if party.clone().any(|(_, other, _)| *other == player) {
                return Err(format!("it seated player {player} of handle {ticket} twice"));
            }
            if party.any(|(.., team)| *team != index) {
                return Err(format!("it split the party of handle {ticket} between teams"));
            }
            seated.push((ticket, player, index));
        }
    }
    let players: usize = members.iter().map(|member| context.ticket(*member).seats()).sum();
    if seated.len() != players {
        return Err(format!("it seated {} of the match's {players} players", seated.len()));
    }

    let roster = backfill.and_then(|backfill| context.ticket(backfill).backfill());
    for (index, (team, shape)) in lineup.teams.iter_mut().zip(shapes).enumerate() {
        let playing = roster.map_or(0, |roster| roster.teams.iter().filter(|team| **team == index).count());
        let seats = Seats { min: if roster.is_some() { 0 } else { shape.seats.min }, ..shape.seats };
        if !seats.contains(playing + team.seats.len()) {
            let players = playing + team.seats.len();
            return Err(format!(
                "it put {players} players on team {:?}, whose size is {}",
                shape.name,
                describe(seats)
            ));
        }
        team.name.clone_from(&shape.name);
    }
    Ok(())
}

pub fn check_skills(skills: &[f64], players: usize) -> Result<(), String> {
    if skills.len() != players {
        return Err(format!("it returned {} skills for {players} players", skills.len()));
    }
    skills.iter().try_for_each(|skill| check_number("a skill", *skill)).map_err(|invalid| invalid.to_string())
}

pub fn check_scores(ratings: &[f64], candidates: usize) -> Result<(), String> {
    if ratings.len() != candidates {
        return Err(format!("it returned {} ratings for {candidates} candidates", ratings.len()));
    }
    ratings.iter().try_for_each(|rating| check_number("a rating", *rating)).map_err(|invalid| invalid.to_string())
}

pub fn check_judgement(judgement: &mut Judgement, tickets: &[Handle]) -> Result<(), String> {
    match judgement {
        Judgement::Score(score) => check_number("the score", *score).map_err(|invalid| invalid.to_string()),
        Judgement::Refusal { blamed } => match blamed.iter().find(|handle| !tickets.contains(handle)) {
            Some(stranger) => Err(format!("it blamed handle {stranger}, which is not in the match")),
            None => Ok(()),
        },
    }
}

/// Checks that a round's matches are of the waiting tickets, share none, and have a size that the pool knows.
pub fn check_matches(context: &MatchContext, matches: &[Vec<Handle>], tickets: &[Handle]) -> Result<(), String> {
    check_picks(&mut matches.concat(), tickets)?;
    let players = |members: &Vec<Handle>| members.iter().map(|member| context.ticket(*member).seats()).sum();
    match matches.iter().map(players).find(|players| !context.seats.contains(*players)) {
        Some(players) => {
            Err(format!("it made a match of {players} players; the size must be {}", describe(context.seats)))
        }
        None => Ok(()),
    }
}

pub fn check_seats(seats: Seats, pool: &PoolSettings) -> Result<(), String> {
    let room = pool.team_seats().unwrap_or(Seats { min: 1, max: limits::MATCH_PLAYERS });
    let room = Seats { min: room.min.max(1), ..room };
    if seats.min <= seats.max && room.contains(seats.min) && room.contains(seats.max) {
        return Ok(());
    }
    Err(format!("it returned the size {} to {}; this pool's must be {}", seats.min, seats.max, describe(room)))
}

fn describe(Seats { min, max }: Seats) -> String {
    if min == max { max.to_string() } else { format!("from {min} to {max}") }
}

//! A pool's teams and the sizes of its matches. Each of the two fills in what the other leaves out.

use std::collections::BTreeSet;
use std::time::Duration;

use compact_str::format_compact;

use crate::model::{
    Bound, ConstraintSet, Invalid, MatchConstraint, Measure, Over, Rule, Seats, TeamShape, Text, Within, check_name,
    check_size, limits, seconds,
};
use crate::wire::v1;

const FILL_WAIT: Duration = Duration::from_secs(30);

/// A size that falls, by the rising wait at which each value starts. The first is zero.
type Steps = Vec<(Duration, usize)>;

pub struct Sizes {
    pub teams: Vec<TeamShape>,
    pub seats: Seats,
    pub least_seats: Steps,
    /// For each entry of `teams` in the settings.
    entries: Vec<TeamEntry>,
}

struct TeamEntry {
    teams: std::ops::Range<usize>,
    minimums: Steps,
    states_its_minimum: bool,
}

impl Sizes {
    pub fn from_wire(wire: &v1::PoolSettings) -> Result<Self, Invalid> {
        let (mut teams, mut entries) = (Vec::new(), Vec::new());
        for (index, team) in wire.teams.iter().enumerate() {
            let (mut shape, count) = team_shape(team).within_item("teams", index)?;
            let later = team.relax.iter().map(|step| (step.after_seconds, Some(step.min_size)));
            let minimums = falling("minSize", shape.seats.min, later).within_item("teams", index)?;
            shape.seats.min = last(&minimums);
            let states_its_minimum = team.min_size.is_some() || minimums.len() > 1;
            entries.push(TeamEntry { teams: teams.len()..teams.len() + count, minimums, states_its_minimum });
            teams.extend(std::iter::repeat_n(shape, count));
            check_size("teams", teams.len(), limits::MATCH_PLAYERS, "teams")?;
        }
        let full: usize = teams.iter().map(|team| team.seats.max).sum();
        let max = wire.match_size.map_or(if teams.is_empty() { 2 } else { full }, |size| size as usize);
        // It is mostly a slip for two teams of one, so it takes a second key to mean it.
        if max == 1 && wire.min_match_size.is_none() {
            let problem = "gives a match size of 1; it must be at least 2, unless minMatchSize is 1 as well";
            return Err(Invalid::new(if teams.is_empty() { "matchSize" } else { "teams" }, problem));
        }
        let of_teams = |wait| entries.iter().map(|entry| entry.teams.len() * at(&entry.minimums, wait)).sum::<usize>();
        let unstated = |wait| if teams.is_empty() { max } else { of_teams(wait).max(1) };

        let first = wire.min_match_size.map_or(unstated(Duration::ZERO), |size| size as usize);
        let later = wire.relax.iter().map(|step| (step.after_seconds, step.min_match_size));
        let mut least_seats = falling("minMatchSize", first, later)?;
        if wire.min_match_size.is_none() && least_seats.len() == 1 {
            let starts: BTreeSet<_> =
                entries.iter().flat_map(|entry| &entry.minimums).map(|(start, _)| *start).collect();
            least_seats.extend(starts.into_iter().skip(1).map(|start| (start, unstated(start))));
        } else {
            for entry in entries.iter().filter(|entry| !entry.states_its_minimum) {
                for team in &mut teams[entry.teams.clone()] {
                    team.seats.min = team.seats.max.min(team.seats.max * last(&least_seats) / full);
                }
            }
        }
        let seats = Seats { min: last(&least_seats), max };
        if least_seats.len() == 1 {
            least_seats.clear();
        } else if first > max {
            return Err(Invalid::new("minMatchSize", format_args!("is {first}, above the match size of {max}")));
        }
        Ok(Self { teams: numbered(teams)?, seats, least_seats, entries })
    }

    /// The fill wait of a pool that states none. Without one, the first two to come would start a match of eighteen.
    pub fn default_fill_wait(&self, max_age: Option<Duration>) -> Duration {
        let first_minimum = self.least_seats.first().map_or(self.seats.min, |(_, least)| *least);
        if first_minimum >= self.seats.max {
            return Duration::ZERO;
        }
        let later_steps = self.entries.iter().flat_map(|entry| &entry.minimums).chain(&self.least_seats);
        let step_starts = later_steps.map(|(start, _)| *start).filter(|start| !start.is_zero());
        let half_age = max_age.map(|age| Duration::from_micros(age.as_micros() as u64 / 2));
        step_starts.chain(half_age).fold(FILL_WAIT, Duration::min)
    }

    /// A team's shape has its last minimum. The earlier ones are a constraint.
    pub fn add_team_minimums(&self, constraints: &mut ConstraintSet) {
        for (index, entry) in self.entries.iter().enumerate().filter(|(_, entry)| entry.minimums.len() > 1) {
            let teams = if self.entries.len() == 1 { Vec::new() } else { entry.teams.clone().collect() };
            let measure = constraints.place_of(Measure { over: Over::EachTeam, teams, ..Measure::default() });
            let version = |(start, least): &(Duration, usize)| {
                (*start, Rule::Within { measure, min: Some(Bound::number(*least as f64)), max: None })
            };
            constraints.list.push(MatchConstraint {
                path: format_compact!("teams[{index}].minSize"),
                name: Text::default(),
                rule: Rule::Staged(entry.minimums.iter().map(version).collect()),
                follows_the_oldest: true,
            });
        }
    }
}

/// A first size, and those of the `relax` steps that give one.
fn falling(field: &str, first: usize, later: impl Iterator<Item = (f64, Option<u32>)>) -> Result<Steps, Invalid> {
    let mut steps = vec![(Duration::ZERO, first)];
    for (index, (after, size)) in later.enumerate() {
        let Some(size) = size.map(|size| size as usize) else { continue };
        let after = seconds("afterSeconds", after).within_item("relax", index)?;
        let (earlier_start, earlier_size) = steps[steps.len() - 1];
        let fault = if after <= earlier_start {
            Invalid::new("afterSeconds", format_args!("must be later than {} seconds", earlier_start.as_secs_f64()))
        } else if size > earlier_size {
            Invalid::new(field, format_args!("is {size}, above the {earlier_size} before it; a step can only lower it"))
        } else if size == 0 && field == "minMatchSize" {
            Invalid::new(field, "is 0; it must be at least 1")
        } else {
            steps.push((after, size));
            continue;
        };
        return Err(fault).within_item("relax", index);
    }
    check_size("relax", steps.len(), limits::LIST_VALUES, "steps")?;
    Ok(steps)
}

fn at(steps: &Steps, wait: Duration) -> usize {
    steps.iter().rfind(|(start, _)| *start <= wait).map_or(0, |(_, size)| *size)
}

fn last(steps: &Steps) -> usize {
    at(steps, Duration::MAX)
}

/// Numbers the teams that share a name.
fn numbered(teams: Vec<TeamShape>) -> Result<Vec<TeamShape>, Invalid> {
    let names: Vec<Text> = teams.iter().map(|team| team.name.clone()).collect();
    let mut numbered: Vec<TeamShape> = Vec::new();
    for (index, mut team) in teams.into_iter().enumerate() {
        if names.iter().filter(|name| **name == team.name).count() > 1 {
            let number = names[..=index].iter().filter(|name| **name == team.name).count();
            team.name = format_compact!("{}-{number}", team.name);
        }
        if numbered.iter().any(|earlier| earlier.name == team.name) {
            return Err(Invalid::new("teams", format_args!("two teams come to be named {:?}", team.name)));
        }
        numbered.push(team);
    }
    Ok(numbered)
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

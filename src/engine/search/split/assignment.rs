//! Parties placed on teams, and what makes a placing legal.

use smallvec::SmallVec;

use super::spread;
use crate::engine::Handle;
use crate::engine::compiled::MatchContext;
use crate::engine::compiled::Symbol;
use crate::engine::compiled::{CompiledPlayer, blocks};
use crate::model::{AvoidScope, Seat, Team};

/// Players who go to a team together: a ticket, or those of a roster who are on one team.
#[derive(Clone, Copy)]
pub struct Party<'a> {
    pub handle: Handle,
    pub avoid: &'a [Symbol],
    pub players: &'a [CompiledPlayer],
    pub skill: f64,
}

/// One team so far.
#[derive(Clone, Default)]
pub struct TeamState {
    pub units: SmallVec<[u8; 16]>,
    pub seats: usize,
    pub skill: f64,
}

/// Some of a match's units, placed on its teams.
#[derive(Clone)]
pub struct TeamAssignment<'a> {
    pub context: &'a MatchContext<'a>,
    /// Those that are free to move, largest and then strongest first. A roster's follow.
    pub units: SmallVec<[Party<'a>; 12]>,
    pub movable: usize,
    pub benches: SmallVec<[TeamState; 4]>,
    /// The match is a running game, whose teams are as uneven as they are.
    pub in_game: bool,
}

impl<'a> TeamAssignment<'a> {
    /// A draft with the roster, if any, in place, and all else to be placed.
    pub fn new(context: &'a MatchContext<'a>, members: &[Handle]) -> Self {
        let unit = |handle, team, players: &'a [CompiledPlayer]| Party {
            handle,
            avoid: context.ticket(handle).avoid(team),
            players,
            skill: players.iter().map(|player| player.skill).sum(),
        };
        let roster = members.first().and_then(|first| Some((*first, context.ticket(*first).backfill()?)));
        let tickets = &members[usize::from(roster.is_some())..];
        let mut units: SmallVec<[Party; 12]> =
            tickets.iter().map(|&ticket| unit(ticket, None, &context.ticket(ticket).players)).collect();
        units.sort_by(|a, b| b.players.len().cmp(&a.players.len()).then(b.skill.total_cmp(&a.skill)));
        let benches = context.pool.teams.iter().map(|_| TeamState::default()).collect();
        let mut draft = Self { context, movable: units.len(), units, benches, in_game: roster.is_some() };
        if let Some((handle, backfill)) = roster {
            let mut players = &context.ticket(handle).players[..];
            for team in backfill.teams.chunk_by(|a, b| a == b) {
                let (teammates, rest) = players.split_at(team.len());
                players = rest;
                draft.units.push(unit(handle, Some(team[0]), teammates));
                draft.place(draft.units.len() - 1, team[0]);
            }
        }
        draft
    }

    /// Whether only sizes decide where a unit fits.
    pub fn is_plain(&self) -> bool {
        self.context.pool.roles.is_empty() && self.context.pool.settings.avoid_scope == AvoidScope::Match
    }

    pub fn fits(&self, unit: usize, team: usize) -> bool {
        let (pool, bench, unit) = (self.context.pool, &self.benches[team], &self.units[unit]);
        if bench.seats + unit.players.len() > pool.teams[team].seats.max {
            return false;
        }
        let at_odds = |other: &Party| blocks(unit.avoid, other.players) || blocks(other.avoid, unit.players);
        if pool.settings.avoid_scope == AvoidScope::Team && self.units_of(bench).any(at_odds) {
            return false;
        }
        pool.roles.is_empty()
            || pool.teams[team]
                .quota
                .open_roles(self.people_of(bench).chain(unit.players).map(|player| &player.roles))
                .is_some()
    }

    pub fn place(&mut self, unit: usize, team: usize) {
        let bench = &mut self.benches[team];
        bench.units.push(unit as u8);
        bench.seats += self.units[unit].players.len();
        bench.skill += self.units[unit].skill;
    }

    /// Takes a unit off a team. The skill is summed afresh, so that rounding does not build up.
    pub fn lift(&mut self, unit: usize, team: usize) {
        let bench = &mut self.benches[team];
        bench.units.retain(|held| usize::from(*held) != unit);
        bench.seats -= self.units[unit].players.len();
        bench.skill = bench.units.iter().fold(0.0, |sum, held| sum + self.units[usize::from(*held)].skill);
    }

    /// Whether the teams, with every unit placed, are large enough, even, and alike in having parties.
    pub fn is_playable(&self) -> bool {
        let pool = self.context.pool;
        let teams = || self.benches.iter().zip(&pool.teams);
        let even = || {
            teams().all(|(bench, team)| {
                // Where teams may be empty, bots fill them, so parties need only be spread as well as they can be.
                let smallest = self.units_of(bench).map(|unit| unit.players.len()).min();
                let slack = smallest.filter(|_| team.seats.min == 0).unwrap_or(1);
                let mut peers = teams().filter(|(_, other)| other.class == team.class);
                bench.seats >= team.seats.min && peers.all(|(other, _)| bench.seats <= other.seats + slack)
            })
        };
        let parties_face_parties = || {
            let mut manned = teams().filter(|(bench, team)| bench.seats > 0 && team.seats.max > 1);
            let has_party = |bench: &TeamState| bench.seats > bench.units.len();
            manned.next().is_none_or(|(first, _)| manned.all(|(bench, _)| has_party(bench) == has_party(first)))
        };
        let full = teams().all(|(bench, team)| bench.seats == team.seats.max);
        self.in_game || (full || even()) && (!pool.settings.parties_face_parties || parties_face_parties())
    }

    /// The gap between the highest and lowest mean skill. Empty teams have none.
    pub fn gap(&self) -> f64 {
        spread(self.benches.iter().filter(|bench| bench.seats > 0).map(|bench| bench.skill / bench.seats as f64))
    }

    /// How far the best casting is from everyone's first choice.
    pub fn role_cost(&self) -> i32 {
        (0..self.benches.len()).map(|team| self.cast(team).0).sum()
    }

    /// The teams, with roles cast. A roster's players are left out.
    pub fn into_teams(self) -> Vec<Team<Handle>> {
        let pool = self.context.pool;
        let teams = self.benches.iter().zip(&pool.settings.teams).enumerate().map(|(team, (bench, shape))| {
            let mut roles = self.cast(team).1.into_iter();
            let mut seats = Vec::with_capacity(bench.seats);
            for (&index, unit) in bench.units.iter().zip(self.units_of(bench)) {
                for player in 0..unit.players.len() {
                    let role = roles.next().and_then(|role| pool.roles.get(role)).cloned().unwrap_or_default();
                    if usize::from(index) < self.movable {
                        seats.push(Seat { ticket: unit.handle, player, role });
                    }
                }
            }
            Team { name: shape.name.clone(), seats }
        });
        teams.collect()
    }

    fn cast(&self, team: usize) -> (i32, Vec<usize>) {
        if self.context.pool.roles.is_empty() {
            return (0, Vec::new());
        }
        let players: SmallVec<[_; 16]> = self.people_of(&self.benches[team]).map(|player| &player.roles).collect();
        self.context.pool.teams[team].quota.cast(&players)
    }

    fn units_of(&self, bench: &TeamState) -> impl Iterator<Item = &Party<'a>> {
        bench.units.iter().map(|unit| &self.units[usize::from(*unit)])
    }

    fn people_of(&self, bench: &TeamState) -> impl Iterator<Item = &'a CompiledPlayer> {
        self.units_of(bench).flat_map(|unit| unit.players)
    }
}

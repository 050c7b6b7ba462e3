//! A match in the making as its measures see it: who is in it, and who may yet come. It gives what each could come to.

use std::time::Duration;

use smallvec::{SmallVec, smallvec};

use super::latency;
use crate::engine::compiled::{CompiledPool, CompiledTicket, MatchContext, Reading};
use crate::engine::constraint::Candidates;
use crate::engine::constraint::measure::{Interval, Joiners, Readings, all_have, any_has, measurer};
use crate::engine::partial::PartialMatch;
use crate::model::{Measure, MeasureKind, Over, PARTY_SIZE, Seats};

pub struct Outlook<'a> {
    pub pool: &'a CompiledPool,
    members: SmallVec<[Member<'a>; 16]>,
    /// `None` if anyone could join.
    candidates: Option<Candidates<'a>>,
    /// How many more players will join.
    joining: Seats,
    /// For each team: how many more will come to it, the members without a team included.
    coming: SmallVec<[Seats; 4]>,
    /// The least and the most that the wait could be that relaxes the bounds.
    pub waits: [Duration; 2],
    /// The latency of the members, and of a running game's alone. Only where the pool measures it.
    latency_ms: Option<f64>,
    roster_latency_ms: Option<f64>,
}

#[derive(Clone, Copy)]
struct Member<'a> {
    /// By measure.
    readings: &'a [Reading],
    team: Option<usize>,
    is_in_roster: bool,
}

/// What a measure could come to, for the match or for one team or player.
#[derive(Debug, Clone, Copy)]
pub struct Reach {
    pub values: Interval,
    pub may_lack_value: bool,
}

impl<'a> Outlook<'a> {
    /// `candidates` may yet join, or anyone if `None`. With an empty list the members are final, though their teams may not be.
    #[inline]
    pub fn of(partial: &PartialMatch<'a>, candidates: Option<Candidates<'a>>, by_oldest: bool) -> Self {
        let context = &partial.context;
        let mut members = SmallVec::new();
        for ticket in partial.tickets().filter(|_| partial.teams().is_empty()) {
            members.extend(Member::all_of(ticket));
        }
        for party in partial.parties() {
            let players = Member::all_of(context.ticket(party.handle)).skip(party.first_player);
            members.extend(players.take(party.players.len()).map(|member| Member { team: party.team, ..member }));
        }
        let supply = candidates.map_or(usize::MAX, |tickets| tickets.iter().map(|ticket| ticket.seats()).sum());
        let most = partial.open_seats().min(supply);
        let unplaced: usize = partial.unplaced().map(|party| party.players.len()).sum();
        let spare = partial.spare_seats();
        let coming = context.pool.teams.iter().enumerate().map(|(team, shape)| {
            let (seated, vacancies) = (partial.teams()[team].seats, partial.vacancies(team));
            let wanted = if partial.is_running_game() { 0 } else { shape.seats.min.saturating_sub(seated) };
            up_to(wanted.max(vacancies.saturating_sub(spare)), vacancies.min(unplaced + most))
        });
        let newest = || partial.tickets().map(|ticket| context.wait(ticket)).min().unwrap_or_default();
        let waits = match (by_oldest, most) {
            (true, _) => [partial.longest_wait(); 2],
            (false, 0) => [newest(); 2],
            (false, _) => [Duration::ZERO, newest()],
        };
        let joining = up_to(partial.playable_seats().min.saturating_sub(partial.seats()), most);
        let (mut latency_ms, mut roster_latency_ms) = (None, None);
        if context.pool.measures_latency {
            let roster = partial.tickets().next().filter(|_| partial.is_running_game());
            latency_ms = latency::of_members(partial);
            roster_latency_ms = latency::of_tickets(context, roster.as_slice());
        }
        let coming = coming.collect();
        Self { pool: context.pool, members, candidates, joining, coming, waits, latency_ms, roster_latency_ms }
    }

    /// Any match that holds two tickets. It says nothing of teams.
    pub fn of_pair(context: &MatchContext<'a>, pair: [&'a CompiledTicket; 2], by_oldest: bool) -> Self {
        let ([a, b], seats) = (pair.map(|ticket| context.wait(ticket)), pair[0].seats() + pair[1].seats());
        Self {
            pool: context.pool,
            members: pair.into_iter().flat_map(Member::all_of).collect(),
            candidates: None,
            joining: up_to(context.seats.min.saturating_sub(seats), context.seats.max.saturating_sub(seats)),
            coming: SmallVec::new(),
            waits: if by_oldest { [a.max(b), Duration::MAX] } else { [Duration::ZERO, a.min(b)] },
            latency_ms: if context.pool.measures_latency { latency::of_tickets(context, &pair) } else { None },
            roster_latency_ms: None,
        }
    }

    /// Any match of a pool at all, after one wait.
    pub fn of_pool(pool: &'a CompiledPool, wait: Duration) -> Self {
        let seats = pool.settings.seats;
        let coming = pool.teams.iter().map(|team| {
            up_to(team.seats.min.max(team.seats.max.saturating_sub(seats.max - seats.min)), team.seats.max)
        });
        Self {
            pool,
            members: SmallVec::new(),
            candidates: None,
            joining: seats,
            coming: coming.collect(),
            waits: [wait; 2],
            latency_ms: None,
            roster_latency_ms: None,
        }
    }

    /// A running game as it is without its newcomers. `None` for any other match.
    pub fn roster(&self) -> Option<Box<Self>> {
        self.members.first().filter(|first| first.is_in_roster)?;
        Some(Box::new(Self {
            pool: self.pool,
            members: self.members.iter().copied().filter(|member| member.is_in_roster).collect(),
            candidates: Some(&[]),
            joining: Seats::exactly(0),
            coming: smallvec![Seats::exactly(0); self.coming.len()],
            waits: [self.waits[1]; 2],
            latency_ms: self.roster_latency_ms,
            roster_latency_ms: self.roster_latency_ms,
        }))
    }

    /// Whether nothing is left open.
    pub fn is_final(&self) -> bool {
        self.joining.max == 0 && self.coming.iter().all(|team| team.max == 0)
    }

    /// One reach for the match, or one for each team or player that the measure is over.
    pub fn reaches(&self, place: usize) -> SmallVec<[Reach; 4]> {
        let measure = self.measure(place);
        let teams = || (0..self.coming.len()).filter(|team| measure.picks(*team));
        let of_team = |team: usize| self.reach_of_teams(place, |own| own == team);
        match measure.over {
            _ if self.pool.measures_latency && measure.is_latency() => smallvec![self.reach_of_latency()],
            Over::EachTeam if measure.is_a_team_size() => self.sizes_of_teams(measure),
            Over::Match if measure.teams.is_empty() => {
                smallvec![self.reach(place, self.readings(place, |_| true), self.joining, |_| false)]
            }
            Over::Match => smallvec![self.reach_of_teams(place, |team| measure.picks(team))],
            Over::EachTeam => teams().map(of_team).collect(),
            Over::TeamGap => smallvec![gap(teams().map(of_team))],
            Over::EachPlayer => {
                let is_new = |member: &Member| !member.is_in_roster && Self::is_picked(measure, member);
                // A count is 0 for one who is not measured. Any other measure passes over them.
                let players = self.members.iter().filter(|member| is_new(member)).map(|member| &member.readings[place]);
                let known = players.filter(|one| one.is_measured || measure.kind == MeasureKind::Count).map(|one| {
                    let alone = if one.is_measured { smallvec![one] } else { Readings::new() };
                    self.reach(place, alone, Seats::exactly(0), |_| false)
                });
                let may_come = self.joining.max > 0 || !measure.teams.is_empty() && !self.is_final();
                known.chain(may_come.then_some(Reach { values: Interval::ALL, may_lack_value: true })).collect()
            }
        }
    }

    pub fn measure(&self, place: usize) -> &'a Measure {
        &self.pool.settings.constraints.measures[place]
    }

    fn is_picked(measure: &Measure, member: &Member) -> bool {
        measure.teams.is_empty() || member.team.is_some_and(|team| measure.picks(team))
    }

    fn readings(&self, place: usize, is_wanted: impl Fn(&Member) -> bool) -> Readings<'a> {
        let wanted = self.members.iter().filter(|member| is_wanted(member));
        wanted.map(|member| &member.readings[place]).filter(|reading| reading.is_measured).collect()
    }

    fn reach_of_latency(&self) -> Reach {
        let values = match self.latency_ms {
            _ if self.joining.max > 0 => Interval { low: self.latency_ms.unwrap_or(0.0), high: f64::INFINITY },
            Some(latency_ms) => Interval::point(latency_ms),
            None => Interval::NONE,
        };
        Reach { values, may_lack_value: self.latency_ms.is_none() }
    }

    /// The same as [`Self::reach_of_teams`] gives for each, in one pass over a match that may have hundreds of players.
    fn sizes_of_teams(&self, measure: &Measure) -> SmallVec<[Reach; 4]> {
        let (mut seated, mut unplaced): (SmallVec<[usize; 16]>, _) = (smallvec![0; self.coming.len()], 0);
        for member in &self.members {
            *member.team.map_or(&mut unplaced, |team| &mut seated[team]) += 1;
        }
        let size = |team: usize| {
            let coming = up_to(self.coming[team].min, self.coming[team].max.min(unplaced + self.joining.max));
            let [low, high] = [coming.min, coming.max].map(|more| (seated[team] + more) as f64);
            Reach { values: Interval { low, high }, may_lack_value: false }
        };
        (0..self.coming.len()).filter(|team| measure.picks(*team)).map(size).collect()
    }

    fn reach_of_teams(&self, place: usize, is_picked: impl Fn(usize) -> bool) -> Reach {
        let players = self.readings(place, |member| member.team.is_some_and(&is_picked));
        let coming = self.coming.iter().enumerate().filter(|(team, _)| is_picked(*team));
        let (least, most) = coming.fold((0, 0), |(least, most), (_, team)| (least + team.min, most + team.max));
        let unplaced = self.members.iter().filter(|member| member.team.is_none()).count();
        self.reach(place, players, up_to(least, most.min(unplaced + self.joining.max)), |member| member.team.is_none())
    }

    /// What a measure of some players could come to, once so many have joined: candidates, or the members that `may_join`.
    fn reach(&self, place: usize, players: Readings, joining: Seats, may_join: impl Fn(&Member) -> bool) -> Reach {
        let measure = self.measure(place);
        if let Some(among) = measure.among {
            return self.reach_among(among, &players, joining);
        }
        let (measurer, mut joining) = (measurer(measure.kind), joining);
        let (mut all, mut pool) = (SmallVec::<[_; 64]>::new(), None);
        if joining.max > 0
            && let Some(candidates) = self.candidates.or((self.joining.max == 0).then_some(&[][..]))
        {
            let members = self.members.iter().filter(|member| may_join(member)).map(|member| member.readings);
            let others = candidates.iter().filter(|_| self.joining.max > 0).flat_map(|ticket| ticket.readings());
            all.extend(members.chain(others).map(|readings| &readings[place]));
            let supply = all.len();
            all.retain(|reading| reading.is_measured);
            joining = up_to(joining.min.saturating_sub(supply - all.len()), joining.max.min(all.len()));
            pool = Some(&all[..]);
        } else if !measure.measures_everyone() {
            joining.min = 0;
        }
        let mut reach = Reach { values: Interval::NONE, may_lack_value: false };
        if joining.min == 0 {
            let value = measurer.value(&players);
            reach = Reach { values: value.map_or(Interval::NONE, Interval::point), may_lack_value: value.is_none() };
        }
        if joining.max > 0 {
            let (least, most, possible) = (joining.min.max(1), joining.max, self.possible_numbers(measure));
            reach.values = reach.values.hull(measurer.reach(&players, &Joiners { least, most, pool, possible }));
        }
        reach
    }

    /// How many of some players' values could count in another measure. What all have can only shrink, and what any has grow.
    fn reach_among(&self, among: usize, players: &Readings, joining: Seats) -> Reach {
        let measure = self.measure(among);
        let others = self.readings(among, |member| Self::is_picked(measure, member));
        let is_common = measure.kind == MeasureKind::Common;
        let (counted, own) = (if is_common { all_have(&others) } else { any_has(&others) }, any_has(players));
        let mut values = Interval::point(own.iter().filter(|value| value.is_in(&counted)).count() as f64);
        if self.joining.max > 0 || !measure.teams.is_empty() && !self.is_final() {
            if is_common {
                values.low = 0.0;
            }
            if !is_common || others.is_empty() {
                values.high = own.len() as f64;
            }
        }
        if joining.max > 0 {
            values.high = f64::INFINITY;
        }
        Reach { values, may_lack_value: false }
    }

    fn possible_numbers(&self, measure: &Measure) -> Interval {
        if measure.attribute != PARTY_SIZE {
            return Interval::ALL;
        }
        let largest = self.pool.teams.iter().map(|team| team.seats.max).max().unwrap_or(self.pool.settings.seats.max);
        Interval { low: 1.0, high: largest as f64 }
    }
}

impl<'a> Member<'a> {
    fn all_of(ticket: &'a CompiledTicket) -> impl Iterator<Item = Self> {
        let is_in_roster = ticket.backfill().is_some();
        ticket.readings().map(move |readings| Self { readings, team: None, is_in_roster })
    }
}

/// If the least is above the most, another rule refuses the match.
fn up_to(least: usize, most: usize) -> Seats {
    Seats { min: least.min(most), max: most }
}

/// The highest team's value less the lowest's, of the teams that have one.
fn gap(teams: impl Iterator<Item = Reach>) -> Reach {
    let (mut any, mut sure, mut may_lack_value) = (Interval::NONE, Interval::ALL, true);
    for team in teams {
        any = any.hull(team.values);
        if !team.may_lack_value {
            sure = Interval { low: sure.low.max(team.values.low), high: sure.high.min(team.values.high) };
            may_lack_value = false;
        }
    }
    let values = Interval { low: (sure.low - sure.high).max(0.0), high: any.high - any.low };
    Reach { values: if any.is_empty() { Interval::NONE } else { values }, may_lack_value }
}

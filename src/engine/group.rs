//! A match in the making. Every strategy builds through it, and it alone knows what a whole match must satisfy.

use smallvec::SmallVec;

use super::Handle;
use super::compiled::ALL_ROLES;
use super::search::split;
use crate::engine::compiled::MatchContext;
use crate::engine::compiled::Set;
use crate::engine::compiled::Symbol;
use crate::engine::compiled::{CompiledTicket, Reach, blocks};
use crate::model::{AvoidScope, Lineup, RelaxBy, Seats, Team, Text, Time};

/// The tickets of one match.
pub type Members = SmallVec<[Handle; 4]>;

/// A match that the engine proposes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Proposal {
    /// The tickets, in the order taken.
    pub members: Members,
    /// The running game that they join.
    pub backfill: Option<Handle>,
    pub lineup: Lineup<Handle>,
    /// Empty if no player gave latencies.
    pub region: Text,
    /// Strict players, as (ticket, player), whose limit is passed because their patience ran out.
    pub strict_unmet: Vec<(Handle, usize)>,
    /// Tickets that look-ahead passed over for this match.
    pub skipped: Vec<Handle>,
}

/// Tickets that could all be in one match. If the first is a backfill, the match is a running game.
pub struct Group<'a> {
    context: MatchContext<'a>,
    members: SmallVec<[Handle; 16]>,
    seats: usize,
    /// How many members have [`CompiledTicket::extras`].
    with_extras: usize,
    /// The seats that this match may have.
    bounds: Seats,
}

impl Proposal {
    /// The members, and the backfill if there is one.
    pub fn parties(&self) -> impl Iterator<Item = Handle> {
        self.backfill.into_iter().chain(self.members.iter().copied())
    }
}

impl<'a> Group<'a> {
    pub fn new(context: MatchContext<'a>) -> Self {
        Self { context, members: SmallVec::new(), seats: 0, with_extras: 0, bounds: context.seats }
    }

    /// Whether two tickets have a region in common, and whether they fit the teams, whatever else is between them.
    pub fn probe(context: MatchContext<'a>, pair: [Handle; 2]) -> (bool, bool) {
        let group = Self { members: pair.into_iter().collect(), ..Self::new(context) };
        let group = Self { seats: group.tickets().map(CompiledTicket::seats).sum(), ..group };
        let fits = group.seats <= group.bounds.max && group.tickets().all(|member| group.fits_teams(member));
        (group.region().is_some(), fits)
    }

    pub fn members(&self) -> &[Handle] {
        &self.members
    }

    pub fn seats(&self) -> usize {
        self.seats
    }

    pub fn open_seats(&self) -> usize {
        self.bounds.max - self.seats
    }

    pub fn is_full(&self) -> bool {
        self.seats == self.bounds.max
    }

    /// The sizes at which these members may start: short of full only once the oldest has waited for that.
    pub fn playable_seats(&self) -> Seats {
        let waited = || self.context.now.since(self.oldest()) >= self.context.pool.settings.fill_wait;
        if self.in_game() || waited() { self.bounds } else { Seats::exactly(self.bounds.max) }
    }

    /// Adds a ticket if a valid match could still come of it.
    pub fn try_add(&mut self, handle: Handle) -> bool {
        let newcomer = self.context.ticket(handle);
        if self.members.is_empty() {
            self.bounds = newcomer.backfill().map_or(self.context.seats, |backfill| Seats {
                min: newcomer.seats() + 1,
                max: self.context.pool.settings.seats.max.min(newcomer.seats() + backfill.open_seats),
            });
        }
        if newcomer.seats() > self.open_seats()
            || !self.tickets().all(|member| self.context.compatible(member, newcomer))
        {
            return false;
        }
        self.members.push(handle);
        self.seats += newcomer.seats();
        self.with_extras += usize::from(newcomer.extras.is_some());
        let holds =
            (self.with_extras == 0 || self.shares_values() && self.region().is_some()) && self.fits_teams(newcomer);
        if !holds {
            self.undo();
        }
        holds
    }

    /// Takes back the latest member.
    pub fn undo(&mut self) {
        if let Some(handle) = self.members.pop() {
            self.seats -= self.context.ticket(handle).seats();
            self.with_extras -= usize::from(self.context.ticket(handle).extras.is_some());
        }
    }

    /// The roles that one more player could take.
    pub fn open_roles(&self) -> u32 {
        if self.context.pool.roles.is_empty() {
            return ALL_ROLES;
        }
        self.context
            .pool
            .quota
            .open_roles(self.tickets().flat_map(|member| &member.players).map(|player| &player.roles))
            .unwrap_or(0)
    }

    /// The member, other than the first, most likely to be why these make no match: one of the rarest party
    /// size, or else the furthest in skill of a full group. `None` if nothing sets one apart.
    pub fn misfit(&self) -> Option<Handle> {
        let others = || self.members.iter().copied().skip(1);
        let size = |member: Handle| self.context.ticket(member).seats();
        let skill = |member: &CompiledTicket| member.players.iter().map(|player| player.skill).sum::<f64>();
        let is_lopsided = self.is_full() && self.context.pool.settings.max_team_skill_gap.is_set();
        if !is_lopsided && others().any(|member| size(member) != size(self.members[0])) {
            return others().min_by_key(|member| self.tickets().filter(|other| other.seats() == size(*member)).count());
        }
        let mean = self.tickets().map(skill).sum::<f64>() / self.seats as f64;
        let distance = |member: &Handle| (skill(self.context.ticket(*member)) / size(*member) as f64 - mean).abs();
        others().rev().max_by(|a, b| distance(a).total_cmp(&distance(b))).filter(|_| self.is_full())
    }

    /// Whether [`Group::finish`] accepts every full group, so that a search may put off calling it.
    fn full_is_final(&self) -> bool {
        let settings = &self.context.pool.settings;
        !settings.max_team_skill_gap.is_set() && !settings.parties_face_parties && self.context.seats == settings.seats
    }

    /// The members as a proposal with no teams, if they are sure to have some. [`Group::complete`] forms them.
    pub fn sketch(&self) -> Option<Proposal> {
        let is_sure = self.is_full() && self.full_is_final() && !self.context.pool.teams.is_empty() && !self.in_game();
        is_sure.then(|| Proposal { members: self.members.as_slice().into(), ..Proposal::default() })
    }

    /// A proposal with its teams formed, if it was only a sketch.
    pub fn complete(context: MatchContext<'a>, proposal: Proposal) -> Option<Proposal> {
        if proposal.lineup.teams.len() >= context.pool.teams.len() {
            return Some(proposal);
        }
        let mut group = Self::new(context);
        proposal.members.iter().all(|member| group.try_add(*member)).then(|| group.finish())?
    }

    /// Forms the teams and picks the region, or finds that these members make no match as they stand.
    #[inline]
    pub fn finish(&self) -> Option<Proposal> {
        if !self.is_full() && self.seats < self.playable_seats().min || self.seats < self.bounds.min {
            return None;
        }
        if self.with_extras == 0 && self.context.pool.teams.is_empty() {
            return Some(Proposal { members: Members::from_slice(&self.members), ..Proposal::default() });
        }
        self.finish_in_full()
    }

    fn finish_in_full(&self) -> Option<Proposal> {
        let teams = split::form(&self.context, &self.members).filter(|teams| self.gap_holds(teams))?;
        let backfill = self.in_game().then(|| self.members[0]);
        Some(Proposal {
            members: Members::from_slice(&self.members[usize::from(backfill.is_some())..]),
            backfill,
            lineup: Lineup { teams, ..Lineup::default() },
            region: self.region()?.map(|reach| reach.name.clone()).unwrap_or_default(),
            strict_unmet: self.strict_unmet(),
            skipped: Vec::new(),
        })
    }

    fn tickets(&self) -> impl Iterator<Item = &'a CompiledTicket> + Clone {
        self.members.iter().map(|member| self.context.ticket(*member))
    }

    fn oldest(&self) -> Time {
        self.tickets().map(|member| member.submitted_at).min().unwrap_or(self.context.now)
    }

    /// Pairs were checked as they came. This catches values that overlap in pairs and not in the whole.
    fn shares_values(&self) -> bool {
        if self.members.len() < 3 {
            return true;
        }
        let (mut seen, mut unshared) = (SmallVec::<[Symbol; 4]>::new(), SmallVec::<[Symbol; 4]>::new());
        for &attribute in self.tickets().flat_map(CompiledTicket::shared) {
            if !seen.contains(&attribute) {
                seen.push(attribute);
                if !Set::have_one_in_common(self.tickets().map(|member| member.attributes().values(attribute))) {
                    unshared.push(attribute);
                }
            }
        }
        // A `shared` test may have been dropped by now, or have an alternative in an `any`.
        unshared.is_empty()
            || self.tickets().filter(|own| !own.shared().is_empty()).all(|own| {
                let mut others = self.tickets().filter(|other| !std::ptr::eq(own, *other));
                others.all(|other| self.context.meets_requirements(own, other, &unshared))
            })
    }

    /// The region with the lowest worst latency among those that suit everyone.
    /// `None` if there is none, and `Some(None)` if nobody cares.
    fn region(&self) -> Option<Option<&'a Reach>> {
        let Some(choices) = self.tickets().find_map(CompiledTicket::reach) else { return Some(None) };
        let (oldest, limits) = (self.oldest(), &self.context.pool.settings.max_latency_ms);
        let worst_ms = |choice: &Reach| {
            self.tickets().try_fold(0.0, |worst: f64, member| {
                if self.context.avoids_region(member, choice.region) {
                    return None;
                }
                let Some(reach) = member.reach() else { return Some(worst) };
                let reach = reach.iter().find(|reach| reach.region == choice.region)?;
                let limit_ms = limits.at(self.context.widening_wait(member, oldest));
                (reach.worst_ms <= limit_ms).then(|| worst.max(reach.worst_ms))
            })
        };
        let suitable = choices.iter().filter_map(|choice| Some((worst_ms(choice)?, choice)));
        let best = suitable.min_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.name.cmp(&b.1.name)))?;
        Some(Some(best.1))
    }

    #[inline]
    fn fits_teams(&self, newcomer: &CompiledTicket) -> bool {
        self.context.pool.teams.is_empty() || self.can_be_seated(newcomer)
    }

    fn can_be_seated(&self, newcomer: &CompiledTicket) -> bool {
        let pool = self.context.pool;
        if !self.leaves_room_for_parties() || !pool.roles.is_empty() && !self.has_roles_for_all() {
            return false;
        }
        // With seats and roles to go round, only parties and block lists can make a packing fail.
        let blocks =
            pool.settings.avoid_scope == AvoidScope::Team && self.tickets().any(|member| member.extras.is_some());
        let parties =
            if pool.roles.is_empty() { newcomer.seats() > 1 } else { self.tickets().any(|member| member.seats() > 1) };
        !(blocks || parties || self.in_game()) || split::can_pack(&self.context, &self.members)
    }

    fn has_roles_for_all(&self) -> bool {
        self.context
            .pool
            .quota
            .open_roles(self.tickets().flat_map(|member| &member.players).map(|player| &player.roles))
            .is_some()
    }

    fn in_game(&self) -> bool {
        self.tickets().next().is_some_and(|first| first.backfill().is_some())
    }

    /// Once one party is in, solo players must leave two seats for a party on each other team.
    fn leaves_room_for_parties(&self) -> bool {
        let pool = self.context.pool;
        if !pool.settings.parties_face_parties || self.in_game() {
            return true;
        }
        let parties = self.tickets().filter(|member| member.seats() > 1).count();
        let teams = pool.teams.iter().filter(|team| team.seats.min > 0 && team.seats.max > 1).count();
        parties == 0 || 2 * teams.saturating_sub(parties) <= self.open_seats()
    }

    /// Whether teams that a rules module formed keep the promises that the pool made to its players.
    pub fn allows(&self, teams: &[Team<Handle>]) -> bool {
        let at_odds = |team: &Team<Handle>| {
            let tickets = team.seats.iter().map(|seat| self.context.ticket(seat.ticket));
            tickets.clone().any(|own| {
                tickets.clone().any(|other| !std::ptr::eq(own, other) && blocks(own.avoid(None), &other.players))
            })
        };
        self.gap_holds(teams) && !teams.iter().any(at_odds)
    }

    /// Whether the teams' mean skills are within every member's limit. A lopsided running game needs players all the more.
    fn gap_holds(&self, teams: &[Team<Handle>]) -> bool {
        let settings = &self.context.pool.settings;
        if !settings.max_team_skill_gap.is_set() || self.in_game() {
            return true;
        }
        let limits = &settings.max_team_skill_gap;
        let limit = match settings.relax_by {
            RelaxBy::Oldest => limits.at(self.context.now.since(self.oldest())),
            RelaxBy::Own => {
                self.tickets().map(|member| limits.at(self.context.wait(member))).fold(f64::INFINITY, f64::min)
            }
        };
        // Means such as 97/3 and 52/3 are rounded, which must not put a gap of exactly the limit over it.
        let means = split::mean_skills(&self.context, teams);
        split::spread(means.clone()) <= limit + 4.0 * f64::EPSILON * means.map(f64::abs).sum::<f64>()
    }

    fn strict_unmet(&self) -> Vec<(Handle, usize)> {
        let mut unmet = Vec::new();
        for (&handle, own) in self.members.iter().zip(self.tickets()).filter(|(_, own)| own.extras.is_some()) {
            let others = self.tickets().filter(|other| !std::ptr::eq(own, *other));
            for (index, player) in own.players.iter().enumerate() {
                if player.strict && others.clone().any(|other| self.context.outclasses(player.skill, other)) {
                    unmet.push((handle, index));
                }
            }
        }
        unmet
    }
}

//! The rules about a whole match, behind one interface. Searches, team splits, backfills, the checks on
//! a module's teams and explanations all ask it, and none of them knows a rule by name.
//!
//! What two tickets decide between themselves is [`MatchContext::compatible`], which the index prunes by.
//!
//! [`MatchContext::compatible`]: super::compiled::MatchContext::compatible

mod block_list;
mod even_teams;
mod lone_ticket;
mod measure;
mod measured;
mod need;
mod parties;
mod region;
mod roles;
mod seats;
mod shared;
mod skill_gap;

use std::sync::Arc;

pub use self::even_teams::could_be_even;
use self::measured::Measured;
pub use self::measured::{Breach, check_constraints};
use self::need::Need;
pub use self::need::{LONG_WAIT, NeedSet, Needs, Tally};
pub use self::skill_gap::skill_gap_limit;
use super::compiled::{CompiledPool, CompiledTicket, MatchContext};
use super::partial::{PartialMatch, Placing};
use super::places::Places;
use crate::model::AvoidScope;

/// Tickets that may yet join a match.
pub type Candidates<'a> = &'a [&'a CompiledTicket];

/// One rule. Within a branch of a search, whatever it refuses it must also refuse with more members or more placed.
pub trait Constraint: Send + Sync {
    /// What is missing when this rule is why there is no match.
    fn lack(&self) -> Lack;

    fn binds(&self) -> Binds {
        Binds::Everyone
    }

    /// What every match must hold enough of. It is counted before any search.
    fn needs(&self, _pool: &CompiledPool) -> Vec<Need> {
        Vec::new()
    }

    /// Sets of the candidates, such that every valid match with these members lies within one. `None` for all of them.
    fn branches(&self, _partial: &PartialMatch, _candidates: Candidates) -> Option<Vec<Places>> {
        None
    }

    /// Whether the latest member may join the others, whatever its team.
    fn admits(&self, _partial: &PartialMatch) -> bool {
        true
    }

    /// Whether a party may be on the team that it was just put on.
    fn admits_to_team(&self, _partial: &PartialMatch, _party: usize, _team: usize) -> bool {
        true
    }

    /// False only if no choice of candidates and of teams for the unplaced can make the match hold.
    fn could_finish(&self, _partial: &PartialMatch, _candidates: Candidates) -> bool {
        true
    }

    /// Whether the match may start as it is. Every member was admitted, and is on a team that admitted it.
    fn holds(&self, _partial: &PartialMatch) -> bool {
        true
    }

    /// False only if one candidate could always stand in for the other. A search then tries only one.
    fn tells_tickets_apart(&self, partial: &PartialMatch, candidates: Candidates, pair: [&CompiledTicket; 2]) -> bool;

    /// The same for two teams of one shape and one size so far.
    fn tells_teams_apart(&self, partial: &PartialMatch, candidates: Candidates, pair: [usize; 2]) -> bool;
}

/// Whose teams a rule is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Binds {
    /// It is a promise to the players, so a module's teams keep it too.
    Everyone,
    /// It shapes the server's own split, which a module is there to override.
    OwnSplit,
    /// As `Everyone`, but the split does not steer by it, as it is what the split makes least.
    FinishedSplit,
}

/// Why tickets make no match.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lack {
    /// Too few who can all play together.
    Players,
    /// Too few of those take these roles, as a mask.
    Roles(u32),
    /// No ticket among them has waited long enough for looser limits or a short match.
    LongWait,
    Region,
    SharedValue,
    /// Parties whose sizes fill the teams.
    PartySizes,
    RoleOnEachTeam,
    EvenTeams,
    PartyToFace,
    Teammates,
    CloseSkill,
    /// Players who meet one of the pool's constraints, by its place.
    Constraint(u16),
}

/// The rules of one pool.
pub struct Constraints {
    pub all: ConstraintSet,
    /// Those that the split into teams steers by.
    pub shaping: ConstraintSet,
    /// The same without the pool's own, if it has any.
    pub unmeasured: Option<ConstraintSet>,
    measured: Vec<Arc<Measured>>,
    /// Those that a module's teams must keep.
    promised: ConstraintSet,
    pub needs: Needs,
}

pub struct ConstraintSet(Vec<Arc<dyn Constraint>>);

impl Constraints {
    /// The built-in rules, and the first so many of the pool's own.
    pub fn new(pool: &CompiledPool, of_its_own: usize) -> Self {
        let settings = &pool.settings;
        let table: [(bool, Arc<dyn Constraint>); _] = [
            (true, Arc::new(seats::Seats)),
            (true, Arc::new(region::Region)),
            (true, Arc::new(shared::Shared)),
            (!settings.requirements.is_empty(), Arc::new(lone_ticket::LoneTicket)),
            (!pool.roles.is_empty(), Arc::new(roles::Roles)),
            (settings.avoid_scope == AvoidScope::Team, Arc::new(block_list::BlockList)),
            (settings.parties_face_parties, Arc::new(parties::PartiesFaceParties)),
            (pool.teams.len() > 1, Arc::new(even_teams::EvenTeams)),
            (settings.max_team_skill_gap.is_set(), Arc::new(skill_gap::SkillGap)),
        ];
        let mut all: Vec<_> = table.into_iter().filter(|(applies, _)| *applies).map(|(_, rule)| rule).collect();
        let measured: Vec<_> = (0..of_its_own).map(|place| Arc::new(Measured::new(pool, place))).collect();
        let unmeasured = all.iter().filter(|rule| rule.binds() != Binds::FinishedSplit).cloned().collect();
        all.extend(measured.iter().map(|rule| Arc::clone(rule) as _));
        let except = |binds| ConstraintSet(all.iter().filter(|rule| rule.binds() != binds).cloned().collect());
        Self {
            shaping: except(Binds::FinishedSplit),
            unmeasured: (of_its_own > 0).then_some(ConstraintSet(unmeasured)),
            measured,
            promised: except(Binds::OwnSplit),
            needs: Needs::new(all.iter().flat_map(|rule| rule.needs(pool))),
            all: ConstraintSet(all),
        }
    }

    /// The place of a constraint of the pool's that no match with these two waiting tickets could meet.
    #[inline]
    pub fn objection_to_pair(&self, context: &MatchContext, pair: [&CompiledTicket; 2]) -> Option<usize> {
        self.measured.iter().position(|rule| !rule.admits_pair(context, pair))
    }

    /// Why a finished match does not meet one of the pool's constraints.
    pub fn breach(partial: &PartialMatch, constraint: usize) -> Option<Breach> {
        Measured::new(partial.context.pool, constraint).breach(partial)
    }

    /// Whether a module's placing of a match's parties keeps the promises that the pool made to its players.
    pub fn allow_module_teams(&self, partial: &PartialMatch, placing: &Placing) -> bool {
        let mut partial = partial.clone();
        partial.lift_all();
        for party in partial.movable() {
            if placing[party].is_none_or(|team| self.promised.place(&mut partial, party, team.into()).is_err()) {
                return false;
            }
        }
        self.promised.holds(&partial).is_ok()
    }

    /// Whether each team of a placed match has a seat for each of its players, of a role that they take.
    pub fn seat_the_quotas(partial: &PartialMatch) -> bool {
        (0..partial.teams().len()).all(|team| roles::seats_everyone(partial, team))
    }

    /// The first of the pool's constraints that a finished match breaks, with its place.
    pub fn first_breach(&self, partial: &PartialMatch) -> Option<(usize, Breach)> {
        self.measured.iter().enumerate().find_map(|(place, rule)| Some((place, rule.breach(partial)?)))
    }
}

impl ConstraintSet {
    #[inline]
    pub fn admits(&self, partial: &PartialMatch) -> Result<(), Lack> {
        self.ask(|rule| rule.admits(partial))
    }

    /// What each rule lacks that does not admit the latest member.
    pub fn objections(&self, partial: &PartialMatch) -> impl Iterator<Item = Lack> {
        self.0.iter().filter(|rule| !rule.admits(partial)).map(|rule| rule.lack())
    }

    /// Puts a party on a team, if it may be there.
    #[inline]
    pub fn place(&self, partial: &mut PartialMatch, party: usize, team: usize) -> Result<(), Lack> {
        if partial.parties()[party].players.len() > partial.vacancies(team) {
            return Err(Lack::PartySizes);
        }
        partial.place(party, team);
        self.ask(|rule| rule.admits_to_team(partial, party, team)).inspect_err(|_| partial.lift(party))
    }

    pub fn could_finish(&self, partial: &PartialMatch, candidates: Candidates) -> Result<(), Lack> {
        self.ask(|rule| rule.could_finish(partial, candidates))
    }

    #[inline]
    pub fn holds(&self, partial: &PartialMatch) -> Result<(), Lack> {
        debug_assert!(partial.unplaced().next().is_none());
        self.ask(|rule| rule.holds(partial))
    }

    /// Each rule's ways to divide the candidates, with what is lacking if it has none.
    pub fn branches(&self, partial: &PartialMatch, candidates: Candidates) -> Vec<(Lack, Vec<Places>)> {
        self.0.iter().filter_map(|rule| Some((rule.lack(), rule.branches(partial, candidates)?))).collect()
    }

    pub fn tickets_are_alike(
        &self,
        partial: &PartialMatch,
        candidates: Candidates,
        pair: [&CompiledTicket; 2],
    ) -> bool {
        self.0.iter().rev().all(|rule| !rule.tells_tickets_apart(partial, candidates, pair))
    }

    pub fn teams_are_alike(&self, partial: &PartialMatch, candidates: Candidates, pair: [usize; 2]) -> bool {
        let [a, b] = pair.map(|team| (partial.context.pool.teams[team].class, partial.teams()[team].seats));
        let is_empty = a.1 == 0;
        a == b && (is_empty || self.0.iter().all(|rule| !rule.tells_teams_apart(partial, candidates, pair)))
    }

    #[inline]
    fn ask(&self, passes: impl Fn(&dyn Constraint) -> bool) -> Result<(), Lack> {
        match self.0.iter().find(|rule| !passes(rule.as_ref())) {
            Some(objector) => Err(objector.lack()),
            None => Ok(()),
        }
    }
}

/// The sizes of the parties that are still to be placed, and of the candidates.
fn sizes_to_come<'a>(partial: &'a PartialMatch, candidates: Candidates<'a>) -> impl Iterator<Item = usize> + Clone {
    partial.unplaced().map(|party| party.players.len()).chain(candidates.iter().map(|ticket| ticket.seats()))
}

/// Why an anchor has no match.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shortage {
    /// It can have none before a ticket comes or changes that supplies one of these.
    pub needs: NeedSet,
    pub lack: Lack,
}

impl Shortage {
    /// A lack that any ticket might relieve.
    pub fn of(lack: Lack) -> Self {
        Self { needs: NeedSet::MAX, lack }
    }
}

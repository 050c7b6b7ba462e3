//! Building one anchor's match.

use super::Handle;
use super::group::{Group, Members, Proposal};
use super::hooks::Hook;
use super::index::{Candidate, Cursor, Rank, Scratch};
use super::referee::{Referee, Ruling, Stop};
use super::scene::Scene;
use super::teams::ALL_ROLES;
use super::waiting::Waiting;

/// An anchor gives up after undoing this many members. It bounds a search that has no answer.
pub const MAX_UNDOS: usize = 32;
/// The most candidates in one call of the `requirements` hook.
const MAX_BATCH: usize = 256;
/// The `selection` hook first sees this many candidates a seat. While it declines it sees four times more, up to a limit.
const SHORTLIST_A_SEAT: usize = 8;
const MAX_SHORTLIST: usize = 2_048;

/// What came of one anchor's search.
pub struct Attempt {
    pub outcome: Outcome,
    /// Members that were taken and put back. Without them, the search might have gone otherwise.
    pub undone: Members,
    pub steps: usize,
}

pub enum Outcome {
    Found(Proposal),
    /// The anchor is in no valid match of the waiting tickets.
    Impossible,
    /// The search ended with no match and no proof.
    GaveUp,
    Stopped(Stop),
}

/// Searches on behalf of one thread.
pub struct Searcher<'a> {
    pub scene: Scene<'a>,
    pub waiting: &'a Waiting,
    pub scratch: &'a mut Scratch,
    pub referee: Option<&'a mut Referee>,
    /// It is enough to know that a match exists. See [`Group::sketch`].
    pub sketching: bool,
}

/// Why a search broke off.
enum Break {
    Stopped(Stop),
    /// The `teams` hook failed on these members.
    TeamsFailed(Members),
}

impl From<Stop> for Break {
    fn from(stop: Stop) -> Self {
        Break::Stopped(stop)
    }
}

impl Searcher<'_> {
    /// The anchor takes candidates by falling rank, and backtracks at a dead end.
    pub fn attempt(&mut self, anchor: Handle) -> Attempt {
        let failures = |searcher: &Self| searcher.referee.as_ref().map(|referee| referee.failures);
        let failures_before = failures(self);
        let mut attempt = Attempt { outcome: Outcome::GaveUp, undone: Members::new(), steps: 1 };
        attempt.outcome = match self.run(anchor, None, &mut attempt) {
            Ok(Outcome::Impossible) if failures(self) != failures_before => Outcome::GaveUp,
            Ok(outcome) => outcome,
            Err(Break::Stopped(stop)) => Outcome::Stopped(stop),
            Err(Break::TeamsFailed(members)) => self.find_culprit(anchor, &members, &mut attempt),
        };
        attempt
    }

    /// The anchor's compatible candidates, best first.
    pub fn shortlist(&mut self, anchor: Handle, most: usize, steps: &mut usize) -> Result<Vec<Candidate>, Stop> {
        let Some(mut run) = self.start(anchor, None) else { return Ok(Vec::new()) };
        let mut shortlist = Vec::new();
        let filled = run.extend_shortlist(&mut shortlist, most);
        *steps += run.cursor.steps;
        filled.map(|_| shortlist)
    }

    /// Searches again without each member in turn. The one whose absence cures the `teams` hook is to blame.
    fn find_culprit(&mut self, anchor: Handle, members: &[Handle], attempt: &mut Attempt) -> Outcome {
        let mut failed_without_each = true;
        for &suspect in members.iter().filter(|member| **member != anchor) {
            if self.referee.as_mut().is_some_and(|referee| referee.hooks.out_of_time()) {
                return Outcome::GaveUp;
            }
            match self.run(anchor, Some(suspect), attempt) {
                Ok(found @ Outcome::Found(_)) => {
                    self.referee.iter_mut().for_each(|referee| referee.blame(Hook::Teams, suspect));
                    return found;
                }
                Ok(_) => failed_without_each = false,
                Err(Break::Stopped(stop)) => return Outcome::Stopped(stop),
                Err(Break::TeamsFailed(_)) => {}
            }
        }
        if failed_without_each {
            self.referee.iter_mut().for_each(|referee| referee.blame(Hook::Teams, anchor));
        }
        Outcome::GaveUp
    }

    fn run(&mut self, anchor: Handle, without: Option<Handle>, attempt: &mut Attempt) -> Result<Outcome, Break> {
        if self.referee.as_ref().is_some_and(|referee| referee.withholds(anchor)) {
            return Ok(Outcome::GaveUp);
        }
        let scarce_roles = self.waiting.scarce_roles(self.scene.plan);
        let Some(mut run) = self.start(anchor, without) else { return Ok(Outcome::Impossible) };
        let outcome = if run.lacks_company(scarce_roles, false) {
            Ok(Outcome::Impossible)
        } else if run.has(Hook::Selection) {
            run.select()
        } else {
            run.backtrack()
        };
        attempt.steps += run.cursor.steps;
        attempt.undone.extend(run.undone);
        outcome
    }

    fn start(&mut self, anchor: Handle, without: Option<Handle>) -> Option<Run<'_>> {
        let mut group = Group::new(self.scene);
        let in_game = self.scene.profile(anchor).backfill().is_some();
        if !group.try_add(anchor) || !in_game && !self.waiting.could_seat(&self.scene) {
            return None;
        }
        let mut run = Run {
            scene: self.scene,
            group,
            cursor: Cursor::new(self.waiting.index(), self.scene, anchor, self.scratch),
            referee: self.referee.as_deref_mut(),
            without,
            sketching: self.sketching,
            vetted: Vec::new(),
            batch: 0,
            undone: Members::new(),
        };
        run.rewind(None);
        Some(run)
    }
}

/// One search in progress.
struct Run<'a> {
    scene: Scene<'a>,
    group: Group<'a>,
    cursor: Cursor<'a>,
    referee: Option<&'a mut Referee>,
    without: Option<Handle>,
    sketching: bool,
    /// Candidates that the `requirements` hook allowed every member, best last.
    vetted: Vec<Candidate>,
    /// The size of the latest batch. It doubles while the hook refuses, so that calls stay few.
    batch: usize,
    undone: Members,
}

impl Run<'_> {
    fn backtrack(&mut self) -> Result<Outcome, Break> {
        let mut path = smallvec::SmallVec::<[Rank; 16]>::new();
        loop {
            while !self.group.is_full()
                && let Some(taken) = self.take_next()?
            {
                path.push(taken.rank);
                if !self.group.is_full() {
                    self.narrow(taken.handle)?;
                }
            }
            if let Some(proposal) = self.finish()? {
                return Ok(Outcome::Found(proposal));
            }
            let Some(rank) = path.pop() else { return Ok(Outcome::Impossible) };
            if self.undone.len() == MAX_UNDOS {
                return Ok(if self.lacks_company(ALL_ROLES, true) { Outcome::Impossible } else { Outcome::GaveUp });
            }
            // The member who filled the group never narrowed the cursor, which can then go on as it is.
            let narrowed = !self.group.is_full();
            self.undone.extend(self.group.members().last().copied());
            self.group.undo();
            if narrowed {
                self.rewind(Some(rank));
            }
        }
    }

    /// Whether too few players are compatible with the anchor for some of `roles`, or else `in_all`.
    /// That proves at little cost what backtracking among players who are alike never would.
    fn lacks_company(&mut self, roles: u32, in_all: bool) -> bool {
        let (plan, seats) = (self.scene.plan, self.scene.seats);
        if roles == 0 || self.scene.profile(self.group.members()[0]).backfill().is_some() {
            return false;
        }
        let kept = plan.quota.kept(plan.roles.len());
        let supply = |role: usize| match usize::from(kept[role]) {
            wanted if roles & 1 << role != 0 => wanted - self.shortfall(1 << role, wanted),
            enough => enough,
        };
        let lacks = plan.short_roles(seats, supply) != 0 || in_all && self.shortfall(ALL_ROLES, seats.min) > 0;
        self.rewind(None);
        lacks
    }

    /// How many of `wanted` players with one of `roles` are not among the anchor's and its candidates'.
    fn shortfall(&mut self, roles: u32, mut wanted: usize) -> usize {
        (1..self.group.members().len()).for_each(|_| self.group.undo());
        self.rewind(None);
        self.cursor.need(roles, self.group.open_seats());
        let anchor = self.group.members()[0];
        let mut next = Some(anchor);
        while let Some(ticket) = next {
            if ticket == anchor || self.group.try_add(ticket).then(|| self.group.undo()).is_some() {
                let people = self.scene.profile(ticket).people.iter();
                wanted = wanted.saturating_sub(people.filter(|person| person.roles.mask & roles != 0).count());
            }
            let candidates = std::iter::from_fn(|| self.cursor.next()).map(|candidate| candidate.handle);
            next = candidates.take(if wanted > 0 { 2 } else { 0 }).find(|candidate| *candidate != anchor);
        }
        wanted
    }

    /// Lets the `selection` hook pick. A pick that cannot join the earlier ones is struck off, and the hook asked again.
    fn select(&mut self) -> Result<Outcome, Break> {
        let anchor = self.group.members()[0];
        let (mut shortlist, mut most) = (Vec::new(), SHORTLIST_A_SEAT * self.scene.seats.max);
        let mut complete = self.extend_shortlist(&mut shortlist, most)?;
        while self.undone.len() < MAX_UNDOS {
            let rated: Vec<_> = shortlist.iter().map(|candidate| (candidate.handle, candidate.rank.rating())).collect();
            let seats = self.group.playable_seats();
            let Some(referee) = &mut self.referee else { break };
            let picks = match referee.select(&self.scene, anchor, &rated, seats)? {
                Ruling::Answer(Some(picks)) => picks,
                Ruling::Answer(None) if complete => return Ok(Outcome::Impossible),
                Ruling::Answer(None) if most < MAX_SHORTLIST => {
                    most = MAX_SHORTLIST.min(4 * most);
                    complete = self.extend_shortlist(&mut shortlist, most)?;
                    continue;
                }
                Ruling::Answer(None) | Ruling::Failed => break,
                Ruling::Baseline => {
                    self.rewind(None);
                    return self.backtrack();
                }
            };
            let mut misfit = None;
            for &pick in &picks {
                if !self.join_both_ways(pick)? {
                    misfit = Some(pick);
                    break;
                }
            }
            if misfit.is_none()
                && let Some(proposal) = self.finish()?
            {
                return Ok(Outcome::Found(proposal));
            }
            let Some(struck) = misfit.or(picks.last().copied()) else { break };
            shortlist.retain(|candidate| candidate.handle != struck);
            self.undone.push(struck);
            (1..self.group.members().len()).for_each(|_| self.group.undo());
        }
        Ok(Outcome::GaveUp)
    }

    /// Adds the anchor's next candidates to a list, and says whether those were all.
    fn extend_shortlist(&mut self, shortlist: &mut Vec<Candidate>, most: usize) -> Result<bool, Stop> {
        self.batch = self.batch.max(most / 2);
        while shortlist.len() < most && !self.group.is_full() {
            let Some(candidate) = self.take_next()? else { return Ok(true) };
            self.group.undo();
            shortlist.push(candidate);
        }
        Ok(self.group.is_full())
    }

    /// Adds the best candidate that can join.
    fn take_next(&mut self) -> Result<Option<Candidate>, Stop> {
        if !self.has(Hook::Requirements) {
            return Ok(self.take_by_baseline());
        }
        loop {
            while let Some(candidate) = self.vetted.pop() {
                if self.join(candidate.handle)? {
                    return Ok(Some(candidate));
                }
            }
            self.batch = (2 * self.batch).max(self.group.open_seats()).min(MAX_BATCH);
            while self.vetted.len() < self.batch
                && let Some(candidate) = self.take_by_baseline()
            {
                self.group.undo();
                self.vetted.push(candidate);
            }
            if self.vetted.is_empty() {
                return Ok(None);
            }
            self.vetted.reverse();
            for index in 0..self.group.members().len() {
                self.vet(self.group.members()[index])?;
            }
        }
    }

    fn take_by_baseline(&mut self) -> Option<Candidate> {
        let anchor = self.group.members()[0];
        loop {
            let candidate = self.cursor.next()?;
            let handle = candidate.handle;
            let barred =
                self.without == Some(handle) || self.referee.as_ref().is_some_and(|referee| referee.withholds(handle));
            self.cursor.steps += self.group.members().len();
            if handle != anchor && !barred && self.group.try_add(handle) {
                return Some(candidate);
            }
        }
    }

    /// Adds a candidate whom the members allow, if it allows them too.
    fn join(&mut self, handle: Handle) -> Result<bool, Stop> {
        let mut members = self.group.members().to_vec();
        if !self.group.try_add(handle) {
            return Ok(false);
        }
        let expected = members.len();
        if let Some(referee) = &mut self.referee {
            referee.retain_allowed(handle, &mut members, |member| *member)?;
        }
        if members.len() < expected {
            self.group.undo();
        }
        Ok(members.len() == expected)
    }

    /// Adds a candidate whom only the anchor is known to allow.
    fn join_both_ways(&mut self, handle: Handle) -> Result<bool, Stop> {
        let mut candidate = vec![handle];
        if let Some(referee) = &mut self.referee {
            for member in &self.group.members()[1..] {
                referee.retain_allowed(*member, &mut candidate, |handle| *handle)?;
            }
        }
        Ok(!candidate.is_empty() && self.join(handle)?)
    }

    fn vet(&mut self, member: Handle) -> Result<(), Stop> {
        let Some(referee) = &mut self.referee else { return Ok(()) };
        referee.retain_allowed(member, &mut self.vetted, |candidate| candidate.handle)
    }

    fn narrow(&mut self, member: Handle) -> Result<(), Stop> {
        self.cursor.narrow(member);
        self.cursor.need(self.group.open_roles(), self.group.open_seats());
        self.vet(member)
    }

    /// Starts the candidates again, after the given one, for the members that there are now.
    fn rewind(&mut self, after: Option<Rank>) {
        self.vetted.clear();
        self.cursor.restart(after);
        self.group.members().iter().for_each(|member| self.cursor.narrow(*member));
        self.cursor.need(self.group.open_roles(), self.group.open_seats());
    }

    fn finish(&mut self) -> Result<Option<Proposal>, Break> {
        if let Some(sketch) = (self.sketching && !self.has(Hook::Teams)).then(|| self.group.sketch()).flatten() {
            return Ok(Some(sketch));
        }
        match finish(&self.scene, &self.group, self.referee.as_deref_mut(), self.without.is_some())? {
            Ruling::Answer(proposal) => Ok(proposal),
            Ruling::Baseline | Ruling::Failed => Err(Break::TeamsFailed(self.group.members().into())),
        }
    }

    fn has(&self, hook: Hook) -> bool {
        self.referee.as_ref().is_some_and(|referee| referee.has(hook))
    }
}

/// The match that a group makes, if any, once the `teams` hook has had its say.
pub fn finish(
    scene: &Scene,
    group: &Group,
    referee: Option<&mut Referee>,
    trial: bool,
) -> Result<Ruling<Option<Proposal>>, Stop> {
    let (Some(mut proposal), referee) = (group.finish(), referee) else { return Ok(Ruling::Answer(None)) };
    let ruling = match referee {
        Some(referee) => referee.split(scene, &mut proposal, trial)?,
        None => Ruling::Baseline,
    };
    Ok(match ruling {
        Ruling::Baseline => Ruling::Answer(Some(proposal)),
        Ruling::Answer(taken) => Ruling::Answer((taken && group.allows(&proposal.lineup.teams)).then_some(proposal)),
        Ruling::Failed => Ruling::Failed,
    })
}

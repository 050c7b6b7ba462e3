//! One anchor's search in progress.

use smallvec::{SmallVec, smallvec};

use super::{Break, MAX_REPAIRS, MAX_UNDOS, Outcome, Searcher, finish};
use crate::engine::Handle;
use crate::engine::compiled::ALL_ROLES;
use crate::engine::compiled::MatchContext;
use crate::engine::group::{Group, Members, Proposal};
use crate::engine::hooks::Hook;
use crate::engine::hooks::{HookResult, HookRunner, Stop};
use crate::engine::index::{Candidate, Cursor, Rank};

/// The most candidates in one call of the `requirements` hook.
const MAX_BATCH: usize = 256;
/// The `selection` hook first sees this many candidates a seat. While it declines it sees four times more, up to a limit.
const SHORTLIST_PER_SEAT: usize = 8;
const MAX_SHORTLIST: usize = 2_048;

pub struct Run<'a> {
    pub context: &'a MatchContext<'a>,
    pub group: Group<'a>,
    pub cursor: Cursor<'a>,
    runner: Option<&'a mut HookRunner>,
    /// Tickets to pass over.
    without: Members,
    /// The search looks for the ticket that makes the `teams` hook fail.
    is_trial: bool,
    sketching: bool,
    /// Candidates that the `requirements` hook allowed every member, best last.
    vetted: Vec<Candidate>,
    /// The size of the latest batch. It doubles while the hook refuses, so that calls stay few.
    batch: usize,
    pub undone: Members,
}

impl<'a> Run<'a> {
    /// `None` if the anchor makes no match even by itself.
    #[inline(always)]
    pub fn start(searcher: &'a mut Searcher, anchor: Handle, without: Option<Handle>) -> Option<Self> {
        let Searcher { context, queue, scratch, runner, sketching, refused } = searcher;
        let mut group = Group::new(*context);
        if !group.try_add(anchor) || context.ticket(anchor).backfill().is_none() && !queue.could_seat(context) {
            return None;
        }
        let mut cursor = Cursor::new(queue.index(), context, anchor, scratch);
        cursor.need(group.open_roles(), group.open_seats());
        Some(Self {
            context,
            group,
            cursor,
            runner: runner.as_deref_mut(),
            without: without.or(*refused).map_or_else(Members::new, |barred| smallvec![barred]),
            is_trial: without.is_some(),
            sketching: *sketching,
            vetted: Vec::new(),
            batch: usize::from(refused.is_some()),
            undone: Members::new(),
        })
    }

    #[inline(always)]
    pub fn backtrack(&mut self) -> Result<Outcome, Break> {
        let mut path = SmallVec::new();
        loop {
            if let Some(proposal) = self.fill(&mut path)? {
                return Ok(Outcome::Found(proposal));
            }
            let Some(rank) = path.pop() else { return Ok(Outcome::Impossible) };
            if self.undone.len() == MAX_UNDOS {
                return self.repair();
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

    /// Backtracking spends its undos on the last seats. If the fault lies with an early member, such as
    /// the one party in a queue of solo players, every anchor would take that member and fail.
    fn repair(&mut self) -> Result<Outcome, Break> {
        for _ in 0..MAX_REPAIRS {
            let Some(misfit) = self.group.misfit() else { break };
            self.without.push(misfit);
            self.start_over();
            if let Some(proposal) = self.fill(&mut SmallVec::new())? {
                return Ok(Outcome::Found(proposal));
            }
        }
        self.start_over();
        Ok(if self.has_too_few_candidates(ALL_ROLES, true) { Outcome::Impossible } else { Outcome::GaveUp })
    }

    /// Takes the best candidates that can join, and returns the match that they make, if any.
    #[inline(always)]
    fn fill(&mut self, path: &mut SmallVec<[Rank; 16]>) -> Result<Option<Proposal>, Break> {
        while !self.group.is_full()
            && let Some(taken) = self.take_next()?
        {
            path.push(taken.rank);
            if !self.group.is_full() {
                self.narrow(taken.handle)?;
            }
        }
        self.finish()
    }

    /// Goes back to the anchor alone, and to its best candidate.
    pub fn start_over(&mut self) {
        self.undone.extend_from_slice(&self.group.members()[1..]);
        (1..self.group.members().len()).for_each(|_| self.group.undo());
        self.rewind(None);
    }

    /// Lets the `selection` hook pick. A pick that cannot join the earlier ones is struck off, and the hook asked again.
    pub fn select(&mut self) -> Result<Outcome, Break> {
        let anchor = self.group.members()[0];
        let (mut shortlist, mut most) = (Vec::new(), SHORTLIST_PER_SEAT * self.context.seats.max);
        let mut complete = self.extend_shortlist(&mut shortlist, most)?;
        while self.undone.len() < MAX_UNDOS {
            let rated: Vec<_> = shortlist.iter().map(|candidate| (candidate.handle, candidate.rank.rating)).collect();
            let seats = self.group.playable_seats();
            let Some(runner) = &mut self.runner else { break };
            let picks = match runner.select(self.context, anchor, &rated, seats)? {
                HookResult::Answer(Some(picks)) => picks,
                HookResult::Answer(None) if complete => return Ok(Outcome::Impossible),
                HookResult::Answer(None) if most < MAX_SHORTLIST => {
                    most = MAX_SHORTLIST.min(4 * most);
                    complete = self.extend_shortlist(&mut shortlist, most)?;
                    continue;
                }
                HookResult::Answer(None) | HookResult::Failed => break,
                HookResult::Baseline => {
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
    pub fn extend_shortlist(&mut self, shortlist: &mut Vec<Candidate>, most: usize) -> Result<bool, Stop> {
        self.batch = self.batch.max(most / 2);
        while shortlist.len() < most && !self.group.is_full() {
            let Some(candidate) = self.take_next()? else { return Ok(true) };
            self.group.undo();
            shortlist.push(candidate);
        }
        Ok(self.group.is_full())
    }

    /// Adds the best candidate that can join.
    #[inline(always)]
    fn take_next(&mut self) -> Result<Option<Candidate>, Stop> {
        if !self.has(Hook::Requirements) {
            return Ok(self.take_by_baseline());
        }
        self.take_vetted()
    }

    fn take_vetted(&mut self) -> Result<Option<Candidate>, Stop> {
        loop {
            while let Some(candidate) = self.vetted.pop() {
                if self.join(candidate.handle)? {
                    return Ok(Some(candidate));
                }
            }
            self.batch = (2 * self.batch).max(self.group.open_seats()).min(MAX_BATCH);
            self.cursor.expect(self.batch + self.without.len());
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
        loop {
            let candidate = self.cursor.next()?;
            let handle = candidate.handle;
            let barred = self.without.contains(&handle)
                || self.runner.as_ref().is_some_and(|runner| runner.is_quarantined(handle));
            self.cursor.steps += self.group.members().len();
            if !barred && self.group.try_add(handle) {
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
        if let Some(runner) = &mut self.runner {
            runner.retain_allowed(handle, &mut members, |member| *member)?;
        }
        if members.len() < expected {
            self.group.undo();
        }
        Ok(members.len() == expected)
    }

    /// Adds a candidate whom only the anchor is known to allow.
    fn join_both_ways(&mut self, handle: Handle) -> Result<bool, Stop> {
        let mut candidate = vec![handle];
        if let Some(runner) = &mut self.runner {
            for member in &self.group.members()[1..] {
                runner.retain_allowed(*member, &mut candidate, |handle| *handle)?;
            }
        }
        Ok(!candidate.is_empty() && self.join(handle)?)
    }

    fn vet(&mut self, member: Handle) -> Result<(), Stop> {
        let Some(runner) = &mut self.runner else { return Ok(()) };
        runner.retain_allowed(member, &mut self.vetted, |candidate| candidate.handle)
    }

    fn narrow(&mut self, member: Handle) -> Result<(), Stop> {
        self.cursor.narrow(member);
        self.cursor.need(self.group.open_roles(), self.group.open_seats());
        self.vet(member)
    }

    /// Starts the candidates again, after the given one, for the members that there are now.
    fn rewind(&mut self, after: Option<Rank>) {
        self.vetted.clear();
        self.cursor.restart(self.group.members(), after);
        self.cursor.need(self.group.open_roles(), self.group.open_seats());
    }

    #[inline(always)]
    fn finish(&mut self) -> Result<Option<Proposal>, Break> {
        if let Some(sketch) = (self.sketching && !self.has(Hook::Teams)).then(|| self.group.sketch()).flatten() {
            return Ok(Some(sketch));
        }
        match finish(self.context, &self.group, self.runner.as_deref_mut(), self.is_trial)? {
            HookResult::Answer(proposal) => Ok(proposal),
            HookResult::Baseline | HookResult::Failed => Err(Break::TeamsFailed(self.group.members().into())),
        }
    }

    pub fn has(&self, hook: Hook) -> bool {
        self.runner.as_ref().is_some_and(|runner| runner.has(hook))
    }
}

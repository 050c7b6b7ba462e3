//! The `lookAhead` strategy: hold out for a few more players, and leave out those who fit worst.
//! docs/look-ahead.md gives the steps.

mod subsets;
mod window;

use self::subsets::{Moments, Subset, Subsets};
use self::window::{MAX_TICKETS, Places, Window};
use crate::engine::compiled::ALL_ROLES;
use crate::engine::group::{Group, Proposal};
use crate::engine::hooks::{Contender, Hook};
use crate::engine::hooks::{HookResult, Stop};
use crate::engine::queue::State;
use crate::engine::search::split;
use crate::engine::search::{Outcome, Searcher};
use crate::engine::{Engine, Handle, Round};
use crate::model::Time;

/// Teams are formed for this many of the best subsets.
const FINALISTS: usize = 5;
/// How much the teams' balance counts beside the players' closeness.
const BALANCE_WEIGHT: f64 = 0.25;
/// A ticket whose quick search gave up is searched thoroughly among this many candidates beyond a match's seats.
const SPARE_CANDIDATES: usize = 96;

/// Walks the queue, longest-waiting first, for tickets that belong to some valid match.
struct Playable<'a> {
    queue: std::slice::Iter<'a, Handle>,
    /// Tickets seen in a valid match.
    known: foldhash::HashSet<Handle>,
    /// A valid match, or a sketch of one, of the longest-waiting playable ticket.
    witness: Option<Proposal>,
    /// Tickets whose players take none of these roles are passed by.
    roles: u32,
}

impl Engine {
    pub(in crate::engine) fn look_ahead(&mut self, now: Time, round: &mut Round) -> Result<(), Stop> {
        let context = self.queue.context(&self.pool, now, self.seats);
        let mut queue: Vec<_> = self.queue.open().collect();
        queue.sort_by_key(|handle| context.ticket(*handle).arrival);
        let mut queue = &queue[..];
        loop {
            queue = &queue[queue.iter().take_while(|handle| self.queue.state(**handle) != State::Open).count()..];
            // Stopping before the first match would start the same work over in every round.
            if round.is_spent() && !round.proposals.is_empty() {
                round.cut_short = true;
                return Ok(());
            }
            self.maintain_index(now, round);
            let Some(proposal) = self.next_match(queue, now, round)? else {
                self.hold_end.take_if(|end| *end <= now);
                return Ok(());
            };
            self.hold_end = None;
            round.tickets += proposal.members.len();
            self.propose(proposal, round);
        }
    }

    fn next_match(&mut self, queue: &[Handle], now: Time, round: &mut Round) -> Result<Option<Proposal>, Stop> {
        let settings = self.pool.settings.look_ahead;
        let holding = self.hold_is_sure && self.hold_end.is_some_and(|end| now < end);
        let needed = if holding { self.seats.max + settings.window } else { self.seats.min };
        let open = queue.iter().filter(|handle| self.queue.state(**handle) == State::Open);
        if open.flat_map(|handle| &self.queue.ticket(*handle).players).take(needed).count() < needed {
            self.hold_end.take_if(|_| !holding);
            return Ok(None);
        }
        loop {
            let mut playable =
                Playable { queue: queue.iter(), known: Default::default(), witness: None, roles: ALL_ROLES };
            let (mut tickets, mut players) = (Vec::new(), 0);
            while players < self.seats.max + settings.window
                && let Some(handle) = self.next_playable(&mut playable, now, round)?
            {
                players += self.queue.ticket(handle).seats();
                tickets.push(handle);
            }
            if tickets.is_empty() {
                self.hold_end = None;
                return Ok(None);
            }
            if players < self.seats.max + settings.window && now < *self.hold_end.get_or_insert(now + settings.wait) {
                self.hold_is_sure = true;
                return Ok(None);
            }

            let selected = self.runner.as_ref().is_some_and(|runner| runner.has(Hook::Selection));
            let window = if selected { None } else { self.window_with_a_match(&tickets, &mut playable, now, round)? };
            let mut chosen = None;
            if let Some(window) = window {
                let set_aside = self.set_aside_count();
                match self.effective_skills(&window, now)? {
                    Some(skills) => chosen = self.choose(&window, &skills, now, round)?,
                    None if self.set_aside_count() > set_aside => continue,
                    None => return Err(Stop::Resting),
                }
                tickets = window.tickets;
            }
            let context = self.queue.context(&self.pool, now, self.seats);
            return Ok(chosen.or_else(|| Group::complete(context, playable.witness?)).map(|mut proposal| {
                proposal.members.sort_by_key(|member| context.ticket(*member).arrival);
                proposal.skipped = tickets.into_iter().filter(|handle| !proposal.members.contains(handle)).collect();
                proposal
            }));
        }
    }

    fn next_playable(&mut self, playable: &mut Playable, now: Time, round: &mut Round) -> Result<Option<Handle>, Stop> {
        for &handle in playable.queue.by_ref() {
            let mut players = self.queue.ticket(handle).players.iter();
            if self.queue.state(handle) != State::Open || !players.any(|one| one.roles.mask & playable.roles != 0) {
                continue;
            }
            if playable.known.contains(&handle) {
                return Ok(Some(handle));
            }
            let attempt = Searcher { sketching: true, ..self.searcher(now) }.attempt(handle);
            round.steps += attempt.steps;
            let found = match attempt.outcome {
                Outcome::Found(proposal) => Some(proposal),
                Outcome::Stopped(stop) => return Err(stop),
                Outcome::GaveUp if !attempt.undone.is_empty() => self.search_thoroughly(handle, now, round)?,
                Outcome::GaveUp => continue,
                Outcome::Impossible => None,
            };
            let Some(proposal) = found else {
                self.queue.mark_stuck(handle);
                round.tickets += 1;
                continue;
            };
            playable.known.extend(&proposal.members);
            playable.witness.get_or_insert(proposal);
            return Ok(Some(handle));
        }
        Ok(None)
    }

    /// Finds a match for a ticket with the subset search, which sees a dead end coming where backtracking does not.
    fn search_thoroughly(&mut self, handle: Handle, now: Time, round: &mut Round) -> Result<Option<Proposal>, Stop> {
        if self.runner.as_ref().is_some_and(|runner| runner.has(Hook::Selection)) {
            return Ok(None);
        }
        let most = self.seats.max + SPARE_CANDIDATES;
        let candidates = self.searcher(now).shortlist(handle, most, &mut round.steps)?;
        let context = self.queue.context(&self.pool, now, self.seats);
        let mut window = Window::default();
        for ticket in std::iter::once(handle).chain(candidates.iter().map(|candidate| candidate.handle)) {
            window.push(&context, ticket, self.runner.as_mut())?;
        }
        self.any_match(&window, Places::default().with(0), now, round)
    }

    /// A window of `tickets`, and of as many more playable ones as it takes to hold a match.
    fn window_with_a_match(
        &mut self,
        tickets: &[Handle],
        playable: &mut Playable,
        now: Time,
        round: &mut Round,
    ) -> Result<Option<Window>, Stop> {
        let mut window = Window::default();
        for &ticket in tickets {
            window.push(&self.queue.context(&self.pool, now, self.seats), ticket, self.runner.as_mut())?;
        }
        let within = |witness: &Proposal| witness.members.iter().all(|member| tickets.contains(member));
        if playable.witness.as_ref().is_some_and(within) {
            return Ok(Some(window));
        }
        let mut forced = Places::default();
        loop {
            // While a role is short, only those who take it can help, however many others have waited longer.
            let players = window.tickets.iter().flat_map(|ticket| &self.queue.ticket(*ticket).players);
            let short =
                self.pool.short_roles(self.seats, |role| players.clone().filter(|one| one.roles.takes(role)).count());
            if short == 0 && self.any_match(&window, forced, now, round)?.is_some() {
                return Ok(Some(window));
            }
            playable.roles = if short == 0 { ALL_ROLES } else { short };
            let has_room = window.tickets.len() < MAX_TICKETS;
            let Some(ticket) = has_room.then(|| self.next_playable(playable, now, round)).transpose()?.flatten() else {
                return Ok(None);
            };
            let place = window.push(&self.queue.context(&self.pool, now, self.seats), ticket, self.runner.as_mut())?;
            forced = Places::default().with(place);
        }
    }

    fn any_match(
        &mut self,
        window: &Window,
        forced: Places,
        now: Time,
        round: &mut Round,
    ) -> Result<Option<Proposal>, Stop> {
        Ok(self.subsets(window, &[], forced, 1, now, round)?.pop().map(|subset| subset.proposal))
    }

    fn subsets(
        &mut self,
        window: &Window,
        skills: &[Moments],
        forced: Places,
        keep: usize,
        now: Time,
        round: &mut Round,
    ) -> Result<Vec<Subset>, Stop> {
        let context = self.queue.context(&self.pool, now, self.seats);
        Subsets { context, window, skills, forced, keep }.best(self.runner.as_mut(), &mut round.steps)
    }

    /// Each ticket's effective skills, measured from the window's mean. `None` if the `nudge` hook failed.
    fn effective_skills(&mut self, window: &Window, now: Time) -> Result<Option<Vec<Moments>>, Stop> {
        let context = self.queue.context(&self.pool, now, self.seats);
        let mut contenders = Vec::new();
        for (&ticket, compiled) in window.tickets.iter().map(|ticket| (ticket, context.ticket(*ticket))) {
            let (skips, wait) = (compiled.skips, context.wait(compiled));
            let players = compiled.players.iter().enumerate();
            contenders.extend(players.map(|(player, one)| Contender { ticket, player, skill: one.skill, skips, wait }));
        }
        let mean = Moments::of(contenders.iter().map(|contender| contender.skill)).mean();
        let rate = self.pool.settings.look_ahead.nudge_rate;
        let nudged = |one: &Contender| one.skill + (mean - one.skill) * (f64::from(one.skips) * rate).min(1.0);
        let skills = match self.runner.as_mut().map_or(Ok(HookResult::Baseline), |runner| runner.nudge(&contenders))? {
            HookResult::Answer(skills) => skills,
            HookResult::Baseline => contenders.iter().map(nudged).collect(),
            HookResult::Failed => return Ok(None),
        };
        let mut skills = skills.into_iter().map(|skill| skill - mean);
        let seats = window.tickets.iter().map(|ticket| context.ticket(*ticket).seats());
        Ok(Some(seats.map(|seats| Moments::of(skills.by_ref().take(seats))).collect()))
    }

    /// The best match of a window, among those that hold as many of the fully nudged as can be held.
    fn choose(
        &mut self,
        window: &Window,
        skills: &[Moments],
        now: Time,
        round: &mut Round,
    ) -> Result<Option<Proposal>, Stop> {
        let mut forced = Places::default();
        for (place, ticket) in window.tickets.iter().enumerate() {
            let skips = self.queue.ticket(*ticket).skips;
            let fully_nudged = f64::from(skips) * self.pool.settings.look_ahead.nudge_rate >= 1.0 - 1e-9;
            if fully_nudged && self.any_match(window, forced.with(place), now, round)?.is_some() {
                forced = forced.with(place);
            }
        }
        let finalists = self.subsets(window, skills, forced, FINALISTS, now, round)?;
        let context = self.queue.context(&self.pool, now, self.seats);
        let cost = |subset: &Subset| {
            let means = split::mean_skills(&context, &subset.proposal.lineup.teams);
            let centre = Moments::of(means.clone()).mean();
            subset.deviation + BALANCE_WEIGHT * Moments::of(means.map(|mean| mean - centre)).deviation()
        };
        let complete = |subset: Subset| Some(Subset { proposal: Group::complete(context, subset.proposal)?, ..subset });
        Ok(finalists
            .into_iter()
            .filter_map(complete)
            .min_by(|a, b| cost(a).total_cmp(&cost(b)))
            .map(|subset| subset.proposal))
    }
}

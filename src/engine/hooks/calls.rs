//! A method for each hook, which calls it and checks its answer.

use super::runner::{FAILURES_IN_A_ROW, HookResult, HookRunner, Stop};
use super::{Briefing, Contender, Hook, Judgement, QueueFacts, answers};
use crate::engine::Handle;
use crate::engine::compiled::MatchContext;
use crate::engine::proposal::Proposal;
use crate::model::{PoolSettings, Seats};

impl HookRunner {
    /// Says which tickets the `requirements` hook is about to be asked of.
    pub fn announce(&mut self, tickets: impl Iterator<Item = Handle>) {
        if self.only_vets() && self.is_ready(Hook::Requirements) == Ok(true) {
            self.hooks.expect(&tickets.collect::<Vec<_>>());
        }
    }

    /// Puts every pair of a match to the `requirements` hook, both ways, and returns the first that it does not allow.
    pub fn objection(&mut self, proposal: &Proposal) -> Result<Option<[Handle; 2]>, Stop> {
        let mut others = Vec::new();
        for ticket in proposal.parties() {
            others.clear();
            others.extend(proposal.parties().filter(|other| *other != ticket));
            self.retain_allowed(ticket, &mut others, |other| *other)?;
            // Those that are left are still in order.
            let mut allowed = others.iter().copied();
            if let Some(other) = proposal.parties().find(|other| *other != ticket && allowed.next() != Some(*other)) {
                return Ok(Some([ticket, other]));
            }
        }
        Ok(None)
    }

    /// Keeps the candidates that the `requirements` hook allows `ticket`.
    pub fn retain_allowed<T>(
        &mut self,
        ticket: Handle,
        candidates: &mut Vec<T>,
        handle: impl Fn(&T) -> Handle,
    ) -> Result<(), Stop> {
        const HOOK: Hook = Hook::Requirements;
        if candidates.is_empty() || !self.is_ready(HOOK)? {
            return Ok(());
        }
        let asked: Vec<_> = candidates.iter().map(&handle).filter(|other| !self.is_set_aside(*other)).collect();
        let (mut allowed, mut unjudged) = (Vec::new(), Vec::new());
        if !asked.is_empty() && !self.is_set_aside(ticket) {
            match self.ask_allowed(ticket, &asked) {
                Some(answer) => allowed = self.succeeded(HOOK, answer),
                None => (allowed, unjudged) = self.isolate_allowed(ticket, &asked),
            }
        }
        candidates.retain(|candidate| match handle(candidate) {
            other if self.is_set_aside(ticket) || self.is_set_aside(other) || unjudged.contains(&other) => {
                self.falls_back
            }
            other => allowed.binary_search(&other).is_ok(),
        });
        Ok(())
    }

    /// Keeps the candidates that the `requirements` hook allows `ticket`, and that it allows in turn.
    pub fn retain_mutual(&mut self, ticket: Handle, candidates: &mut Vec<Handle>) -> Result<(), Stop> {
        self.retain_allowed(ticket, candidates, |other| *other)?;
        for other in std::mem::take(candidates) {
            let mut back = vec![ticket];
            self.retain_allowed(other, &mut back, |ticket| *ticket)?;
            candidates.extend(back.first().map(|_| other));
        }
        Ok(())
    }

    /// Goes over a failed call pair by pair. Returns those allowed, in order, and those that got no answer.
    fn isolate_allowed(&mut self, ticket: Handle, asked: &[Handle]) -> (Vec<Handle>, Vec<Handle>) {
        const HOOK: Hook = Hook::Requirements;
        let blame_if_it_fails_alone = |runner: &mut Self, suspect| {
            let guilty = runner.ask_allowed(suspect, &[suspect]).is_none();
            guilty.then(|| runner.blame(HOOK, suspect)).is_some()
        };
        let (mut allowed, mut unjudged) = (Vec::new(), Vec::new());
        if blame_if_it_fails_alone(self, ticket) {
            // A second opinion tells a bad ticket from a hook that fails on all.
            blame_if_it_fails_alone(self, asked[0]);
        } else {
            for &other in asked {
                if unjudged.len() >= FAILURES_IN_A_ROW as usize || asked.len() > 1 && self.hooks.out_of_time() {
                    unjudged.push(other);
                } else if let Some(answer) = (asked.len() > 1).then(|| self.ask_allowed(ticket, &[other])).flatten() {
                    allowed.extend(answer);
                } else if !blame_if_it_fails_alone(self, other) {
                    unjudged.push(other);
                }
            }
        }
        self.failed(HOOK);
        allowed.sort_unstable();
        (allowed, unjudged)
    }

    fn ask_allowed(&mut self, ticket: Handle, asked: &[Handle]) -> Option<Vec<Handle>> {
        let answer = self.hooks.allowed(ticket, asked);
        self.checked(Hook::Requirements, answer, |allowed| answers::check_picks(allowed, asked))
    }

    /// The `selection` hook's pick for an anchor, or its refusal.
    pub fn select(
        &mut self,
        context: &MatchContext,
        anchor: Handle,
        rated: &[(Handle, f64)],
        seats: Seats,
    ) -> Result<HookResult<Option<Vec<Handle>>>, Stop> {
        let mut candidates: Vec<_> = rated.iter().map(|(handle, _)| *handle).collect();
        self.ask_about(Hook::Selection, Some(anchor), &mut candidates, |runner, offered| {
            // Those offered are still in order.
            let mut wanted = offered.iter().peekable();
            let rated: Vec<_> =
                rated.iter().copied().filter(|(handle, _)| wanted.next_if_eq(&handle).is_some()).collect();
            let answer = runner.hooks.select(anchor, &rated, seats);
            runner.checked(Hook::Selection, answer, |picked| {
                picked.iter().try_for_each(|picked| answers::check_selection(context, anchor, picked, offered, seats))
            })
        })
    }

    /// What the `rate` hook adds for each of the candidates that are left in the list.
    pub fn rate(&mut self, anchor: Handle, candidates: &mut Vec<Handle>) -> Result<HookResult<Vec<f64>>, Stop> {
        self.ask_about(Hook::Rate, Some(anchor), candidates, |runner, candidates| {
            // A hook that rates pair by pair shows a fault on the anchor only if it is given a pair.
            let asked = if candidates.is_empty() { &[anchor] } else { candidates };
            let answer = runner.hooks.rate(anchor, asked);
            let mut ratings =
                runner.checked(Hook::Rate, answer, |ratings| answers::check_scores(ratings, asked.len()))?;
            ratings.truncate(candidates.len());
            Some(ratings)
        })
    }

    /// The `round` hook's matches.
    pub fn matches(
        &mut self,
        context: &MatchContext,
        tickets: &mut Vec<Handle>,
        refused: &[Vec<Handle>],
    ) -> Result<HookResult<Vec<Vec<Handle>>>, Stop> {
        self.ask_about(Hook::Round, None, tickets, |runner, tickets| {
            let answer = runner.hooks.matches(tickets, context.seats, refused);
            runner.checked(Hook::Round, answer, |matches| answers::check_matches(context, matches, tickets))
        })
    }

    /// Gives a proposal the `teams` hook's lineup. The answer is whether the hook took the match.
    pub fn split(
        &mut self,
        context: &MatchContext,
        proposal: &mut Proposal,
        is_trial: bool,
    ) -> Result<HookResult<bool>, Stop> {
        let tickets: Vec<_> = proposal.parties().collect();
        self.ask_about_match(Hook::Teams, &tickets, is_trial, |runner| {
            runner.hooks.brief(Briefing::Teams { region: &proposal.region });
            let answer = runner.hooks.split(&tickets, &proposal.lineup);
            let lineup = runner.checked(Hook::Teams, answer, |lineup| {
                lineup
                    .iter_mut()
                    .try_for_each(|lineup| answers::check_lineup(context, &proposal.members, proposal.backfill, lineup))
            })?;
            Some(lineup.map(|lineup| proposal.lineup = lineup).is_some())
        })
    }

    pub fn judge(&mut self, proposal: &Proposal, is_trial: bool) -> Result<HookResult<Judgement>, Stop> {
        let tickets: Vec<_> = proposal.parties().collect();
        self.ask_about_match(Hook::Judge, &tickets, is_trial, |runner| {
            let answer = runner.hooks.judge(&tickets, &proposal.lineup, &proposal.region);
            runner.checked(Hook::Judge, answer, |judgement| answers::check_judgement(judgement, &tickets))
        })
    }

    /// The `nudge` hook's effective skills.
    pub fn nudge(&mut self, window: &[Contender]) -> Result<HookResult<Vec<f64>>, Stop> {
        const HOOK: Hook = Hook::Nudge;
        if !self.is_ready(HOOK)? {
            return Ok(HookResult::Baseline);
        } else if window.iter().any(|contender| self.is_set_aside(contender.ticket)) {
            return Ok(self.fallback());
        }
        let ask = |runner: &mut Self, window: &[Contender]| {
            let answer = runner.hooks.nudge(window);
            runner.checked(HOOK, answer, |skills| answers::check_skills(skills, window.len()))
        };
        if let Some(skills) = ask(self, window) {
            return Ok(HookResult::Answer(self.succeeded(HOOK, skills)));
        }
        let mut tickets: Vec<_> = window.iter().map(|contender| contender.ticket).collect();
        tickets.dedup();
        self.blame_each(HOOK, &mut tickets, |runner, alone| {
            ask(
                runner,
                &window.iter().copied().filter(|contender| alone.contains(&contender.ticket)).collect::<Vec<_>>(),
            )
        });
        self.failed(HOOK);
        Ok(self.fallback())
    }

    /// The size of this round's matches.
    pub fn size(&mut self, queue: impl FnOnce() -> QueueFacts, pool: &PoolSettings) -> Result<Seats, Stop> {
        const HOOK: Hook = Hook::Sizing;
        if !self.is_ready(HOOK)? {
            return Ok(pool.seats);
        }
        let answer = self.hooks.size(&queue());
        if let Some(seats) = self.checked(HOOK, answer, |seats| answers::check_seats(*seats, pool)) {
            return Ok(self.succeeded(HOOK, seats));
        }
        self.failed(HOOK);
        if self.falls_back { Ok(pool.seats) } else { Err(Stop::Resting) }
    }
}

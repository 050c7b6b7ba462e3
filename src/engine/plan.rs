//! How a queue matches, worked out once from its strategy and its hooks.

use std::time::Duration;

use super::{Hook, Offer};
use crate::model::{Choice, LookAhead, PoolSettings, Strategy};

const BY_PRICES: &str = "the pool is priced, and its prices pick the players";

#[derive(Debug, Clone)]
pub struct Plan {
    /// With a `round` hook, this matches only what the hook fails on. A priced pool has the default, for those who are overdue.
    pub strategy: Strategy,
    pub has_round_hook: bool,
    pub gathering: Gathering,
    pub look_ahead: LookAhead,
    pub unused: Vec<Unused>,
}

/// How arrivals collect before they are matched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gathering {
    /// A round comes this long after the first change.
    Fixed(Duration),
    /// Look-ahead's hold, or prices, take its place.
    None,
    /// As `Fixed`, for a time that follows the traffic.
    ByRound,
    /// Each ticket gathers for that time. Until then it can be taken, and takes nobody.
    ByTicket,
}

/// A setting or hook that does nothing under a plan.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unused {
    pub what: String,
    pub why: String,
}

impl Plan {
    pub fn resolve(settings: &PoolSettings, offer: &Offer) -> Self {
        let has = |hook| offer.hooks.contains(&hook);
        // The hook that decides who plays with whom, if one does.
        let picker = [Hook::Round, Hook::Selection].into_iter().find(|hook| has(*hook));
        let (mut strategy, mut look_ahead, mut unused) = (settings.strategy, settings.look_ahead, Vec::new());
        let mut note = |what: &str, why: String| unused.push(Unused { what: what.to_owned(), why });

        if settings.is_priced() && std::mem::take(&mut strategy) != Strategy::QueueOrder {
            note(&format!("the strategy {}", settings.strategy.name()), BY_PRICES.to_owned());
        }
        let may_turn_on = picker.is_none() && settings.strategy_is_default && !settings.is_priced();
        let is_turned_on_by_nudge = has(Hook::Nudge) && may_turn_on && strategy != Strategy::LookAhead;
        if is_turned_on_by_nudge {
            // Nobody has asked for its hold, so the window is what has gathered.
            (strategy, look_ahead.wait) = (Strategy::LookAhead, Duration::ZERO);
        }
        if let Some(hook) = picker.or(has(Hook::Judge).then_some(Hook::Judge))
            && strategy == Strategy::Balanced
        {
            note("the strategy balanced", format!("its exchanges would undo the {} hook's choices", hook.name()));
            strategy = Strategy::QueueOrder;
        }
        for hook in offer.hooks.iter().copied() {
            if hook == Hook::Nudge && settings.is_priced() {
                note("the nudge hook", BY_PRICES.to_owned());
            } else if let Some(why) = why_unused(hook, picker, strategy) {
                note(&format!("the {} hook", hook.name()), why);
            }
        }
        if let Some(hook) = picker
            && look_ahead.nudge_rate != LookAhead::default().nudge_rate
        {
            note("skipNudgeRate", format!("the {} hook picks the players", hook.name()));
        }
        if offer.ignores_requirements() && !settings.requirements.is_empty() {
            note("requirements", "the requirements hook replaces the pool's".to_owned());
        }

        let gathering = match (settings.gather, strategy) {
            (Some(span), _) => Gathering::Fixed(span),
            _ if settings.is_priced() => Gathering::None,
            _ if has(Hook::Round) || is_turned_on_by_nudge => Gathering::ByRound,
            (None, Strategy::LookAhead) => Gathering::None,
            // The hook's scores have no order along which tickets could be dealt out again, so a start must be good.
            (None, Strategy::Balanced) if !has(Hook::Rate) => Gathering::ByRound,
            (None, Strategy::Balanced | Strategy::QueueOrder) => Gathering::ByTicket,
        };
        Self { strategy, has_round_hook: has(Hook::Round), gathering, look_ahead, unused }
    }
}

fn why_unused(hook: Hook, picker: Option<Hook>, strategy: Strategy) -> Option<String> {
    match hook {
        Hook::Selection | Hook::Rate if picker == Some(Hook::Round) => {
            Some("the round hook makes all matches but backfills'".to_owned())
        }
        Hook::Nudge => match picker {
            Some(picker) => Some(format!("the {} hook picks the players", picker.name())),
            None if strategy == Strategy::LookAhead => None,
            None => Some(format!("only lookAhead calls it, and the pool's strategy is {}", strategy.name())),
        },
        Hook::Requirements
        | Hook::Selection
        | Hook::Teams
        | Hook::Sizing
        | Hook::Admit
        | Hook::Rate
        | Hook::Judge
        | Hook::Round
        | Hook::Events => None,
    }
}

//! A ticket's way in, between the check of its shape and its place in the store: ratings, memory and the `admit` hook.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;

use super::events::owners_in;
use super::read_memory;
use crate::engine::Hook;
use crate::lifecycle::tickets::submission::Submission;
use crate::lifecycle::{Pool, Records, Refusal};
use crate::model::{Invalid, OnRulesError, Text, Time};
use crate::rules::{Memory, Rejection, RulesError, RunningRules};
use crate::state::StoreError;
use crate::wire::v1;

/// The instances of pools' rules that an intake may call.
pub trait IntakeRules: Sync {
    /// How long one turn with an instance may take, and how long failing calls may take in all.
    fn time_limit(&self) -> Duration;

    /// Has a pool's rules hear of what has happened until now.
    fn catch_up(&self, pool: &str) -> impl Future<Output = Result<(), Refusal>> + Send;

    /// Runs some work, which may block, with an instance of a pool's rules.
    fn with_instance<T: Send + 'static>(
        &self,
        name: &str,
        pool: &Arc<Pool>,
        work: impl FnOnce(&mut dyn RunningRules) -> T + Send + 'static,
    ) -> impl Future<Output = Result<T, RulesError>> + Send;
}

type Amended = Result<v1::Ticket, Refusal>;

/// Gives submissions their players' ratings, and then what their pools' rules remember and make of them.
pub async fn amend(records: &Records, rules: &impl IntakeRules, mut submissions: Vec<&mut Submission>) {
    let rated: Vec<_> = submissions.iter_mut().filter(|submission| submission.needs_ratings()).collect();
    let tickets = records.run_each(&rated, |txn, submission| submission.rated(txn)).await;
    for (submission, ticket) in rated.into_iter().zip(tickets) {
        submission.take_ratings(ticket);
    }

    submissions.retain(|submission| submission.pool.has(Hook::Admit) || submission.pool.has(Hook::Events));
    let mut by_pool = BTreeMap::<Text, Vec<&mut Submission>>::new();
    for submission in submissions {
        by_pool.entry(submission.queue.pool.clone()).or_default().push(submission);
    }
    let mut pools = Vec::new();
    for (name, submissions) in by_pool {
        pools.push(async move {
            let tickets = submissions.iter().map(|submission| submission.ticket()).collect();
            let amended = amend_in_pool(records, rules, &name, &submissions[0].pool, tickets).await;
            let amended = amended.unwrap_or_else(|refusal| vec![Err(refusal); submissions.len()]);
            for (submission, amended) in submissions.into_iter().zip(amended) {
                submission.amend(amended);
            }
        });
    }
    // Side by side, so that one pool's slow rules hold up no other's.
    join_all(pools).await;
}

async fn amend_in_pool(
    records: &Records,
    rules: &impl IntakeRules,
    name: &str,
    pool: &Arc<Pool>,
    tickets: Vec<v1::Ticket>,
) -> Result<Vec<Amended>, Refusal> {
    let mut memory = Memory::default();
    if pool.has(Hook::Events) {
        // A player who queues again straight after a match must bring what is remembered of it.
        rules.catch_up(name).await?;
        let owners = tickets.iter().flat_map(owners_in).collect();
        memory = read_memory(&*records.store, name, owners).await?.0;
    }
    let now = records.now();
    let recall = |ticket| memory.recall(ticket, &pool.settings, now).map_err(Refusal::from);
    let recalled: Vec<_> = tickets.into_iter().map(recall).collect();
    if !pool.has(Hook::Admit) {
        return Ok(recalled);
    }

    let (recalled, limit) = (Arc::new(recalled), rules.time_limit());
    let (mut admitted, mut wasted) = (Vec::new(), Duration::ZERO);
    // A hook that runs out its time on every ticket of a large batch would take an hour.
    while admitted.len() < recalled.len() && wasted < limit {
        let (tickets, first) = (Arc::clone(&recalled), admitted.len());
        let admit = move |instance: &mut dyn RunningRules| admit_some(instance, &tickets[first..], limit - wasted, now);
        match rules.with_instance(name, pool, admit).await {
            Ok(turn) => {
                admitted.extend(turn.admitted);
                wasted += turn.wasted;
            }
            Err(error) if error.is_server_fault() => return Err(StoreError::Unavailable(error.to_string()).into()),
            Err(_) => break,
        }
    }
    for ticket in &recalled[admitted.len()..] {
        admitted.push(match pool.settings.on_rules_error {
            OnRulesError::Hold => Err(refusal_for(Rejection::Failed)),
            OnRulesError::Baseline => ticket.clone(),
        });
    }
    Ok(admitted)
}

/// What came of one turn with an instance. Between turns, other callers have theirs.
#[derive(Default)]
struct Turn {
    admitted: Vec<Amended>,
    /// The time of the calls that failed.
    wasted: Duration,
}

fn admit_some(instance: &mut dyn RunningRules, tickets: &[Amended], time_limit: Duration, now: Time) -> Turn {
    let (mut turn, began) = (Turn::default(), Instant::now());
    for ticket in tickets {
        let (started, failures) = (Instant::now(), instance.journal().failures());
        turn.admitted.push(ticket.clone().and_then(|ticket| instance.admit(ticket, now).map_err(refusal_for)));
        if instance.journal().failures() > failures {
            turn.wasted += started.elapsed();
        }
        if began.elapsed() >= time_limit {
            break;
        }
    }
    turn
}

fn refusal_for(rejection: Rejection) -> Refusal {
    match rejection {
        Rejection::Invalid(invalid) => invalid.into(),
        Rejection::Refused(_) => Invalid::new("", rejection).into(),
        Rejection::Failed => Refusal::WrongState(rejection.to_string()),
    }
}

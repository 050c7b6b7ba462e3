//! What a pool's rules have said and cost.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use super::metrics::PoolMetrics;
use super::server_log::{Allowance, LINES_PER_SECOND, ServerLog};
use crate::engine::Hook;
use crate::model::Text;
use crate::state::system_time;
use crate::wire::{timestamp, v1};

/// How many of its latest lines a pool's status shows.
pub const KEPT_LINES: usize = 50;
const LINE_BYTES: usize = 2_000;
/// An explanation shows this many of a module's reasons.
pub const KEPT_REASONS: usize = 8;

/// Shared between a pool's guests, which come and go, and whoever reports on them.
#[derive(Clone)]
pub struct Journal(Arc<Mutex<Entries>>);

pub struct Entries {
    /// `None` if nothing goes to the server's log.
    pool: Option<String>,
    pub lines: VecDeque<v1::LogLine>,
    pub last_error: Option<v1::LogLine>,
    /// By hook, in the order of [`Hook::ALL`].
    pub hooks: [Cost; Hook::ALL.len()],
    /// Passing tickets in. Its calls count tickets.
    pub loading: Cost,
    pub peak_memory_bytes: usize,
    guest_allowance: Allowance,
    pub server_log: Arc<Mutex<ServerLog>>,
    /// `None` unless the rules are at work on real tickets.
    pub metrics: Option<PoolMetrics>,
    /// If the host counts it.
    pub fuel: u64,
    pub inquiry: Option<Inquiry>,
}

/// What the rules have to say of the one ticket that is being explained.
#[derive(Default)]
pub struct Inquiry {
    pub ticket: Text,
    pub reasons: Vec<String>,
    /// The latest failure that was traced to it.
    pub own_failure: Option<String>,
    pub others_were_blamed: bool,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Cost {
    pub calls: u64,
    pub failures: u64,
    pub total: Duration,
    pub longest: Duration,
}

impl Cost {
    pub fn add(&mut self, calls: u64, took: Duration) {
        self.calls += calls;
        self.total += took;
        self.longest = self.longest.max(took);
    }
}

impl Journal {
    pub fn new(pool: &str) -> Self {
        let journal = Self::unlogged();
        journal.lock().pool = Some(pool.to_owned());
        journal
    }

    /// For a run on a copy of a queue, which is no news of the pool.
    pub fn unlogged() -> Self {
        Self(Arc::new(Mutex::new(Entries {
            pool: None,
            lines: VecDeque::new(),
            last_error: None,
            hooks: Default::default(),
            loading: Cost::default(),
            peak_memory_bytes: 0,
            guest_allowance: Allowance::default(),
            server_log: Arc::default(),
            metrics: None,
            fuel: 0,
            inquiry: None,
        })))
    }

    /// For a run that explains one ticket.
    pub fn about(ticket: &str) -> Self {
        let journal = Self::unlogged();
        journal.lock().inquiry = Some(Inquiry { ticket: ticket.into(), ..Inquiry::default() });
        journal
    }

    /// The module's reasons for refusing that ticket, and its failure unless other tickets are the cause.
    pub fn findings(&self) -> (Vec<String>, Option<String>) {
        let Inquiry { reasons, own_failure, others_were_blamed, .. } = self.lock().inquiry.take().unwrap_or_default();
        (reasons, own_failure.or_else(|| self.last_error().filter(|_| !others_were_blamed)))
    }

    /// Adds the ticket that a failure has been traced to.
    pub fn blame(&self, ticket: &str, cause: &str) {
        let culprit = format!("\nIt fails on the ticket {ticket:?}.");
        let text =
            format!("{}{culprit}", &cause[..cause.floor_char_boundary(LINE_BYTES.saturating_sub(culprit.len()))]);
        self.fail(&text);
        match &mut self.lock().inquiry {
            Some(inquiry) if inquiry.ticket == ticket => inquiry.own_failure = Some(text),
            Some(inquiry) => inquiry.others_were_blamed = true,
            None => {}
        }
    }

    pub fn failures(&self) -> u64 {
        self.lock().hooks.iter().map(|cost| cost.failures).sum()
    }

    pub fn lock(&self) -> MutexGuard<'_, Entries> {
        self.0.lock()
    }

    /// Records a line of the module's, unless it has logged too much.
    pub fn log(&self, level: &'static str, text: &str) {
        let mut entries = self.lock();
        let Some(dropped) = entries.guest_allowance.take() else { return };
        if dropped > 0 {
            entries.push(line(
                "warn",
                &format!("{dropped} lines were dropped; a module may log {LINES_PER_SECOND} a second"),
            ));
        }
        let line = line(level, text);
        if let Some(pool) = &entries.pool {
            entries.server_log.lock().line(pool, level, &line.text);
        }
        entries.push(line);
    }

    /// Records why the rules failed.
    pub fn fail(&self, cause: &str) {
        let mut entries = self.lock();
        let line = line("error", cause);
        if let Some(pool) = &entries.pool {
            entries.server_log.lock().error(pool, &line.text);
        }
        entries.last_error = Some(line);
    }

    pub fn last_error(&self) -> Option<String> {
        self.lock().last_error.as_ref().map(|line| line.text.clone())
    }

    /// The part of a pool's status that its matchmaker knows.
    pub fn status(&self) -> v1::RulesStatus {
        let entries = self.lock();
        let stats = |(hook, cost): (Hook, Cost)| v1::HookStats {
            hook: hook.name().into(),
            calls: cost.calls,
            failures: cost.failures,
            total_seconds: cost.total.as_secs_f64(),
            longest_seconds: cost.longest.as_secs_f64(),
        };
        v1::RulesStatus {
            hooks: Hook::ALL
                .into_iter()
                .zip(entries.hooks)
                .filter(|(_, cost)| cost.calls + cost.failures > 0)
                .map(stats)
                .collect(),
            logs: entries.lines.iter().cloned().collect(),
            last_error: entries.last_error.clone(),
            ..v1::RulesStatus::default()
        }
    }
}

impl Entries {
    fn push(&mut self, line: v1::LogLine) {
        if self.lines.len() == KEPT_LINES {
            self.lines.pop_front();
        }
        self.lines.push_back(line);
    }
}

fn line(level: &str, text: &str) -> v1::LogLine {
    v1::LogLine { time: Some(timestamp(system_time())), level: level.into(), text: clip(text).to_owned() }
}

/// As much of a text as one line may hold.
pub fn clip(text: &str) -> &str {
    &text[..text.floor_char_boundary(LINE_BYTES)]
}

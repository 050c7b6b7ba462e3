//! `rules test`: tickets in, expected matches out.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use prost_types::value::Kind;

use super::MODULE_FILE;
use crate::cli::config::{compile, offline_host};
use crate::cli::plain;
use crate::config::{Config, RulesLimits, TextFile};
use crate::engine::{Handle, Hook, Hooks};
use crate::model::{Entry, Invalid, PoolSettings, Time, Within, limits, seconds};
use crate::rules::{self, Guest, Journal, Module, Trial};
use crate::wire::internal::RulesCase;
use crate::wire::{settings_from_wire, ticket_from_wire, v1};

/// Symmetry is checked over all pairs, so only among this many of a case's tickets.
const PAIRED_TICKETS: usize = 200;
const POOL: &str = "test";

/// A match in a form that ignores order: its sets of ids. With no teams, one set of ticket ids.
type Shape = BTreeSet<BTreeSet<String>>;

struct Case {
    name: String,
    settings: PoolSettings,
    params: Option<prost_types::Value>,
    entries: Vec<Entry>,
    now: Time,
    /// Each with whether it is given by teams.
    expected: Vec<(Shape, bool)>,
}

pub fn run(module_path: &Path, files: &[PathBuf], json: bool) -> Result<()> {
    let project = if module_path.ends_with(MODULE_FILE) {
        module_path.with_file_name("")
    } else {
        module_path.with_extension("")
    };
    let default = [project.join("cases.json")];
    let mut cases = Vec::new();
    for file in if files.is_empty() { &default } else { files } {
        cases.extend(TextFile::read(file, limits::INPUT_BYTES)?.items(Case::read)?);
    }
    ensure!(!cases.is_empty(), "there are no cases to run");
    let host = offline_host(&Config::default())?;
    let module = compile(&host, module_path)?;

    let mut failed = 0;
    for (case, number) in cases.iter().zip(1..) {
        let (faults, notes) =
            case.run(&module, host.limits).unwrap_or_else(|error| (vec![error.to_string()], Vec::new()));
        let name = if case.name.is_empty() { format!("case {number}") } else { case.name.clone() };
        failed += usize::from(!faults.is_empty());
        if json {
            say(serde_json::json!({ "name": name, "passed": faults.is_empty(), "faults": faults, "notes": notes }))?;
        } else {
            say(format_args!("{:4}  {}", if faults.is_empty() { "ok" } else { "FAIL" }, plain(&name)))?;
            faults.iter().chain(&notes).try_for_each(|line| say(format_args!("      {}", plain(line))))?;
        }
    }
    if !json {
        say(format_args!("{} passed, {failed} failed", cases.len() - failed))?;
    }
    if failed > 0 {
        bail!("the module does not do what its cases expect");
    }
    Ok(())
}

/// The exit status is the verdict, so the cases go on even if the reader has gone.
fn say(line: impl std::fmt::Display) -> io::Result<()> {
    crate::cli::say(line).or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

impl Case {
    fn read(case: RulesCase) -> Result<Self, Invalid> {
        let pool = case.pool.unwrap_or_default();
        let settings = settings_from_wire(&pool).within("pool")?;
        for (field, id) in
            case.wait_seconds.keys().map(|id| ("waitSeconds", id)).chain(case.skips.keys().map(|id| ("skips", id)))
        {
            if !case.tickets.iter().any(|ticket| ticket.id == *id) {
                return Err(Invalid::new("", "is not the id of one of the tickets")).within_key(field, id);
            }
        }
        let wait =
            |id: &str| seconds("", case.wait_seconds.get(id).copied().unwrap_or(0.0)).within_key("waitSeconds", id);
        let waits: Vec<Duration> = case.tickets.iter().map(|ticket| wait(&ticket.id)).collect::<Result<_, _>>()?;
        // The clock cannot start before zero, so it is at least the longest wait.
        let now =
            Time::from_seconds(case.now_seconds).max(Time::default() + waits.iter().max().copied().unwrap_or_default());
        let entry = |(index, (wire, wait)): (usize, (&v1::Ticket, &Duration))| {
            let ticket = ticket_from_wire(wire)
                .and_then(|ticket| settings.admit(&ticket).map(|()| ticket))
                .within_item("tickets", index)?;
            let skips = case.skips.get(&wire.id).copied().unwrap_or(0);
            Ok(Entry {
                ticket,
                submitted_at: Time(now.0 - wait.as_micros() as u64),
                arrival: index as u64,
                skips,
                ..Entry::default()
            })
        };
        let entries = case.tickets.iter().zip(&waits).enumerate().map(entry).collect::<Result<_, Invalid>>()?;
        let expected =
            case.matches.iter().enumerate().map(|(index, list)| read_shape(list).within_item("matches", index));
        Ok(Self {
            expected: expected.collect::<Result<_, _>>()?,
            name: case.name,
            settings,
            params: pool.rules_params,
            entries,
            now,
        })
    }

    /// What is wrong, and what is merely worth knowing.
    fn run(&self, module: &Arc<Module>, limits: RulesLimits) -> Result<(Vec<String>, Vec<String>)> {
        let trial = Trial::run(
            Some((Arc::clone(module), self.params.as_ref())),
            POOL,
            &self.settings,
            &self.entries,
            self.now,
        )?;
        let mut faults: Vec<_> = trial.failure().into_iter().collect();
        let mut unexpected = trial.matches.clone();
        for (expected, by_teams) in &self.expected {
            match unexpected.iter().position(|formed| shape(formed, *by_teams) == *expected) {
                Some(found) => drop(unexpected.remove(found)),
                None => faults.push(format!(
                    "missing:    {}",
                    expected
                        .iter()
                        .map(|ids| Vec::from_iter(ids.iter().cloned()).join(", "))
                        .collect::<Vec<_>>()
                        .join("  vs  ")
                )),
            }
        }
        faults.extend(unexpected.iter().map(|formed| format!("unexpected: {}", crate::cli::pool::lineup(formed))));
        faults.extend(trial.cut_short.then(|| "the round was cut short by its budget".to_owned()));
        if trial.offer.hooks.contains(&Hook::Requirements) {
            faults.extend(self.find_asymmetry(module)?);
        }

        let journal = trial.journal.lock();
        let mut notes: Vec<_> = journal.lines.iter().map(|line| format!("{}: {}", line.level, line.text)).collect();
        let costs = || journal.hooks.iter().chain([&journal.loading]);
        notes.push(format!(
            "longest call {:.2?} of {:?}, round {:.2?} of {:?}, memory {:.1} of {} MiB",
            costs().map(|cost| cost.longest).max().unwrap_or_default(),
            limits.call,
            costs().map(|cost| cost.total).sum::<Duration>(),
            limits.round,
            journal.peak_memory_bytes as f64 / f64::from(1 << 20),
            limits.memory_bytes >> 20,
        ));
        Ok((faults, notes))
    }

    /// A pair must pass in both orders, so a hook that passes it in one is not doing what its author thinks.
    fn find_asymmetry(&self, module: &Arc<Module>) -> Result<Option<String>> {
        let (settings, params) = (Arc::new(self.settings.clone()), rules::params_json(self.params.as_ref()));
        let mut guest = Guest::start(Arc::clone(module), POOL, settings, params, Journal::new(POOL), self.now)?;
        let handles = 0..self.entries.len().min(PAIRED_TICKETS) as Handle;
        handles.clone().zip(&self.entries).for_each(|(handle, entry)| guest.remember(handle, Arc::new(entry.clone())));
        guest.begin_round(self.now);
        let others = |own: Handle| handles.clone().filter(|other| *other != own).collect::<Vec<_>>();
        let Ok(allowed) = handles.clone().map(|own| guest.allowed(own, &others(own))).collect::<Result<Vec<_>, _>>()
        else {
            return Ok(None);
        };
        let mut pairs = handles.flat_map(|a| allowed[a as usize].iter().map(move |b| (a, *b)));
        let id = |handle: Handle| &self.entries[handle as usize].ticket.id;
        let one_way = pairs.find(|(a, b)| allowed.get(*b as usize).is_some_and(|back| !back.contains(a)));
        Ok(one_way.map(|(a, b)| {
            format!("the requirements hook is asymmetric: {:?} allows {:?}, but not the reverse", id(a), id(b))
        }))
    }
}

fn shape(formed: &v1::Match, by_teams: bool) -> Shape {
    if by_teams {
        formed.teams.iter().map(|team| team.players.iter().map(|seat| seat.id.clone()).collect()).collect()
    } else {
        Shape::from([formed.ticket_ids.iter().cloned().collect()])
    }
}

fn read_shape(list: &prost_types::ListValue) -> Result<(Shape, bool), Invalid> {
    let id = |value: &prost_types::Value| match value.kind.as_ref()? {
        Kind::StringValue(id) => Some(id.clone()),
        Kind::NumberValue(id) => Some(id.to_string()),
        _ => None,
    };
    let ids = |list: &prost_types::ListValue| list.values.iter().map(id).collect::<Option<BTreeSet<_>>>();
    let team =
        |value: &prost_types::Value| if let Some(Kind::ListValue(team)) = &value.kind { ids(team) } else { None };
    let by_teams = || Some((list.values.iter().map(team).collect::<Option<_>>()?, true));
    let shape = ids(list).map(|ids| (Shape::from([ids]), false)).or_else(by_teams);
    shape.ok_or_else(|| Invalid::new("", "must be a list of ticket ids, or a list of teams of player ids"))
}

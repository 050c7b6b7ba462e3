//! `matchwright match`: one round over a file.

use std::collections::HashSet;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use prost::{Message, Name};

use super::config::{compile, offline_host};
use super::names::{note_quoted_numbers, note_unknown_attributes};
use super::{note, plain, start_logging, start_matching_threads};
use crate::config::{Config, TextFile};
use crate::engine::{Engine, Hook, Proposal};
use crate::model::{DEFAULT_POOL, Entry, Exemptions, Invalid, Origin, PoolSettings, Ticket, Time, limits};
use crate::rules::{self, Guest, Journal, Memory};
use crate::state::system_time;
use crate::wire::{
    crymatch, match_to_wire, settings_from_wire, ticket_from_crymatch, ticket_from_wire, ticket_to_wire, to_json, v1,
};

#[derive(clap::Args)]
pub struct Args {
    /// Tickets as JSON Lines, in arrival order. All go into one round, whatever pool they name. `-` is standard input.
    file: PathBuf,
    /// Read and write CryMatch's messages.
    #[arg(long)]
    crymatch: bool,
    /// Players in a match.
    #[arg(long, value_name = "N")]
    match_size: Option<u32>,
    /// queueOrder, balanced or lookAhead.
    #[arg(long)]
    strategy: Option<String>,
    /// A rules module.
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Take the pool's settings from this config. The flags above override them.
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The pool of the config.
    #[arg(long, default_value = DEFAULT_POOL)]
    pool: String,
    /// Threads that match. If not given, as the config says, or one a core.
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// End standard error with {"matchSeconds": x}: from decoded tickets to matches, with conversion and indexing.
    #[arg(long)]
    timing: bool,
    /// Other commands take this, and the output is JSON in any case.
    #[arg(long = "json", hide = true)]
    _json: bool,
}

/// A message that stands for a ticket.
trait Input: Message + Name + Default + Clone {
    fn id(&mut self) -> &mut String;
    fn convert(&self) -> Result<Ticket, Invalid>;
}

impl Input for v1::Ticket {
    fn id(&mut self) -> &mut String {
        &mut self.id
    }

    fn convert(&self) -> Result<Ticket, Invalid> {
        ticket_from_wire(self)
    }
}

impl Input for crymatch::Ticket {
    fn id(&mut self) -> &mut String {
        &mut self.global_id
    }

    fn convert(&self) -> Result<Ticket, Invalid> {
        ticket_from_crymatch(self, &self.global_id)
    }
}

pub fn run(args: &Args) -> Result<()> {
    start_logging("info", false);
    let config = args.config.as_deref().map(Config::load).transpose()?.unwrap_or_default();
    let listed = config
        .pools
        .get(&args.pool)
        .or(config.default_pool.as_ref().filter(|_| args.config.is_none() || args.pool == DEFAULT_POOL));
    let pool =
        listed.with_context(|| format!("the config has no pool {:?}; it has {:?}", args.pool, config.pools.keys()))?;
    let stated = v1::PoolSettings {
        match_size: args.match_size.or(pool.settings.match_size),
        strategy: args.strategy.clone().unwrap_or_else(|| pool.settings.strategy.clone()),
        max_round_tickets: None,
        ..pool.settings.clone()
    };
    let settings = Arc::new(settings_from_wire(&stated)?.without_hold());
    start_matching_threads(args.threads.or(config.node.matchmaker_threads))?;

    let (journal, now) = (Journal::new(&args.pool), system_time());
    let (mut guest, mut rules_version) = (None, String::new());
    let host = args
        .rules
        .as_ref()
        .or(pool.rules_path.as_ref())
        .map(|path| anyhow::Ok((offline_host(&config)?, path)))
        .transpose()?;
    if let Some((host, path)) = &host {
        let (module, params) = (compile(host, path)?, stated.rules_params.as_ref());
        rules_version = rules::version(&module, params).version;
        guest = Some(Guest::start(
            module,
            &args.pool,
            Arc::clone(&settings),
            rules::params_json(params),
            journal.clone(),
            now,
        )?);
    }

    let exemptions = guest.as_ref().map(Guest::exemptions).unwrap_or_default();
    let mut out = BufWriter::new(std::io::stdout().lock());
    let seconds = if args.crymatch {
        let exemptions = Exemptions { origin: Origin::CryMatch, ..exemptions };
        let tickets = read::<crymatch::Ticket>(&args.file, &settings)?;
        let (ids, (proposals, seconds)): (Vec<_>, _) = match &mut guest {
            Some(admitting) if admitting.has(Hook::Admit) => {
                let converted = tickets.iter().map(|ticket| Ok(ticket_to_wire(&ticket.convert()?)));
                let wire = admitted(converted.collect::<Result<_>>()?, admitting, now);
                let wire = eligible(wire, &settings, exemptions);
                (wire.iter().map(|ticket| ticket.id.clone()).collect(), play(&wire, &settings, guest, now)?)
            }
            _ => {
                let tickets = eligible(tickets, &settings, exemptions);
                (
                    tickets.iter().map(|ticket| ticket.global_id.clone()).collect(),
                    play(&tickets, &settings, guest, now)?,
                )
            }
        };
        for (proposal, number) in proposals.iter().zip(1..) {
            let matched_ticket_global_ids =
                proposal.members.iter().map(|member| ids[*member as usize].clone()).collect();
            let formed = crymatch::TicketMatch {
                global_id: format!("m{number}"),
                matched_ticket_global_ids,
                ..Default::default()
            };
            writeln!(out, "{}", to_json(&formed))?;
        }
        seconds
    } else {
        let mut wire = read::<v1::Ticket>(&args.file, &settings)?;
        if let Some(guest) = guest.as_mut().filter(|guest| guest.has(Hook::Admit)) {
            wire = admitted(wire, guest, now);
        }
        note_quoted_numbers(wire.iter());
        note_unknown_attributes(wire.iter(), std::iter::once(&stated));
        let wire = eligible(wire, &settings, exemptions);
        let (proposals, seconds) = play(&wire, &settings, guest, now)?;
        let tickets: Vec<_> = wire.iter().map(Input::convert).collect::<Result<_, _>>()?;
        for (proposal, number) in proposals.iter().zip(1..) {
            let formed = match_to_wire(proposal, &settings, |handle| &tickets[handle as usize]);
            let pool = if args.config.is_some() { args.pool.clone() } else { formed.pool.clone() };
            writeln!(
                out,
                "{}",
                to_json(&v1::Match { id: format!("m{number}"), pool, rules_version: rules_version.clone(), ..formed })
            )?;
        }
        seconds
    };
    out.flush()?;
    if args.timing {
        note(serde_json::json!({ "matchSeconds": seconds }));
    }
    Ok(())
}

/// Decodes a file's tickets, and refuses it at the first that is bad. One without an id is named by its place.
fn read<T: Input>(file: &Path, settings: &PoolSettings) -> Result<Vec<T>> {
    let mut ids = HashSet::new();
    Ok(TextFile::read(file, limits::INPUT_BYTES)?.items(|mut ticket: T| {
        if ticket.id().is_empty() {
            *ticket.id() = format!("ticket-{}", ids.len() + 1);
        }
        settings.admit(&ticket.convert()?)?;
        if !ids.insert(ticket.id().clone()) {
            return Err(Invalid::new("id", format_args!("{:?} is the id of an earlier ticket", ticket.id())));
        }
        // Decoding leaves every list room to grow. A copy has none, and takes half the memory.
        Ok(ticket.clone())
    })?)
}

/// The tickets as the `admit` hook leaves them, less those that it refuses.
fn admitted(tickets: Vec<v1::Ticket>, guest: &mut Guest, now: Time) -> Vec<v1::Ticket> {
    let admit = |ticket: v1::Ticket| {
        let id = ticket.id.clone();
        guest
            .admit(ticket, &Memory::default(), now)
            .inspect_err(|rejection| note(plain(&format!("{id:?} is left out: {rejection}"))))
            .ok()
    };
    tickets.into_iter().filter_map(admit).collect()
}

/// The tickets less those that a server would refuse as ones that can never match.
fn eligible<T: Input>(mut tickets: Vec<T>, settings: &PoolSettings, exemptions: Exemptions) -> Vec<T> {
    tickets.retain_mut(|ticket| {
        let checked = ticket.convert().and_then(|converted| settings.check_eligible(&converted, exemptions));
        checked.inspect_err(|invalid| note(plain(&format!("{:?} is left out: {invalid}", ticket.id())))).is_ok()
    });
    tickets
}

/// The round's matches, whose handles are places in `tickets`, and how long it all took.
fn play<T: Input>(
    tickets: &[T],
    settings: &Arc<PoolSettings>,
    guest: Option<Guest>,
    now: Time,
) -> Result<(Vec<Proposal>, f64)> {
    let started = Instant::now();
    let mut engine = Engine::new(Arc::clone(settings), guest.map(|guest| Box::new(guest) as _));
    let mut work = || {
        let entry = |index, ticket: &T| {
            ticket.convert().map(|ticket| Entry {
                ticket,
                submitted_at: now,
                arrival: index as u64,
                ..Entry::default()
            })
        };
        let refused = engine.extend(tickets, now, entry).into_iter().find_map(Result::err);
        refused.map_or_else(|| Ok(engine.lone_round(now)), Err)
    };
    let round = rayon::scope(|_| work())?;
    let seconds = started.elapsed().as_secs_f64();
    if round.cut_short {
        note(format_args!(
            "warning: the round was cut short by its budget after {} steps; some anchors had no turn",
            round.steps
        ));
    }
    if engine.rules_are_broken() && settings.on_rules_error == crate::model::OnRulesError::Hold {
        bail!("the rules keep failing, so the round was not finished");
    }
    Ok((round.proposals, seconds))
}

//! Matching a copy of a pool's arrivals on a clock of its own, with a memory of its own. It touches nothing real.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use prost::Message;

use super::arrivals::Arrival;
use crate::engine::{Engine, Handle, Hook, Proposal, spread};
use crate::lifecycle::QueueId;
use crate::model::{Entry, Exemptions, PoolSettings, Text, Ticket, Time};
use crate::rules::{self, Guest, Journal, Memory, Module, RulesError, THREAD_STACK_BYTES};
use crate::wire::internal::{EventRecord, TicketRecord};
use crate::wire::{match_to_wire, v1, valid_ticket};

/// Short, so that a rehearsal can stop on time.
const ROUND_STEPS: usize = 200_000;
/// Nobody cancels here, so tickets expire even in a pool that sets no age.
const LONGEST_WAIT: Duration = Duration::from_secs(3_600);
/// Past this many, the tickets nearest their ends expire early.
const MOST_WAITING: usize = 50_000;
/// Each has an instance of the module. The tickets of further partitions are passed over.
const MOST_PARTITIONS: usize = 64;
const MOST_REMEMBERED_BYTES: usize = 32 << 20;
/// The percentiles are of this many of the latest waits.
const KEPT_WAITS: usize = 10_000;

/// A module with its version, or `None` for the baseline.
pub type Cast = Option<(Arc<Module>, v1::RulesVersion)>;

pub struct Rehearsal {
    pool: Text,
    settings: Arc<PoolSettings>,
    rules: Cast,
    journal: Journal,
    /// For `admit` and `events`.
    intake: Option<Guest>,
    exemptions: Exemptions,
    memory: Memory,
    remembered_bytes: usize,
    /// A round's parallel steps would otherwise take the threads of the real pools.
    thread: Arc<rayon::ThreadPool>,
    now: Time,
    partitions: BTreeMap<Text, usize>,
    engines: Vec<Engine>,
    waiting: HashMap<Place, Waiting>,
    deadlines: BTreeSet<(Time, Place)>,
    places_of_players: HashMap<Text, Place>,
    counts: v1::Rehearsal,
    waits: VecDeque<f64>,
    skill_spreads: Mean,
    team_gaps: Mean,
}

/// An engine's place, and a handle in it.
type Place = (usize, Handle);

struct Waiting {
    ticket: Ticket,
    /// Only for the `events` hook.
    encoded: Vec<u8>,
    since: Time,
    deadline: Time,
}

#[derive(Default)]
struct Mean {
    sum: f64,
    count: u64,
}

impl Rehearsal {
    /// It blocks while a guest runs, as do the other methods.
    pub fn start(pool: &str, settings: &Arc<PoolSettings>, rules: Cast, now: Time) -> Result<Self, RulesError> {
        let version = rules.as_ref().map(|(_, version)| version.clone()).unwrap_or_default();
        let thread = rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(THREAD_STACK_BYTES);
        let mut rehearsal = Self {
            pool: pool.into(),
            settings: Arc::clone(settings),
            rules,
            journal: Journal::unlogged(),
            intake: None,
            exemptions: Exemptions::default(),
            memory: Memory::default(),
            remembered_bytes: 0,
            thread: thread.build().map_err(|error| RulesError::Host(error.to_string()))?.into(),
            now,
            partitions: BTreeMap::new(),
            engines: Vec::new(),
            waiting: HashMap::default(),
            deadlines: BTreeSet::new(),
            places_of_players: HashMap::default(),
            counts: v1::Rehearsal { version: version.version, label: version.label, ..v1::Rehearsal::default() },
            waits: VecDeque::new(),
            skill_spreads: Mean::default(),
            team_gaps: Mean::default(),
        };
        let guest = rehearsal.start_guest()?;
        rehearsal.exemptions = guest.as_ref().map(Guest::exemptions).unwrap_or_default();
        rehearsal.intake = guest.filter(|guest| guest.has(Hook::Admit) || guest.has(Hook::Events));
        Ok(rehearsal)
    }

    /// Plays arrivals from the first of them until `until`, or as far as it gets in the time allowed.
    pub fn replay(mut self, arrivals: &[Arrival], until: Time, allowed: Duration) -> v1::Rehearsal {
        let stop_at = Instant::now() + allowed;
        // That spares each round the way to the thread and back.
        Arc::clone(&self.thread).install(|| {
            for arrival in arrivals {
                if !self.advance(arrival.at, stop_at) {
                    break;
                }
                self.arrive(&arrival.ticket);
            }
            self.advance(until, stop_at);
        });
        self.figures()
    }

    /// Runs the rounds and expiries that are due by `until`. Says whether it got there before `stop_at`.
    pub fn advance(&mut self, until: Time, stop_at: Instant) -> bool {
        while Instant::now() < stop_at {
            let wakes =
                self.engines.iter().enumerate().filter_map(|(place, engine)| Some((engine.next_wake()?, place)));
            let wake = wakes.min().filter(|(wake, _)| *wake <= until);
            match (self.deadlines.first().copied(), wake) {
                (Some((deadline, place)), _) if deadline <= wake.map_or(until, |(wake, _)| wake) => {
                    self.now = self.now.max(deadline);
                    self.expire(place);
                }
                (_, Some((wake, engine))) => {
                    self.now = self.now.max(wake);
                    self.play(engine);
                }
                _ => {
                    self.now = self.now.max(until);
                    return true;
                }
            }
        }
        false
    }

    pub fn arrive(&mut self, sent: &v1::Ticket) {
        let admitted = match &mut self.intake {
            Some(guest) => guest.admit(sent.clone(), &self.memory, self.now).ok(),
            None => Some(sent.clone()),
        };
        let checked = admitted.and_then(|wire| Some((valid_ticket(&wire, &self.settings).ok()?, wire)));
        let is_eligible = |ticket: &Ticket| self.settings.check_eligible(ticket, self.exemptions).is_ok();
        let Some((ticket, wire)) = checked.filter(|(ticket, _)| is_eligible(ticket)) else {
            (self.counts.tickets, self.counts.refused_tickets) =
                (self.counts.tickets + 1, self.counts.refused_tickets + 1);
            return;
        };
        let Some(engine) = self.engine_for(&ticket) else { return };
        let earlier: BTreeSet<_> =
            ticket.player_ids().filter_map(|player| self.places_of_players.get(player).copied()).collect();
        earlier.into_iter().for_each(|place| self.expire(place));
        if let Some((_, place)) = self.deadlines.first().copied().filter(|_| self.waiting.len() >= MOST_WAITING) {
            self.expire(place);
        }
        self.counts.tickets += 1;
        let entry =
            Entry { ticket: ticket.clone(), submitted_at: self.now, arrival: self.counts.tickets, ..Entry::default() };
        let place = (engine, self.engines[engine].insert(entry, self.now));
        let deadline = self.now + ticket.max_age.into_iter().chain(self.settings.max_age).min().unwrap_or(LONGEST_WAIT);
        self.deadlines.insert((deadline, place));
        self.places_of_players.extend(ticket.player_ids().map(|player| (player.clone(), place)));
        let encoded = if self.intake.is_some() { wire.encode_to_vec() } else { Vec::new() };
        self.waiting.insert(place, Waiting { ticket, encoded, since: self.now, deadline });
    }

    pub fn figures(&self) -> v1::Rehearsal {
        let mut waits: Vec<_> = self.waits.iter().copied().collect();
        waits.sort_unstable_by(f64::total_cmp);
        v1::Rehearsal {
            waiting_tickets: self.waiting.len() as u64,
            median_wait_seconds: waits.get(waits.len() / 2).copied(),
            p90_wait_seconds: waits.get(waits.len() * 9 / 10).copied(),
            mean_skill_spread: self.skill_spreads.value(),
            mean_team_skill_gap: self.team_gaps.value(),
            hook_failures: self.journal.failures(),
            last_error: self.journal.last_error().unwrap_or_default(),
            ..self.counts.clone()
        }
    }

    fn start_guest(&self) -> Result<Option<Guest>, RulesError> {
        let Some((module, version)) = &self.rules else { return Ok(None) };
        let (settings, params) = (Arc::clone(&self.settings), rules::params_json(version.params.as_ref()));
        Guest::start(Arc::clone(module), &self.pool, settings, params, self.journal.clone(), self.now).map(Some)
    }

    fn engine_for(&mut self, ticket: &Ticket) -> Option<usize> {
        let partition = QueueId::of(ticket, &self.settings).partition;
        if !self.partitions.contains_key(&partition) && self.engines.len() < MOST_PARTITIONS {
            let guest = self.start_guest().inspect_err(|error| self.journal.fail(&error.to_string())).ok()?;
            self.partitions.insert(partition.clone(), self.engines.len());
            self.engines.push(Engine::new(Arc::clone(&self.settings), guest.map(|guest| Box::new(guest) as _)));
        }
        self.partitions.get(&partition).copied()
    }

    fn play(&mut self, engine: usize) {
        for proposal in self.thread.install(|| self.engines[engine].round(self.now, ROUND_STEPS)).proposals {
            self.count_match(engine, &proposal);
            self.tell_of_match(engine, &proposal);
            for member in &proposal.members {
                let Some(matched) = self.leave((engine, *member)) else { continue };
                self.waits.truncate(KEPT_WAITS - 1);
                self.waits.push_front(self.now.since(matched.since).as_secs_f64());
            }
            self.engines[engine].settle(&proposal, true, self.now);
        }
    }

    fn count_match(&mut self, engine: usize, proposal: &Proposal) {
        let engine = &self.engines[engine];
        self.counts.matches += 1;
        self.counts.matched_tickets += proposal.members.len() as u64;
        self.skill_spreads.add(spread(proposal.members.iter().flat_map(|member| engine.skills(*member))));
        if let teams @ [_, _, ..] = &engine.team_skills(proposal)[..] {
            self.team_gaps.add(spread(teams.iter().copied()));
        }
    }

    fn tell_of_match(&mut self, engine: usize, proposal: &Proposal) {
        let Some(guest) = self.intake.as_mut().filter(|guest| guest.has(Hook::Events)) else { return };
        let member = |handle: Handle| &self.waiting[&(engine, handle)];
        let record = |handle: &Handle| TicketRecord {
            ticket: member(*handle).encoded.clone().into(),
            submitted_at: member(*handle).since.0,
            ..TicketRecord::default()
        };
        let formed = match_to_wire(proposal, &self.settings, |handle| &member(handle).ticket);
        let event = EventRecord {
            r#match: Some(v1::Match { id: format!("m{}", self.counts.matches), ..formed }),
            tickets: proposal.members.iter().map(record).collect(),
            happened_at: self.now.0,
            ..EventRecord::default()
        };
        let bytes_of_the_match = |memory: &Memory| {
            let players = proposal.members.iter().flat_map(|handle| member(*handle).ticket.player_ids());
            memory.bytes_of(Memory::POOL) + players.map(|player| memory.bytes_of(player)).sum::<usize>()
        };
        self.remembered_bytes -= bytes_of_the_match(&self.memory);
        guest.tell(&event, &mut self.memory).ok();
        self.remembered_bytes += bytes_of_the_match(&self.memory);
        self.memory.changed.clear();
        while self.remembered_bytes > MOST_REMEMBERED_BYTES
            && let Some(last) = self.memory.values.keys().next_back()
        {
            self.remembered_bytes -= self.memory.bytes_of(last);
            self.memory.values.pop_last();
        }
    }

    fn expire(&mut self, place: Place) {
        if self.leave(place).is_some() {
            self.counts.expired_tickets += 1;
            self.engines[place.0].remove(place.1, self.now);
        }
    }

    fn leave(&mut self, place: Place) -> Option<Waiting> {
        let waiting = self.waiting.remove(&place)?;
        self.deadlines.remove(&(waiting.deadline, place));
        for player in waiting.ticket.player_ids() {
            self.places_of_players.remove(player);
        }
        Some(waiting)
    }
}

impl Mean {
    fn add(&mut self, value: f64) {
        (self.sum, self.count) = (self.sum + value, self.count + 1);
    }

    fn value(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }
}

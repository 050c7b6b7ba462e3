//! One run: jumps the clock from each event, deadline or round to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use futures_util::FutureExt;

use super::Script;
use super::modules::Modules;
use super::players::Behaviour;
use crate::config::{Config, FileError};
use crate::lifecycle::file_entries::{self, FileEntry, FileRules, Occasion};
use crate::lifecycle::submission::{self, Submission};
use crate::lifecycle::{
    self, Directory, Halt, QueueId, Refusal, Stored, Transaction, backfills, execute, forming, matches, ready_checks,
    results, tickets,
};
use crate::matchmaker::{Queue, Routes};
use crate::model::{PoolSettings, Profile, Ticket, Time};
use crate::rules::{Host, RulesError};
use crate::state::{Change, Feed, Key, Kind, LocalStore, Record, Store};
use crate::wire::internal::event::Action;
use crate::wire::internal::{GameRecord, MatchRecord, TicketRecord};
use crate::wire::v1::{self, TicketState};
use crate::wire::{fill_in, rating_model_from_wire, ticket_from_wire};

/// A run ends this long after its last event, even if something could still happen.
const HORIZON: Duration = Duration::from_secs(24 * 60 * 60);

/// What a run tells its observer.
pub enum Happening<'a> {
    /// One more of the script's events has been played.
    Progress,
    /// A ticket was queued, and its player would have been shown this estimate.
    Arrived {
        ticket: &'a Ticket,
        settings: &'a PoolSettings,
        strict: bool,
        estimate: Option<f64>,
    },
    /// A match is assigned. Its tickets end next.
    Matched(&'a v1::Match),
    /// A final match got no game server. Its tickets return.
    Released(&'a v1::Match),
    /// A match's game was played, and its result reported.
    Played {
        formed: &'a v1::Match,
        result: &'a v1::MatchResult,
        true_skills: &'a BTreeMap<String, f64>,
    },
    Ended {
        id: &'a str,
        record: &'a TicketRecord,
    },
    /// An event about this ticket, player or backfill was refused.
    Refused {
        id: &'a str,
        reason: &'a Refusal,
    },
    /// The run is over, and this is what a pool's rules did in it.
    Rules {
        pool: &'a str,
        status: &'a v1::RulesStatus,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum SimulationError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("the rules of the pool {pool:?}: {error}")]
    Rules { pool: String, error: RulesError },
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Output(#[from] std::io::Error),
}

type Observer<'a> = &'a mut dyn FnMut(Time, Happening) -> std::io::Result<()>;

struct World<'a> {
    config: &'a Config,
    modules: Modules<'a>,
    script: &'a Script,
    behaviour: Behaviour<'a>,
    observer: Observer<'a>,
    store: LocalStore,
    feed: Box<dyn Feed>,
    directory: Directory,
    routes: Routes,
    queues: BTreeMap<QueueId, (Queue, Option<Time>)>,
    /// Each queue's next round, as it stands beside the queue.
    wakes: BTreeSet<(Time, QueueId)>,
    arrivals: u64,
    matches: u64,
}

/// Plays a script against a config, until nothing more can happen.
pub fn simulate(config: &Config, host: &Host, script: &Script, observer: Observer) -> Result<(), SimulationError> {
    let store = LocalStore::in_memory();
    store.set_time(script.events.first().map(|(at, _)| *at).unwrap_or_default());
    let feed = at_once(store.subscribe()).map_err(Refusal::from)?;
    let mut world = World {
        config,
        modules: Modules::new(config, host),
        script,
        behaviour: Behaviour::new(script),
        observer,
        store,
        feed,
        directory: Directory::default(),
        routes: Routes::default(),
        queues: BTreeMap::new(),
        wakes: BTreeSet::new(),
        arrivals: 0,
        matches: 0,
    };
    for (name, pool) in config.entries() {
        let entry = FileEntry { settings: pool.settings.clone(), rules: FileRules::None };
        world.run(|txn| file_entries::list(txn, name, "simulator", &entry, Occasion::Edit))?;
        world.catch_up()?;
    }

    let horizon = script.events.last().map(|(at, _)| *at + HORIZON).unwrap_or_default();
    let mut events = script.events.iter().peekable();
    loop {
        let due = at_once(world.store.soonest(1)).map_err(Refusal::from)?.pop();
        let wake = world.wakes.first().cloned();
        let times =
            [events.peek().map(|(at, _)| *at), due.as_ref().map(|(at, _)| *at), wake.as_ref().map(|(at, _)| *at)];
        let Some(next) = times.into_iter().flatten().min().filter(|next| *next <= horizon) else { break };
        let now = next.max(world.store.now());
        world.store.set_time(now);
        // At one instant, callers go first, then deadlines, then rounds.
        if let Some((_, action)) = events.next_if(|(at, _)| *at <= now) {
            world.act(action)?;
        } else if let Some((_, key)) = due.filter(|(at, _)| *at <= now) {
            world.run(|txn| lifecycle::sweep(txn, &key))?;
        } else if let Some((_, queue)) = wake {
            world.play(&queue);
        }
        world.catch_up()?;
    }
    for (pool, status) in world.modules.statuses() {
        world.tell(Happening::Rules { pool: &pool, status: &status })?;
    }
    Ok(())
}

/// The result of a call to a store in memory, which never waits.
pub(super) fn at_once<T>(call: impl Future<Output = T>) -> T {
    call.now_or_never().expect("a store in memory, with one user, neither waits nor conflicts")
}

impl World<'_> {
    fn run<T>(&self, transition: impl Fn(&mut Transaction) -> Result<T, Halt>) -> Result<T, Refusal> {
        at_once(lifecycle::execute_one(&self.store, self.config.node.retain, transition))
    }

    fn tell(&mut self, happening: Happening) -> std::io::Result<()> {
        (self.observer)(self.store.now(), happening)
    }

    fn act(&mut self, action: &Action) -> Result<(), SimulationError> {
        self.arrivals += 1;
        let (mut action, arrival) = (action.clone(), self.arrivals);
        let (id, result) = match &mut action {
            Action::Submit(ticket) => {
                fill_in(&mut ticket.id, &mut ticket.pool, || format!("event-{arrival}"));
                (&ticket.id, self.submit(ticket)?)
            }
            Action::Update(ticket) => {
                if ticket.pool.is_empty() {
                    ticket.pool = self
                        .run(|txn| txn.get::<TicketRecord>(&ticket.id))
                        .map(|record| record.pool)
                        .unwrap_or_default();
                }
                let admitted = self.admit(ticket)?;
                (
                    &ticket.id,
                    admitted.and_then(|(_, submission)| self.run(|txn| submission::update(txn, &submission).map(drop))),
                )
            }
            Action::Cancel(id) => (&*id, self.run(|txn| tickets::cancel(txn, id).map(drop))),
            Action::Accept(player) => (&*player, self.respond(player, true)),
            Action::Decline(player) => (&*player, self.respond(player, false)),
            Action::Preference(v1::Preference { player_id, strict }) => {
                (&*player_id, self.run(|txn| tickets::set_preference(txn, player_id, *strict, usize::MAX)))
            }
            Action::Backfill(backfill) => {
                fill_in(&mut backfill.id, &mut backfill.pool, || format!("event-{arrival}"));
                let pool = self.directory.pool(&backfill.pool);
                (
                    &backfill.id,
                    pool.and_then(|pool| {
                        self.run(|txn| backfills::open(txn, backfill, &pool.settings, arrival).map(drop))
                    }),
                )
            }
            Action::CloseBackfill(id) => (&*id, self.run(|txn| backfills::close(txn, id))),
        };
        if let Err(reason) = &result {
            self.tell(Happening::Refused { id, reason })?;
        }
        Ok(self.tell(Happening::Progress)?)
    }

    /// The ticket as its pool's rules leave it, and its submission.
    fn admit(&mut self, wire: &v1::Ticket) -> Result<Result<(Ticket, Submission), Refusal>, SimulationError> {
        let found = ticket_from_wire(wire).map_err(Refusal::from);
        let (pool, mut ticket) = match found.and_then(|ticket| Ok((self.directory.pool(&ticket.pool)?, ticket))) {
            Ok(found) => found,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let settings = &pool.settings;
        let exemptions = self.modules.exemptions(&ticket.pool, settings, self.store.now())?;
        let mut submission = match Submission::new(&ticket, wire, pool, exemptions) {
            Ok(submission) if self.behaviour.is_silent(wire) => submission,
            // The others keep watching their tickets.
            Ok(submission) => submission.without_keep_alive(),
            Err(refusal) => return Ok(Err(refusal)),
        };
        let rated = if submission.needs_ratings() { self.run(|txn| submission.rated(txn)) } else { Ok(None) };
        submission.take_ratings(rated.clone());
        let rated = rated.ok().flatten();
        if let Some(amended) = self.modules.admit(&self.store, rated.as_ref().unwrap_or(wire))?.or(rated.map(Ok)) {
            ticket = amended.as_ref().ok().and_then(|wire| ticket_from_wire(wire).ok()).unwrap_or(ticket);
            submission.amend(amended);
        }
        Ok(Ok((ticket, submission)))
    }

    fn submit(&mut self, wire: &v1::Ticket) -> Result<Result<(), Refusal>, SimulationError> {
        let submitted = self.admit(wire)?.and_then(|(ticket, submission)| {
            let record = self.run(|txn| {
                submission::submit(txn, &submission, self.arrivals)?
                    .is_new
                    .then(|| txn.get::<TicketRecord>(&wire.id))
                    .transpose()
            })?;
            Ok((record, Arc::clone(&self.directory.pool(&ticket.pool)?.settings), ticket))
        });
        let (record, settings, ticket) = match submitted {
            Ok((Some(record), settings, ticket)) => (record, settings, ticket),
            other => return Ok(other.map(drop)),
        };
        self.behaviour.note_arrival(wire);
        let (queue, profile) = (self.queues.get_mut(&QueueId::of(&ticket, &settings)), Profile::of(&ticket, &settings));
        let estimate = queue.and_then(|(queue, _)| queue.figures().wait_model().estimate(&profile, Duration::ZERO));
        let strict =
            !record.strict_player_ids.is_empty() || ticket.players.iter().any(|player| player.strict == Some(true));
        self.tell(Happening::Arrived { ticket: &ticket, settings: &settings, strict, estimate })?;
        Ok(Ok(()))
    }

    fn respond(&self, player: &str, accept: bool) -> Result<(), Refusal> {
        self.run(|txn| {
            let proposed = tickets::of_player(txn, player)?
                .into_iter()
                .find(|(record, _)| record.state() == TicketState::Proposed);
            let (record, _) =
                proposed.ok_or_else(|| Refusal::WrongState(format!("the player {player:?} is in no ready check")))?;
            ready_checks::respond(txn, &record.match_id, player, accept).map(drop)
        })
    }

    fn play(&mut self, id: &QueueId) {
        let now = self.store.now();
        if let Some((queue, _)) = self.queues.get_mut(id) {
            let formings = queue.round(now);
            let results = at_once(execute(&self.store, self.config.node.retain, &formings, |txn, forming| {
                forming::form(txn, forming, None)
            }));
            queue.settle(formings, &results, now);
            queue.figures().take_new_waits();
        }
        self.reschedule(id);
    }

    fn reschedule(&mut self, id: &QueueId) {
        let Some((queue, wake)) = self.queues.get_mut(id) else { return };
        if let Some(old) = std::mem::replace(wake, queue.next_wake()) {
            self.wakes.remove(&(old, id.clone()));
        }
        self.wakes.extend(wake.map(|wake| (wake, id.clone())));
    }

    /// Plays the director and the allocator for what has changed, and then brings the queues up to date.
    fn catch_up(&mut self) -> Result<(), SimulationError> {
        let mut mail: BTreeMap<QueueId, HashMap<Key, Option<Record>>> = BTreeMap::new();
        while let Some(changes) = self.feed.next().now_or_never() {
            let (mut finals, mut events) = (Vec::new(), Vec::new());
            for change @ Change { key, record } in changes.map_err(Refusal::from)?.iter() {
                self.routes.apply(change, &self.directory, |queue, change| {
                    drop(mail.entry(queue.clone()).or_default().insert(change.key, change.record))
                });
                match (key.kind, record) {
                    (Kind::Pool, _) => self.directory.apply(&key.id, record.as_ref()),
                    (Kind::Event, Some(record)) => events.push((key.clone(), record.clone())),
                    (Kind::Match, Some(record)) => {
                        finals.extend(MatchRecord::from_record(record).and_then(|record| self.take_match(record)))
                    }
                    (Kind::Ticket, Some(record)) if record.listing.is_none() && record.due.is_some() => {
                        TicketRecord::from_record(record)
                            .map(|record| self.tell(Happening::Ended { id: &key.id, record: &record }))
                            .transpose()?;
                    }
                    _ => {}
                }
            }
            for (key, record) in events {
                self.modules.hear(&self.store, key, record)?;
            }
            self.allocate(finals)?;
        }
        for (id, records) in mail {
            if !self.queues.contains_key(&id) {
                let settings = Arc::clone(&self.directory.pool(&id.pool)?.settings);
                let rules = self.modules.start(&id.pool, &settings, self.store.now())?;
                self.queues.insert(id.clone(), (Queue::new(id.clone(), settings, rules), None));
            }
            let changes = records.into_iter().map(|(key, record)| Change { key, record });
            self.queues.entry(id.clone()).and_modify(|(queue, _)| queue.apply(changes, self.store.now()));
            self.reschedule(&id);
        }
        Ok(())
    }

    /// Assigns or releases matches that are final, and has the assigned ones played.
    fn allocate(&mut self, finals: Vec<v1::Match>) -> Result<(), SimulationError> {
        let (released, assigned): (Vec<_>, Vec<_>) =
            finals.into_iter().partition(|_| self.behaviour.releases_a_match());
        for formed in released {
            self.run(|txn| {
                matches::release(txn, &v1::ReleaseMatchRequest { id: formed.id.clone(), ..Default::default() })
            })?;
            self.tell(Happening::Released(&formed))?;
        }
        let acks: Vec<_> =
            assigned.iter().map(|formed| v1::Ack { id: formed.id.clone(), ..v1::Ack::default() }).collect();
        at_once(execute(&self.store, self.config.node.retain, &acks, matches::acknowledge));
        for mut formed in assigned {
            self.matches += 1;
            // Numbered, so that two runs give the same output.
            let id = std::mem::replace(&mut formed.id, format!("m{}", self.matches));
            formed.form_time = None;
            self.tell(Happening::Matched(&formed))?;
            if let Some(result) = self.play_game(id)? {
                self.tell(Happening::Played {
                    formed: &formed,
                    result: &result,
                    true_skills: &self.script.true_skills,
                })?;
            }
        }
        Ok(())
    }

    /// A game takes no time. `None` if its pool takes no results, or some player has no true skill.
    fn play_game(&mut self, match_id: String) -> Result<Option<v1::MatchResult>, Refusal> {
        if self.script.true_skills.is_empty() {
            return Ok(None);
        }
        let game = self.run(|txn| txn.find::<GameRecord>(&match_id))?;
        let Some(GameRecord { sides, terms: Some(terms), .. }) = game else { return Ok(None) };
        let beta = rating_model_from_wire(&terms.ratings.unwrap_or_default()).beta;
        let Some(ranks) = self.behaviour.play(&sides, beta) else { return Ok(None) };
        let request = v1::ReportResultRequest { match_id, ranks, leavers: Vec::new() };
        self.run(|txn| results::report(txn, &request)).map(Some)
    }

    /// Returns a match that is final.
    fn take_match(&self, mut record: MatchRecord) -> Option<v1::Match> {
        let (state, formed) = (record.state(), record.r#match?);
        if state == TicketState::Proposed && record.accepted_player_ids.is_empty() {
            record.pending_player_ids.retain(|player| self.behaviour.accepts(player));
            let accept = |txn: &mut Transaction, player: &String| ready_checks::respond(txn, &formed.id, player, true);
            at_once(execute(&self.store, self.config.node.retain, &record.pending_player_ids, accept));
        }
        (state == TicketState::Matched).then_some(formed)
    }
}

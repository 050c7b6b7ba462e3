//! Commands about tickets, players and backfills.

use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use prost::Message;

use super::Director;
use crate::lifecycle::submission::{self, Submission, Submitted};
use crate::lifecycle::{QueueId, Refusal, Stored, backfills, lists, random_id, ready_checks, tickets};
use crate::model::{Invalid, Origin, PoolSettings, Profile, Ticket, Time, check_name, check_size, limits};
use crate::state::Kind;
use crate::wire::internal::event::Action;
use crate::wire::internal::{BackfillRecord, PlayerRecord, TicketRecord};
use crate::wire::v1::{self, TicketState};
use crate::wire::{
    backfill_entry, crymatch, fill_in, stored_entry, ticket_from_crymatch, ticket_from_wire, ticket_to_wire,
};

const DEFAULT_PAGE: usize = 100;
/// A queue counts toward the limit for this long after its last arrival, and for as long as tickets wait in it.
const ACTIVE_FOR: Duration = Duration::from_secs(60);

/// The queues that this director has sent tickets to. Each costs a matchmaker an engine, so their number is bounded.
#[derive(Default)]
pub struct ActiveQueues(Mutex<(HashMap<QueueId, Time>, Time)>);

impl Director {
    /// Queues tickets in order, and reports on each.
    pub async fn submit(&self, tickets: Vec<v1::Ticket>) -> Vec<Result<v1::TicketStatus, Refusal>> {
        let prepare = |mut wire: v1::Ticket| {
            fill_in(&mut wire.id, &mut wire.pool, random_id);
            self.admit(&ticket_from_wire(&wire)?, &wire, Origin::Frontend)
        };
        let results = self.enqueue(tickets.into_iter().map(prepare).collect()).await;
        results.into_iter().map(|result| result.map(|submitted| submitted.status)).collect()
    }

    pub async fn submit_crymatch(&self, wire: &crymatch::Ticket) -> Result<Submitted, Refusal> {
        let id = if wire.global_id.is_empty() { random_id() } else { wire.global_id.clone() };
        let ticket = ticket_from_crymatch(wire, &id)?;
        let submission = self.admit(&ticket, &ticket_to_wire(&ticket), Origin::CryMatch);
        self.enqueue(vec![submission]).await.remove(0)
    }

    /// A ticket that names no pool stays in its own.
    pub async fn update(&self, mut wire: v1::Ticket) -> Result<v1::TicketStatus, Refusal> {
        check_name("id", &wire.id)?;
        if wire.pool.is_empty() {
            wire.pool = self.run(|txn| txn.get::<TicketRecord>(&wire.id)).await?.pool;
        }
        let mut submission = self.admit(&ticket_from_wire(&wire)?, &wire, Origin::Frontend)?;
        self.add_ratings(std::iter::once(&mut submission)).await;
        self.take_in_by_rules(std::iter::once(&mut submission)).await;
        let status = self.run(|txn| submission::update(txn, &submission)).await?;
        self.record(|| Action::Update(wire));
        Ok(status)
    }

    pub async fn cancel(&self, id: &str) -> Result<v1::TicketStatus, Refusal> {
        check_name("id", id)?;
        let status = self.run(|txn| tickets::cancel(txn, id)).await?;
        self.record(|| Action::Cancel(id.to_owned()));
        Ok(status)
    }

    /// Like [`Director::cancel`], but a ticket that was cancelled before is refused, as CryMatch's clients expect.
    pub async fn cancel_once(&self, id: &str) -> Result<v1::TicketStatus, Refusal> {
        check_name("id", id)?;
        let status = self.run(|txn| tickets::cancel_once(txn, id)).await?;
        self.record(|| Action::Cancel(id.to_owned()));
        Ok(status)
    }

    pub async fn list(&self, request: &v1::ListTicketsRequest) -> Result<v1::ListTicketsResponse, Refusal> {
        self.list_with(request, with_ticket).await
    }

    /// `show` adds to each status what the caller may see of its ticket.
    pub(super) async fn list_with(
        &self,
        request: &v1::ListTicketsRequest,
        show: impl Fn(&TicketRecord, v1::TicketStatus) -> v1::TicketStatus,
    ) -> Result<v1::ListTicketsResponse, Refusal> {
        let size = page_size(request.page_size, "tickets")?;
        let after = (!request.page_token.is_empty()).then(|| read_page_token(&request.page_token)).transpose()?;
        // One more than a page, to tell whether another follows.
        let mut tickets = Vec::new();
        if request.player_id.is_empty() {
            check_name("pool", &request.pool).map_err(|_| Invalid::new("pool", "give a pool's name or a playerId"))?;
            let after = after.map(|(arrival, id)| (arrival, Kind::Ticket.key(id)));
            let list = lists::waiting(&request.pool);
            let page = self.store.page(&list, after.as_ref().map(|(arrival, key)| (*arrival, key)), size + 1).await?;
            let mut ahead = None;
            for (key, record) in page.iter().filter_map(|(key, record)| Some((key, TicketRecord::from_record(record)?)))
            {
                let first = match ahead {
                    Some(first) => first,
                    None => *ahead.insert(self.store.rank(&list, (record.arrival, key)).await?),
                };
                let status = tickets::describe(&key.id, &record, None, self.store.now());
                let status = self.in_queue(&record, status, first + tickets.len());
                tickets.push((record, status));
            }
        } else {
            check_name("playerId", &request.player_id)?;
            let mut own = self.run(|txn| tickets::of_player(txn, &request.player_id)).await?;
            if request.include_ended {
                let last = self.endings.last_ticket_of(&request.player_id);
                match self.run(|txn| tickets::read(txn, &last, false)).await {
                    Ok((record, status)) if !record.is_live() && record.has_player(&request.player_id) => {
                        own.retain(|(_, live)| live.id != status.id);
                        own.push((record, status));
                    }
                    Ok(_) | Err(Refusal::NotFound { .. }) => {}
                    Err(refusal) => return Err(refusal),
                }
            }
            own.retain(|(record, _)| {
                (request.pool.is_empty() || record.pool == request.pool)
                    && after.is_none_or(|(arrival, _)| record.arrival > arrival)
            });
            own.sort_by_key(|(record, _)| record.arrival);
            for (record, status) in own {
                let status = self.placed(&record, status).await?;
                tickets.push((record, status));
            }
        }
        // Clients refuse a response past the size of a request, so a page of large tickets ends early.
        let mut bytes = 0;
        let fitting = tickets.iter().take(size).take_while(|(record, status)| {
            bytes += record.ticket.len() + status.encoded_len();
            bytes < limits::REQUEST_BYTES / 2
        });
        let fitting = fitting.count().max(1).min(tickets.len());
        let last = tickets.get(fitting.wrapping_sub(1)).filter(|_| fitting < tickets.len());
        let next_page_token =
            last.map(|(record, status)| format!("{}:{}", record.arrival, status.id)).unwrap_or_default();
        let tickets = tickets.into_iter().take(fitting).map(|(record, status)| show(&record, status)).collect();
        Ok(v1::ListTicketsResponse { tickets, next_page_token })
    }

    pub async fn respond(&self, request: &v1::RespondToMatchRequest) -> Result<v1::TicketStatus, Refusal> {
        check_name("matchId", &request.match_id)?;
        let status =
            self.run(|txn| ready_checks::respond(txn, &request.match_id, &request.player_id, request.accept)).await?;
        self.record(|| if request.accept { Action::Accept } else { Action::Decline }(request.player_id.clone()));
        Ok(status)
    }

    pub async fn preference(&self, player_id: String) -> Result<v1::Preference, Refusal> {
        check_name("playerId", &player_id)?;
        let player = self.run(|txn| txn.find::<PlayerRecord>(&player_id)).await?;
        Ok(v1::Preference { player_id, strict: player.is_some_and(|player| player.strict) })
    }

    pub async fn set_preference(&self, preference: v1::Preference) -> Result<v1::Preference, Refusal> {
        self.run(|txn| tickets::set_preference(txn, &preference.player_id, preference.strict, self.most_preferences))
            .await?;
        self.record(|| Action::Preference(preference.clone()));
        Ok(preference)
    }

    pub async fn open_backfill(&self, mut backfill: v1::Backfill) -> Result<v1::BackfillStatus, Refusal> {
        fill_in(&mut backfill.id, &mut backfill.pool, random_id);
        let pool = self.pool(&backfill.pool)?;
        let stated = BackfillRecord { backfill: Some(backfill.clone()), ..BackfillRecord::default() };
        self.make_room(&backfill_entry(&stated, &pool.settings)?.ticket, &pool.settings)?;
        let arrival = self.next_arrival();
        let status = self.run(|txn| backfills::open(txn, &backfill, &pool.settings, arrival)).await?;
        self.record(|| Action::Backfill(backfill));
        Ok(status)
    }

    pub async fn close_backfill(&self, id: &str) -> Result<(), Refusal> {
        check_name("id", id)?;
        self.run(|txn| backfills::close(txn, id)).await?;
        self.record(|| Action::CloseBackfill(id.to_owned()));
        Ok(())
    }

    pub(super) async fn read_ticket(&self, id: &str, renew: bool) -> Result<(TicketRecord, v1::TicketStatus), Refusal> {
        check_name("id", id)?;
        let (record, status) = match self.run(|txn| tickets::read(txn, id, renew)).await {
            // A store that refuses the renewal may still serve reads.
            Err(Refusal::Store(_)) if renew && self.store.outage().is_some() => {
                self.run(|txn| tickets::read(txn, id, false)).await?
            }
            read => read?,
        };
        let status = self.placed(&record, status).await?;
        Ok((record, status))
    }

    pub(super) fn admit(&self, ticket: &Ticket, wire: &v1::Ticket, origin: Origin) -> Result<Submission, Refusal> {
        let pool = self.pool(&ticket.pool)?;
        let submission = Submission::new(ticket, wire, &pool, pool.exemptions(origin))?;
        self.make_room(ticket, &pool.settings)?;
        Ok(submission)
    }

    /// Counts a ticket's queue as active, or refuses if too many are.
    pub(super) fn make_room(&self, ticket: &Ticket, settings: &PoolSettings) -> Result<(), Refusal> {
        let (queue, now) = (QueueId::of(ticket, settings), self.store.now());
        let (active, pruned_at) = &mut *self.active_queues.0.lock();
        if active.len() >= limits::POOLS && !active.contains_key(&queue) {
            let mirror = self.mirror.read();
            if now.since(*pruned_at) >= Duration::from_secs(1) {
                let has_tickets = |queue: &QueueId| {
                    mirror
                        .reports
                        .get(queue)
                        .and_then(|report| report.stats)
                        .is_some_and(|stats| stats.waiting_tickets > 0)
                };
                active.retain(|queue, used| now.since(*used) < ACTIVE_FOR || has_tickets(queue));
                *pruned_at = now;
            }
            // A flood of made-up names must not shut out the pools that the operator listed.
            let listed = queue.partition.is_empty() && mirror.directory.record(&queue.pool).is_some();
            if active.len() >= limits::POOLS && !listed {
                return Err(Refusal::Full(format!(
                    "too many pools and partitions are in use; the limit is {}",
                    limits::POOLS
                )));
            }
        }
        active.insert(queue, now);
        Ok(())
    }

    pub(super) async fn enqueue(
        &self,
        mut submissions: Vec<Result<Submission, Refusal>>,
    ) -> Vec<Result<Submitted, Refusal>> {
        self.add_ratings(submissions.iter_mut().flatten()).await;
        self.take_in_by_rules(submissions.iter_mut().flatten()).await;
        let numbered: Vec<_> = submissions.into_iter().map(|submission| (submission, self.next_arrival())).collect();
        let results = self
            .run_each(&numbered, |txn, (submission, arrival)| {
                submission::submit(txn, submission.as_ref().map_err(Clone::clone)?, *arrival)
            })
            .await;
        for ((submission, _), result) in numbered.iter().zip(&results) {
            if let (Ok(submission), Ok(Submitted { is_new: true, .. })) = (submission, result) {
                self.record(|| Action::Submit(submission.ticket()));
            }
        }
        results
    }

    /// Adds what a queue screen shows to a waiting ticket's status.
    async fn placed(&self, record: &TicketRecord, status: v1::TicketStatus) -> Result<v1::TicketStatus, Refusal> {
        if record.state() != TicketState::Waiting {
            return Ok(status);
        }
        let ahead =
            self.store.rank(&lists::waiting(&record.pool), (record.arrival, &Kind::Ticket.key(&status.id))).await?;
        Ok(self.in_queue(record, status, ahead))
    }

    fn in_queue(&self, record: &TicketRecord, status: v1::TicketStatus, ahead: usize) -> v1::TicketStatus {
        let status = v1::TicketStatus { queue_position: ahead as u32 + 1, ..status };
        let (Ok(entry), Ok(pool)) = (stored_entry(record), self.pool(&record.pool)) else { return status };
        let (queue, profile) = (QueueId::of(&entry.ticket, &pool.settings), Profile::of(&entry.ticket, &pool.settings));
        let mirror = self.mirror.read();
        let (Some(report), Some(model)) = (mirror.reports.get(&queue), mirror.wait_models.get(&queue)) else {
            return status;
        };
        let waited = self.store.now().since(Time(record.submitted_at));
        v1::TicketStatus {
            hold_end_time: report.stats.and_then(|stats| stats.hold_end_time),
            estimated_wait_seconds: tickets::estimate_wait(model, &profile, &report.wait_seconds, waited),
            ..status
        }
    }

    pub(super) fn record(&self, action: impl FnOnce() -> Action) {
        if let Some(recorder) = &self.recorder {
            recorder.record(self.store.now(), action());
        }
    }
}

pub(super) fn with_ticket(record: &TicketRecord, status: v1::TicketStatus) -> v1::TicketStatus {
    v1::TicketStatus { ticket: v1::Ticket::decode(record.ticket.clone()).ok(), ..status }
}

pub(super) fn page_size(stated: u32, items: &str) -> Result<usize, Invalid> {
    let size = if stated == 0 { DEFAULT_PAGE } else { stated as usize };
    check_size("pageSize", size, limits::PAGE_TICKETS, items).map(|()| size)
}

fn read_page_token(token: &str) -> Result<(u64, &str), Invalid> {
    let place = token.split_once(':').and_then(|(arrival, id)| Some((arrival.parse().ok()?, id)));
    place.ok_or_else(|| Invalid::new("pageToken", "is not one that ListTickets returned"))
}

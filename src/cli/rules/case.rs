//! One case of `rules test`, as its file states it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use prost::Message;
use prost_types::value::Kind;

use crate::model::{Invalid, PoolSettings, Time, Within, seconds};
use crate::settings::check_new_settings;
use crate::wire::internal::event_record::Kind as EventKind;
use crate::wire::internal::{EventRecord, PastMatch, RulesCase, TicketRecord};
use crate::wire::{read_choice, ticket_from_wire, v1, valid_ticket};

/// The name of every case's pool.
pub const POOL: &str = "test";

/// A match in a form that ignores order: its sets of ids. With no teams, one set of ticket ids.
pub type Shape = BTreeSet<BTreeSet<String>>;

pub struct Case {
    /// Its tickets are valid, and the ids in its maps are theirs.
    pub stated: RulesCase,
    pub settings: Arc<PoolSettings>,
    pub now: Time,
    /// For each ticket.
    pub submitted_at: Vec<Time>,
    pub history: Vec<EventRecord>,
    /// Each with whether it is given by teams.
    pub expected: Vec<(Shape, bool)>,
}

impl Case {
    pub fn read(case: RulesCase) -> Result<Self, Invalid> {
        let settings = check_new_settings(&case.pool.clone().unwrap_or_default()).within("pool")?;
        check_ids(&case)?;
        for (index, wire) in case.tickets.iter().enumerate() {
            valid_ticket(wire, &settings).within_item("tickets", index)?;
        }
        let wait =
            |id: &str| seconds("", case.wait_seconds.get(id).copied().unwrap_or(0.0)).within_key("waitSeconds", id);
        let waits: Vec<Duration> = case.tickets.iter().map(|ticket| wait(&ticket.id)).collect::<Result<_, _>>()?;
        let age =
            |(index, past): (usize, &PastMatch)| seconds("secondsAgo", past.seconds_ago).within_item("history", index);
        let ages: Vec<Duration> = case.history.iter().enumerate().map(age).collect::<Result<_, _>>()?;
        // The clock cannot start before zero, so it is at least the longest wait.
        let now = Time::from_seconds(case.now_seconds)
            .max(Time::default() + waits.iter().chain(&ages).max().copied().unwrap_or_default());
        let ago = |span: &Duration| Time(now.0 - span.as_micros() as u64);
        let history = case
            .history
            .iter()
            .zip(&ages)
            .enumerate()
            .map(|(index, (past, age))| event(past, index, ago(age)).within_item("history", index));
        let expected =
            case.matches.iter().enumerate().map(|(index, list)| read_shape(list).within_item("matches", index));
        Ok(Self {
            expected: expected.collect::<Result<_, _>>()?,
            history: history.collect::<Result<_, _>>()?,
            submitted_at: waits.iter().map(ago).collect(),
            settings: Arc::new(settings),
            now,
            stated: case,
        })
    }

    pub fn params(&self) -> Option<&prost_types::Value> {
        self.stated.pool.as_ref()?.rules_params.as_ref()
    }
}

fn check_ids(case: &RulesCase) -> Result<(), Invalid> {
    let by_ticket: [(_, Vec<_>); _] = [
        ("waitSeconds", case.wait_seconds.keys().collect()),
        ("skips", case.skips.keys().collect()),
        ("refused", case.refused.keys().collect()),
        ("attributes", case.attributes.keys().collect()),
        ("matchAttributes", case.match_attributes.keys().collect()),
        ("reasons", case.reasons.keys().collect()),
    ];
    for (field, ids) in by_ticket {
        if let Some(id) = ids.into_iter().find(|id| !case.tickets.iter().any(|ticket| ticket.id == **id)) {
            return Err(Invalid::new("", "is not the id of one of the tickets")).within_key(field, id);
        }
    }
    Ok(())
}

fn event(past: &PastMatch, index: usize, at: Time) -> Result<EventRecord, Invalid> {
    let kinds = [EventKind::Assigned, EventKind::Declined, EventKind::Released, EventKind::Played];
    let kinds: Vec<_> = ["assigned", "declined", "released", "played"].into_iter().zip(kinds).collect();
    let tickets =
        past.tickets.iter().enumerate().map(|(index, wire)| ticket_from_wire(wire).within_item("tickets", index));
    let tickets: Vec<_> = tickets.collect::<Result<_, _>>()?;
    let mut teams = Vec::new();
    for (index, ids) in past.teams.iter().enumerate() {
        let mut team = v1::Team { name: format!("team-{}", index + 1), players: Vec::new() };
        for value in &ids.values {
            let ticket = tickets.iter().find(|ticket| id_in(value).is_some_and(|id| ticket.id == id));
            let ticket = ticket
                .ok_or_else(|| Invalid::new("", "must list ids of this match's tickets"))
                .within_item("teams", index)?;
            let seat = |player: &crate::model::Text| v1::Seat {
                id: player.to_string(),
                ticket_id: ticket.id.to_string(),
                role: String::new(),
            };
            team.players.extend(ticket.player_ids().map(seat));
        }
        teams.push(team);
    }
    let record = |wire: &v1::Ticket| TicketRecord {
        ticket: wire.encode_to_vec().into(),
        submitted_at: at.0,
        ..TicketRecord::default()
    };
    Ok(EventRecord {
        kind: read_choice("event", &past.event, &kinds)?.into(),
        r#match: Some(v1::Match { id: format!("m{}", index + 1), pool: POOL.into(), teams, ..v1::Match::default() }),
        tickets: past.tickets.iter().map(record).collect(),
        leavers: past.leavers.clone(),
        ranks: past.ranks.clone(),
        happened_at: at.0,
        ..EventRecord::default()
    })
}

fn id_in(value: &prost_types::Value) -> Option<String> {
    match value.kind.as_ref()? {
        Kind::StringValue(id) => Some(id.clone()),
        Kind::NumberValue(id) => Some(id.to_string()),
        _ => None,
    }
}

pub fn shape(formed: &v1::Match, by_teams: bool) -> Shape {
    if by_teams {
        formed.teams.iter().map(|team| team.players.iter().map(|seat| seat.id.clone()).collect()).collect()
    } else {
        Shape::from([formed.ticket_ids.iter().cloned().collect()])
    }
}

fn read_shape(list: &prost_types::ListValue) -> Result<(Shape, bool), Invalid> {
    let ids = |list: &prost_types::ListValue| list.values.iter().map(id_in).collect::<Option<BTreeSet<_>>>();
    let team =
        |value: &prost_types::Value| if let Some(Kind::ListValue(team)) = &value.kind { ids(team) } else { None };
    let by_teams = || Some((list.values.iter().map(team).collect::<Option<_>>()?, true));
    let shape = ids(list).map(|ids| (Shape::from([ids]), false)).or_else(by_teams);
    shape.ok_or_else(|| Invalid::new("", "must be a list of ticket ids, or a list of teams of player ids"))
}

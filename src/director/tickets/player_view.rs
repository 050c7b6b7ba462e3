//! What a player is shown of a ticket and its match.
//!
//! They see what they or their token gave, as it was given, and what the pool lists in `playerMaySee`. What a backend
//! or the rules made of them stays hidden, and so does what is other players' business.

use prost::Message;
use prost_types::value::Kind;
use prost_types::{Struct, Value};

use super::{Member, PlayerClaims};
use crate::director::mirror::Mirror;
use crate::model::{Origin, PoolSettings, Text, is_within};
use crate::wire::internal::TicketRecord;
use crate::wire::v1;

struct Viewer<'a> {
    own: &'a Member,
    may_set: &'a [Text],
    may_see: &'a [Text],
}

/// For a status that has no ticket. `origin` is the ticket's, as far as that is known.
pub(super) fn view(
    mirror: &Mirror,
    player: &PlayerClaims,
    origin: Origin,
    mut status: v1::TicketStatus,
) -> v1::TicketStatus {
    if let Some(formed) = &mut status.r#match {
        let pool = mirror.pool(&status.pool).ok();
        Viewer::new(player, pool.as_ref().map(|pool| &*pool.settings)).hide_in(formed, origin);
    }
    status
}

pub(super) fn view_with_ticket(
    mirror: &Mirror,
    player: &PlayerClaims,
    record: &TicketRecord,
    status: v1::TicketStatus,
) -> v1::TicketStatus {
    let pool = mirror.pool(&record.pool).ok();
    let ticket = Viewer::new(player, pool.as_ref().map(|pool| &*pool.settings)).ticket(record);
    v1::TicketStatus { ticket, ..view(mirror, player, record.origin(), status) }
}

impl<'a> Viewer<'a> {
    fn new(player: &'a PlayerClaims, pool: Option<&'a PoolSettings>) -> Self {
        let (may_set, may_see) = pool.map_or((&[][..], &[][..]), |pool| (&pool.player_may_set, &pool.player_may_see));
        Self { own: &player.party[0], may_set, may_see }
    }

    fn hide_in(&self, formed: &mut v1::Match, origin: Origin) {
        let may_set = if origin == Origin::Player { self.may_set } else { &[] };
        formed.player_assignments.retain(|player, _| *player == self.own.id);
        formed.strict_unmet.retain(|player| *player == self.own.id);
        // A value that the whole match shares is the player's too. A backend may have set one that players may set.
        if let Some(shared) = &mut formed.shared {
            shared.fields.retain(|name, values| {
                let from_token = self.own.attributes.fields.get(name).map(items).unwrap_or_default();
                self.may_see.iter().chain(may_set).any(|listed| is_within(name, listed))
                    || items(values).iter().all(|value| from_token.contains(value))
            });
        }
        formed.shared.take_if(|shared| shared.fields.is_empty());
    }

    fn ticket(&self, record: &TicketRecord) -> Option<v1::Ticket> {
        let present = v1::Ticket::decode(record.ticket.clone()).ok()?;
        let given = v1::Ticket::decode(record.as_sent().clone()).ok().filter(|_| record.via_player).unwrap_or_default();
        let given_to_own = given.players.into_iter().find(|player| player.id == self.own.id).unwrap_or_default();
        let shown = |player: v1::Player| {
            if player.id != self.own.id {
                return v1::Player { id: player.id, roles: player.roles, ..v1::Player::default() };
            }
            v1::Player {
                attributes: self.attributes(player.attributes, given_to_own.attributes.clone()),
                avoid: player.avoid.into_iter().filter(|id| self.own.avoid.contains(id)).collect(),
                ..player
            }
        };
        Some(v1::Ticket {
            id: present.id,
            pool: present.pool,
            attributes: self.attributes(present.attributes, given.attributes),
            players: present.players.into_iter().map(shown).collect(),
            max_age_seconds: present.max_age_seconds,
            ..v1::Ticket::default()
        })
    }

    /// `given` came with a player token, though perhaps with that of another member of the party.
    fn attributes(&self, present: Option<Struct>, given: Option<Struct>) -> Option<Struct> {
        let from_token = &self.own.attributes.fields;
        let mut fields = given.unwrap_or_default().fields;
        fields.retain(|name, _| from_token.contains_key(name) || self.may_set.iter().any(|listed| listed == name));
        fields.extend(present.unwrap_or_default().fields.into_iter().filter(|(name, value)| {
            self.may_see.iter().any(|listed| is_within(name, listed)) || from_token.get(name) == Some(value)
        }));
        (!fields.is_empty()).then_some(Struct { fields })
    }
}

fn items(value: &Value) -> &[Value] {
    match &value.kind {
        Some(Kind::ListValue(list)) => &list.values,
        _ => std::slice::from_ref(value),
    }
}

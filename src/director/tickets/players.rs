//! What a player may do with a token of their own.

use std::sync::Arc;

use super::claims::denied;
use super::player_view::{view, view_with_ticket};
use super::{PlayerClaims, Statuses, Tickets};
use crate::director::mirror::Mirror;
use crate::lifecycle::tickets::{self, Reading};
use crate::lifecycle::{Refusal, random_id};
use crate::model::{Origin, check_name};
use crate::wire::{fill_in, ticket_from_wire, v1};

pub struct Players {
    pub(in crate::director) mirror: Arc<Mirror>,
    pub(in crate::director) tickets: Arc<Tickets>,
    pub(in crate::director) statuses: Arc<Statuses>,
}

impl Players {
    pub async fn submit(&self, player: &PlayerClaims, mut sent: v1::Ticket) -> Result<v1::TicketStatus, Refusal> {
        if !sent.id.is_empty() {
            check_name("id", &sent.id)?;
            sent.id = tickets::id_chosen_by(&player.id, &sent.id);
        }
        fill_in(&mut sent.id, &mut sent.pool, random_id);
        if player.pools.as_ref().is_some_and(|pools| !pools.contains(&sent.pool)) {
            return denied(format_args!("pool: {:.256?} is not among the token's pools", sent.pool));
        }
        let ticket = player.complete(&sent, &self.mirror.pool(&sent.pool)?.settings)?;
        let submission = self.tickets.submission(&ticket_from_wire(&ticket)?, &ticket, Origin::Player)?.sent_as(&sent);
        Ok(view(
            &self.mirror,
            player,
            Origin::Player,
            self.tickets.enqueue(vec![Ok(submission)]).await.remove(0)?.status,
        ))
    }

    pub async fn cancel(&self, player: &PlayerClaims, named: &str) -> Result<v1::TicketStatus, Refusal> {
        Ok(view(&self.mirror, player, Origin::Frontend, self.tickets.cancel_own(&player.id, named).await?))
    }

    pub async fn respond(
        &self,
        player: &PlayerClaims,
        mut request: v1::RespondToMatchRequest,
    ) -> Result<v1::TicketStatus, Refusal> {
        request.player_id = player.own_id(&request.player_id)?;
        match self.tickets.respond(&request).await {
            Err(Refusal::Invalid(invalid)) if invalid.path == "playerId" => {
                denied(format_args!("the match is not the token's player's"))
            }
            Err(refusal) => Err(refusal),
            Ok(status) => {
                let read = self.statuses.read_ticket(&status.id, Reading::Passive).await;
                Ok(view(&self.mirror, player, read.map_or(Origin::Frontend, |(record, _)| record.origin()), status))
            }
        }
    }

    pub async fn list(
        &self,
        player: &PlayerClaims,
        request: &v1::ListTicketsRequest,
    ) -> Result<v1::ListTicketsResponse, Refusal> {
        if request.player_id != player.id {
            return denied(format_args!("playerId: a player token lists its own player's tickets alone"));
        }
        self.statuses.list_with(request, |record, status| view_with_ticket(&self.mirror, player, record, status)).await
    }
}

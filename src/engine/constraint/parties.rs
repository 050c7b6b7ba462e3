//! `partiesFaceParties`: if one team has a party, every team has one. Teams of one seat, empty teams and running games are exempt.

use super::need::Need;
use super::{Binds, Candidates, Constraint, Lack, sizes_to_come};
use crate::engine::compiled::{CompiledPool, CompiledTicket};
use crate::engine::partial::PartialMatch;

pub struct PartiesFaceParties;

impl Constraint for PartiesFaceParties {
    fn lack(&self) -> Lack {
        Lack::PartyToFace
    }

    fn binds(&self) -> Binds {
        Binds::OwnSplit
    }

    fn needs(&self, _: &CompiledPool) -> Vec<Need> {
        vec![Need::Party]
    }

    /// Once one party is in, solo players must leave two seats for a party on each other team.
    fn admits(&self, partial: &PartialMatch) -> bool {
        let parties = partial.tickets().filter(|member| member.seats() > 1).count();
        let teams = partial.context.pool.teams.iter().filter(|team| team.seats.min > 0 && team.seats.max > 1).count();
        partial.is_running_game() || parties == 0 || 2 * teams.saturating_sub(parties) <= partial.open_seats()
    }

    fn could_finish(&self, partial: &PartialMatch, candidates: Candidates) -> bool {
        let parties = sizes_to_come(partial, candidates).filter(|size| *size > 1);
        let mut wanting = 0;
        for team in teams_without_a_party(partial) {
            wanting += 1;
            if parties.clone().filter(|size| *size <= partial.vacancies(team)).count() == 0 {
                return false;
            }
        }
        wanting == 0 || wanting <= parties.count()
    }

    fn holds(&self, partial: &PartialMatch) -> bool {
        teams_without_a_party(partial).next().is_none()
    }

    fn tells_tickets_apart(&self, _: &PartialMatch, _: Candidates, _: [&CompiledTicket; 2]) -> bool {
        false
    }

    fn tells_teams_apart(&self, partial: &PartialMatch, _: Candidates, [a, b]: [usize; 2]) -> bool {
        has_party(partial, a) != has_party(partial, b)
    }
}

/// The teams that must have a party and have none yet.
fn teams_without_a_party(partial: &PartialMatch) -> impl Iterator<Item = usize> {
    let applies = !partial.is_running_game() && partial.parties().iter().any(|party| party.players.len() > 1);
    let shapes = &partial.context.pool.teams;
    (0..shapes.len()).filter(move |team| {
        let will_play = shapes[*team].seats.min > 0 || partial.teams()[*team].seats > 0;
        applies && will_play && shapes[*team].seats.max > 1 && !has_party(partial, *team)
    })
}

fn has_party(partial: &PartialMatch, team: usize) -> bool {
    let team = &partial.teams()[team];
    team.seats > team.parties.len()
}

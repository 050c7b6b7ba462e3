//! Which players are hard to seat, by the roles that they take.
//!
//! Those who pile up in the queue are, and their price rises, so that matches use them first. The flexible are kept
//! for the seats that others cannot take.

use crate::engine::compiled::CompiledTicket;

/// Callers choose their roles, so only this many sets of them are told apart.
const MOST_KINDS: usize = 32;
/// Added to each count, so that a few players say little.
const PRIOR_PLAYERS: f64 = 2.0;
/// A price goes with this power of how far a kind has piled up, and falls by this much for each further role.
const BY_GLUT: f64 = 0.5;
const BY_FLEXIBILITY: f64 = 0.15;
const MOST_FLEXIBLE: u32 = 3;

/// How many players take each set of roles.
#[derive(Default)]
pub struct RoleMix(Vec<(u32, usize)>);

/// For each set of roles, the logarithm of the factor on its price.
#[derive(Default)]
pub struct Tilts(Vec<(u32, f64)>);

impl RoleMix {
    pub fn add(&mut self, ticket: &CompiledTicket) {
        for player in &ticket.players {
            match self.0.iter().position(|(roles, _)| *roles == player.roles.mask) {
                Some(place) => self.0[place].1 += 1,
                None => self.0.extend((self.0.len() < MOST_KINDS).then_some((player.roles.mask, 1))),
            }
        }
    }

    pub fn remove(&mut self, ticket: &CompiledTicket) {
        for player in &ticket.players {
            if let Some((_, count)) = self.0.iter_mut().find(|(roles, _)| *roles == player.roles.mask) {
                *count -= 1;
            }
            self.0.retain(|(_, count)| *count > 0);
        }
    }

    fn players(&self) -> f64 {
        self.0.iter().map(|(_, count)| *count as f64).sum::<f64>().max(1.0)
    }

    fn share_of(&self, roles: u32) -> f64 {
        self.0.iter().find(|(own, _)| *own == roles).map_or(0.0, |(_, count)| *count as f64 / self.players())
    }
}

impl Tilts {
    pub fn of(waiting: &RoleMix, arrived: &RoleMix, pool_roles: usize) -> Self {
        let all = (1_u32 << pool_roles) - 1;
        let flexibility = |roles: u32| f64::from((roles & all).count_ones().min(MOST_FLEXIBLE));
        let usual: f64 =
            arrived.0.iter().map(|(roles, count)| flexibility(*roles) * *count as f64).sum::<f64>() / arrived.players();
        let tilt = |(roles, count): &(u32, usize)| {
            let glut = (*count as f64 + PRIOR_PLAYERS) / (waiting.players() * arrived.share_of(*roles) + PRIOR_PLAYERS);
            (*roles, BY_GLUT * libm::log(glut) - BY_FLEXIBILITY * (flexibility(*roles) - usual))
        };
        Self(waiting.0.iter().map(tilt).collect())
    }

    /// The mean of its players'.
    #[inline]
    pub fn of_ticket(&self, ticket: &CompiledTicket) -> f64 {
        let of_roles = |roles: u32| self.0.iter().find(|(own, _)| *own == roles).map_or(0.0, |(_, tilt)| *tilt);
        ticket.players.iter().map(|player| of_roles(player.roles.mask)).sum::<f64>() / ticket.seats().max(1) as f64
    }
}

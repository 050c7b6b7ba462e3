//! A bipartite matching of players to the seats of a quota, grown by augmenting paths in O(players) each.

use smallvec::SmallVec;

use crate::engine::compiled::{OPEN, Quota};

#[derive(Debug, Clone, Default)]
pub struct RoleMatching {
    /// The seats that are left.
    left: Quota,
    /// The roles with a seat left.
    spare: u32,
    players: SmallVec<[Seated; 10]>,
    unseated: usize,
}

#[derive(Debug, Clone, Copy)]
struct Seated {
    /// The roles that the player takes.
    takes: u32,
    /// The bit of the role that they hold, or 0 if there was no seat.
    holds: u32,
    owner: u16,
}

impl RoleMatching {
    pub fn new(quota: &Quota) -> Self {
        let spare =
            quota.seats.iter().enumerate().fold(0, |spare, (role, seats)| spare | u32::from(*seats > 0) << role);
        Self { left: *quota, spare, ..Self::default() }
    }

    /// Seats a player who takes these roles, if others can make way. `owner` names them for [`RoleMatching::remove`].
    pub fn add(&mut self, takes: u32, owner: usize) {
        let holds = self.claim(takes, &mut 0).unwrap_or(0);
        self.unseated += usize::from(holds == 0);
        self.players.push(Seated { takes, holds, owner: owner as u16 });
    }

    pub fn remove(&mut self, owner: usize) {
        while let Some(place) = self.players.iter().rposition(|player| usize::from(player.owner) == owner) {
            match self.players.remove(place).holds {
                0 => self.unseated -= 1,
                role => {
                    self.left.seats[role.trailing_zeros() as usize] += 1;
                    self.spare |= role;
                }
            }
        }
    }

    pub fn seats_everyone(&self) -> bool {
        self.unseated == 0
    }

    /// The seats that are left for each role, in the pool's order.
    pub fn left(&self) -> &[u8] {
        &self.left.seats[..OPEN]
    }

    /// The roles that one more player could take, with those that a flexible player would give up for another.
    pub fn open_roles(&self) -> u32 {
        let mut open = self.spare;
        loop {
            let movable = self.players.iter().filter(|player| player.takes & open != 0);
            let wider = movable.fold(open, |wider, player| wider | player.holds);
            if wider == open {
                return open;
            }
            open = wider;
        }
    }

    /// Takes a seat of one of the `wanted` roles, moving others on if need be, and returns its role's bit.
    fn claim(&mut self, wanted: u32, visited: &mut u32) -> Option<u32> {
        if wanted & self.spare != 0 {
            let role = (wanted & self.spare).trailing_zeros() as usize;
            self.left.seats[role] -= 1;
            if self.left.seats[role] == 0 {
                self.spare &= !(1 << role);
            }
            return Some(1 << role);
        }
        let unvisited = wanted & !*visited;
        *visited |= unvisited;
        for place in 0..self.players.len() {
            let Seated { takes, holds, .. } = self.players[place];
            if unvisited & holds != 0
                && let Some(other) = self.claim(takes, visited)
            {
                self.players[place].holds = other;
                return Some(holds);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TANK: u32 = 1;
    const HEALER: u32 = 2;
    const DAMAGE: u32 = 4;

    fn one_of_each() -> RoleMatching {
        let mut quota = Quota::default();
        quota.seats[..3].fill(1);
        RoleMatching::new(&quota)
    }

    #[test]
    fn a_chain_of_flexible_players_makes_way() {
        let mut matching = one_of_each();
        matching.add(TANK | HEALER, 0);
        matching.add(HEALER | DAMAGE, 1);
        assert_eq!(matching.open_roles(), TANK | HEALER | DAMAGE);
        matching.add(TANK, 2);
        assert!(matching.seats_everyone());
        assert_eq!(matching.open_roles(), 0);
    }

    #[test]
    fn removing_a_party_that_did_not_fit_frees_what_it_held() {
        let mut matching = one_of_each();
        matching.add(TANK, 0);
        matching.add(HEALER, 1);
        matching.add(TANK, 1);
        assert!(!matching.seats_everyone());
        matching.remove(1);
        assert!(matching.seats_everyone());
        assert_eq!(matching.open_roles(), HEALER | DAMAGE);
    }
}

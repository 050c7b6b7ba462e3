//! Fitting players to a team's roles.

use std::iter::Sum;

use pathfinding::kuhn_munkres::kuhn_munkres_min;
use pathfinding::matrix::Matrix;
use smallvec::SmallVec;

use crate::model::{TeamShape, Text, limits};

/// The role of a seat that anyone may take.
const OPEN: usize = limits::ROLES;
pub const ALL_ROLES: u32 = u32::MAX;

/// How many of a player's choices are told apart. Later ones all count as the next best.
const RANKED: usize = 8;

/// The roles that a player will take.
#[derive(Debug, Clone, Copy)]
pub struct RoleChoices {
    pub mask: u32,
    /// Favourite first, then `u8::MAX`.
    order: [u8; RANKED],
}

/// Seats by role.
#[derive(Debug, Clone, Default)]
pub struct Quota {
    seats: [u8; OPEN + 1],
    /// The roles that have any.
    spare: u32,
}

impl RoleChoices {
    #[inline]
    pub fn new(wanted: &[Text], roles: &[Text]) -> Self {
        let mut choices =
            Self { mask: if wanted.is_empty() { ALL_ROLES } else { 1 << OPEN }, order: [u8::MAX; RANKED] };
        for (rank, role) in wanted.iter().filter_map(|role| roles.iter().position(|known| known == role)).enumerate() {
            choices.mask |= 1 << role;
            if let Some(slot) = choices.order.get_mut(rank) {
                *slot = role as u8;
            }
        }
        choices
    }

    pub fn takes(&self, role: usize) -> bool {
        self.mask & 1 << role != 0
    }

    /// Lower is better. Whoever asked for a role gets it before one who will play anything.
    fn cost(&self, role: usize) -> i32 {
        const FORBIDDEN: i32 = 1 << 20;
        match self.order.iter().position(|choice| usize::from(*choice) == role) {
            Some(rank) => rank as i32,
            None if role == OPEN => RANKED as i32 + 1,
            None if self.takes(role) => RANKED as i32,
            None => FORBIDDEN,
        }
    }
}

impl Quota {
    fn new(seats: [u8; OPEN + 1]) -> Self {
        Self {
            seats,
            spare: seats.iter().enumerate().fold(0, |mask, (role, seats)| mask | u32::from(*seats > 0) << role),
        }
    }

    pub fn of_team(team: &TeamShape, roles: &[Text]) -> Self {
        let mut seats = [0; OPEN + 1];
        for (seats, role) in seats.iter_mut().zip(roles) {
            *seats = team.roles.iter().find(|(name, _)| name == role).map_or(0, |(_, count)| *count as u8);
        }
        seats[OPEN] = (team.seats.max as u8).saturating_sub(seats.iter().sum());
        Self::new(seats)
    }

    /// The seats kept for each of the first `roles` roles.
    pub fn kept(&self, roles: usize) -> &[u8] {
        &self.seats[..roles]
    }

    /// `None` if the people cannot all be seated. Otherwise the roles that one more player could
    /// take, counting those that a flexible player would give up for another.
    pub fn open_roles<'a>(&self, players: impl Iterator<Item = &'a RoleChoices>) -> Option<u32> {
        let mut matching = RoleMatching::new(self);
        for player in players {
            let role = matching.free_up(player.mask, &mut 0)?;
            matching.cast.push((player.mask, role));
        }
        let mut open = matching.spare;
        loop {
            let movable = matching.cast.iter().filter(|(mask, _)| mask & open != 0);
            match movable.fold(open, |wider, (_, role)| wider | 1 << role) {
                wider if wider == open => return Some(open),
                wider => open = wider,
            }
        }
    }

    /// The kept seats that stay empty when the people fill as many as they can.
    pub fn unfilled<'a>(&self, players: impl Iterator<Item = &'a RoleChoices>) -> Self {
        let mut matching = RoleMatching::new(self);
        for mask in players.map(|player| player.mask & !(1 << OPEN)) {
            let role = matching.free_up(mask, &mut 0);
            matching.cast.extend(role.map(|role| (mask, role)));
        }
        Self { seats: matching.seats, spare: matching.spare }
    }

    /// The casting that best follows the players' choices: its cost, and each player's role.
    /// A role is an index into the pool's roles, and is out of their range for an open seat.
    /// The people must fit, as [`Quota::open_roles`] tells.
    pub fn cast(&self, players: &[&RoleChoices]) -> (i32, Vec<usize>) {
        let seats =
            self.seats.iter().enumerate().flat_map(|(role, seats)| std::iter::repeat_n(role, usize::from(*seats)));
        let seats: SmallVec<[usize; 16]> = seats.collect();
        if players.is_empty() {
            return (0, Vec::new());
        }
        let costs = Matrix::from_fn(players.len(), seats.len(), |(player, seat)| players[player].cost(seats[seat]));
        let (cost, taken) = kuhn_munkres_min(&costs);
        (cost, taken.into_iter().map(|seat| seats[seat]).collect())
    }
}

impl<'a> Sum<&'a Quota> for Quota {
    fn sum<I: Iterator<Item = &'a Quota>>(quotas: I) -> Self {
        quotas.fold(Quota::default(), |sum, quota| {
            Quota::new(std::array::from_fn(|role| sum.seats[role] + quota.seats[role]))
        })
    }
}

/// A bipartite matching of players to seats, grown by augmenting paths.
struct RoleMatching {
    seats: [u8; OPEN + 1],
    /// The roles with a seat left.
    spare: u32,
    /// Each player's mask and role.
    cast: SmallVec<[(u32, u32); 16]>,
}

impl RoleMatching {
    fn new(&Quota { seats, spare }: &Quota) -> Self {
        Self { seats, spare, cast: SmallVec::new() }
    }

    /// Claims a seat of one of the `wanted` roles, moving others on if need be, and returns its role.
    fn free_up(&mut self, wanted: u32, visited: &mut u32) -> Option<u32> {
        if wanted & self.spare != 0 {
            let role = (wanted & self.spare).trailing_zeros();
            self.seats[role as usize] -= 1;
            self.spare &= !(u32::from(self.seats[role as usize] == 0) << role);
            return Some(role);
        }
        let fresh = wanted & !*visited;
        *visited |= fresh;
        for index in 0..self.cast.len() {
            let (mask, role) = self.cast[index];
            if fresh & (1 << role) != 0
                && let Some(other) = self.free_up(mask, visited)
            {
                self.cast[index].1 = other;
                return Some(role);
            }
        }
        None
    }
}

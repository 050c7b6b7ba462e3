//! The tickets that look-ahead chooses from, and which pairs of them are compatible.

use crate::engine::Handle;
use crate::engine::referee::{Referee, Stop};
use crate::engine::scene::Scene;

/// A window that holds no match grows up to this many tickets.
pub const MAX_TICKETS: usize = 512;

/// A set of places in a window.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Places([u64; MAX_TICKETS / 64]);

#[derive(Debug, Default)]
pub struct Window {
    /// Longest-waiting first.
    pub tickets: Vec<Handle>,
    /// For each ticket, those it is compatible with.
    pub links: Vec<Places>,
}

impl Places {
    pub const ALL: Self = Self([u64::MAX; MAX_TICKETS / 64]);

    pub fn with(mut self, place: usize) -> Self {
        self.0[place / 64] |= 1 << (place % 64);
        self
    }

    pub fn has(&self, place: usize) -> bool {
        self.0[place / 64] & 1 << (place % 64) != 0
    }

    pub fn and(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl Window {
    /// Adds a ticket, and returns its place.
    pub fn push(&mut self, scene: &Scene, handle: Handle, mut referee: Option<&mut Referee>) -> Result<usize, Stop> {
        let place = self.tickets.len();
        let compatible = |other: &usize| scene.compatible(scene.profile(handle), scene.profile(self.tickets[*other]));
        let mut others: Vec<usize> = (0..place).filter(compatible).collect();
        if let Some(referee) = &mut referee {
            referee.retain_allowed(handle, &mut others, |other| self.tickets[*other])?;
        }
        let mut links = Places::default();
        for other in others {
            let mut back = vec![handle];
            if let Some(referee) = &mut referee {
                referee.retain_allowed(self.tickets[other], &mut back, |handle| *handle)?;
            }
            if !back.is_empty() {
                links = links.with(other);
                self.links[other] = self.links[other].with(place);
            }
        }
        self.tickets.push(handle);
        self.links.push(links);
        Ok(place)
    }
}

//! The tickets that look-ahead chooses from, and which pairs of them are compatible.

use crate::engine::Handle;
use crate::engine::compiled::MatchContext;
use crate::engine::hooks::{HookRunner, Stop};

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
    pub fn push(
        &mut self,
        context: &MatchContext,
        handle: Handle,
        runner: Option<&mut HookRunner>,
    ) -> Result<usize, Stop> {
        let place = self.tickets.len();
        let mut others = self.tickets.clone();
        others.retain(|other| context.compatible(context.ticket(handle), context.ticket(*other)));
        if let Some(runner) = runner {
            runner.retain_mutual(handle, &mut others)?;
        }
        let (mut links, mut others) = (Places::default(), others.into_iter().peekable());
        for other in (0..place).filter(|other| others.next_if_eq(&self.tickets[*other]).is_some()) {
            links = links.with(other);
            self.links[other] = self.links[other].with(place);
        }
        self.tickets.push(handle);
        self.links.push(links);
        Ok(place)
    }
}

//! The steps that work may take. A step is about one check of a pair, and counts the same on any machine.

/// What a call of a hook counts as.
pub const HOOK_CALL_STEPS: usize = 100;

#[derive(Debug, Clone, Copy, Default)]
pub struct Budget {
    left: usize,
    spent: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OutOfBudget;

impl Budget {
    pub fn of(steps: usize) -> Self {
        Self { left: steps, spent: 0 }
    }

    /// Counts steps, and fails once none is left.
    #[inline]
    pub fn spend(&mut self, steps: usize) -> Result<(), OutOfBudget> {
        self.charge(steps);
        if self.is_spent() { Err(OutOfBudget) } else { Ok(()) }
    }

    /// Counts steps that have been taken already.
    #[inline]
    pub fn charge(&mut self, steps: usize) {
        self.spent += steps;
        self.left = self.left.saturating_sub(steps);
    }

    /// Counts steps of a single walk over the queue. That is always affordable, or a long queue could hide a partner.
    #[inline]
    pub fn waive(&mut self, steps: usize) {
        self.spent += steps;
    }

    /// Lets `work` have up to so many of the steps that are left.
    #[inline]
    pub fn share<T>(&mut self, most: usize, work: impl FnOnce(&mut Budget) -> T) -> T {
        let mut share = Budget::of(most.min(self.left));
        let result = work(&mut share);
        self.spent += share.spent;
        self.left -= most.min(self.left) - share.left;
        result
    }

    /// Lets `work` have so many steps of its own, however few are left.
    pub fn grant<T>(&mut self, steps: usize, work: impl FnOnce(&mut Budget) -> T) -> T {
        let mut grant = Budget::of(steps);
        let result = work(&mut grant);
        self.waive(grant.spent);
        result
    }

    pub fn left(&self) -> usize {
        self.left
    }

    pub fn spent(&self) -> usize {
        self.spent
    }

    #[inline]
    pub fn is_spent(&self) -> bool {
        self.left == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_that_runs_out_leaves_the_rest() {
        let mut budget = Budget::of(100);
        assert_eq!(budget.share(30, |share| share.spend(45)), Err(OutOfBudget));
        assert_eq!((budget.left(), budget.spent()), (70, 45));
        assert_eq!(budget.share(500, |share| share.left()), 70);
    }

    #[test]
    fn waived_and_granted_steps_count_and_take_nothing() {
        let mut budget = Budget::of(10);
        budget.share(5, |share| share.waive(1_000));
        assert_eq!(budget.grant(50, |grant| grant.spend(20)), Ok(()));
        assert_eq!((budget.left(), budget.spent()), (10, 1_020));
    }
}

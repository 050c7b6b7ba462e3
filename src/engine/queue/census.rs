//! Running counts of what the waiting tickets supply, by region. They settle most failures in constant time.

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::engine::compiled::{CompiledTicket, MatchContext, Symbol, each_bit};
use crate::engine::constraint::{LONG_WAIT, Lack, NeedSet, Needs, Shortage, Tally};
use crate::model::Seats;

/// A role is scarce if its share of the players is under this part of its share of the seats.
const SCARCE_BELOW: f64 = 0.8;
/// Fewer tickets than this say little about shares.
const SCARCITY_FROM: usize = 24;

pub struct Census {
    /// Of the tickets that give no latencies, and of those that do.
    anywhere: Counts,
    located: Counts,
    /// The latter again, in each region that is open to them.
    regions: HashMap<Symbol, Counts>,
    players: usize,
    /// What a full match requires, and what the smallest does in each stage.
    required_by_full: Tally,
    required: Vec<Tally>,
}

#[derive(Default, Clone)]
struct Counts {
    tickets: usize,
    /// By need, like `gained_at`.
    supply: Vec<usize>,
    /// The number of the latest change that brought a supplier.
    gained_at: Vec<u64>,
    /// How many tickets are in each stage of their wait.
    by_stage: Vec<usize>,
}

impl Counts {
    fn new(needs: usize, stages: usize) -> Self {
        Self { tickets: 0, supply: vec![0; needs], gained_at: vec![0; needs], by_stage: vec![0; stages] }
    }

    #[inline]
    fn add(&mut self, supplied: &Tally, stage: usize, change: u64) {
        self.tickets += 1;
        self.by_stage[stage] += 1;
        for (need, (supply, gained_at)) in self.supply.iter_mut().zip(&mut self.gained_at).enumerate() {
            if supplied[need] > 0 {
                *supply += usize::from(supplied[need]);
                *gained_at = change;
            }
        }
    }

    #[inline]
    fn remove(&mut self, supplied: &Tally, stage: usize) {
        self.tickets -= 1;
        self.by_stage[stage] -= 1;
        for (need, supply) in self.supply.iter_mut().enumerate() {
            *supply -= usize::from(supplied[need]);
        }
    }

    #[inline]
    fn latest_stage(&self) -> usize {
        self.by_stage.iter().rposition(|tickets| *tickets > 0).unwrap_or(0)
    }
}

impl Census {
    pub fn new(needs: &Needs, stages: usize) -> Self {
        let none = Counts::new(needs.list().len(), stages);
        Self {
            anywhere: none.clone(),
            located: none,
            regions: HashMap::default(),
            players: 0,
            required_by_full: Tally::default(),
            required: Vec::new(),
        }
    }

    /// Takes up the match size of `context`.
    pub fn resize(&mut self, context: &MatchContext, needs: &Needs) {
        let (pool, seats) = (context.pool, context.seats);
        self.required_by_full = needs.required(pool, Seats::exactly(seats.max));
        self.required =
            pool.stages.iter().map(|wait| needs.required(pool, pool.settings.playable(seats, *wait))).collect();
    }

    /// Counts a ticket as it stands at the context's time. `change` numbers the queue's changes.
    #[inline]
    pub fn add(&mut self, context: &MatchContext, ticket: &CompiledTicket, supplied: Tally, change: u64) {
        let (supplied, stage) = with_stage(context, ticket, supplied);
        self.players += ticket.seats();
        let Some(regions) = context.open_regions(ticket) else { return self.anywhere.add(&supplied, stage, change) };
        self.located.add(&supplied, stage, change);
        for reach in regions {
            let none = || Counts::new(self.located.supply.len(), context.pool.stages.len());
            self.regions.entry(reach.region).or_insert_with(none).add(&supplied, stage, change);
        }
    }

    /// Counts a ticket if only its players are to be counted, and says whether it did. That spares a pair pool the tally.
    #[inline]
    pub fn add_plain(&mut self, ticket: &CompiledTicket, change: u64) -> bool {
        let Counts { tickets, supply, gained_at, by_stage } = &mut self.anywhere;
        let ([_, players], [_, players_gained_at], [in_stage], None) =
            (&mut supply[..], &mut gained_at[..], &mut by_stage[..], &ticket.extras)
        else {
            return false;
        };
        (*tickets, *in_stage, *players_gained_at) = (*tickets + 1, *in_stage + 1, change);
        *players += ticket.seats();
        self.players += ticket.seats();
        true
    }

    /// Takes off a ticket that was counted at the context's time.
    #[inline]
    pub fn remove(&mut self, context: &MatchContext, ticket: &CompiledTicket, supplied: Tally) {
        let (supplied, stage) = with_stage(context, ticket, supplied);
        self.players -= ticket.seats();
        let Some(regions) = context.open_regions(ticket) else { return self.anywhere.remove(&supplied, stage) };
        self.located.remove(&supplied, stage);
        for reach in regions {
            let Some(counts) = self.regions.get_mut(&reach.region) else { continue };
            counts.remove(&supplied, stage);
            if counts.tickets == 0 {
                self.regions.remove(&reach.region);
            }
        }
    }

    /// Takes off a ticket unseen, if all count alike, and says whether they did. Commits are serial, so it pays not to fetch it.
    #[inline]
    pub fn remove_any(&mut self) -> bool {
        let Counts { tickets, supply, by_stage, .. } = &mut self.anywhere;
        let ([_, players], [in_stage]) = (&mut supply[..], &mut by_stage[..]) else { return false };
        let all_count_alike = self.located.tickets == 0 && self.players == *tickets;
        if all_count_alike {
            for count in [tickets, players, in_stage, &mut self.players] {
                *count -= 1;
            }
        }
        all_count_alike
    }

    pub fn tickets(&self) -> usize {
        self.anywhere.tickets + self.located.tickets
    }

    pub fn players(&self) -> usize {
        self.players
    }

    pub fn latest_stage(&self) -> usize {
        self.anywhere.latest_stage().max(self.located.latest_stage())
    }

    /// What a ticket lacks in every region that is open to it, even if all who wait there could play together.
    #[inline]
    pub fn shortage(&self, context: &MatchContext, needs: &Needs, ticket: &CompiledTicket) -> Option<Shortage> {
        let shortage = |lacking: NeedSet, least_lacking: NeedSet| Shortage {
            needs: lacking,
            lack: each_bit(least_lacking).next().map_or(Lack::Region, |need| needs.list()[need].lack()),
        };
        let Some(regions) = context.open_regions(ticket) else {
            let lacking = self.lacking(&self.located);
            return (lacking != 0).then(|| shortage(lacking, lacking));
        };
        let (mut anywhere_lacking, mut least_lacking) = (0, None::<NeedSet>);
        for counts in regions.filter_map(|reach| self.regions.get(&reach.region)) {
            let lacking = self.lacking(counts);
            if lacking == 0 {
                return None;
            }
            anywhere_lacking |= lacking;
            if least_lacking.is_none_or(|least| lacking.count_ones() < least.count_ones()) {
                least_lacking = Some(lacking);
            }
        }
        Some(shortage(anywhere_lacking, least_lacking.unwrap_or(0)))
    }

    /// Whether a supplier of one of these needs has come or changed where a ticket could play, since the given change.
    pub fn has_gained(&self, context: &MatchContext, ticket: &CompiledTicket, needs: NeedSet, since: u64) -> bool {
        let has_gained = |counts: &Counts| {
            counts.gained_at.iter().enumerate().any(|(need, change)| needs & 1 << need != 0 && *change > since)
        };
        has_gained(&self.anywhere)
            || match context.open_regions(ticket) {
                Some(regions) => regions.filter_map(|reach| self.regions.get(&reach.region)).any(has_gained),
                None => has_gained(&self.located),
            }
    }

    /// The needs for roles that a smaller share of the waiting players supplies than a match requires, scarcest first.
    #[inline]
    pub fn scarce_needs(&self, context: &MatchContext, needs: &Needs) -> SmallVec<[usize; 8]> {
        let mut scarce = SmallVec::new();
        if context.pool.roles.is_empty() || self.tickets() < SCARCITY_FROM || context.seats.min < context.seats.max {
            return scarce;
        }
        let plenty = |need: usize| {
            let share_of_players =
                (self.anywhere.supply[need] + self.located.supply[need]) as f64 / self.players as f64;
            share_of_players * context.seats.max as f64 / f64::from(self.required_by_full[need])
        };
        scarce.extend(
            (0..needs.list().len()).filter(|need| needs.list()[*need].roles() != 0 && plenty(*need) < SCARCE_BELOW),
        );
        scarce.sort_by(|a, b| plenty(*a).total_cmp(&plenty(*b)));
        scarce
    }

    /// The needs that some located tickets and those who play anywhere cannot meet together.
    #[inline]
    fn lacking(&self, located: &Counts) -> NeedSet {
        let stage = located.latest_stage().max(self.anywhere.latest_stage());
        let required = &self.required[stage];
        let supply = located.supply.iter().zip(&self.anywhere.supply).enumerate();
        supply.fold(0, |lacking, (need, (a, b))| lacking | NeedSet::from(a + b < usize::from(required[need])) << need)
    }
}

#[inline]
fn with_stage(context: &MatchContext, ticket: &CompiledTicket, mut supplied: Tally) -> (Tally, usize) {
    let stage = context.stage(ticket);
    supplied[LONG_WAIT] = u8::from(stage > 0);
    (supplied, stage)
}

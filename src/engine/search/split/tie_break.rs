//! Choosing among equally even splits: first by the players' role choices, then by how well the strongest are parted.

use smallvec::{SmallVec, smallvec};

use crate::engine::partial::{PartialMatch, Placing};

/// The lower is the better.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TieBreak {
    /// How far the best casting is from everyone's first choice.
    role_cost: i32,
    /// For each player, strongest first, how many of the stronger ones are on their team.
    stronger_teammates: SmallVec<[u8; 32]>,
}

impl TieBreak {
    pub fn of(partial: &PartialMatch, placing: &Placing) -> Self {
        let mut players = SmallVec::<[_; 32]>::new();
        for (party, team) in partial.parties().iter().zip(placing) {
            players.extend(party.players.iter().map(|player| (player, usize::from(team.unwrap_or(0)))));
        }
        players.sort_by(|(a, _), (b, _)| b.skill.total_cmp(&a.skill));

        let mut seated: SmallVec<[u8; 32]> = smallvec![0; partial.teams().len()];
        let mut stronger_teammates = SmallVec::new();
        for (_, team) in &players {
            stronger_teammates.push(seated[*team]);
            seated[*team] += 1;
        }

        let (pool, mut role_cost) = (partial.context.pool, 0);
        if !pool.roles.is_empty() {
            for (team, shape) in pool.teams.iter().enumerate() {
                let teammates = players.iter().filter(|(_, own)| *own == team).map(|(player, _)| &player.roles);
                role_cost += shape.quota.cast(&teammates.collect::<SmallVec<[_; 16]>>()).0;
            }
        }
        Self { role_cost, stronger_teammates }
    }

    /// Whether no split into so many teams could do better.
    pub fn is_perfect(&self, teams: usize) -> bool {
        let mut counts = self.stronger_teammates.iter().enumerate();
        self.role_cost == 0 && counts.all(|(rank, count)| usize::from(*count) == rank / teams)
    }
}

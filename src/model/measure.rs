//! What a constraint measures, and the values that each player brings to that.

use super::{Choice, LATENCY, PARTY_SIZE, Requirement, Text, choices};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Measure {
    pub kind: MeasureKind,
    /// Empty in a count of all players.
    pub attribute: Text,
    /// Only the players who meet it are measured.
    pub filter: Option<Requirement>,
    pub over: Over,
    /// Places among the pool's teams, rising. Empty for all of them.
    pub teams: Vec<usize>,
    /// Only the values count that this other measure counts too.
    pub among: Option<usize>,
    pub of_party: OfParty,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum MeasureKind {
    #[default]
    Count,
    Sum,
    Mean,
    Median,
    Min,
    Max,
    Spread,
    Distinct,
    Common,
}

/// What a measure takes from each player.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reads {
    /// Only whether they have the attribute.
    Presence,
    Number,
    /// Every value, of those who have the attribute.
    Values,
    /// The same, and one who lacks the attribute has no values.
    ValuesOrNone,
}

choices! {
    pub enum Over {
        Match = "match",
        EachTeam = "eachTeam",
        /// The highest team's less the lowest's.
        TeamGap = "teamGap",
        EachPlayer = "eachPlayer",
    }
}

choices! {
    /// How a party's number comes from its players'.
    pub enum PartyRule {
        Mean = "mean",
        Min = "min",
        Max = "max",
    }
}

/// What stands in for a player's own value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OfParty {
    #[default]
    Own,
    Number(PartyRule),
    Union,
    Intersection,
}

impl Choice for OfParty {
    const NAMES: &'static [(&'static str, Self)] = &[
        ("own", OfParty::Own),
        ("mean", OfParty::Number(PartyRule::Mean)),
        ("min", OfParty::Number(PartyRule::Min)),
        ("max", OfParty::Number(PartyRule::Max)),
        ("union", OfParty::Union),
        ("intersection", OfParty::Intersection),
    ];
}

impl MeasureKind {
    /// Each with its name in the settings, and what it takes from a player.
    pub const ALL: [(MeasureKind, &str, Reads); 9] = [
        (MeasureKind::Count, "count", Reads::Presence),
        (MeasureKind::Sum, "sum", Reads::Number),
        (MeasureKind::Mean, "mean", Reads::Number),
        (MeasureKind::Median, "median", Reads::Number),
        (MeasureKind::Min, "min", Reads::Number),
        (MeasureKind::Max, "max", Reads::Number),
        (MeasureKind::Spread, "spread", Reads::Number),
        (MeasureKind::Distinct, "distinct", Reads::Values),
        (MeasureKind::Common, "common", Reads::ValuesOrNone),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn reads(self) -> Reads {
        Self::ALL[self as usize].2
    }
}

impl Measure {
    pub fn picks(&self, team: usize) -> bool {
        self.teams.is_empty() || self.teams.contains(&team)
    }

    /// Whether its value depends on who is on which team.
    pub fn reads_teams(&self) -> bool {
        !self.teams.is_empty() || matches!(self.over, Over::EachTeam | Over::TeamGap)
    }

    /// Whether it passes over no player, whatever their attributes.
    pub fn measures_everyone(&self) -> bool {
        let everyone_has_it = self.attribute.is_empty() || self.attribute == PARTY_SIZE;
        self.filter.is_none() && (everyone_has_it || self.kind.reads() == Reads::ValuesOrNone)
    }

    /// Whether it gives the number of players on each team that it picks.
    pub fn is_a_team_size(&self) -> bool {
        let is_by_team = self.over == Over::EachTeam || self.over == Over::Match && self.teams.len() == 1;
        self.kind == MeasureKind::Count && self.measures_everyone() && is_by_team
    }

    /// Whether it is the match's latency, which depends on the region and so is no player's own.
    pub fn is_latency(&self) -> bool {
        self.attribute == LATENCY
    }
}

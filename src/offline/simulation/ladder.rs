//! What a run's games did to ratings: how fast they came near the truth, and how well they told who would win.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::offline::statistics::mean;
use crate::wire::v1;

/// Players' ratings are looked at after so many games.
const MILESTONES: [u32; 10] = [0, 1, 2, 5, 10, 20, 50, 100, 200, 500];
/// Below this, ratings differ only by rounding.
const LEAST_VARIANCE: f64 = 1e-18;

#[derive(Default)]
pub struct LadderTally {
    games: usize,
    /// For each game that had a favourite: its chance, and whether it won.
    favourites: Vec<(f64, bool)>,
    /// By games played.
    standings: BTreeMap<u32, Vec<Standing>>,
}

struct Standing {
    mu: f64,
    sigma: f64,
    true_skill: f64,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LadderReport {
    pub games: usize,
    /// Of the games in which one side had the best chance.
    pub favourite_won_share: Option<f64>,
    /// The mean of that chance.
    pub favourite_expected_share: Option<f64>,
    pub settling: Vec<Milestone>,
}

/// The players who have played so many games, at that point.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Milestone {
    pub games: u32,
    pub players: usize,
    /// Between true skill and the straight line of `mu` that fits it best. The model spreads `mu` wider than the truth.
    pub mean_error: f64,
    pub mean_sigma: f64,
}

impl LadderTally {
    pub fn note(&mut self, formed: &v1::Match, result: &v1::MatchResult, true_skills: &BTreeMap<String, f64>) {
        self.games += 1;
        let best = formed.win_chances.iter().copied().fold(0.0, f64::max);
        let mut favourites = formed.win_chances.iter().zip(&result.ranks).filter(|(chance, _)| **chance > best - 1e-9);
        if let (Some((chance, rank)), None) = (favourites.next(), favourites.next()) {
            self.favourites.push((*chance, *rank == 1));
        }
        for change in &result.changes {
            let Some(&true_skill) = true_skills.get(&change.player_id) else { continue };
            let first = change.before.iter().filter(|before| before.games == 0);
            for &v1::Rating { mu, sigma, games, .. } in
                first.chain(&change.after).filter(|rating| MILESTONES.contains(&rating.games))
            {
                self.standings.entry(games).or_default().push(Standing { mu, sigma, true_skill });
            }
        }
    }

    pub fn report(&self) -> Option<LadderReport> {
        let milestone = |(games, standings): (&u32, &Vec<Standing>)| {
            let mean_of = |value: &dyn Fn(&Standing) -> f64| mean(standings.iter().map(value)).unwrap_or_default();
            let (mean_mu, mean_skill) = (mean_of(&|standing| standing.mu), mean_of(&|standing| standing.true_skill));
            let variance = mean_of(&|standing| (standing.mu - mean_mu).powi(2));
            let covariance = mean_of(&|standing| (standing.mu - mean_mu) * (standing.true_skill - mean_skill));
            let slope = if variance > LEAST_VARIANCE { covariance / variance } else { 0.0 };
            Milestone {
                games: *games,
                players: standings.len(),
                mean_error: mean_of(&|standing| {
                    (mean_skill + slope * (standing.mu - mean_mu) - standing.true_skill).abs()
                }),
                mean_sigma: mean_of(&|standing| standing.sigma),
            }
        };
        (self.games > 0).then(|| LadderReport {
            games: self.games,
            favourite_won_share: mean(self.favourites.iter().map(|(_, won)| f64::from(*won))),
            favourite_expected_share: mean(self.favourites.iter().map(|(chance, _)| *chance)),
            settling: self.standings.iter().map(milestone).collect(),
        })
    }
}

impl LadderReport {
    /// A heading, and a row for each milestone.
    pub fn table(&self) -> Vec<Vec<String>> {
        let row = |Milestone { games, players, mean_error, mean_sigma }: &Milestone| {
            vec![games.to_string(), players.to_string(), format!("{mean_error:.2}"), format!("{mean_sigma:.2}")]
        };
        let heading =
            self.settling.first().map(|_| ["after games", "players", "off by", "sigma"].map(String::from).to_vec());
        heading.into_iter().chain(self.settling.iter().map(row)).collect()
    }

    pub fn summary(&self) -> Option<String> {
        let (won, expected) = (100.0 * self.favourite_won_share?, 100.0 * self.favourite_expected_share?);
        Some(format!("the favourite won {won:.0}% of games, and was expected to win {expected:.0}%"))
    }
}

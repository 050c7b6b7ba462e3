//! Ratings by the Plackett-Luce model of Weng and Lin, "A Bayesian Approximation Method for Online Ranking" (2011),
//! in the form that OpenSkill gives it.

use std::time::Duration;

use super::{Invalid, Text, check_name, limits};

const SECONDS_PER_DAY: f64 = 86_400.0;

/// What is believed of a player's skill: its mean, and its standard deviation.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rating {
    pub mu: f64,
    pub sigma: f64,
}

/// A pool's `ratings`. docs/ratings.md describes each setting.
#[derive(Debug, Clone, PartialEq)]
pub struct RatingModel {
    pub ladder: Text,
    pub newcomer: Rating,
    pub beta: f64,
    pub tau: f64,
    pub kappa: f64,
    pub sigma_per_day: f64,
}

/// A team's rating is the sum of its players'.
#[derive(Clone, Copy)]
struct Strength {
    mu: f64,
    variance: f64,
}

impl Rating {
    /// When an imported rating's last game may have been: from 1990 to 2200, in seconds.
    pub const GAME_TIMES: std::ops::Range<f64> = 631_152_000.0..7_258_118_400.0;

    /// The skill that a player very likely has at least.
    pub fn skill(self) -> f64 {
        self.mu - 3.0 * self.sigma
    }

    pub fn validate(self) -> Result<(), Invalid> {
        check_within("mu", self.mu, -limits::RATING_MAGNITUDE)?;
        check_within("sigma", self.sigma, limits::RATING_MAGNITUDE.recip())
    }
}

fn check_within(path: &str, value: f64, least: f64) -> Result<(), Invalid> {
    if (least..=limits::RATING_MAGNITUDE).contains(&value) {
        return Ok(());
    }
    Err(Invalid::new(path, format_args!("is {value}; it must be from {least:e} to {:e}", limits::RATING_MAGNITUDE)))
}

impl Strength {
    fn of(team: &[Rating]) -> Self {
        Self {
            mu: team.iter().map(|player| player.mu).sum(),
            variance: team.iter().map(|player| player.sigma.powi(2)).sum(),
        }
    }
}

impl Default for RatingModel {
    fn default() -> Self {
        Self {
            ladder: Text::default(),
            newcomer: Rating { mu: 25.0, sigma: 25.0 / 3.0 },
            beta: 25.0 / 6.0,
            tau: 25.0 / 300.0,
            kappa: 0.0001,
            sigma_per_day: 0.0,
        }
    }
}

impl RatingModel {
    pub fn validate(&self) -> Result<(), Invalid> {
        check_name("ladder", &self.ladder)?;
        self.newcomer.validate()?;
        check_within("beta", self.beta, limits::RATING_MAGNITUDE.recip())?;
        check_within("tau", self.tau, 0.0)?;
        check_within("sigmaPerDay", self.sigma_per_day, 0.0)?;
        if self.kappa > 0.0 && self.kappa <= 1.0 {
            return Ok(());
        }
        Err(Invalid::new("kappa", format_args!("is {}; it must be above 0, and at most 1", self.kappa)))
    }

    /// How large its scale is beside OpenSkill's usual one.
    pub fn scale(&self) -> f64 {
        self.newcomer.sigma / Self::default().newcomer.sigma
    }

    /// Variance grows with the time away, as in a random walk.
    pub fn after_absence(&self, rating: Rating, absence: Duration) -> Rating {
        if self.sigma_per_day == 0.0 || rating.sigma >= self.newcomer.sigma {
            return rating;
        }
        let variance = rating.sigma.powi(2) + self.sigma_per_day.powi(2) * absence.as_secs_f64() / SECONDS_PER_DAY;
        Rating { sigma: variance.sqrt().min(self.newcomer.sigma), ..rating }
    }

    /// The teams' ratings after a game, in time quadratic in their number. Teams without players take no part.
    pub fn rate(&self, teams: &[Vec<Rating>], ranks: &[u64]) -> Vec<Vec<Rating>> {
        let playing: Vec<_> = (0..teams.len()).filter(|team| !teams[*team].is_empty()).collect();
        let mut rated = teams.to_vec();
        if playing.len() < 2 {
            return rated;
        }
        for player in rated.iter_mut().flatten() {
            player.sigma = player.sigma.hypot(self.tau);
        }
        let strengths: Vec<_> = rated.iter().map(|team| Strength::of(team)).collect();
        let scale = playing.iter().map(|team| strengths[*team].variance + self.beta.powi(2)).sum::<f64>().sqrt();

        // Each place is a contest among the teams that did no better. Exponents count from the strongest, and cannot overflow.
        let contest = |place: &usize| {
            let field = || playing.iter().filter(|team| ranks[**team] >= ranks[*place]).map(|team| strengths[*team].mu);
            let strongest = field().fold(f64::NEG_INFINITY, f64::max);
            let total: f64 = field().map(|mu| ((mu - strongest) / scale).exp()).sum();
            let tied = playing.iter().filter(|team| ranks[**team] == ranks[*place]).count();
            (*place, strongest, total, tied as f64)
        };
        let contests: Vec<_> = playing.iter().map(contest).collect();
        for &team in &playing {
            let (Strength { mu, variance }, mut surprise, mut information) = (strengths[team], 0.0, 0.0);
            for &(place, strongest, total, tied) in contests.iter().filter(|(place, ..)| ranks[*place] <= ranks[team]) {
                let chance = ((mu - strongest) / scale).exp() / total;
                surprise += (f64::from(place == team) - chance) / tied;
                information += chance * (1.0 - chance) / tied;
            }
            let damping = variance.sqrt() / scale;
            for player in &mut rated[team] {
                let own = player.sigma.powi(2);
                player.mu += own / scale * surprise;
                player.sigma *= (1.0 - own / scale.powi(2) * damping * information).max(self.kappa).sqrt();
            }
        }
        rated
    }

    /// Each team's mean chance against each other one, scaled so that they sum to 1.
    pub fn win_chances(&self, teams: &[Vec<Rating>]) -> Vec<f64> {
        let strengths: Vec<_> = teams.iter().map(|team| (!team.is_empty()).then(|| Strength::of(team))).collect();
        let playing = strengths.iter().flatten().count();
        let beats = |own: Strength, other: &Strength| {
            let deviation = (2.0 * self.beta.powi(2) + own.variance + other.variance).sqrt();
            libm::erfc((other.mu - own.mu) / deviation / std::f64::consts::SQRT_2) / 2.0
        };
        let chance = |own: &Option<Strength>| match own {
            None => 0.0,
            Some(_) if playing == 1 => 1.0,
            // It has an even chance against itself, which does not count.
            Some(own) => {
                let wins = strengths.iter().flatten().map(|other| beats(*own, other)).sum::<f64>() - 0.5;
                wins.max(0.0) / (playing * (playing - 1) / 2) as f64
            }
        };
        strengths.iter().map(chance).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn solo(mu: f64, sigma: f64) -> Vec<Rating> {
        vec![Rating { mu, sigma }]
    }

    #[test]
    fn a_win_between_equals_moves_them_apart_alike() {
        let model = RatingModel::default();
        let rated = model.rate(&[vec![model.newcomer], vec![model.newcomer]], &[1, 2]);
        let (winner, loser) = (rated[0][0], rated[1][0]);
        assert!(winner.mu > 27.0 && (winner.mu + loser.mu - 50.0).abs() < 1e-12);
        assert!(winner.sigma < model.newcomer.sigma && winner.sigma == loser.sigma);
    }

    #[test]
    fn an_empty_team_changes_nothing_wherever_it_ranks() {
        let model = RatingModel::default();
        let (a, b) = (solo(30.0, 4.0), solo(22.0, 7.0));
        let with = model.rate(&[a.clone(), Vec::new(), b.clone()], &[3, 0, 1]);
        assert_eq!(vec![with[0].clone(), with[2].clone()], model.rate(&[a.clone(), b.clone()], &[3, 1]));
        assert_eq!(model.rate(&[a.clone(), Vec::new()], &[1, 2]), [a.clone(), Vec::new()]);
        let chances = model.win_chances(&[a, Vec::new(), b]);
        assert!(chances[0] > 0.75 && chances[1] == 0.0 && (chances[0] + chances[2] - 1.0).abs() < 1e-12);
    }

    #[test]
    fn the_widest_gap_in_skill_gives_finite_ratings() {
        let teams = [solo(limits::RATING_MAGNITUDE, 0.001), solo(-limits::RATING_MAGNITUDE, 0.001), solo(0.0, 1.0)];
        for ranks in [[1, 2, 3], [3, 1, 2], [1, 1, 1]] {
            let rated = RatingModel::default().rate(&teams, &ranks);
            assert!(rated.iter().flatten().all(|player| player.mu.is_finite() && player.sigma > 0.0));
        }
    }

    #[test]
    fn absence_adds_variance_up_to_a_newcomers() {
        let model = RatingModel { sigma_per_day: 2.0, ..RatingModel::default() };
        let after = |days: u64| model.after_absence(Rating { mu: 30.0, sigma: 3.0 }, Duration::from_hours(24 * days));
        assert_eq!([after(0).sigma, after(4).sigma, after(400).sigma], [3.0, 5.0, model.newcomer.sigma]);
    }
}

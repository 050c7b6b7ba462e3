//! What a game's result does to its players' ratings.

use super::stored::{read, write};
use crate::lifecycle::{Halt, Transaction};
use crate::model::{Rating, RatingModel, Time};
use crate::wire::internal::{GameRecord, RatingChange, RatingRecord};
use crate::wire::v1;

pub fn apply_result(
    txn: &mut Transaction,
    game: &mut GameRecord,
    model: &RatingModel,
    result: &v1::MatchResult,
) -> Result<(), Halt> {
    let is_contest = game.sides.iter().filter(|side| !side.player_ids.is_empty()).count() > 1;
    if !is_contest || result.voided && game.rating_changes.is_empty() {
        return Ok(());
    }
    let (present, now) = (read(txn, model, game.players())?, txn.now);
    if game.rating_changes.is_empty() {
        let change = |rating: &RatingRecord| RatingChange {
            before: Some(rating.clone()),
            sigma_played_with: rating.present(model, now).sigma,
            after: Some(rating.clone()),
        };
        game.rating_changes = present.iter().map(change).collect();
    }
    let outcomes = outcomes(game, model, result, now);
    for ((player, present), (change, outcome)) in
        game.players().zip(present).zip(game.rating_changes.iter().zip(&outcomes))
    {
        if let Some(earlier) = change.after.as_ref().filter(|earlier| earlier.generation == present.generation) {
            let mut rebased = rebase(present, earlier, outcome);
            if !rebased.is_on_the_leaderboard() {
                // Its lifetime counts from now.
                rebased.played_at = now.0;
            }
            write(txn, player, &rebased);
        }
    }
    for (change, outcome) in game.rating_changes.iter_mut().zip(outcomes) {
        change.after = Some(outcome);
    }
    Ok(())
}

/// Each player's rating as a result leaves it, from the one that they played with.
fn outcomes(game: &GameRecord, model: &RatingModel, result: &v1::MatchResult, now: Time) -> Vec<RatingRecord> {
    let before: Vec<_> = game.rating_changes.iter().map(|change| change.before.clone().unwrap_or_default()).collect();
    if result.voided {
        return before;
    }
    let mut played_with = before
        .iter()
        .zip(&game.rating_changes)
        .map(|(rating, change)| Rating { mu: rating.mu, sigma: change.sigma_played_with });
    let teams: Vec<Vec<_>> =
        game.sides.iter().map(|side| played_with.by_ref().take(side.player_ids.len()).collect()).collect();
    let ranks: Vec<_> = result.ranks.iter().map(|rank| u64::from(*rank)).collect();
    let mut rated = model.rate(&teams, &ranks);
    for (team, side) in game.sides.iter().enumerate() {
        let mut as_last = None;
        for (seat, _) in side.player_ids.iter().enumerate().filter(|(_, player)| result.leavers.contains(player)) {
            let as_last = as_last.get_or_insert_with(|| {
                let mut ranks = ranks.clone();
                ranks[team] = u64::MAX;
                model.rate(&teams, &ranks).swap_remove(team)
            });
            rated[team][seat] = as_last[seat];
        }
    }
    let outcome = |((before, change), Rating { mu, sigma }): ((RatingRecord, &RatingChange), Rating)| {
        // A correction keeps the time of the game.
        let is_correction = |after: &&RatingRecord| after.games > before.games;
        let played_at = change.after.as_ref().filter(is_correction).map_or(now.0, |after| after.played_at);
        RatingRecord { mu, sigma, games: before.games.saturating_add(1), played_at, ..before }
    };
    before.into_iter().zip(&game.rating_changes).zip(rated.into_iter().flatten()).map(outcome).collect()
}

/// The rating that the player would now have if this game had left them with `outcome`, and not with `earlier`.
/// Later games keep their effect.
fn rebase(present: RatingRecord, earlier: &RatingRecord, outcome: &RatingRecord) -> RatingRecord {
    if (present.rating(), present.games) == (earlier.rating(), earlier.games) {
        return outcome.clone();
    }
    RatingRecord {
        mu: present.mu + outcome.mu - earlier.mu,
        sigma: present.sigma * outcome.sigma / earlier.sigma,
        games: present.games.saturating_add(outcome.games).saturating_sub(earlier.games),
        ..present
    }
}

//! Starting a ladder's new season.

use super::stored::new_generation;
use crate::lifecycle::{Halt, Refusal, Transaction};
use crate::model::{Rating, RatingModel};
use crate::state::Key;
use crate::wire::internal::{LadderRecord, RatingRecord};

/// Starts a season, unless it is the present one. From this commit on, every rating is read as reset.
pub fn start_season(txn: &mut Transaction, model: &RatingModel, name: &str, keep: f64) -> Result<LadderRecord, Halt> {
    let present = txn.find::<LadderRecord>(&model.ladder)?;
    match &present {
        Some(present) if present.season_name == name && present.keep == keep => return Ok(present.clone()),
        Some(present) if present.season_name == name => {
            let problem =
                format!("the season {name:?} has begun, and kept {}; give a new season a new name", present.keep);
            return Err(Refusal::Duplicate(problem).into());
        }
        Some(present) if !present.is_finished => {
            let LadderRecord { season_name, keep, .. } = present;
            let problem = format!(
                "the reset to the season {season_name:?}, which kept {keep}, is unfinished; run that again first"
            );
            return Err(Refusal::WrongState(problem).into());
        }
        _ => {}
    }
    let Rating { mu, sigma } = model.newcomer;
    let season = present.unwrap_or_default().season + 1;
    let ladder = LadderRecord { season, season_name: name.to_owned(), keep, mu, sigma, is_finished: false };
    txn.put(&model.ladder, &ladder);
    Ok(ladder)
}

/// Rewrites a rating of an earlier season, so that the leaderboard shows it as reset. Says whether it was one.
pub fn carry_over(txn: &mut Transaction, key: &Key, ladder: &LadderRecord) -> Result<bool, Halt> {
    let Some(old) = txn.find::<RatingRecord>(&key.id)?.filter(|old| old.season < ladder.season) else {
        return Ok(false);
    };
    match old.carried_into(ladder, new_generation(txn)) {
        Some(carried) => txn.put(&key.id, &carried),
        None => txn.delete::<RatingRecord>(&key.id),
    }
    Ok(true)
}

pub fn finish_season(txn: &mut Transaction, name: &str, season: u32) -> Result<(), Halt> {
    if let Some(ladder) = txn.find::<LadderRecord>(name)?.filter(|ladder| ladder.season == season) {
        txn.put(name, &LadderRecord { is_finished: true, ..ladder });
    }
    Ok(())
}

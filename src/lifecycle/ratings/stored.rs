//! Players' stored ratings: reading and importing them.

use std::time::Duration;

use crate::lifecycle::transaction::scoped_id;
use crate::lifecycle::{Filed, Halt, Transaction, lists};
use crate::model::{Rating, RatingModel, Time};
use crate::state::{Key, Kind, Listing};
use crate::wire::internal::{LadderRecord, RatingRecord};
use crate::wire::{time_from_wire, timestamp, v1};

/// A rating whose only game was voided is kept this long, for a correction of that game.
const UNUSED_LIFETIME: Duration = Duration::from_hours(30 * 24);

impl Filed for RatingRecord {
    fn listing(&self) -> Option<Listing> {
        self.is_on_the_leaderboard().then(|| Listing { list: lists::ladder(&self.ladder), order: self.order() })
    }

    fn due(&self, _: Duration) -> Option<Time> {
        (!self.is_on_the_leaderboard()).then(|| Time(self.played_at) + UNUSED_LIFETIME)
    }
}

impl Filed for LadderRecord {}

impl RatingRecord {
    pub fn rating(&self) -> Rating {
        Rating { mu: self.mu, sigma: self.sigma }
    }

    /// The rating with what absence has added to its uncertainty.
    pub fn present(&self, model: &RatingModel, now: Time) -> Rating {
        model.after_absence(self.rating(), now.since(Time::stored(self.played_at).unwrap_or(now)))
    }

    pub fn is_on_the_leaderboard(&self) -> bool {
        self.games > 0 || self.is_seeded
    }

    /// Lower for a higher skill. A double's bits sort as it does, once a negative one's are inverted.
    pub fn order(&self) -> u64 {
        let bits = (self.rating().skill() + 0.0).to_bits();
        if bits >> 63 == 1 { bits } else { !bits & u64::MAX >> 1 }
    }

    pub fn describe(&self) -> v1::Rating {
        v1::Rating {
            mu: self.mu,
            sigma: self.sigma,
            games: self.games,
            skill: self.rating().skill(),
            last_game_time: Time::stored(self.played_at).filter(|_| self.is_on_the_leaderboard()).map(timestamp),
            ..v1::Rating::default()
        }
    }

    /// What the reset that began a later season leaves of it.
    pub(super) fn carried_into(self, ladder: &LadderRecord, generation: u32) -> Option<Self> {
        if self.season == ladder.season {
            return Some(self);
        }
        let toward = |new: f64, old: f64| new + ladder.keep * (old - new);
        (ladder.keep > 0.0 && self.is_on_the_leaderboard()).then(|| Self {
            mu: toward(ladder.mu, self.mu),
            sigma: toward(ladder.sigma, self.sigma),
            games: 0,
            season: ladder.season,
            generation,
            is_seeded: true,
            ..self
        })
    }
}

pub fn rating_key(ladder: &str, player: &str) -> Key {
    Kind::Rating.key(scoped_id(ladder, player))
}

pub fn player_of<'a>(key: &'a Key, ladder: &str) -> &'a str {
    key.id.get(scoped_id(ladder, "").len()..).unwrap_or_default()
}

pub(super) fn new_generation(txn: &Transaction) -> u32 {
    txn.version().0 as u32
}

/// Some players' ratings in the ladder's present season. A player who has none gets a newcomer's, which is not stored.
pub fn read<'a>(
    txn: &mut Transaction,
    model: &RatingModel,
    players: impl Iterator<Item = &'a str>,
) -> Result<Vec<RatingRecord>, Halt> {
    let keys: Vec<_> = players.map(|player| rating_key(&model.ladder, player)).collect();
    txn.want(keys.iter().cloned().chain([Kind::Ladder.key(model.ladder.clone())]))?;
    let (ladder, generation) = (txn.find::<LadderRecord>(&model.ladder)?.unwrap_or_default(), new_generation(txn));
    let Rating { mu, sigma } = model.newcomer;
    let newcomer = || RatingRecord {
        ladder: model.ladder.to_string(),
        mu,
        sigma,
        season: ladder.season,
        generation,
        ..Default::default()
    };
    let mut ratings = Vec::with_capacity(keys.len());
    for key in keys {
        let stored = txn.find::<RatingRecord>(&key.id)?;
        ratings.push(stored.and_then(|stored| stored.carried_into(&ladder, generation)).unwrap_or_else(newcomer));
    }
    Ok(ratings)
}

pub(super) fn write(txn: &mut Transaction, player: &str, record: &RatingRecord) {
    txn.put(&scoped_id(&record.ladder, player), record);
}

/// Replaces the ratings of some players, which have been validated.
pub fn import(txn: &mut Transaction, ladder: &str, ratings: &[v1::Rating]) -> Result<(), Halt> {
    let season = txn.find::<LadderRecord>(ladder)?.unwrap_or_default().season;
    for rating in ratings {
        let record = RatingRecord {
            ladder: ladder.to_owned(),
            mu: rating.mu,
            sigma: rating.sigma,
            games: rating.games,
            played_at: rating.last_game_time.map_or(0, |time| time_from_wire(time).0),
            season,
            generation: new_generation(txn),
            is_seeded: true,
        };
        write(txn, &rating.player_id, &record);
    }
    Ok(())
}

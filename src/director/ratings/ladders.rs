//! Commands about results, ratings and ladders.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::director::mirror::Mirror;
use crate::director::paging::page_size;
use crate::lifecycle::matches::results;
use crate::lifecycle::ratings::{self, player_of, rating_key};
use crate::lifecycle::{Directory, Filed, Records, Refusal, lists};
use crate::model::{Invalid, Rating, RatingModel, Within, check_name, check_size, limits};
use crate::state::{Key, Stored};
use crate::wire::internal::{LadderRecord, RatingRecord};
use crate::wire::v1;

const RESET_PER_COMMIT: usize = 1_000;

pub struct Ratings {
    pub(in crate::director) records: Records,
    pub(in crate::director) mirror: Arc<Mirror>,
}

impl Ratings {
    pub async fn report_result(&self, request: &v1::ReportResultRequest) -> Result<v1::MatchResult, Refusal> {
        self.records.run(|txn| results::report(txn, request)).await
    }

    pub async fn correct_result(&self, request: &v1::ReportResultRequest) -> Result<v1::MatchResult, Refusal> {
        self.records.run(|txn| results::correct(txn, request)).await
    }

    pub async fn void_result(&self, match_id: &str) -> Result<v1::MatchResult, Refusal> {
        self.records.run(|txn| results::void(txn, match_id)).await
    }

    pub async fn get_rating(&self, ladder: &str, player: &str) -> Result<v1::Rating, Refusal> {
        let model = self.model_of(ladder).await?;
        check_name("playerId", player)?;
        let record = self.records.run(|txn| ratings::read(txn, &model, [player].into_iter())).await?.remove(0);
        let rank = match record.listing() {
            Some(listing) => {
                self.records.store.rank(&listing.list, (listing.order, &rating_key(ladder, player))).await? + 1
            }
            None => 0,
        };
        Ok(self.describe_rating(&model, player, &record, rank))
    }

    pub async fn list_ratings(&self, request: &v1::ListRatingsRequest) -> Result<v1::ListRatingsResponse, Refusal> {
        let (model, size) = (self.model_of(&request.ladder).await?, page_size(request.page_size, "ratings")?);
        let after = match request.page_token.split_once(':').map(|(order, player)| (order.parse(), player)) {
            Some((Ok(order), player)) => Some((order, rating_key(&model.ladder, player))),
            None if request.page_token.is_empty() => None,
            _ => return Err(Invalid::new("pageToken", "is not one that ListRatings returned").into()),
        };
        // One more than a page, to tell whether another follows.
        let list = lists::ladder(&model.ladder);
        let page = self.records.store.page(&list, after.as_ref().map(|(order, key)| (*order, key)), size + 1).await?;
        let page: Vec<_> =
            page.iter().filter_map(|(key, record)| Some((key, RatingRecord::from_record(record)?))).collect();
        let Some((first_key, first)) = page.first() else { return Ok(v1::ListRatingsResponse::default()) };
        let ahead = self.records.store.rank(&list, (first.order(), first_key)).await?;
        let player = |key| player_of(key, &model.ladder);
        let last = page.get(size - 1).filter(|_| page.len() > size);
        Ok(v1::ListRatingsResponse {
            next_page_token: last
                .map(|(key, record)| format!("{}:{}", record.order(), player(key)))
                .unwrap_or_default(),
            ratings: (page.iter().take(size).zip(ahead + 1..))
                .map(|((key, record), rank)| self.describe_rating(&model, player(key), record, rank))
                .collect(),
        })
    }

    pub async fn import_ratings(
        &self,
        v1::ImportRatingsRequest { ladder, ratings }: &v1::ImportRatingsRequest,
    ) -> Result<(), Refusal> {
        self.model_of(ladder).await?;
        check_size("ratings", ratings.len(), limits::BATCH_ITEMS, "ratings")?;
        let mut players = BTreeSet::new();
        for (index, rating) in ratings.iter().enumerate() {
            check_name("playerId", &rating.player_id).within_item("ratings", index)?;
            Rating { mu: rating.mu, sigma: rating.sigma }.validate().within_item("ratings", index)?;
            if rating.last_game_time.is_some_and(|time| !Rating::GAME_TIMES.contains(&(time.seconds as f64))) {
                let invalid = Invalid::new("lastGameTime", "must be from the year 1990 to 2200");
                return Ok(Err(invalid).within_item("ratings", index)?);
            }
            if !players.insert(&rating.player_id) {
                let problem = format_args!("{:?} is listed twice", rating.player_id);
                return Ok(Err(Invalid::new("playerId", problem)).within_item("ratings", index)?);
            }
        }
        self.records.run(|txn| ratings::import(txn, ladder, ratings)).await
    }

    /// Returns how many ratings it rewrote.
    pub async fn reset_ratings(&self, request: &v1::ResetRatingsRequest) -> Result<u32, Refusal> {
        let model = self.model_of(&request.ladder).await?;
        check_name("season", &request.season)?;
        if !(0.0..=1.0).contains(&request.keep) {
            return Err(Invalid::new("keep", format_args!("is {}; it must be from 0 to 1", request.keep)).into());
        }
        let season = self.records.run(|txn| ratings::start_season(txn, &model, &request.season, request.keep)).await?;
        if season.is_finished {
            return Ok(0);
        }
        let rewritten = self.carry_over(&request.ladder, &season).await?;
        self.records.run(|txn| ratings::finish_season(txn, &request.ladder, season.season)).await?;
        Ok(rewritten)
    }

    /// One pass finds them all, as whatever moves a rating on the leaderboard also brings it into the season.
    async fn carry_over(&self, ladder: &str, season: &LadderRecord) -> Result<u32, Refusal> {
        let (list, mut after, mut rewritten) = (lists::ladder(ladder), None::<(u64, Key)>, 0);
        loop {
            let page = self
                .records
                .store
                .page(&list, after.as_ref().map(|(order, key)| (*order, key)), RESET_PER_COMMIT)
                .await?;
            for was_old in self.records.run_each(&page, |txn, (key, _)| ratings::carry_over(txn, key, season)).await {
                rewritten += u32::from(was_old?);
            }
            after = page.into_iter().next_back().and_then(|(key, record)| Some((record.listing?.order, key)));
            if after.is_none() {
                return Ok(rewritten);
            }
            tokio::task::yield_now().await;
        }
    }

    /// The model of the first pool that names a ladder. One that no pool names any more has the default.
    async fn model_of(&self, ladder: &str) -> Result<RatingModel, Refusal> {
        check_name("ladder", ladder)?;
        let mut models = self.rating_models();
        if let Some(place) = models.iter().position(|model| model.ladder == ladder) {
            return Ok(models.swap_remove(place));
        } else if self.records.store.length(&lists::ladder(ladder)).await? > 0 {
            return Ok(RatingModel { ladder: ladder.into(), ..RatingModel::default() });
        }
        Err(Refusal::not_found("ladder", ladder))
    }

    pub(super) fn rating_models(&self) -> Vec<RatingModel> {
        let directory = &self.mirror.read().directory;
        let names = directory.names().map(|name| name.as_str()).chain([Directory::DEFAULT]);
        names.filter_map(|name| directory.pool(name).ok()?.settings.ratings.clone()).collect()
    }

    fn describe_rating(&self, model: &RatingModel, player: &str, record: &RatingRecord, rank: usize) -> v1::Rating {
        let present_sigma = Some(record.present(model, self.records.now()).sigma).filter(|sigma| *sigma > record.sigma);
        v1::Rating { player_id: player.to_owned(), rank: rank as u32, present_sigma, ..record.describe() }
    }
}

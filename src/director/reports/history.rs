//! Sampling pools' figures into the store, and reading a pool's history back.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::Reports;
use crate::director::leadership::Leadership;
use crate::director::mirror::Mirror;
use crate::lifecycle::pools::changes;
use crate::lifecycle::pools::history::{self, COARSE, FINE, Resolution};
use crate::lifecycle::{Directory, Records, Refusal};
use crate::model::{Time, check_name, limits, seconds};
use crate::state::Stored;
use crate::wire::internal::{ChangesRecord, SamplesRecord};
use crate::wire::{time_from_wire, timestamp, v1};

pub struct History {
    pub(in crate::director) records: Records,
    pub(in crate::director) mirror: Arc<Mirror>,
    pub(in crate::director) leadership: Arc<Leadership>,
    pub(in crate::director) reports: Arc<Reports>,
}

impl History {
    /// Samples at the start of each period. It runs until it is dropped.
    pub async fn run(self: Arc<Self>) {
        let (period, mut unlisted) = (FINE.period.as_micros() as u64, HashMap::default());
        loop {
            // A full store keeps its room for ending tickets.
            if self.leadership.is_leader() && self.records.store.outage().is_none() {
                self.sample_pools(&mut unlisted).await.ok();
            }
            tokio::time::sleep(Duration::from_micros(period - self.records.now().0 % period)).await;
        }
    }

    /// Callers choose the names of pools that are not listed. `unlisted` bounds those, by when each was last sampled.
    async fn sample_pools(&self, unlisted: &mut HashMap<String, Time>) -> Result<(), Refusal> {
        let (mut pools, now) = (self.reports.list_pools().await?, self.records.now());
        let is_fading = |pool: &&v1::Pool| {
            self.mirror.read().tallies.get(pool.name.as_str()).is_some_and(|tally| tally.is_half_spent(now))
        };
        let fading: Vec<_> = pools.iter().filter(is_fading).collect();
        self.records
            .run_each(&fading, |txn, pool| history::add_to_tally(txn, &pool.name, v1::PoolStats::default()))
            .await;

        pools.sort_by_key(|pool| {
            (pool.source() == v1::Source::Default, std::cmp::Reverse(pool.stats.unwrap_or_default().matches))
        });
        pools.truncate(limits::HISTORY_POOLS);
        unlisted.retain(|_, sampled_at| now.since(*sampled_at) < COARSE.lifetime);
        pools.retain(|pool| {
            let has_place = unlisted.len() < limits::HISTORY_POOLS || unlisted.contains_key(&pool.name);
            if pool.source() == v1::Source::Default && has_place {
                unlisted.insert(pool.name.clone(), now);
            }
            has_place || pool.source() != v1::Source::Default
        });
        self.records.run_each(&pools, |txn, pool| history::add_sample(txn, &pool.name, &sample_of(pool, now))).await;
        Ok(())
    }

    pub async fn get(&self, request: &v1::GetHistoryRequest) -> Result<v1::History, Refusal> {
        check_name("pool", &request.pool)?;
        let (pool, now) = (self.mirror.pool(&request.pool)?, self.records.now());
        let span = Some(seconds("seconds", request.seconds)?).filter(|span| !span.is_zero());
        let from = now.before(span.unwrap_or(Duration::MAX).min(COARSE.lifetime));

        let fine = self.read_samples(&FINE, &request.pool, from, now).await?;
        let mut samples = self.read_samples(&COARSE, &request.pool, from, now).await?;
        let time_of = |sample: &v1::Sample| sample.time.map(time_from_wire);
        samples.retain(|sample| fine.first().is_none_or(|first| time_of(sample) < time_of(first)));
        samples.extend(fine);

        let mut keys = vec![changes::key_of_pool(&request.pool), changes::key_of_starts()];
        keys.extend((pool.source == v1::Source::Default).then(|| changes::key_of_pool(Directory::DEFAULT)));
        let records = self.records.store.get(&keys).await?;
        let mut records: Vec<_> = records
            .iter()
            .map(|record| record.as_ref().and_then(ChangesRecord::from_record).unwrap_or_default())
            .collect();
        let earlier_settings = std::mem::take(&mut records[0].earlier_settings);
        let mut marks: Vec<_> = records.into_iter().flat_map(|record| record.marks).collect();
        marks.retain(|mark| mark.time.map(time_from_wire) >= Some(from));
        marks.sort_by_key(|mark| mark.time.map(time_from_wire));
        Ok(v1::History { samples, marks, earlier_settings })
    }

    async fn read_samples(
        &self,
        resolution: &Resolution,
        pool: &str,
        from: Time,
        until: Time,
    ) -> Result<Vec<v1::Sample>, Refusal> {
        let keys: Vec<_> = resolution.keys(pool, from, until).collect();
        let records = self.records.store.get(&keys).await?;
        let samples = records.iter().flatten().filter_map(SamplesRecord::from_record).flat_map(|record| record.samples);
        Ok(samples.filter(|sample| sample.time.map(time_from_wire) >= Some(from)).collect())
    }
}

fn sample_of(pool: &v1::Pool, now: Time) -> v1::Sample {
    let stats = pool.stats.unwrap_or_default();
    v1::Sample {
        time: Some(timestamp(now)),
        waiting_tickets: Some(stats.waiting_tickets),
        waiting_players: stats.waiting_players,
        longest_wait_seconds: stats.longest_wait_seconds,
        matches: stats.matches,
        matched_tickets: stats.matched_tickets,
        expired_tickets: stats.expired_tickets,
        cancelled_tickets: stats.cancelled_tickets,
        declined_tickets: stats.declined_tickets,
        median_wait_seconds: stats.median_wait_seconds,
        p90_wait_seconds: stats.p90_wait_seconds,
        mean_skill_spread: stats.mean_skill_spread,
        mean_team_skill_gap: stats.mean_team_skill_gap,
        unassigned_matches: pool.delivery.as_ref().map_or(0, |delivery| delivery.unassigned_matches),
    }
}

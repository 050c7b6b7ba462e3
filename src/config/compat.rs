//! The keys of CryMatch's config.json.

use std::path::Path;

use super::{Secret, with_expanded_password};
use crate::model::{Invalid, seconds};
use crate::state::RedisOptions;
use crate::wire::internal::ConfigFile;

const DEFAULT_GATHER_SECONDS: f64 = 5.0;
const DEFAULT_FAILURES: u32 = 100;

pub fn has_crymatch_keys(file: &ConfigFile) -> bool {
    file.use_redis.is_some()
        || file.redis_configuration_options.is_some()
        || file.matchmaker_pool_capacity.or(file.max_match_failures).is_some()
        || file.matchmaker_min_gather_time.or(file.max_downtime_before_offline).is_some()
        || file.matchmaker_update_delay.or(file.director_update_delay).is_some()
}

/// Rewrites CryMatch's keys as ours. Returns the Redis that they name, and adds what the operator should know to `notices`.
pub fn translate(
    file: &mut ConfigFile,
    folder: &Path,
    notices: &mut Vec<String>,
) -> Result<Option<Secret<RedisOptions>>, Invalid> {
    if !has_crymatch_keys(file) {
        return Ok(None);
    }

    let polling =
        [("MatchmakerUpdateDelay", file.matchmaker_update_delay), ("DirectorUpdateDelay", file.director_update_delay)];
    for (key, _) in polling.iter().filter(|(_, value)| value.is_some()) {
        notices.push(format!("{key} is not needed, because nothing polls"));
    }
    notices.push(
        "CryMatch keeps pool sizes only in its store; list them under pools, or call SetPoolConfiguration again".into(),
    );
    if folder.join("plugins").is_dir() {
        notices.push("the plugins folder is not loaded; port each plugin to a rules module (docs/crymatch.md)".into());
    }

    let gather = file.matchmaker_min_gather_time.unwrap_or(DEFAULT_GATHER_SECONDS);
    seconds("MatchmakerMinGatherTime", gather)?;
    let max_age = gather * f64::from(file.max_match_failures.unwrap_or(DEFAULT_FAILURES));
    for pool in file.pools.values_mut().chain(&mut file.default_pool) {
        pool.gather_seconds.get_or_insert(gather);
        pool.max_round_tickets = pool.max_round_tickets.or(file.matchmaker_pool_capacity);
        if pool.max_age_seconds == 0.0 {
            pool.max_age_seconds = max_age.min(crate::model::limits::SECONDS);
        }
    }
    file.lease_seconds = file.lease_seconds.or(file.max_downtime_before_offline);

    // CryMatch's split modes use Redis whatever UseRedis says.
    let split = !file.mode.is_empty() && !file.mode.eq_ignore_ascii_case("standalone");
    let uses_redis = file.use_redis.unwrap_or(false) || split && file.redis.is_empty();
    if !uses_redis {
        return Ok(None);
    }
    if !file.redis.is_empty() {
        return Err(Invalid::new("UseRedis", "cannot be given with redis; keep one"));
    }
    let options = file.redis_configuration_options.as_deref().unwrap_or("127.0.0.1:6379");
    if let Ok((_, ignored)) = RedisOptions::from_crymatch(options)
        && !ignored.is_empty()
    {
        notices.push(format!("RedisConfigurationOptions has options that do not apply here: {ignored:?}"));
    }
    let parse = |text: &str| with_expanded_password(RedisOptions::from_crymatch(text)?.0);
    Secret::read("RedisConfigurationOptions", options, parse).map(Some)
}

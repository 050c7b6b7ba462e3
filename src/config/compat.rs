//! The keys of CryMatch's config.json.

use std::path::Path;

use crate::model::{Invalid, seconds};
use crate::state::RedisOptions;
use crate::wire::internal::ConfigFile;

const DEFAULT_GATHER_SECONDS: f64 = 5.0;
const DEFAULT_FAILURES: u32 = 100;

/// Rewrites CryMatch's keys as ours. Returns the Redis that they name, and adds what the operator should know to `notices`.
pub fn translate(
    file: &mut ConfigFile,
    folder: &Path,
    notices: &mut Vec<String>,
) -> Result<Option<RedisOptions>, Invalid> {
    let polling =
        [("MatchmakerUpdateDelay", file.matchmaker_update_delay), ("DirectorUpdateDelay", file.director_update_delay)];
    let is_crymatch = file.use_redis.is_some()
        || file.redis_configuration_options.is_some()
        || file.matchmaker_pool_capacity.or(file.max_match_failures).is_some()
        || file.matchmaker_min_gather_time.or(file.max_downtime_before_offline).is_some()
        || polling.iter().any(|(_, value)| value.is_some());
    if !is_crymatch {
        return Ok(None);
    }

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
    let (options, ignored) =
        RedisOptions::from_crymatch(options).map_err(|problem| Invalid::new("RedisConfigurationOptions", problem))?;
    if !ignored.is_empty() {
        notices.push(format!("RedisConfigurationOptions has options that do not apply here: {ignored:?}"));
    }
    Ok(Some(options))
}

//! A population file: who made-up players are, where they live, and when they come.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use fastrand::Rng;
use prost_types::value::Kind;

use crate::model::{Invalid, PoolSettings, Within, check_name, check_not_negative, check_number};
use crate::offline::statistics::normal;
use crate::wire::internal::{AttributeMix, HomeRegion, PopulationFile};

const PEAK_RATIO: f64 = 10.0;
/// Patience is log-normal. With this deviation, a tenth give up within half of the median.
const PATIENCE_DEVIATION: f64 = 0.54;

/// A population file that has been checked against a pool. What it leaves out is drawn as without one.
#[derive(Debug, Default)]
pub struct Demography(pub(super) PopulationFile);

impl Demography {
    pub const RATES: RangeInclusive<f64> = 1e-4..=1e9;
    pub const TICKETS: RangeInclusive<u32> = 1..=10_000_000;

    pub fn new(file: PopulationFile, pool: &PoolSettings) -> Result<Self, Invalid> {
        for (name, mix) in &file.attributes {
            check_name("", name).and_then(|()| check_mix(mix)).within_key("attributes", name)?;
        }
        for (name, home) in &file.regions {
            check_home(home).within_key("regions", name)?;
        }
        check_shares("regions", file.regions.values().map(|home| &home.share))?;
        check_shares("roles", file.roles.values())?;
        check_shares("rolePicks", &file.role_picks)?;
        check_shares("partySizes", &file.party_sizes)?;
        let roles = pool.roles();
        if let Some(role) = file.roles.keys().find(|role| !roles.iter().any(|known| known == role)) {
            return Err(Invalid::new("roles", format_args!("has {role:?}, and the pool's roles are {roles:?}")));
        }
        let room = pool.teams.iter().map(|team| team.seats.max).max().unwrap_or(pool.seats.max);
        if let Some(size) = (room..file.party_sizes.len()).find(|size| file.party_sizes[*size] > 0.0) {
            return Err(Invalid::new(
                "partySizes",
                format_args!("has parties of {}, and the pool seats {room} together", size + 1),
            ));
        }
        for (path, value) in [("patienceSeconds", file.patience_seconds), ("dayHours", file.day_hours)] {
            if let Some(value) = value.filter(|value| !(1e-3..=1e6).contains(value)) {
                return Err(Invalid::new(path, format_args!("is {value}; it must be from 0.001 to 1000000")));
            }
        }
        if let Some(rate) = file.rate.filter(|rate| !Self::RATES.contains(rate)) {
            return Err(Invalid::new("rate", format_args!("is {rate}; it must be at least 0.0001")));
        }
        if let Some(tickets) = file.tickets.filter(|tickets| !Self::TICKETS.contains(tickets)) {
            return Err(Invalid::new("tickets", format_args!("is {tickets}; it must be from 1 to 10000000")));
        }
        Ok(Self(file))
    }

    pub fn rate(&self) -> Option<f64> {
        self.0.rate
    }

    pub fn tickets(&self) -> Option<u32> {
        self.0.tickets
    }

    /// Arrivals are drawn at twice the mean rate and thinned, which gives each region its daily curve.
    pub(super) fn oversampling(&self) -> f64 {
        if self.0.regions.is_empty() { 1.0 } else { 2.0 }
    }

    pub(super) fn home(&self, dice: &mut Rng) -> Option<&HomeRegion> {
        self.0.regions.values().nth(pick(self.0.regions.values().map(|home| home.share), dice)?)
    }

    /// Whether an arrival that was drawn for this time is kept.
    pub(super) fn is_awake(&self, home: &HomeRegion, seconds: f64, dice: &mut Rng) -> bool {
        let ratio = home.peak_ratio.unwrap_or(PEAK_RATIO);
        let swing = |peak_hour: f64| {
            let days = seconds / 3600.0 / self.0.day_hours.unwrap_or(24.0) - peak_hour / 24.0;
            (ratio - 1.0) / (ratio + 1.0) * (std::f64::consts::TAU * days).cos()
        };
        dice.f64() * self.oversampling() < 1.0 + home.peak_hour.map_or(0.0, swing)
    }

    pub(super) fn party_size(&self, dice: &mut Rng) -> Option<usize> {
        Some(1 + pick(self.0.party_sizes.iter().copied(), dice)?)
    }

    pub(super) fn role_picks(&self, dice: &mut Rng) -> Option<usize> {
        Some(1 + pick(self.0.role_picks.iter().copied(), dice)?)
    }

    pub(super) fn patience_seconds(&self, dice: &mut Rng) -> Option<f64> {
        Some(self.0.patience_seconds? * (PATIENCE_DEVIATION * normal(dice)).exp())
    }

    /// The attributes of each player of a party.
    pub(super) fn attributes(&self, players: usize, dice: &mut Rng) -> Vec<BTreeMap<String, prost_types::Value>> {
        let mut all = vec![BTreeMap::new(); players];
        for (name, mix) in &self.0.attributes {
            let centre = mix.mean.map(|mean| mean + mix.deviation * normal(dice));
            let mut values: Vec<_> =
                different(&mix.shares, mix.picks.max(1) as usize, dice).into_iter().map(value_of).collect();
            let shared = if mix.picks == 0 {
                values.pop()
            } else {
                Some(Kind::ListValue(prost_types::ListValue { values }).into())
            };
            for own in &mut all {
                let number = centre.map(|centre| (centre + mix.deviation_in_party * normal(dice)).into());
                own.extend(number.or_else(|| shared.clone()).map(|value| (name.clone(), value)));
            }
        }
        all
    }
}

/// Up to so many different keys, each drawn by its share.
pub(super) fn different(shares: &BTreeMap<String, f64>, count: usize, dice: &mut Rng) -> Vec<String> {
    let mut left: Vec<_> = shares.iter().collect();
    let draw = |_| Some(left.remove(pick(left.iter().map(|(_, share)| **share), dice)?).0.clone());
    (0..count).map_while(draw).collect()
}

/// A place, drawn by its share. `None` if no share is above zero.
fn pick(shares: impl Iterator<Item = f64> + Clone, dice: &mut Rng) -> Option<usize> {
    let mut drawn = Some(shares.clone().sum::<f64>()).filter(|total| *total > 0.0)? * dice.f64();
    shares.into_iter().position(|share| {
        drawn -= share;
        drawn < 0.0
    })
}

/// JSON's keys are texts, so one that spells a number stands for that.
fn value_of(key: String) -> prost_types::Value {
    match key.parse::<f64>() {
        Ok(number) if number.is_finite() && number.to_string() == key => number.into(),
        _ => key.into(),
    }
}

fn check_shares<'a>(path: &str, shares: impl IntoIterator<Item = &'a f64>) -> Result<(), Invalid> {
    let shares: Vec<_> = shares.into_iter().copied().collect();
    shares.iter().try_for_each(|share| check_not_negative(path, *share))?;
    if !shares.is_empty() && shares.iter().all(|share| *share == 0.0) {
        return Err(Invalid::new(path, "has no share above 0"));
    }
    Ok(())
}

fn check_mix(mix: &AttributeMix) -> Result<(), Invalid> {
    let is_a_number = mix.mean.is_some() && mix.shares.is_empty() && mix.picks == 0;
    let is_a_choice =
        mix.mean.is_none() && !mix.shares.is_empty() && mix.deviation == 0.0 && mix.deviation_in_party == 0.0;
    if !is_a_number && !is_a_choice {
        return Err(Invalid::new("", "needs either a mean and its deviations, or shares and their picks"));
    }
    if mix.picks as usize > mix.shares.len() {
        return Err(Invalid::new("picks", format_args!("is {}, of only {} values", mix.picks, mix.shares.len())));
    }
    check_number("mean", mix.mean.unwrap_or_default())?;
    check_not_negative("deviation", mix.deviation)?;
    check_not_negative("deviationInParty", mix.deviation_in_party)?;
    check_shares("shares", mix.shares.values())
}

fn check_home(home: &HomeRegion) -> Result<(), Invalid> {
    if home.latency_ms.is_empty() {
        return Err(Invalid::new("latencyMs", "is missing; give the latency from here to each region of game servers"));
    }
    if let Some(hour) = home.peak_hour.filter(|hour| !(0.0..=24.0).contains(hour)) {
        return Err(Invalid::new("peakHour", format_args!("is {hour}; it must be from 0 to 24")));
    }
    if home.peak_ratio.is_some_and(|ratio| home.peak_hour.is_none() || !(1.0..=1e3).contains(&ratio)) {
        return Err(Invalid::new("peakRatio", "must be from 1 to 1000, and have a peakHour beside it"));
    }
    check_not_negative("lineMs", home.line_ms)?;
    home.latency_ms.iter().try_for_each(|(region, ms)| check_not_negative("", *ms).within_key("latencyMs", region))
}

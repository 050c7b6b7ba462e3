//! The rule `latency`, which becomes the pool's `maxLatencyMs`, and a constraint for what that cannot say.

use serde_json::{Value as Json, json};

use super::attributes::every_player_has;
use super::condition::{Condition, Measure};
use super::vocabulary::{RuleType, party_aggregation};
use super::{RuleSet, Translation};
use crate::model::{Invalid, LATENCY, Over, RelaxBy};
use crate::wire::internal::FlexRule;

/// Every player must have some. One who gives no latencies would otherwise play anywhere.
const REGIONS: &str = "$regions";

/// A limit from each wait on, by rising wait.
type Limits = Vec<(f64, f64)>;

impl RuleSet<'_> {
    pub(super) fn add_latency(&self, translation: &mut Translation) -> Result<(), Invalid> {
        let (mut all, replaced) = (Vec::new(), self.named_in_compounds()?);
        for (index, rule) in self.file.rules.iter().enumerate() {
            if self.type_of(index)? != RuleType::Latency || replaced.contains(&rule.name) {
                continue;
            }
            let mut limits = self.latency_limits(index).map_err(|why| self.refusal(index, why))?;
            let constraint = if limits.len() > 1 && self.clock == RelaxBy::Own {
                // `maxLatencyMs` goes by each player's own wait, so it is only the loosest limit that could apply.
                for step in 1..limits.len() {
                    limits[step].1 = limits[step].1.max(limits[step - 1].1);
                }
                self.constraint(index, &mut Vec::new())?
            } else {
                every_player_has(REGIONS, &rule.name)
            };
            translation.constraints.push((format!("rules[{index}]"), constraint));
            all.push(limits);
        }
        let mut starts: Vec<_> = all.iter().flatten().map(|(after, _)| *after).collect();
        starts.sort_by(f64::total_cmp);
        starts.dedup();
        let strictest_at = |wait: f64| {
            let limits = all.iter().filter_map(|limits| limits.iter().rfind(|(after, _)| *after <= wait));
            limits.map(|(_, limit)| *limit).fold(f64::INFINITY, f64::min)
        };
        let Some((first, later)) = starts.split_first() else { return Ok(()) };
        if self.file.rules.iter().any(|rule| rule.max_latency.is_some() && rule.party_aggregation.is_empty()) {
            let notice =
                "every player of a party must be within maxLatency, where FlexMatch's default partyAggregation is avg";
            translation.notices.push(notice.into());
        }
        translation.set("maxLatencyMs", json!(strictest_at(*first)));
        if !later.is_empty() {
            let step = |after: &f64| json!({"afterSeconds": after, "maxLatencyMs": strictest_at(*after)});
            translation.set("relax", later.iter().map(step).collect::<Json>());
        }
        Ok(())
    }

    fn latency_limits(&self, index: usize) -> Result<Limits, String> {
        let rule = &self.file.rules[index];
        let versions = self.expansions.versions_of_rule(rule).into_iter();
        versions.map(|(after, version)| Ok((after, max_latency(&version.rule)?))).collect()
    }
}

pub fn latency_condition(rule: &FlexRule) -> Result<Condition, String> {
    let regions = Measure { kind: "count", attribute: REGIONS.into(), over: Over::EachPlayer, ..Measure::default() };
    let latency = Measure { kind: "max", attribute: LATENCY.into(), ..Measure::default() };
    let most = max_latency(rule)?;
    Ok(Condition::all([Condition::between(regions, Some(1.0), None), Condition::between(latency, None, Some(most))]))
}

fn max_latency(rule: &FlexRule) -> Result<f64, String> {
    if rule.max_distance.is_some() {
        return Err("a pool bounds each latency, and not the distance between them; drop its maxDistance".into());
    }
    if party_aggregation(rule)?.is_some_and(|aggregation| aggregation != "max") {
        return Err("every player of a party must reach the region here; drop its partyAggregation".into());
    }
    rule.max_latency.ok_or_else(|| "it needs maxLatency".into())
}

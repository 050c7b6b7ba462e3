//! A rule set's `rules`, each of which becomes the constraint of its name.

use serde_json::Value as Json;

use super::condition::{Condition, staged};
use super::expansion::RuleVersion;
use super::latency::latency_condition;
use super::vocabulary::{RuleType, party_aggregation};
use super::{RuleSet, Translation};
use crate::model::Invalid;
use crate::wire::internal::FlexRule;
use crate::wire::{read_choice, to_json_value};

/// Each type by name, with the keys that it takes besides `name`, `description` and `type`.
const TYPES: [(&str, RuleType, &[&str]); 8] = [
    (
        "distance",
        RuleType::Distance,
        &["measurements", "referenceValue", "minDistance", "maxDistance", "partyAggregation"],
    ),
    ("comparison", RuleType::Comparison, &["measurements", "referenceValue", "operation", "partyAggregation"]),
    (
        "collection",
        RuleType::Collection,
        &["measurements", "referenceValue", "operation", "minCount", "maxCount", "partyAggregation"],
    ),
    ("batchDistance", RuleType::BatchDistance, &["batchAttribute", "maxDistance", "partyAggregation"]),
    ("latency", RuleType::Latency, &["maxLatency", "maxDistance", "distanceReference", "partyAggregation"]),
    ("absoluteSort", RuleType::AbsoluteSort, &["sortDirection", "sortAttribute", "mapKey", "partyAggregation"]),
    ("distanceSort", RuleType::DistanceSort, &["sortDirection", "sortAttribute", "mapKey", "partyAggregation"]),
    ("compound", RuleType::Compound, &["statement"]),
];

impl RuleSet<'_> {
    pub(super) fn add_rules(&self, translation: &mut Translation) -> Result<(), Invalid> {
        let (replaced, mut by_default) = (self.named_in_compounds()?, Vec::new());
        for (index, rule) in self.file.rules.iter().enumerate() {
            let kind = self.type_of(index)?;
            if matches!(kind, RuleType::Latency | RuleType::AbsoluteSort | RuleType::DistanceSort) {
                continue;
            }
            // One that a compound replaces is translated too, so that none is passed over unseen.
            let constraint = self.constraint(index, &mut Vec::new())?;
            match (rule.party_aggregation.is_empty(), constraint.to_string().contains(r#""ofParty":"#)) {
                (false, false) => translation.note_unused_aggregation(rule),
                (true, true) if kind != RuleType::Compound => by_default.push(&rule.name),
                _ => {}
            }
            if !replaced.contains(&rule.name) {
                translation.constraints.push((format!("rules[{index}]"), constraint));
            }
        }
        if !by_default.is_empty() {
            translation.notices.push(format!(
                "{by_default:?} have FlexMatch's default partyAggregation, avg or union; drop an ofParty to hold each player to it"
            ));
        }
        Ok(())
    }

    pub(super) fn refusal(&self, index: usize, why: impl std::fmt::Display) -> Invalid {
        let name = &self.file.rules[index].name;
        Invalid::new(format!("rules[{index}]"), format_args!("{name:.64?} cannot be imported: {why}"))
    }

    /// A key that the type does not take is refused, since it would be dropped.
    pub(super) fn type_of(&self, index: usize) -> Result<RuleType, Invalid> {
        let rule = &self.file.rules[index];
        let choices = TYPES.map(|(name, kind, keys)| (name, Some((kind, keys))));
        let chosen = read_choice("type", &rule.r#type, &choices).map_err(|invalid| self.refusal(index, invalid))?;
        let (kind, keys) = chosen.ok_or_else(|| self.refusal(index, "it has no type"))?;
        let stated = to_json_value(rule);
        let mut stated = stated.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        match stated.find(|(key, _)| !["name", "description", "type"].iter().chain(keys).any(|known| known == key)) {
            Some((stray, _)) => Err(self.refusal(index, format_args!("a {} rule takes no {stray}", rule.r#type))),
            None => Ok(kind),
        }
    }

    /// `enclosing` has the compounds that it is being translated for.
    pub(super) fn constraint(&self, index: usize, enclosing: &mut Vec<usize>) -> Result<Json, Invalid> {
        let (rule, kind) = (&self.file.rules[index], self.type_of(index)?);
        if kind == RuleType::Compound {
            return self.compound(index, enclosing);
        }
        let versions = self.expansions.versions_of_rule(rule).into_iter();
        let conditions = versions.map(|(after, version)| Ok((after, self.condition(kind, &version)?)));
        let conditions: Result<Vec<_>, String> = conditions.collect();
        conditions.and_then(|conditions| staged(&rule.name, &conditions)).map_err(|why| self.refusal(index, why))
    }

    fn condition(&self, kind: RuleType, version: &RuleVersion) -> Result<Condition, String> {
        let rule = &version.rule;
        let of_party = party_aggregation(rule)?.or(Some(if kind == RuleType::Collection { "union" } else { "mean" }));
        let of_measurement = match kind {
            RuleType::Distance => Self::distance,
            RuleType::Comparison => Self::comparison,
            RuleType::Collection => Self::collection,
            RuleType::BatchDistance => return self.batch_distance(rule, of_party),
            RuleType::Latency => return latency_condition(rule),
            _ => return Err(format!("a {} rule cannot be part of a compound", rule.r#type)),
        };
        match &rule.measurements[..] {
            [] => Err("it has no measurements".into()),
            [_, _, ..] if kind != RuleType::Distance && version.reference.is_null() => {
                Err("with no referenceValue, it needs its measurements in one expression".into())
            }
            all => {
                let parts =
                    all.iter().map(|text| of_measurement(self, &self.operand(text, of_party)?, version, of_party));
                Ok(Condition::all(parts.collect::<Result<Vec<_>, _>>()?))
            }
        }
    }
}

impl Translation {
    pub(super) fn note_unused_aggregation(&mut self, FlexRule { name, party_aggregation, .. }: &FlexRule) {
        self.notices.push(format!(
            "the partyAggregation {party_aggregation} of {name:?} does not suit what the rule measures, and sets nothing"
        ));
    }
}

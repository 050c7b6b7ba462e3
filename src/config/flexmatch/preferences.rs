//! What orders candidates and excludes none: the sort rules and the `algorithm`.

use serde_json::{Value as Json, json};

use super::attributes::Type;
use super::vocabulary::{RuleType, party_aggregation};
use super::{RuleSet, Translation};
use crate::model::{Invalid, LATENCY};
use crate::wire::internal::FlexRule;
use crate::wire::read_choice;

/// A sort has no scale, so the margin is past any likely gap.
const MARGIN: f64 = 10_000.0;
const LATENCY_MARGIN_MS: f64 = 1_000.0;
/// Each sort weighs this much less than the one before it, whose ties it is there to break.
const WEIGHT_RATIO: f64 = 100.0;

impl RuleSet<'_> {
    pub(super) fn add_preferences(&self, translation: &mut Translation) -> Result<(), Invalid> {
        let mut affinities = Vec::new();
        for (index, rule) in self.file.rules.iter().enumerate() {
            let kind = self.type_of(index)?;
            if matches!(kind, RuleType::AbsoluteSort | RuleType::DistanceSort) {
                let affinity = self.sort(rule, kind).map_err(|why| self.refusal(index, why))?;
                let loss = if kind == RuleType::AbsoluteSort { ", not the highest or lowest" } else { "" };
                let prefers = if affinity["dissimilar"] == true { "unlike" } else { "like" };
                translation.notices.push(format!(
                    "the sort rule {:?} becomes an affinity for {prefers} values of {}{loss}; check its margin and weight",
                    rule.name, affinity["attribute"]
                ));
                self.add_party_rule(index, translation)?;
                affinities.push(affinity);
            }
        }
        affinities.extend(self.batching(translation)?);
        for (place, affinity) in affinities.iter_mut().enumerate().skip(1) {
            affinity["weight"] = json!(1.0 / WEIGHT_RATIO.powi(place as i32));
        }
        if !affinities.is_empty() {
            translation.set("affinities", affinities.into());
        }
        if !self.algorithm.backfill_priority.is_empty() {
            translation.notices.push("backfillPriority has no setting: backfills are served before new matches".into());
        }
        self.add_balance(translation)
    }

    /// An affinity compares tickets, whose numbers `partyAttributes` makes of their players'.
    fn add_party_rule(&self, index: usize, translation: &mut Translation) -> Result<(), Invalid> {
        let rule = &self.file.rules[index];
        let Some(aggregation) = party_aggregation(rule).map_err(|why| self.refusal(index, why))? else { return Ok(()) };
        let is_of_numbers = ["mean", "min", "max"].contains(&aggregation);
        if !is_of_numbers || self.attributes.type_of(&rule.sort_attribute) != Ok(Type::Number) {
            translation.note_unused_aggregation(rule);
            return Ok(());
        }
        let party_rule = &mut translation.settings.entry("partyAttributes").or_insert(json!({}))[&rule.sort_attribute];
        if !party_rule.is_null() && party_rule != aggregation {
            return Err(self.refusal(index, "an earlier sort of its attribute has another partyAggregation"));
        }
        *party_rule = json!(aggregation);
        Ok(())
    }

    fn sort(&self, rule: &FlexRule, kind: RuleType) -> Result<Json, String> {
        let directions = [("ascending", false), ("descending", true)];
        let is_descending = read_choice("sortDirection", &rule.sort_direction, &directions);
        let key =
            read_choice("mapKey", &rule.map_key, &[("maxValue", Some("$highest")), ("minValue", Some("$lowest"))]);
        let (is_descending, key) =
            is_descending.and_then(|first| Ok((first, key?))).map_err(|invalid| invalid.to_string())?;
        let mut affinity = self.affinity(&rule.sort_attribute, key)?;
        if is_descending && kind == RuleType::DistanceSort {
            affinity["dissimilar"] = json!(true);
        }
        Ok(affinity)
    }

    fn affinity(&self, attribute: &str, map_key: Option<&str>) -> Result<Json, String> {
        Ok(match (self.attributes.type_of(attribute)?, map_key) {
            (Type::Number, _) => json!({"attribute": attribute, "margin": MARGIN}),
            (Type::Map, Some(key)) => json!({"attribute": format!("{attribute}.{key}")}),
            _ => json!({"attribute": attribute}),
        })
    }

    fn batching(&self, translation: &mut Translation) -> Result<Vec<Json>, Invalid> {
        let algorithm = &self.algorithm;
        read_choice("algorithm.strategy", &algorithm.strategy, &[("exhaustiveSearch", ()), ("balanced", ())])?;
        let preferences = ["random", "sorted", "largestPopulation", "fastestRegion"].map(|name| (name, name));
        let preference = read_choice("algorithm.batchingPreference", &algorithm.batching_preference, &preferences)?;
        let affinities = match preference {
            "fastestRegion" => vec![json!({"attribute": LATENCY, "margin": LATENCY_MARGIN_MS})],
            "sorted" => {
                let affinities = algorithm.sort_by_attributes.iter().map(|name| self.affinity(name, None));
                affinities.collect::<Result<_, _>>().map_err(|why| Invalid::new("algorithm.sortByAttributes", why))?
            }
            _ => return Ok(Vec::new()),
        };
        translation
            .notices
            .push(format!("the batchingPreference {preference} becomes affinities; check their margins"));
        Ok(affinities)
    }

    /// Teams are evened out in the `balancedAttribute`, or else in the first attribute whose team means a rule bounds.
    fn add_balance(&self, translation: &mut Translation) -> Result<(), Invalid> {
        let stated = &self.algorithm.balanced_attribute;
        if !stated.is_empty() && self.attributes.type_of(stated) != Ok(Type::Number) {
            return Err(Invalid::new("algorithm.balancedAttribute", "must be a number among the playerAttributes"));
        }
        let bounded = || translation.constraints.iter().find_map(|(_, constraint)| attribute_of_team_means(constraint));
        let balanced = if stated.is_empty() { bounded() } else { Some(json!(stated)) };
        if let Some(attribute) = balanced.filter(|attribute| attribute != "skill") {
            translation.set("skillAttribute", attribute);
        }
        Ok(())
    }
}

fn attribute_of_team_means(constraint: &Json) -> Option<Json> {
    if constraint["measure"] == "mean" && (constraint["over"] == "eachTeam" || constraint["over"] == "teamGap") {
        return Some(constraint["attribute"].clone());
    }
    ["all", "any"]
        .into_iter()
        .filter_map(|form| constraint[form].as_array())
        .flatten()
        .find_map(attribute_of_team_means)
}

//! A rule set's `expansions`: the later values of its rules' and teams' properties.

use serde_json::Value as Json;

use super::attributes::number;
use super::syntax::step;
use super::teams::Teams;
use super::vocabulary::{Owner, Property};
use crate::model::{Invalid, Within, check_size, limits, seconds};
use crate::wire::internal::{FlexExpansion, FlexRule, FlexRuleSet};
use crate::wire::{read_choice, value_to_json};

const OF_TEAMS: [(&str, Option<Property>); 2] =
    [("minPlayers", Some(Property::MinPlayers)), ("maxPlayers", Some(Property::MaxPlayers))];
const OF_RULES: [(&str, Option<Property>); 6] = [
    ("minDistance", Some(Property::MinDistance)),
    ("maxDistance", Some(Property::MaxDistance)),
    ("minCount", Some(Property::MinCount)),
    ("maxCount", Some(Property::MaxCount)),
    ("maxLatency", Some(Property::MaxLatency)),
    ("referenceValue", Some(Property::ReferenceValue)),
];

/// By rising wait.
pub struct Expansions(Vec<Change>);

struct Change {
    owners: Vec<Owner>,
    property: Property,
    after: f64,
    value: Json,
}

/// A rule, with its reference as plain JSON.
#[derive(Clone)]
pub struct RuleVersion {
    pub rule: FlexRule,
    pub reference: Json,
}

impl Expansions {
    pub fn new(file: &FlexRuleSet, teams: &Teams) -> Result<Self, Invalid> {
        let steps = file.expansions.iter().map(|expansion| expansion.steps.len()).sum();
        check_size("expansions", steps, limits::CONSTRAINTS, "steps")?;
        let mut expansions = Self(Vec::new());
        for (index, expansion) in file.expansions.iter().enumerate() {
            expansions.add(expansion, file, teams).within_item("expansions", index)?;
        }
        expansions.0.sort_by(|a, b| a.after.total_cmp(&b.after));
        Ok(expansions)
    }

    /// A team or a rule as it is from each wait on. The first is zero.
    pub fn versions<T: Clone>(
        &self,
        owner: &Owner,
        first: T,
        apply: impl Fn(&mut T, Property, &Json),
    ) -> Vec<(f64, T)> {
        let mut versions = vec![(0.0, first)];
        for change in self.0.iter().filter(|change| change.owners.contains(owner)) {
            let (start, mut version) = versions[versions.len() - 1].clone();
            apply(&mut version, change.property, &change.value);
            if start == change.after {
                versions.pop();
            }
            versions.push((change.after, version));
        }
        versions
    }

    pub fn versions_of_rule(&self, rule: &FlexRule) -> Vec<(f64, RuleVersion)> {
        let reference = rule.reference_value.as_ref().map(value_to_json).unwrap_or_default();
        let first = RuleVersion { rule: rule.clone(), reference };
        self.versions(&Owner::Rule(rule.name.clone()), first, |version, property, value| {
            match number_of(&mut version.rule, property) {
                Some(slot) => *slot = number(value),
                None => version.reference = value.clone(),
            }
        })
    }

    fn add(&mut self, expansion: &FlexExpansion, file: &FlexRuleSet, teams: &Teams) -> Result<(), Invalid> {
        let (owners, property) = target(&expansion.target, file, teams).within("target")?;
        for (index, step) in expansion.steps.iter().enumerate() {
            let fault = |path, problem| Err(Invalid::new(path, problem)).within_item("steps", index);
            let value = step.value.as_ref().map(value_to_json).unwrap_or_default();
            let Some(after) = step.wait_time_seconds else { return fault("waitTimeSeconds", "is missing") };
            seconds("waitTimeSeconds", after).within_item("steps", index)?;
            let is_a_size = matches!(property, Property::MinPlayers | Property::MaxPlayers);
            match number(&value) {
                Some(players) if is_a_size && (players < 0.0 || players.fract() != 0.0) => {
                    return fault("value", "must be a number of players");
                }
                None if property != Property::ReferenceValue || value.is_null() => {
                    return fault("value", "must be a number");
                }
                _ => {}
            }
            let clashes = |other: &Change| {
                (other.property, other.after) == (property, after)
                    && other.value != value
                    && other.owners.iter().any(|owner| owners.contains(owner))
            };
            if self.0.iter().any(clashes) {
                return fault("waitTimeSeconds", "is that of another step for this target, with another value");
            }
            self.0.push(Change { owners: owners.clone(), property, after, value });
        }
        Ok(())
    }
}

fn target(text: &str, file: &FlexRuleSet, teams: &Teams) -> Result<(Vec<Owner>, Property), Invalid> {
    let malformed = || {
        Invalid::new(
            "",
            format_args!("is {text:.200?}; it must be like rules[Name].maxDistance or teams[Name].minPlayers"),
        )
    };
    match step(text) {
        ("teams", Some(selector), property) => {
            let names = teams.picked_by(selector).map_err(|why| Invalid::new("", why))?;
            let property = read_choice("", property.trim(), &OF_TEAMS)?.ok_or_else(malformed)?;
            Ok((names.into_iter().map(Owner::Team).collect(), property))
        }
        ("rules", Some(name), named) => {
            let rule = file.rules.iter().find(|rule| rule.name == name);
            let mut rule =
                rule.cloned().ok_or_else(|| Invalid::new("", format_args!("there is no rule {name:.64?}")))?;
            let property = read_choice("", named.trim(), &OF_RULES)?.ok_or_else(malformed)?;
            let has_a_reference = rule.reference_value.is_some();
            if !number_of(&mut rule, property).map_or(has_a_reference, |slot| slot.is_some()) {
                return Err(Invalid::new("", format_args!("expands {named}, which the rule {name:?} does not set")));
            }
            Ok((vec![Owner::Rule(rule.name)], property))
        }
        _ => Err(malformed()),
    }
}

fn number_of(rule: &mut FlexRule, property: Property) -> Option<&mut Option<f64>> {
    match property {
        Property::MinDistance => Some(&mut rule.min_distance),
        Property::MaxDistance => Some(&mut rule.max_distance),
        Property::MinCount => Some(&mut rule.min_count),
        Property::MaxCount => Some(&mut rule.max_count),
        Property::MaxLatency => Some(&mut rule.max_latency),
        Property::MinPlayers | Property::MaxPlayers | Property::ReferenceValue => None,
    }
}

//! FlexMatch's own terms: the types of rule, what expansions change, and the ways to sum a party up.

use crate::wire::internal::FlexRule;
use crate::wire::read_choice;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Owner {
    Rule(String),
    Team(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Property {
    MinPlayers,
    MaxPlayers,
    MinDistance,
    MaxDistance,
    MinCount,
    MaxCount,
    MaxLatency,
    ReferenceValue,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RuleType {
    Distance,
    Comparison,
    Collection,
    BatchDistance,
    Latency,
    AbsoluteSort,
    DistanceSort,
    Compound,
}

const PARTY_AGGREGATIONS: [(&str, Option<&str>); 5] = [
    ("avg", Some("mean")),
    ("min", Some("min")),
    ("max", Some("max")),
    ("union", Some("union")),
    ("intersection", Some("intersection")),
];

pub fn party_aggregation(rule: &FlexRule) -> Result<Option<&'static str>, String> {
    read_choice("partyAggregation", &rule.party_aggregation, &PARTY_AGGREGATIONS).map_err(|invalid| invalid.to_string())
}

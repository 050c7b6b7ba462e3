//! The rules `collection` and `batchDistance`.

use serde_json::json;

use super::RuleSet;
use super::attributes::Type;
use super::comparison::{counted, is_an_expression, nobody};
use super::condition::{Condition, Measure};
use super::expansion::RuleVersion;
use super::expression::Operand;
use crate::model::Over;
use crate::wire::internal::FlexRule;

impl RuleSet<'_> {
    pub(super) fn collection(
        &self,
        measured: &Operand,
        RuleVersion { rule, reference }: &RuleVersion,
        of_party: Option<&'static str>,
    ) -> Result<Condition, String> {
        let Operand::Players(players, Some(kind)) = measured else {
            return Err("its measurements must be players' attributes or ids".into());
        };
        if rule.min_count.is_none() && rule.max_count.is_none() {
            return Err("it needs minCount or maxCount".into());
        }
        let item = if *kind == Type::Number { Type::Number } else { Type::Text };
        let fixed = |kind: Type| kind.read(reference).filter(|_| !is_an_expression(reference));
        let measure = match rule.operation.trim().to_ascii_lowercase().as_str() {
            "intersection" if reference.is_null() => players.of_kind("common"),
            "intersection" => return Err("an intersection takes no referenceValue".into()),
            "contains" => {
                counted(players, json!({"oneOf": [fixed(item).ok_or("contains needs one fixed referenceValue")?]}))
            }
            "reference_intersection_count" if let Some(list) = fixed(Type::List) => {
                return match (rule.min_count, rule.max_count) {
                    (Some(1.0), None) => Ok(nobody(players, json!({"noneOf": list}))),
                    (None | Some(0.0), Some(0.0)) => Ok(nobody(players, json!({"oneOf": list}))),
                    _ => Err("against a fixed list, only a minCount of 1 or a maxCount of 0 can be kept".into()),
                };
            }
            "reference_intersection_count" => {
                let among = match self.operand(reference.as_str().ok_or("it needs a referenceValue")?, of_party)? {
                    Operand::Common(common) if common.over == Over::Match => common,
                    Operand::Players(others, Some(_)) if others.over == Over::Match => others.of_kind("distinct"),
                    _ => return Err("its referenceValue must be one list of values; flatten the teams".into()),
                };
                Measure { among: Some(Box::new(among)), ..players.of_kind("distinct").over(Over::EachPlayer) }
            }
            other => {
                return Err(format!(
                    "its operation is {other:.64?}, and must be intersection, contains or reference_intersection_count"
                ));
            }
        };
        Ok(Condition::between(measure, rule.min_count, rule.max_count))
    }

    /// It compares tickets, so a party has one number.
    pub(super) fn batch_distance(&self, rule: &FlexRule, of_party: Option<&'static str>) -> Result<Condition, String> {
        let players = Measure { attribute: rule.batch_attribute.clone(), ..Measure::default() };
        match (self.attributes.type_of(&rule.batch_attribute)?, rule.max_distance) {
            (Type::Number, Some(most)) => {
                let spread = Measure { of_party, ..players.of_kind("spread") };
                Ok(Condition::between(spread, None, Some(most)))
            }
            (Type::Number, None) => Err("it needs maxDistance, as its batchAttribute is a number".into()),
            (Type::Text, _) => Ok(Condition::between(players.of_kind("distinct"), None, Some(1.0))),
            _ => Err("its batchAttribute must be a number or a string".into()),
        }
    }
}

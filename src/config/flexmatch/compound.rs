//! The rule `compound`, which replaces the rules that its statement names.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::RuleSet;
use super::syntax::Term;
use super::vocabulary::RuleType;
use crate::model::{Invalid, limits};

impl RuleSet<'_> {
    pub(super) fn named_in_compounds(&self) -> Result<BTreeSet<String>, Invalid> {
        let mut names = BTreeSet::new();
        for (index, rule) in self.file.rules.iter().enumerate() {
            if self.type_of(index)? != RuleType::Compound {
                continue;
            }
            let statement = Term::parse(&rule.statement).map_err(|why| self.refusal(index, why))?;
            let mut terms = vec![&statement];
            while let Some(term) = terms.pop() {
                names.extend(term.arguments.is_empty().then(|| term.name.to_owned()));
                terms.extend(&term.arguments);
            }
        }
        Ok(names)
    }

    pub(super) fn compound(&self, index: usize, enclosing: &mut Vec<usize>) -> Result<Json, Invalid> {
        if enclosing.contains(&index) || enclosing.len() >= limits::CONSTRAINT_DEPTH {
            return Err(self.refusal(index, "its statement comes back to it, or is nested too deep"));
        }
        let rule = &self.file.rules[index];
        let statement = Term::parse(&rule.statement).map_err(|why| self.refusal(index, why))?;
        enclosing.push(index);
        let inner = self.statement(&statement, index, enclosing)?;
        enclosing.pop();
        let inner = if inner.get("name").is_some() { json!({"all": [inner]}) } else { inner };
        let mut named = json!({"name": rule.name});
        for (key, value) in inner.as_object().into_iter().flatten() {
            named[key] = value.clone();
        }
        Ok(named)
    }

    fn statement(&self, term: &Term, index: usize, enclosing: &mut Vec<usize>) -> Result<Json, Invalid> {
        if term.arguments.is_empty() {
            let named = self.file.rules.iter().position(|rule| rule.name == term.name);
            let named =
                named.ok_or_else(|| self.refusal(index, format_args!("there is no rule {:.64?}", term.name)))?;
            return self.constraint(named, enclosing);
        }
        let (mut parts, mut size) = (Vec::new(), 0);
        for argument in &term.arguments {
            let part = self.statement(argument, index, enclosing)?;
            // Compounds of compounds grow exponentially, so this cannot wait for the check of the settings.
            size += constraints_in(&part);
            if size > limits::CONSTRAINTS {
                return Err(self.refusal(index, format_args!("it comes to over {} constraints", limits::CONSTRAINTS)));
            }
            parts.push(part);
        }
        match (term.name.to_ascii_lowercase().as_str(), &parts[..]) {
            ("and", _) => Ok(joined("all", parts)),
            ("or", _) => Ok(joined("any", parts)),
            ("not", [part]) => Ok(json!({"not": part})),
            ("xor", [a, b]) => Ok(json!({"any": [{"all": [a, {"not": b}]}, {"all": [b, {"not": a}]}]})),
            _ => Err(self.refusal(index, "its statement can hold and, or, not of one rule, and xor of two")),
        }
    }
}

/// A part of the same form that has no name gives up its own parts, which saves a level.
fn joined(form: &str, parts: Vec<Json>) -> Json {
    let mut flat = Vec::new();
    for part in parts {
        match part[form].as_array() {
            Some(inner) if part.get("name").is_none() => flat.extend(inner.iter().cloned()),
            _ => flat.push(part),
        }
    }
    json!({form: flat})
}

fn constraints_in(constraint: &Json) -> usize {
    let listed = ["all", "any"].into_iter().filter_map(|form| constraint[form].as_array()).flatten();
    1 + listed.chain(constraint.get("not")).map(constraints_in).sum::<usize>()
}

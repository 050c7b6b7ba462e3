//! Turning a FlexMatch rule set into a pool's settings. What cannot keep its meaning is refused by name.

mod attributes;
mod collection;
mod comparison;
mod compound;
mod condition;
mod expansion;
mod expression;
mod latency;
mod preferences;
mod rules;
mod syntax;
mod teams;
mod vocabulary;

use serde_json::{Map, Value as Json, json};

use self::attributes::Attributes;
use self::expansion::Expansions;
use self::teams::Teams;
use super::{FileError, TextFile};
use crate::model::{Invalid, RelaxBy, Within, check_size, limits};
use crate::settings::settings_from_wire;
use crate::wire::internal::{FlexAlgorithm, FlexRuleSet};
use crate::wire::{Document, read_choice};

/// A rule set as a pool's settings.
#[derive(Debug)]
pub struct ImportedPool {
    /// As they stand in a config.
    pub settings: Json,
    /// Where the pool will behave otherwise, though it allows the same matches.
    pub notices: Vec<String>,
}

/// What a rule set declares, which its rules refer to.
struct RuleSet<'a> {
    file: &'a FlexRuleSet,
    algorithm: FlexAlgorithm,
    /// FlexMatch's `newest` is what `own` comes to in a constraint.
    clock: RelaxBy,
    attributes: Attributes,
    teams: Teams,
    expansions: Expansions,
}

/// The settings so far.
#[derive(Default)]
struct Translation {
    settings: Map<String, Json>,
    /// Each with the path in the rule set that it comes from.
    constraints: Vec<(String, Json)>,
    notices: Vec<String>,
}

pub fn import_flexmatch(source: &TextFile) -> Result<ImportedPool, FileError> {
    let mut document = source.document()?;
    let had_joined_expansions = document.part_joined_items("expansions");
    document.drop_equal_repeats();
    let file = document.read().map_err(|error| source.json_error(error))?;
    let mut pool = translate(&file).map_err(|invalid| source.json_error(document.locate(invalid)))?;
    if had_joined_expansions {
        pool.notices
            .push("an expansion has several targets, of which FlexMatch may heed only one; all are kept".into());
    }
    Ok(pool)
}

fn translate(file: &FlexRuleSet) -> Result<ImportedPool, Invalid> {
    let set = RuleSet::new(file)?;
    let mut translation = Translation::default();
    set.add_teams(&mut translation)?;
    if set.clock == RelaxBy::Oldest {
        translation.set("relaxBy", json!("oldest"));
    }
    set.attributes.add_defaults(&mut translation);
    set.add_latency(&mut translation)?;
    set.add_rules(&mut translation)?;
    set.add_preferences(&mut translation)?;
    translation.finish()
}

impl<'a> RuleSet<'a> {
    fn new(file: &'a FlexRuleSet) -> Result<Self, Invalid> {
        if file.rule_language_version.parse() != Ok(1.0) {
            return Err(Invalid::new("ruleLanguageVersion", r#"must be "1.0", as it is in a FlexMatch rule set"#));
        }
        check_size("rules", file.rules.len(), limits::CONSTRAINTS, "rules")?;
        for (index, rule) in file.rules.iter().enumerate() {
            if rule.name.is_empty() || file.rules[..index].iter().any(|earlier| earlier.name == rule.name) {
                return Err(Invalid::new("name", "must be given, and be no other rule's")).within_item("rules", index);
            }
        }
        let algorithm = file.algorithm.clone().unwrap_or_default();
        let clocks = [("newest", RelaxBy::Own), ("oldest", RelaxBy::Oldest)];
        let teams = Teams::new(&file.teams)?;
        Ok(Self {
            clock: read_choice("algorithm.expansionAgeSelection", &algorithm.expansion_age_selection, &clocks)?,
            attributes: Attributes::new(&file.player_attributes)?,
            expansions: Expansions::new(file, &teams)?,
            file,
            algorithm,
            teams,
        })
    }
}

impl Translation {
    fn set(&mut self, key: &str, value: Json) {
        self.settings.insert(key.to_owned(), value);
    }

    /// Checks the settings as a server would. A constraint's fault is laid at the rule that it comes from.
    fn finish(mut self) -> Result<ImportedPool, Invalid> {
        if !self.constraints.is_empty() {
            self.set("constraints", self.constraints.iter().map(|(_, constraint)| constraint.clone()).collect());
        }
        let settings = crate::wire::whole_numbers(Json::Object(self.settings));
        let text = settings.to_string();
        let wire = Document::parse(&text, 1).and_then(|document| document.map(|json| json.read()).transpose());
        let checked =
            wire.map_err(|error| error.invalid).and_then(|wire| settings_from_wire(&wire.unwrap_or_default()));
        let Err(invalid) = checked else { return Ok(ImportedPool { settings, notices: self.notices }) };
        for (index, (origin, constraint)) in self.constraints.iter().enumerate() {
            if invalid.path.starts_with(&format!("constraints[{index}]")) {
                let name = &constraint["name"];
                return Err(Invalid::new(origin, format_args!("{name} cannot be imported: {}", invalid.problem)));
            }
        }
        Err(Invalid::new("", format_args!("comes to settings that cannot work: {invalid}")))
    }
}

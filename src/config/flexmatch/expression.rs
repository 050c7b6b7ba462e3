//! What a property expression, such as `avg(teams[*].players.attributes[skill])`, stands for.

use super::RuleSet;
use super::attributes::Type;
use super::condition::Measure;
use super::syntax::{Term, step};
use crate::model::Over;

/// FlexMatch's functions of numbers, each with the measure that it is.
const FUNCTIONS: [(&str, &str); 5] =
    [("min", "min"), ("max", "max"), ("avg", "mean"), ("median", "median"), ("sum", "sum")];

#[derive(Debug, Clone, PartialEq)]
pub enum Operand {
    Number(f64),
    /// One number.
    Measured(Measure),
    /// A value for each player. Over `eachTeam` they are a list for each team. The type is `None` for the players themselves.
    Players(Measure, Option<Type>),
    /// Numbers of two teams or more, whose names these are.
    Teams(Pick, Measure, Vec<String>),
    /// The values that all of some players have.
    Common(Measure),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    Each,
    Lowest,
    Highest,
}

impl Measure {
    pub fn of_kind(&self, kind: &'static str) -> Self {
        Self { kind, ..self.clone() }
    }

    pub fn over(&self, over: Over) -> Self {
        Self { over, ..self.clone() }
    }

    pub fn of_team(&self, team: &str) -> Self {
        Self { teams: vec![team.to_owned()], ..self.over(Over::Match) }
    }
}

impl RuleSet<'_> {
    /// `of_party` is what the rule makes of a party's attributes.
    pub(super) fn operand(&self, text: &str, of_party: Option<&'static str>) -> Result<Operand, String> {
        self.evaluate(&Term::parse(text)?, of_party)
    }

    pub(super) fn measure(&self, kind: &'static str, attribute: &str, teams: Vec<String>) -> Measure {
        let teams = if teams.len() == self.teams.0.len() { Vec::new() } else { teams };
        Measure { kind, attribute: attribute.to_owned(), teams, ..Measure::default() }
    }

    pub(super) fn teams_of(&self, measure: &Measure) -> Vec<String> {
        let all = || self.teams.0.iter().map(|team| team.name.clone()).collect();
        if measure.teams.is_empty() { all() } else { measure.teams.clone() }
    }

    fn evaluate(&self, term: &Term, of_party: Option<&'static str>) -> Result<Operand, String> {
        let argument = match &term.arguments[..] {
            [] => return self.players(term.name, of_party),
            [argument] => self.evaluate(argument, of_party)?,
            _ => return Err(format!("{:.64} takes one argument", term.name)),
        };
        let name = term.name.to_ascii_lowercase();
        let of_numbers = FUNCTIONS.iter().find(|(function, _)| *function == name).map(|(_, kind)| *kind);
        match (name.as_str(), of_numbers, argument) {
            ("stddev", ..) => Err("there is no measure for stddev; bound the spread, or use a rules module".into()),
            ("flatten", _, Operand::Players(players, kind))
                if players.over == Over::EachTeam || kind != Some(Type::List) =>
            {
                Ok(Operand::Players(players.over(Over::Match), kind))
            }
            // With one team, or one that is named, FlexMatch's lists may have a level that these do not.
            ("flatten", _, Operand::Players(players, kind)) if self.teams_of(&players).len() == 1 => {
                Ok(Operand::Players(players, kind))
            }
            ("flatten", _, numbers @ (Operand::Teams(Pick::Each, ..) | Operand::Measured(_))) => Ok(numbers),
            ("count", _, Operand::Players(players, kind)) if !matches!(kind, Some(Type::List | Type::Map)) => {
                Ok(self.reduced(Measure { attribute: String::new(), of_party: None, ..players.of_kind("count") }))
            }
            ("count", _, Operand::Common(common)) => Ok(self.reduced(common)),
            ("set_intersection", _, Operand::Players(players, Some(Type::List))) => {
                Ok(Operand::Common(players.of_kind("common")))
            }
            ("set_intersection", _, Operand::Players(players, Some(Type::Text | Type::Number))) => {
                self.common_to_teams(&Measure { of_party: None, ..players }).map(Operand::Common)
            }
            (_, Some(kind), Operand::Players(players, Some(Type::Number))) => Ok(self.reduced(players.of_kind(kind))),
            (_, Some(_), Operand::Measured(number)) => Ok(Operand::Measured(number)),
            (_, Some(kind), Operand::Teams(Pick::Each, measure, teams)) => match (kind, measure.kind) {
                ("min", "min") | ("max", "max") | ("sum", "sum" | "count") => {
                    Ok(Operand::Measured(measure.over(Over::Match)))
                }
                ("mean", "mean") if self.have_one_size(&teams) => Ok(Operand::Measured(measure.over(Over::Match))),
                ("min", _) => Ok(Operand::Teams(Pick::Lowest, measure, teams)),
                ("max", _) => Ok(Operand::Teams(Pick::Highest, measure, teams)),
                (_, inner) => Err(format!("there is no measure for the {name} of each team's {inner}")),
            },
            _ => Err(format!("there is no measure for {name:.64} of what it is given there")),
        }
    }

    /// Where each player has one value, each team is a list, and the intersection is of those lists.
    fn common_to_teams(&self, players: &Measure) -> Result<Measure, String> {
        let distinct = players.of_kind("distinct");
        match &self.teams_of(players)[..] {
            [_] => Ok(distinct.over(Over::Match)),
            _ if players.over == Over::Match => Ok(players.of_kind("common")),
            [first, second] => {
                Ok(Measure { among: Some(Box::new(distinct.of_team(second))), ..distinct.of_team(first) })
            }
            _ => Err("there is no measure for the values that three teams or more all have; write a rule for each two"
                .into()),
        }
    }

    fn reduced(&self, measure: Measure) -> Operand {
        if measure.over != Over::EachTeam {
            return Operand::Measured(measure);
        }
        let teams = self.teams_of(&measure);
        Operand::Teams(Pick::Each, measure, teams)
    }

    /// Reads a path such as `teams[red].players.attributes[skill]`.
    fn players(&self, path: &str, of_party: Option<&'static str>) -> Result<Operand, String> {
        let unknown = || format!("{path:.200?} is not like teams[red].players.attributes[skill]");
        let ("teams", Some(selector), rest) = step(path) else { return Err(unknown()) };
        let teams = self.teams.picked_by(selector)?;
        let (attribute, kind) = match step(rest) {
            ("players", None | Some("*"), "") => (String::new(), None),
            ("players", Some(id), "") if id.eq_ignore_ascii_case("playerId") => {
                ("$playerId".to_owned(), Some(Type::Text))
            }
            ("players", None | Some("*"), rest) => match step(rest) {
                ("attributes" | "playerAttributes", Some(name), key) => {
                    match (self.attributes.type_of(name)?, step(key)) {
                        (kind, ("", None, "")) => (name.to_owned(), Some(kind)),
                        (Type::Map, ("", Some(key), "")) => (format!("{name}.{key}"), Some(Type::Number)),
                        _ => return Err(unknown()),
                    }
                }
                _ => return Err(unknown()),
            },
            _ => return Err(unknown()),
        };
        let suits = |rule: &&str| match *rule {
            "union" | "intersection" => matches!(kind, Some(Type::List | Type::Map)),
            _ => kind == Some(Type::Number),
        };
        let over = if teams.len() > 1 { Over::EachTeam } else { Over::Match };
        Ok(Operand::Players(
            Measure { over, of_party: of_party.filter(suits), ..self.measure("", &attribute, teams) },
            kind,
        ))
    }
}

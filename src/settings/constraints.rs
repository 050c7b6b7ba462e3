//! A pool's constraints on the wire.

use std::time::Duration;

use compact_str::format_compact;
use prost_types::value::Kind;

use crate::model::{
    BUILT_IN_ATTRIBUTES, Bound, ConstraintSet, Form, Invalid, LATENCY, MatchConstraint, Measure, MeasureKind, OfParty,
    Over, Reads, Requirement, Rule, TeamShape, Within, check_name, check_number, check_size, limits, seconds,
};
use crate::wire::{Document, choice_from_wire, nearest, read_choice, requirement_from_wire, v1, value_to_json};

struct Reader<'a> {
    teams: &'a [TeamShape],
    constraints: ConstraintSet,
    /// Constraints and their steps so far.
    count: usize,
}

/// Where a constraint stands among others.
#[derive(Clone, Copy)]
struct Nesting {
    depth: usize,
    is_negated: bool,
}

pub fn constraints_from_wire(wire: &[v1::Constraint], teams: &[TeamShape]) -> Result<ConstraintSet, Invalid> {
    let mut reader = Reader { teams, constraints: ConstraintSet::default(), count: 0 };
    for (index, constraint) in wire.iter().enumerate() {
        let rule =
            reader.rule(constraint, Nesting { depth: 1, is_negated: false }).within_item("constraints", index)?;
        reader.constraints.list.push(MatchConstraint {
            path: format_compact!("constraints[{index}]"),
            name: constraint.name.as_str().into(),
            rule,
            follows_the_oldest: false,
        });
    }
    check_size("constraints", reader.count, limits::CONSTRAINTS, "constraints, with nested ones and steps")?;
    check_size("constraints", reader.constraints.measures.len(), limits::MEASURES, "different measures")?;
    Ok(reader.constraints)
}

impl Reader<'_> {
    fn rule(&mut self, wire: &v1::Constraint, nesting: Nesting) -> Result<Rule, Invalid> {
        check_size("", nesting.depth, limits::CONSTRAINT_DEPTH, "levels of nesting")?;
        check_size("name", wire.name.len(), limits::NAME_BYTES, "bytes")?;
        self.count += 1 + wire.relax.len();
        let mut versions = vec![(Duration::ZERO, self.first_version(wire, nesting)?)];
        for (index, step) in wire.relax.iter().enumerate() {
            let version = self.later_version(step, &versions[index], nesting).within_item("relax", index)?;
            versions.push(version);
        }
        Ok(if versions.len() == 1 { versions.remove(0).1 } else { Rule::Staged(versions) })
    }

    fn first_version(&mut self, wire: &v1::Constraint, nesting: Nesting) -> Result<Rule, Invalid> {
        let stated = v1::Measure {
            measure: wire.measure.clone(),
            attribute: wire.attribute.clone(),
            r#where: wire.r#where.clone(),
            over: wire.over.clone(),
            team: wire.team.clone(),
            of_party: wire.of_party.clone(),
            plus: 0.0,
        };
        let measures =
            stated != v1::Measure::default() || wire.among.is_some() || wire.min.is_some() || wire.max.is_some();
        let forms = [
            ("measure", measures),
            ("all", !wire.all.is_empty()),
            ("any", !wire.any.is_empty()),
            ("not", wire.not.is_some()),
        ];
        let mut given = forms.into_iter().filter(|(_, is_given)| *is_given).map(|(name, _)| name);
        let inner = Nesting { depth: nesting.depth + 1, ..nesting };
        match (given.next(), given.next(), &wire.not) {
            (None, ..) => Err(Invalid::new("", "needs a measure, or one of all, any and not with a constraint in it")),
            (Some(first), Some(second), _) => Err(Invalid::new(
                second,
                format_args!("cannot be given with {first} or its keys; write two constraints"),
            )),
            (_, _, Some(negated)) => {
                Ok(Rule::Not(Box::new(self.rule(negated, Nesting { is_negated: true, ..inner }).within("not")?)))
            }
            (Some("all"), ..) => self.rules("all", &wire.all, inner).map(Rule::All),
            (Some("any"), ..) => self.rules("any", &wire.any, inner).map(Rule::Any),
            _ => {
                let mut measure = self.measure(&stated)?;
                measure.among =
                    wire.among.as_ref().map(|among| self.among(among, &measure)).transpose().within("among")?;
                let measure = self.constraints.place_of(measure);
                self.within(measure, [&wire.min, &wire.max], [None, None])
            }
        }
    }

    fn rules(&mut self, field: &str, wire: &[v1::Constraint], nesting: Nesting) -> Result<Vec<Rule>, Invalid> {
        wire.iter().enumerate().map(|(index, inner)| self.rule(inner, nesting).within_item(field, index)).collect()
    }

    fn later_version(
        &mut self,
        step: &v1::ConstraintRelaxation,
        (earlier_start, earlier): &(Duration, Rule),
        nesting: Nesting,
    ) -> Result<(Duration, Rule), Invalid> {
        let start = seconds("afterSeconds", step.after_seconds)?;
        if start <= *earlier_start {
            return Err(Invalid::new(
                "afterSeconds",
                format_args!("must be later than {} seconds", earlier_start.as_secs_f64()),
            ));
        }
        let has_bounds = step.min.is_some() || step.max.is_some();
        let rule = match earlier {
            _ if *earlier == Rule::ALWAYS => return Err(Invalid::new("", "comes after the constraint is dropped")),
            _ if step.drop && has_bounds => return Err(Invalid::new("drop", "cannot be given with min or max")),
            _ if step.drop && nesting.is_negated => {
                return Err(Invalid::new("drop", "is under a not, which would then never hold; drop the not itself"));
            }
            _ if step.drop => Rule::ALWAYS,
            Rule::Within { measure, min, max } if has_bounds => {
                self.within(*measure, [&step.min, &step.max], [*min, *max])?
            }
            Rule::Within { .. } => return Err(Invalid::new("", "needs min, max or drop")),
            _ => return Err(Invalid::new("", "can only drop an all, an any or a not; relax the bounds inside it")),
        };
        Ok((start, rule))
    }

    /// A measure between the stated bounds, or the earlier ones where none is stated.
    fn within(
        &mut self,
        measure: usize,
        stated: [&Option<prost_types::Value>; 2],
        earlier: [Option<Bound>; 2],
    ) -> Result<Rule, Invalid> {
        let min = self.bound(stated[0], measure).within("min")?.or(earlier[0]);
        let max = self.bound(stated[1], measure).within("max")?.or(earlier[1]);
        match (min, max) {
            (None, None) => Err(Invalid::new("", "needs min, max or both")),
            (Some(min), Some(max)) if min.measure == max.measure && min.plus > max.plus => Err(Invalid::new(
                "min",
                format_args!("is {}, above max {}; no match can meet that", min.plus, max.plus),
            )),
            _ => Ok(Rule::Within { measure, min, max }),
        }
    }

    fn bound(&mut self, wire: &Option<prost_types::Value>, subject: usize) -> Result<Option<Bound>, Invalid> {
        let Some(value) = wire else { return Ok(None) };
        let bound = match &value.kind {
            None | Some(Kind::NullValue(_)) => return Ok(None),
            Some(Kind::NumberValue(number)) => Bound::number(*number),
            Some(Kind::StringValue(text)) if let Ok(number) = text.trim().parse() => Bound::number(number),
            Some(Kind::StructValue(_)) => {
                let text = value_to_json(value).to_string();
                let stated =
                    Document::parse(&text, 1).and_then(|document| document.map(|json| json.read()).transpose());
                let stated: v1::Measure = stated.map_err(|error| error.invalid)?.unwrap_or_default();
                let (measure, subject) = (self.measure(&stated)?, &self.constraints.measures[subject]);
                let is_paired = subject.over == Over::EachTeam && subject.teams == measure.teams;
                if measure.over == Over::EachPlayer || measure.over == Over::EachTeam && !is_paired {
                    return Err(Invalid::new(
                        "over",
                        "gives many values; a bound needs one, or one for each of the same teams",
                    ));
                }
                Bound { measure: Some(self.constraints.place_of(measure)), plus: stated.plus }
            }
            _ => {
                return Err(Invalid::new(
                    "",
                    r#"must be a number, or a measure such as {"measure": "count", "plus": 1}"#,
                ));
            }
        };
        check_number("", bound.plus)?;
        Ok(Some(bound))
    }

    fn among(&mut self, wire: &v1::Measure, subject: &Measure) -> Result<usize, Invalid> {
        let among = self.measure(wire)?;
        if subject.kind != MeasureKind::Distinct {
            return Err(Invalid::new("", "goes only with the measure distinct"));
        }
        if !matches!(among.kind, MeasureKind::Distinct | MeasureKind::Common)
            || among.over != Over::Match
            || wire.plus != 0.0
        {
            return Err(Invalid::new("", "must be a distinct or a common over the match, with no plus"));
        }
        Ok(self.constraints.place_of(among))
    }

    fn measure(&self, wire: &v1::Measure) -> Result<Measure, Invalid> {
        let kinds = MeasureKind::ALL.map(|(kind, name, _)| (name, Some(kind)));
        let Some(kind) = read_choice("measure", &wire.measure, &kinds)? else {
            return Err(Invalid::new(
                "measure",
                format_args!("is missing; it must be one of {:?}", kinds.map(|(name, _)| name)),
            ));
        };
        if wire.attribute.is_empty() && kind.reads() != Reads::Presence {
            return Err(Invalid::new("attribute", format_args!("is missing; a {} needs one", kind.name())));
        }
        if wire.attribute == LATENCY {
            return latency_measure(wire, kind);
        }
        check_attribute(&wire.attribute, kind.reads() == Reads::Number)?;
        let (over, of_party) =
            (choice_from_wire::<Over>("over", &wire.over)?, choice_from_wire::<OfParty>("ofParty", &wire.of_party)?);
        if of_party != OfParty::Own && wire.attribute.is_empty() {
            return Err(Invalid::new("ofParty", "needs an attribute to take the party's value of"));
        }
        if matches!(of_party, OfParty::Union | OfParty::Intersection) && kind.reads() == Reads::Number {
            let problem = format_args!("gives a list, and a {} needs a number; use mean, min or max", kind.name());
            return Err(Invalid::new("ofParty", problem));
        }
        let teams = self.picked_teams(&wire.team).within("team")?;
        let picked = if teams.is_empty() { self.teams.len() } else { teams.len() };
        match over {
            Over::EachTeam if picked == 0 => {
                return Err(Invalid::new("over", "is eachTeam, and the pool has no teams"));
            }
            Over::TeamGap if picked < 2 => {
                return Err(Invalid::new("over", "is teamGap, which needs two teams or more"));
            }
            _ => {}
        }
        let filter = wire.r#where.as_ref().map(filter_from_wire).transpose().within("where")?;
        Ok(Measure { kind, attribute: wire.attribute.as_str().into(), filter, over, teams, among: None, of_party })
    }

    /// A name picks one team, or all that were numbered from it. None are listed if that is all of them.
    fn picked_teams(&self, names: &[String]) -> Result<Vec<usize>, Invalid> {
        let mut picked = Vec::new();
        for name in names {
            let is_numbered = |team: &TeamShape| {
                team.name.rsplit_once('-').is_some_and(|(stem, number)| stem == name && number.parse::<u8>().is_ok())
            };
            let named: Vec<_> = match self.teams.iter().position(|team| team.name == name) {
                Some(team) => vec![team],
                None => (0..self.teams.len()).filter(|team| is_numbered(&self.teams[*team])).collect(),
            };
            if named.is_empty() {
                let known: Vec<_> = self.teams.iter().map(|team| &team.name).take(32).collect();
                return Err(Invalid::new("", format_args!("names {name:.64?}; the pool's teams are {known:?}")));
            }
            picked.extend(named);
        }
        picked.sort_unstable();
        picked.dedup();
        Ok(if picked.len() == self.teams.len() { Vec::new() } else { picked })
    }
}

/// A player's latency depends on the region, which the whole match decides.
fn latency_measure(wire: &v1::Measure, kind: MeasureKind) -> Result<Measure, Invalid> {
    let is_plain = wire.r#where.is_none() && wire.team.is_empty() && wire.of_party.is_empty();
    if kind != MeasureKind::Max || !is_plain || choice_from_wire::<Over>("over", &wire.over)? != Over::Match {
        return Err(Invalid::new("attribute", format_args!("is {LATENCY}, which has only a max, of the whole match")));
    }
    Ok(Measure { kind, attribute: LATENCY.into(), ..Measure::default() })
}

fn filter_from_wire(wire: &v1::Requirement) -> Result<Requirement, Invalid> {
    fn check(filter: &Requirement) -> Result<(), Invalid> {
        match &filter.form {
            _ if !filter.relax.is_empty() => {
                Err(Invalid::new("relax", "does not apply here; relax the constraint's bounds"))
            }
            Form::Within(_) | Form::Shared => {
                Err(Invalid::new("", "tests one player, so it needs oneOf, noneOf, min, max or any"))
            }
            Form::Any(nested) if nested.is_empty() => {
                Err(Invalid::new("", "is empty; give it an attribute and a test"))
            }
            Form::Any(nested) => {
                nested.iter().enumerate().try_for_each(|(index, one)| check(one).within_item("any", index))
            }
            form => check_attribute(&filter.attribute, matches!(form, Form::Range { .. })),
        }
    }
    let filter = requirement_from_wire(wire)?;
    filter.check()?;
    check(&filter)?;
    Ok(filter)
}

fn check_attribute(name: &str, needs_a_number: bool) -> Result<(), Invalid> {
    if name.is_empty() {
        return Ok(());
    }
    check_name("attribute", name)?;
    if name == LATENCY {
        return Err(Invalid::new("attribute", format_args!("is {LATENCY}, which can only be measured")));
    }
    let is_built_in = BUILT_IN_ATTRIBUTES.contains(&name);
    if name.starts_with('$') && !is_built_in {
        let advice =
            nearest(name, BUILT_IN_ATTRIBUTES).map(|near| format!("; did you mean {near}?")).unwrap_or_default();
        return Err(Invalid::new(
            "attribute",
            format_args!("is {name:?}, and the built-in ones are {BUILT_IN_ATTRIBUTES:?}{advice}"),
        ));
    }
    if is_built_in && needs_a_number && name != crate::model::PARTY_SIZE {
        return Err(Invalid::new("attribute", format_args!("is {name}, which holds no number")));
    }
    Ok(())
}

//! Under random constraints, the engine finds a match exactly when brute force does.

use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::select;

use super::completeness::{assert_explanations_are_right, assert_no_match_waits, entrants};
use super::games::{Game, arrivals, game};
use super::oracle::Oracle;
use crate::engine::check_constraints;
use crate::engine::testing::*;
use crate::model::{
    Attributes, Bound, ConstraintSet, Entry, Form, LATENCY, MatchConstraint, Measure, MeasureKind, OfParty, Over,
    PartyRule, PoolSettings, Reads, Requirement, Rule, Scalar, ShortMatchTeams, Value,
};

/// A measure, before it is fitted to a pool's teams.
#[derive(Debug, Clone)]
struct Drawn {
    kind: MeasureKind,
    attribute: usize,
    filter: Option<usize>,
    over: Over,
    team: Option<usize>,
    of_party: Option<usize>,
    is_among_the_common: bool,
}

#[derive(Debug, Clone)]
enum Tree {
    /// A measure, whether its bound is a lower one, a number, and another measure that the number is added to.
    Bounded(Drawn, bool, u8, Option<Drawn>),
    All(Vec<Tree>),
    Any(Vec<Tree>),
    Not(Box<Tree>),
    /// The second takes over after so many seconds, or else the first is dropped.
    Staged(Box<Tree>, u64, Option<Box<Tree>>),
}

#[derive(Debug, Clone)]
struct Constrained {
    game: Game,
    trees: Vec<Tree>,
    short_match_teams: ShortMatchTeams,
    has_defaults: bool,
    steps_its_size: bool,
}

fn drawn() -> impl Strategy<Value = Drawn> {
    let kinds = select(MeasureKind::ALL.map(|(kind, ..)| kind).to_vec());
    let kinds = prop_oneof![3 => kinds, 1 => Just(MeasureKind::Count)];
    let scopes = select(vec![Over::Match, Over::Match, Over::EachTeam, Over::TeamGap, Over::EachPlayer]);
    let sometimes = |chance| prop::option::weighted(chance, 0..3_usize);
    (kinds, 0..3_usize, sometimes(0.35), scopes, sometimes(0.3), sometimes(0.15), prop::bool::weighted(0.3)).prop_map(
        |(kind, attribute, filter, over, team, of_party, is_among_the_common)| Drawn {
            kind,
            attribute,
            filter,
            over,
            team,
            of_party,
            is_among_the_common,
        },
    )
}

fn tree() -> impl Strategy<Value = Tree> {
    let bounded = (drawn(), any::<bool>(), 0..12_u8, prop::option::weighted(0.25, drawn()));
    let leaf = bounded.prop_map(|(measure, is_min, number, other)| Tree::Bounded(measure, is_min, number, other));
    leaf.prop_recursive(2, 4, 2, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 2).prop_map(Tree::All),
            prop::collection::vec(inner.clone(), 2).prop_map(Tree::Any),
            inner.clone().prop_map(|tree| Tree::Not(Box::new(tree))),
            (inner.clone(), 1..40_u64, prop::option::of(inner)).prop_map(|(first, after, later)| Tree::Staged(
                Box::new(first),
                after,
                later.map(Box::new)
            )),
        ]
    })
}

fn constrained() -> impl Strategy<Value = Constrained> {
    let shapes = select(vec![ShortMatchTeams::Spread, ShortMatchTeams::Filled, ShortMatchTeams::Uneven]);
    (game(), prop::collection::vec(tree(), 1..3), shapes, any::<[bool; 2]>()).prop_map(
        |(game, trees, short_match_teams, [has_defaults, steps_its_size])| Constrained {
            game: game.eased(),
            trees,
            short_match_teams,
            has_defaults,
            steps_its_size,
        },
    )
}

impl Drawn {
    fn fitted(&self, teams: usize, rules: &mut ConstraintSet) -> Measure {
        let reads = self.kind.reads();
        if self.kind == MeasureKind::Max && self.is_among_the_common {
            return Measure { kind: self.kind, attribute: LATENCY.into(), ..Measure::default() };
        }
        let attribute = match reads {
            Reads::Presence => ["", "", "level"],
            Reads::Number => ["skill", "level", "$partySize"],
            Reads::Values | Reads::ValuesOrNone => ["maps", "platform", "level"],
        }[self.attribute];
        let console = vec![Scalar::Text("console".into())];
        let filters = [
            Requirement::new("platform", Form::OneOf(console.clone())),
            Requirement::new("platform", Form::NoneOf(console)),
            Requirement::new("skill", Form::Range { min: 15.0, max: f64::INFINITY }),
        ];
        let of_party = self.of_party.filter(|_| self.filter.is_none()).map_or(OfParty::Own, |choice| match reads {
            Reads::Presence => OfParty::Own,
            Reads::Number => OfParty::Number([PartyRule::Mean, PartyRule::Min, PartyRule::Max][choice]),
            _ => [OfParty::Union, OfParty::Intersection][choice % 2],
        });
        let over =
            if teams < 2 && matches!(self.over, Over::EachTeam | Over::TeamGap) { Over::Match } else { self.over };
        let picked = self.team.filter(|_| teams > 1 && over != Over::TeamGap).map(|team| team % teams);
        let common = Measure { kind: MeasureKind::Common, attribute: attribute.into(), ..Measure::default() };
        Measure {
            kind: self.kind,
            attribute: attribute.into(),
            filter: self.filter.map(|choice| filters[choice].clone()),
            over,
            teams: picked.into_iter().collect(),
            among: (self.is_among_the_common && self.kind == MeasureKind::Distinct).then(|| rules.place_of(common)),
            of_party,
        }
    }
}

impl Tree {
    fn rule(&self, teams: usize, rules: &mut ConstraintSet) -> Rule {
        let mut each = |trees: &[Tree]| trees.iter().map(|tree| tree.rule(teams, rules)).collect();
        match self {
            Tree::All(trees) => Rule::All(each(trees)),
            Tree::Any(trees) => Rule::Any(each(trees)),
            Tree::Not(tree) => Rule::Not(Box::new(tree.rule(teams, rules))),
            Tree::Staged(first, after, later) => {
                let later = later.as_ref().map_or(Rule::ALWAYS, |tree| tree.rule(teams, rules));
                Rule::Staged(vec![(Duration::ZERO, first.rule(teams, rules)), (Duration::from_secs(*after), later)])
            }
            Tree::Bounded(drawn, is_min, number, other) => {
                let measure = drawn.fitted(teams, rules);
                let other = other.as_ref().map(|other| {
                    let other = Measure { among: None, ..other.fitted(teams, rules) };
                    let is_paired =
                        other.over == Over::EachTeam && (measure.over, &measure.teams) == (other.over, &other.teams);
                    let over = if is_paired || other.over == Over::TeamGap { other.over } else { Over::Match };
                    rules.place_of(Measure { over, ..other })
                });
                // Bounds lie where the values do, so that many matches are on each side of them.
                let scale = match measure.attribute.as_str() {
                    LATENCY => 10.0,
                    "skill" => 2.0,
                    _ => 0.25,
                };
                let plus = (f64::from(*number) - if other.is_some() { 6.0 } else { 0.0 }) * scale;
                let bound = Some(Bound { measure: other, plus: plus.floor() });
                let (min, max) = if *is_min { (bound, None) } else { (None, bound) };
                Rule::Within { measure: rules.place_of(measure), min, max }
            }
        }
    }
}

impl Constrained {
    fn pool(&self) -> PoolSettings {
        let mut pool = self.game.pool();
        for tree in &self.trees {
            let rule = tree.rule(pool.teams.len(), &mut pool.constraints);
            pool.constraints.list.push(MatchConstraint {
                path: "drawn".into(),
                name: "".into(),
                rule,
                follows_the_oldest: false,
            });
        }
        if pool.teams.len() > 1 {
            pool.short_match_teams = self.short_match_teams;
        }
        if self.has_defaults {
            pool.attribute_defaults = Attributes(vec![("level".into(), Value::from(2.0))]);
        }
        if self.steps_its_size && pool.seats.min < pool.seats.max {
            pool.least_seats = vec![(Duration::ZERO, pool.seats.min + 1), (Duration::from_secs(30), pool.seats.min)];
        }
        pool
    }
}

/// Gives most players a platform and a level.
fn with_attributes(mut entries: Vec<Entry>) -> Vec<Entry> {
    for player in entries.iter_mut().flat_map(|entry| &mut entry.ticket.players) {
        let skill = player.attributes.number("skill").unwrap() as usize;
        let attributes = &mut player.attributes.0;
        attributes
            .extend(["console", "pc", "pc"].get(skill % 4).map(|platform| ("platform".into(), Value::from(*platform))));
        attributes.extend((!skill.is_multiple_of(5)).then(|| ("level".into(), Value::from((skill % 3) as f64))));
    }
    entries
}

proptest! {
    #![proptest_config(cases(600))]

    #[test]
    fn a_ticket_is_said_to_have_no_match_only_if_it_has_none(game in constrained(), entrants in entrants(8)) {
        let pool = game.pool();
        assert_explanations_are_right(&pool, &with_attributes(arrivals(&pool, &entrants)));
    }

    #[test]
    fn no_valid_match_is_ever_left_waiting(game in constrained(), entrants in entrants(12)) {
        let pool = game.pool();
        assert_no_match_waits(&pool, with_attributes(arrivals(&pool, &entrants)), &[]);
    }

    /// A refusal takes it that players have the attributes that are measured, so the rules here are those that all do have.
    #[test]
    fn constraints_are_refused_only_if_no_match_meets_them(game in constrained(), entrants in entrants(8)) {
        let pool = game.pool();
        let always_has_a_value = |measure: &Measure| measure.filter.is_none() && !["level", LATENCY].contains(&&*measure.attribute);
        let has_an_empty_team = pool.teams.iter().any(|team| team.seats.min == 0);
        if pool.constraints.measures.iter().all(always_has_a_value) && !has_an_empty_team && check_constraints(&pool).is_err() {
            let entries = with_attributes(arrivals(&pool, &entrants));
            for seconds in [60, 200] {
                prop_assert_eq!(Oracle::new(&pool, &entries, NOW + Duration::from_secs(seconds)).any_match(), None);
            }
        }
    }
}

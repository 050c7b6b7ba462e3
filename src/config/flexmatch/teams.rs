//! A rule set's `teams`, and the expansions of their sizes.

use serde_json::{Value as Json, json};

use super::attributes::number;
use super::condition::{Condition, Measure, staged};
use super::vocabulary::{Owner, Property};
use super::{RuleSet, Translation};
use crate::model::{Invalid, Over, RelaxBy, Within, check_name, check_size, limits};
use crate::wire::internal::FlexTeam;

/// Every team of a match, with each `quantity` spelt out.
pub struct Teams(pub Vec<Team>);

pub struct Team {
    pub name: String,
    /// The name in the rule set, which its copies share.
    stem: String,
    /// Its place in the rule set.
    entry: usize,
    min_players: f64,
    max_players: f64,
}

/// A team's least and most players from some wait on.
#[derive(Clone, Copy, PartialEq)]
struct Size {
    after: f64,
    least: f64,
    most: f64,
}

impl Teams {
    pub fn new(declared: &[FlexTeam]) -> Result<Self, Invalid> {
        if declared.is_empty() {
            return Err(Invalid::new("teams", "is missing; a rule set has at least one"));
        }
        let mut teams = Self(Vec::new());
        for (entry, team) in declared.iter().enumerate() {
            teams.add(entry, team).within_item("teams", entry)?;
        }
        Ok(teams)
    }

    /// The names of the teams that `*`, a name, or several with commas between them pick, in the match's order.
    pub fn picked_by(&self, selector: &str) -> Result<Vec<String>, String> {
        let names: Vec<_> = selector.split(',').map(str::trim).collect();
        let picks = |name: &str, team: &Team| name == "*" || name == team.name || name == team.stem;
        if let Some(unknown) = names.iter().find(|name| !self.0.iter().any(|team| picks(name, team))) {
            return Err(format!("there is no team {unknown:.64?}"));
        }
        let picked = self.0.iter().filter(|team| names.iter().any(|name| picks(name, team)));
        Ok(picked.map(|team| team.name.clone()).collect())
    }

    fn add(&mut self, entry: usize, declared: &FlexTeam) -> Result<(), Invalid> {
        check_name("name", &declared.name)?;
        let (Some(least), Some(most)) = (declared.min_players, declared.max_players) else {
            return Err(Invalid::new("", "needs minPlayers and maxPlayers"));
        };
        let quantity = declared.quantity.unwrap_or(1) as usize;
        check_size("quantity", self.0.len() + quantity, limits::MATCH_PLAYERS, "teams")?;
        if quantity == 0 || most == 0 || least > most {
            return Err(Invalid::new(
                "",
                "needs a quantity and a maxPlayers of 1 or more, and a minPlayers within that",
            ));
        }
        if self.picked_by(&declared.name).is_ok() {
            return Err(Invalid::new("name", "is another team's too"));
        }
        for copy in 1..=quantity {
            let stem = declared.name.clone();
            let name = if quantity == 1 { stem.clone() } else { format!("{stem}_{copy}") };
            self.0.push(Team { name, stem, entry, min_players: least.into(), max_players: most.into() });
        }
        Ok(())
    }
}

impl RuleSet<'_> {
    pub(super) fn add_teams(&self, translation: &mut Translation) -> Result<(), Invalid> {
        let sized: Vec<_> = self.teams.0.iter().map(|team| (team, self.sizes(team))).collect();
        translation.set("teams", sized.iter().map(|(team, sizes)| shape(team, sizes)).collect());
        if sized.len() > 1 && sized.iter().flat_map(|(_, sizes)| sizes).any(|size| size.least < size.most) {
            translation.set("shortMatchTeams", json!("uneven"));
        }
        let starts_short = sized.iter().any(|(_, sizes)| sizes[0].least < sizes[0].most);
        if starts_short {
            translation.set("fillWaitSeconds", json!(0));
            let notice = "as in FlexMatch, a match starts as soon as it has its minPlayers; raise fillWaitSeconds for fuller ones";
            translation.notices.push(notice.into());
        }
        if sized.iter().all(|(_, sizes)| sizes.iter().all(|size| size.most == 1.0)) && sized.len() == 1 {
            translation.set("minMatchSize", json!(1));
        }
        // By the newest ticket's wait, each player would qualify for a game alone before they did for one together.
        let can_start_alone = sized.iter().map(|(_, sizes)| sizes[sizes.len() - 1].least).sum::<f64>() <= 1.0;
        if can_start_alone && self.clock == RelaxBy::Own && sized.iter().any(|(_, sizes)| sizes.len() > 1) {
            let notice = "minPlayers falls by the oldest ticket's wait, so that those who wait together play together";
            translation.notices.push(notice.into());
        }
        // A team's own steps go by the oldest ticket, and only lower its minimum. A constraint says the rest.
        for copies in sized.chunk_by(|(a, own), (b, theirs)| a.entry == b.entry && own == theirs) {
            let (team, sizes) = &copies[0];
            if sizes.len() == 1 || (self.clock == RelaxBy::Oldest || can_start_alone) && only_lowers_the_minimum(sizes)
            {
                continue;
            }
            let names = copies.iter().map(|(team, _)| team.name.clone()).collect();
            let players = Measure { over: Over::EachTeam, ..self.measure("count", "", names) };
            let changes_the_most = sizes.iter().any(|size| size.most != sizes[0].most);
            let version = |size: &Size| {
                (
                    size.after,
                    Condition::between(players.clone(), Some(size.least), changes_the_most.then_some(size.most)),
                )
            };
            let origin = format!("teams[{}]", team.entry);
            let constraint = staged(&format!("size of {}", team.stem), &sizes.iter().map(version).collect::<Vec<_>>());
            translation.constraints.push((origin.clone(), constraint.map_err(|why| Invalid::new(origin, why))?));
        }
        Ok(())
    }

    /// Whether some teams always have as many players as one another.
    pub(super) fn have_one_size(&self, names: &[String]) -> bool {
        let picked = self.teams.0.iter().filter(|team| names.contains(&team.name));
        let sizes: Vec<_> = picked.flat_map(|team| self.sizes(team)).collect();
        sizes.iter().all(|size| size.least == sizes[0].most && size.most == sizes[0].most)
    }

    fn sizes(&self, team: &Team) -> Vec<Size> {
        let first = Size { after: 0.0, least: team.min_players, most: team.max_players };
        let versions = self.expansions.versions(&Owner::Team(team.name.clone()), first, |size, property, value| {
            let players = number(value).unwrap_or_default();
            if property == Property::MinPlayers { size.least = players } else { size.most = players }
        });
        versions.into_iter().map(|(after, size)| Size { after, ..size }).collect()
    }
}

fn shape(team: &Team, sizes: &[Size]) -> Json {
    let most = sizes.iter().map(|size| size.most).fold(0.0, f64::max);
    let least = sizes.iter().map(|size| size.least).fold(most, f64::min);
    if sizes.len() > 1 && only_lowers_the_minimum(sizes) {
        let steps: Json =
            sizes[1..].iter().map(|size| json!({"afterSeconds": size.after, "minSize": size.least})).collect();
        return json!({"name": team.name, "size": most, "minSize": sizes[0].least, "relax": steps});
    }
    if least == most {
        json!({"name": team.name, "size": most})
    } else {
        json!({"name": team.name, "size": most, "minSize": least})
    }
}

fn only_lowers_the_minimum(sizes: &[Size]) -> bool {
    sizes.windows(2).all(|pair| pair[1].least <= pair[0].least && pair[1].most == pair[0].most)
}

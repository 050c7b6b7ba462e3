//! What a run meant for its players.

use foldhash::HashMap;
use serde::Serialize;

use super::ladder::{LadderReport, LadderTally};
use crate::model::{Text, Time};
use crate::offline::Happening;
use crate::offline::statistics::{mean, percentile, sorted};
use crate::wire::v1::{self, TicketState};

const BANDS: usize = 5;

/// A ticket that has not ended.
struct Live {
    /// In [`Tally::tickets`].
    place: usize,
    skills: Vec<f64>,
    /// What each of its players counts at in a team.
    team_skill: f64,
}

/// Follows a run, and keeps what a report needs.
#[derive(Default)]
pub struct Tally {
    pub(super) tickets: Vec<Fate>,
    pub(super) matches: Vec<Quality>,
    live: HashMap<Text, Live>,
    released: usize,
    ladder: LadderTally,
    refused: usize,
    first_refusal: Option<String>,
    hooks: Vec<HookFigures>,
}

/// What one pool's rules did with one hook.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HookFigures {
    pub pool: String,
    pub hook: String,
    pub calls: u64,
    pub failures: u64,
    /// If it has failed: the pool's latest failure.
    pub last_error: Option<String>,
}

/// What became of one ticket.
pub(super) struct Fate {
    pub arrived: Time,
    pub skill: f64,
    strict: bool,
    estimate: Option<f64>,
    state: TicketState,
    /// Set if it was matched.
    pub wait: Option<f64>,
    skips: u32,
    quality: Option<Quality>,
}

#[derive(Clone, Copy)]
pub(super) struct Quality {
    /// The standard deviation of the players' skills.
    pub spread: f64,
    /// Between the highest and lowest team's mean skill.
    pub team_gap: Option<f64>,
    strict_unmet: usize,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub name: String,
    pub matches: usize,
    /// Matches that got no game server. They are not among `matches`.
    pub released: usize,
    pub refused: usize,
    pub first_refusal: Option<String>,
    /// Strict players who were matched past their limit when their patience ran out.
    pub strict_unmet: usize,
    /// The median of how far the wait estimated on arrival was from the real one.
    pub median_estimate_error_seconds: Option<f64>,
    pub all: Figures,
    /// Fifths of the tickets, by rising skill.
    pub bands: Vec<Figures>,
    /// Set if any player is strict.
    pub strict: Option<Figures>,
    pub casual: Option<Figures>,
    pub hooks: Vec<HookFigures>,
    /// Set if any games were played.
    pub ratings: Option<LadderReport>,
}

/// The figures of some tickets. Waits and quality are of those that were matched.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    pub label: String,
    pub tickets: usize,
    pub matched: usize,
    pub expired: usize,
    /// Cancelled or declined.
    pub left: usize,
    pub still_waiting: usize,
    pub mean_wait_seconds: Option<f64>,
    pub p50_wait_seconds: Option<f64>,
    pub p90_wait_seconds: Option<f64>,
    pub p99_wait_seconds: Option<f64>,
    pub mean_skill_spread: Option<f64>,
    pub mean_team_gap: Option<f64>,
    pub mean_skips: Option<f64>,
    pub most_skips: u32,
}

impl Tally {
    pub fn note(&mut self, now: Time, happening: &Happening) {
        match *happening {
            Happening::Progress | Happening::Counted(_) => {}
            Happening::Arrived { ticket, settings, strict, estimate } => {
                let skills: Vec<_> = (0..ticket.seats()).map(|index| ticket.skill(index, settings)).collect();
                let skill = mean(skills.iter().copied()).unwrap_or_default();
                let team_skill = ticket.party_skill(settings).unwrap_or(skill);
                self.live.insert(ticket.id.clone(), Live { place: self.tickets.len(), skills, team_skill });
                self.tickets.push(Fate {
                    arrived: now,
                    skill,
                    strict,
                    estimate,
                    state: TicketState::Waiting,
                    wait: None,
                    skips: 0,
                    quality: None,
                });
            }
            Happening::Matched(formed) => {
                let quality = self.quality(formed);
                self.matches.push(quality);
                for Live { place, .. } in formed.ticket_ids.iter().filter_map(|id| self.live.get(id.as_str())) {
                    let fate = &mut self.tickets[*place];
                    (fate.wait, fate.quality) = (Some(now.since(fate.arrived).as_secs_f64()), Some(quality));
                }
            }
            Happening::Released(_) => self.released += 1,
            Happening::Played { formed, result, true_skills } => self.ladder.note(formed, result, true_skills),
            Happening::Ended { id, record } => {
                if let Some(Live { place, .. }) = self.live.remove(id) {
                    (self.tickets[place].state, self.tickets[place].skips) = (record.state(), record.skips);
                }
            }
            Happening::Rules { pool, status } => {
                self.hooks.extend(status.hooks.iter().map(|hook| HookFigures {
                    pool: pool.to_owned(),
                    hook: hook.hook.clone(),
                    calls: hook.calls,
                    failures: hook.failures,
                    last_error: status.last_error.as_ref().filter(|_| hook.failures > 0).map(|line| line.text.clone()),
                }));
            }
            Happening::Refused { id, reason } => {
                self.refused += 1;
                self.first_refusal.get_or_insert_with(|| format!("{id}: {reason}"));
            }
        }
    }

    fn quality(&self, formed: &v1::Match) -> Quality {
        let tickets = || formed.ticket_ids.iter().filter_map(|id| self.live.get(id.as_str()));
        let skills = || tickets().flat_map(|ticket| &ticket.skills).copied();
        let centre = mean(skills()).unwrap_or_default();
        let skill = |seat: &v1::Seat| self.live.get(seat.ticket_id.as_str()).map(|ticket| ticket.team_skill);
        let means = sorted(formed.teams.iter().filter_map(|team| mean(team.players.iter().filter_map(skill))));
        Quality {
            spread: mean(skills().map(|skill| (skill - centre).powi(2))).unwrap_or_default().sqrt(),
            // A backfill's match lists only the newcomers, whose gap is not the game's.
            team_gap: if let ([low, .., high], "") = (&means[..], formed.backfill_id.as_str()) {
                Some(high - low)
            } else {
                None
            },
            strict_unmet: formed.strict_unmet.len(),
        }
    }

    pub fn report(&self, name: &str) -> Report {
        let mut by_skill: Vec<_> = self.tickets.iter().collect();
        by_skill.sort_by(|a, b| a.skill.total_cmp(&b.skill));
        let band = |band: &[&Fate]| {
            let (low, high) = (band[0].skill, band[band.len() - 1].skill);
            let digits = usize::from(high.abs() < 200.0);
            Figures::of(format!("skill {low:.digits$} to {high:.digits$}"), band.iter().copied())
        };
        let varied = by_skill.first().map(|fate| fate.skill) != by_skill.last().map(|fate| fate.skill);
        let any_strict = self.tickets.iter().any(|fate| fate.strict);
        let temper = |label: &str, strict| {
            any_strict.then(|| Figures::of(label.into(), self.tickets.iter().filter(move |fate| fate.strict == strict)))
        };
        Report {
            name: name.to_owned(),
            matches: self.matches.len(),
            released: self.released,
            ratings: self.ladder.report(),
            refused: self.refused,
            first_refusal: self.first_refusal.clone(),
            strict_unmet: self.matches.iter().map(|quality| quality.strict_unmet).sum(),
            median_estimate_error_seconds: percentile(
                &sorted(self.tickets.iter().filter_map(|fate| Some((fate.estimate? - fate.wait?).abs()))),
                0.5,
            ),
            all: Figures {
                // Over matches, so that a match of many tickets counts no more than one of a few parties.
                mean_skill_spread: mean(self.matches.iter().map(|quality| quality.spread)),
                mean_team_gap: mean(self.matches.iter().filter_map(|quality| quality.team_gap)),
                ..Figures::of("all".into(), self.tickets.iter())
            },
            bands: by_skill.chunks(by_skill.len().div_ceil(BANDS).max(1)).filter(|_| varied).map(band).collect(),
            strict: temper("strict", true),
            casual: temper("casual", false),
            hooks: self.hooks.clone(),
        }
    }
}

impl Figures {
    fn of<'a>(label: String, fates: impl Iterator<Item = &'a Fate> + Clone) -> Self {
        let count = |states: &[TicketState]| fates.clone().filter(|fate| states.contains(&fate.state)).count();
        let waits = sorted(fates.clone().filter_map(|fate| fate.wait));
        Self {
            label,
            tickets: fates.clone().count(),
            matched: waits.len(),
            expired: count(&[TicketState::Expired]),
            left: count(&[TicketState::Cancelled, TicketState::Declined]),
            still_waiting: count(&[TicketState::Waiting]),
            mean_wait_seconds: mean(waits.iter().copied()),
            p50_wait_seconds: percentile(&waits, 0.5),
            p90_wait_seconds: percentile(&waits, 0.9),
            p99_wait_seconds: percentile(&waits, 0.99),
            mean_skill_spread: mean(fates.clone().filter_map(|fate| Some(fate.quality?.spread))),
            mean_team_gap: mean(fates.clone().filter_map(|fate| fate.quality?.team_gap)),
            mean_skips: mean(fates.clone().filter(|fate| fate.wait.is_some()).map(|fate| f64::from(fate.skips))),
            most_skips: fates.map(|fate| fate.skips).max().unwrap_or(0),
        }
    }
}

impl Report {
    /// A heading, and a row for each group of tickets.
    pub fn table(&self) -> Vec<Vec<String>> {
        let heading = [
            "",
            "tickets",
            "matched",
            "expired",
            "left",
            "waiting",
            "wait p50",
            "p90",
            "p99",
            "spread",
            "team gap",
            "skips",
            "most skips",
        ];
        let shown = |value: Option<f64>, digits: usize, unit: &str| {
            value.map_or_else(|| "-".into(), |value| format!("{value:.digits$}{unit}"))
        };
        let row = |figures: &Figures| {
            let counts = [figures.tickets, figures.matched, figures.expired, figures.left, figures.still_waiting]
                .map(|count| count.to_string());
            let waits = [figures.p50_wait_seconds, figures.p90_wait_seconds, figures.p99_wait_seconds]
                .map(|wait| shown(wait, 1, " s"));
            let means =
                [figures.mean_skill_spread, figures.mean_team_gap, figures.mean_skips].map(|mean| shown(mean, 2, ""));
            [&[figures.label.clone()][..], &counts, &waits, &means, &[figures.most_skips.to_string()]].concat()
        };
        let groups = std::iter::once(&self.all).chain(&self.bands).chain(&self.casual).chain(&self.strict);
        std::iter::once(heading.map(String::from).to_vec()).chain(groups.map(row)).collect()
    }

    /// A heading, and a row for each hook that was called. Empty if none was.
    pub fn table_of_hooks(&self) -> Vec<Vec<String>> {
        let row = |HookFigures { pool, hook, calls, failures, last_error }: &HookFigures| {
            let cause = last_error
                .iter()
                .flat_map(|text| text.lines())
                .filter(|line| !line.starts_with("  in "))
                .collect::<Vec<_>>();
            vec![format!("{hook} in {pool}"), calls.to_string(), failures.to_string(), cause.join(" ")]
        };
        let heading = self.hooks.first().map(|_| ["hook", "calls", "failures", ""].map(String::from).to_vec());
        heading.into_iter().chain(self.hooks.iter().map(row)).collect()
    }

    pub fn table_of_ratings(&self) -> Vec<Vec<String>> {
        self.ratings.as_ref().map(LadderReport::table).unwrap_or_default()
    }

    /// What the table does not say.
    pub fn summary(&self) -> String {
        let mut parts = vec![format!("{} {}", self.matches, if self.matches == 1 { "match" } else { "matches" })];
        parts.extend((self.released > 0).then(|| format!("released: {}", self.released)));
        parts.extend(self.ratings.as_ref().and_then(LadderReport::summary));
        let is_flat = self.bands.is_empty() && self.all.tickets > 1;
        parts.extend(is_flat.then(|| "every ticket has the same skill, so check skillAttribute".to_owned()));
        parts.extend(
            (self.strict_unmet > 0).then(|| format!("strict players who ran out of patience: {}", self.strict_unmet)),
        );
        parts.extend(
            self.median_estimate_error_seconds
                .map(|error| format!("wait estimates were off by a median of {error:.1} s")),
        );
        parts.extend(
            self.first_refusal
                .as_ref()
                .map(|first| format!("events refused: {}, the first being {first}", self.refused)),
        );
        let failures: u64 = self.hooks.iter().map(|hook| hook.failures).sum();
        parts.extend((failures > 0).then(|| format!("hook failures: {failures}")));
        parts.join("; ")
    }
}

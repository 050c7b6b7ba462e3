//! What a queue reports of its recent matches.

use std::collections::VecDeque;
use std::time::Duration;

use foldhash::HashMap;
use prost::Message;

use crate::engine::{Round, spread, stretch_between};
use crate::model::{Profile, Time, WaitModel, limits};
use crate::wire::v1::{self, ReadyCheckState};

/// Waits come from this many of the latest matched tickets, and quality from as many matches.
const RECENT: usize = 128;
/// Estimates draw on up to this many tickets, as long as those beyond `RECENT` are no older than this.
pub const MODELLED: usize = 1_024;
const MODELLED_FOR: Duration = Duration::from_mins(30);
/// The model is fitted again once this share of its tickets is new.
const REFIT_SHARE: usize = 16;
/// It is also fitted again when the queue has grown or shrunk by a quarter, and by this many tickets.
const REFIT_BACKLOG: usize = 4;
/// A report is written several times a second, so it shows fewer matches if they are large.
const SHOWN_BYTES: usize = 32 << 10;
/// The feed may miss the end of a ready check. One that is this far past its deadline is forgotten.
const LATE_ENDING: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Figures {
    counts: v1::PoolStats,
    /// Newest first, like the others.
    waits: VecDeque<f64>,
    skill_spreads: VecDeque<f64>,
    team_skill_gaps: VecDeque<f64>,
    matches: VecDeque<v1::RecentMatch>,
    samples: VecDeque<Sample>,
    /// What a priced queue takes its rate of arrivals to be, and what it did when the model was fitted.
    priced_rate: Option<f64>,
    modelled_rate: Option<f64>,
    model: WaitModel,
    /// How many samples the model has not seen.
    unmodelled: usize,
    /// How many tickets waited when it was fitted.
    modelled_backlog: usize,
    /// By match: those that count once their ready checks have passed.
    proposed: HashMap<String, FormedMatch>,
    proposed_deadlines: VecDeque<(Time, String)>,
    /// Since they were last taken.
    counted: Vec<CountedMatch>,
}

struct Sample {
    matched_at: Time,
    profile: Profile,
    wait: f32,
    priced_rate: Option<f64>,
}

/// A match that is committed, and has passed any ready check.
pub struct CountedMatch {
    /// Of each ticket.
    pub wait_seconds: Vec<f64>,
    pub skill_spread: f64,
    /// `None` for fewer than two teams.
    pub team_skill_gap: Option<f64>,
}

pub struct FormedMatch {
    pub recent: v1::RecentMatch,
    /// Of each ticket, with its profile if the model is to learn from it.
    pub waits: Vec<(f64, Option<Profile>)>,
}

impl Figures {
    pub fn note_round(&mut self, round: &Round, priced_rate: Option<f64>) {
        self.priced_rate = priced_rate;
        self.counts.rounds += 1;
        self.counts.rounds_cut_short += u64::from(round.cut_short);
        self.counts.searches_out_of_budget += round.undecided as u64;
    }

    /// `accept` is the length of its ready check, if it has one.
    pub fn note_match(&mut self, mut formed: FormedMatch, accept: Option<Duration>, now: Time) {
        let Some(accept) = accept else {
            self.count(&formed.recent, formed.waits, now);
            return remember(&mut self.matches, formed.recent, limits::RECENT_MATCHES);
        };
        formed.recent.set_ready_check(ReadyCheckState::Open);
        remember(&mut self.matches, formed.recent.clone(), limits::RECENT_MATCHES);
        while let Some((_, id)) = self.proposed_deadlines.pop_front_if(|(deadline, _)| *deadline < now) {
            self.proposed.remove(&id);
        }
        let id = formed.recent.r#match.take().unwrap_or_default().id;
        self.proposed_deadlines.push_back((now + accept + LATE_ENDING, id.clone()));
        self.proposed.insert(id, formed);
    }

    pub fn note_ready_check(&mut self, match_id: &str, ending: ReadyCheckState, now: Time) {
        let is_it = |recent: &&mut v1::RecentMatch| recent.r#match.as_ref().is_some_and(|formed| formed.id == match_id);
        if let Some(recent) = self.matches.iter_mut().find(is_it) {
            recent.set_ready_check(ending);
        }
        if let Some(formed) = self.proposed.remove(match_id).filter(|_| ending == ReadyCheckState::Accepted) {
            self.count(&formed.recent, formed.waits, now);
        }
    }

    fn count(&mut self, formed: &v1::RecentMatch, waits: Vec<(f64, Option<Profile>)>, now: Time) {
        self.counts.matches += 1;
        self.counts.matched_tickets += waits.len() as u64;
        self.counts.last_match_time = formed.form_time;
        let team_skill_gap = (formed.team_skills.len() > 1).then(|| spread(formed.team_skills.iter().copied()));
        let wait_seconds = waits.iter().map(|(wait, _)| *wait).collect();
        self.counted.push(CountedMatch { wait_seconds, skill_spread: formed.skill_spread, team_skill_gap });
        for (wait, profile) in waits {
            remember(&mut self.waits, wait, RECENT);
            if let Some(profile) = profile {
                remember(
                    &mut self.samples,
                    Sample { matched_at: now, profile, wait: wait as f32, priced_rate: self.priced_rate },
                    MODELLED,
                );
                self.unmodelled += 1;
            }
        }
        while self.samples.len() > RECENT
            && self.samples.pop_back_if(|sample| now.since(sample.matched_at) > MODELLED_FOR).is_some()
        {}
        remember(&mut self.skill_spreads, formed.skill_spread, RECENT);
        if let Some(gap) = team_skill_gap {
            remember(&mut self.team_skill_gaps, gap, RECENT);
        }
    }

    pub fn take_counted(&mut self) -> Vec<CountedMatch> {
        std::mem::take(&mut self.counted)
    }

    /// `sample_waiting` gives the profiles of some of the `backlog` tickets that wait.
    pub(super) fn wait_model(
        &mut self,
        backlog: usize,
        sample_waiting: impl FnOnce() -> Vec<Profile>,
        now: Time,
    ) -> &WaitModel {
        let has_moved = backlog.abs_diff(self.modelled_backlog) >= REFIT_BACKLOG + self.modelled_backlog / 4;
        let stretch = |earlier: Option<f64>| {
            earlier.zip(self.priced_rate).map_or(1.0, |(earlier, rate)| stretch_between(earlier, rate))
        };
        if let Some(first) = self.samples.back()
            && (has_moved || stretch(self.modelled_rate) != 1.0 || self.unmodelled > self.samples.len() / REFIT_SHARE)
        {
            let at_this_rate =
                |sample: &Sample| (sample.profile.clone(), sample.wait * stretch(sample.priced_rate) as f32);
            let samples: Vec<_> = self.samples.iter().map(at_this_rate).collect();
            let (span, waiting) = (now.since(first.matched_at) + Duration::from_secs_f32(first.wait), sample_waiting());
            self.modelled_rate = self.priced_rate;
            (self.model, self.unmodelled, self.modelled_backlog) = (WaitModel::fit(&samples), 0, backlog);
            self.model.discount_jams(&samples, span, &waiting, backlog as f64 / waiting.len().max(1) as f64);
        }
        &self.model
    }

    pub fn stats(&self) -> v1::PoolStats {
        let mut waits: Vec<_> = self.waits.iter().copied().collect();
        waits.sort_unstable_by(f64::total_cmp);
        let mean = |values: &VecDeque<f64>| values.front().map(|_| values.iter().sum::<f64>() / values.len() as f64);
        v1::PoolStats {
            median_wait_seconds: waits.get(waits.len() / 2).copied(),
            p90_wait_seconds: waits.get(waits.len() * 9 / 10).copied(),
            mean_skill_spread: mean(&self.skill_spreads),
            mean_team_skill_gap: mean(&self.team_skill_gaps),
            ..self.counts
        }
    }

    pub fn recent_matches(&self) -> Vec<v1::RecentMatch> {
        let mut bytes = 0;
        let shown = self.matches.iter().take_while(|formed| {
            bytes += formed.encoded_len();
            bytes <= SHOWN_BYTES
        });
        shown.cloned().collect()
    }
}

fn remember<T>(recent: &mut VecDeque<T>, value: T, most: usize) {
    recent.truncate(most - 1);
    recent.push_front(value);
}

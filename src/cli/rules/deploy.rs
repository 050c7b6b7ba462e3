//! The commands that change a pool's rules, and `rules compare`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::module_path;
use crate::cli::client::{Answer, Connection, json_argument};
use crate::cli::pool::lineup;
use crate::cli::{indented, plain};
use crate::config::read_bytes;
use crate::model::limits;
use crate::wire::v1;

/// A dry run lists this many of the matches that differ.
const SHOWN_MATCHES: usize = 20;

#[derive(clap::Args)]
pub struct Push {
    /// A module, or a project's folder. With --params alone, the module in force.
    #[arg(required_unless_present = "params")]
    module: Option<PathBuf>,
    #[arg(long)]
    pool: String,
    /// The module's parameters: JSON, or a file. If not given, those in force.
    #[arg(long)]
    params: Option<String>,
    /// Show what the module would make of the waiting tickets and the recent arrivals, and change nothing.
    #[arg(long)]
    dry_run: bool,
    /// Leave the version in force, and let this one match a copy of the arrivals.
    #[arg(long, conflicts_with = "dry_run")]
    shadow: bool,
    /// What to call the version. If not given, the name of its file or folder.
    #[arg(long)]
    label: Option<String>,
    /// The version that a dry run gave. If the push would give another, nothing is changed.
    #[arg(long, value_name = "VERSION")]
    expect: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub struct InPool {
    #[arg(long)]
    pub pool: String,
    #[command(flatten)]
    pub connection: Connection,
}

pub async fn push(Push { module, pool, params, dry_run, shadow, label, expect, connection }: Push) -> Result<()> {
    let file_name = || Some(std::path::absolute(module.as_ref()?).ok()?.file_name()?.display().to_string());
    let label = label.or_else(file_name).unwrap_or_default();
    let module = module.map(|path| read_bytes(&module_path(&path), limits::MODULE_BYTES)).transpose()?;
    anyhow::ensure!(module.as_ref().is_none_or(|bytes| !bytes.is_empty()), "the module's file is empty");
    let file = params.as_deref().map(json_argument).transpose()?;
    let params = file.map(|file| file.document()?.read_value().map_err(|error| file.json_error(error))).transpose()?;
    let request = v1::PutRulesRequest {
        pool: pool.clone(),
        module: module.unwrap_or_default().into(),
        params,
        dry_run,
        expected_version: expect.unwrap_or_default(),
        label,
        shadow,
    };
    let response = connection.admin().await?.put_rules(request).await.answer()?;
    connection.show(&response, |response| {
        let v1::PutRulesResponse {
            version,
            hooks,
            tried_tickets,
            matches,
            current_matches,
            logs,
            replay,
            current_replay,
            unused,
        } = response;
        let mut lines: Vec<_> = logs.iter().map(|line| format!("{}: {}", line.level, plain(&line.text))).collect();
        lines.push(format!(
            "Version {version} (hooks: {}) made {} matches of {tried_tickets} waiting tickets.",
            hooks.join(", "),
            matches.len()
        ));
        lines.extend(unused.iter().map(|sentence| format!("notice: {}", plain(sentence))));
        if dry_run {
            let [new, old]: [BTreeSet<_>; 2] =
                [matches, current_matches].map(|matches| matches.iter().map(lineup).collect());
            lines.push(format!(
                "The version in force makes {}, of which {} are the same. Nothing was changed.",
                old.len(),
                new.intersection(&old).count()
            ));
            lines.extend(old.difference(&new).take(SHOWN_MATCHES).map(|lineup| format!("- {lineup}")));
            lines.extend(new.difference(&old).take(SHOWN_MATCHES).map(|lineup| format!("+ {lineup}")));
            if let (Some(current), Some(new)) = (current_replay, replay) {
                lines.push(format!("A replay of the recent arrivals:\n{}", side_by_side(current, new, "new")));
            }
        } else if shadow {
            lines.push(format!("It is the shadow version of {}. See it with: matchwright rules compare", plain(&pool)));
        } else {
            lines.push(format!("It is in force in {}.", plain(&pool)));
        }
        lines.join("\n")
    })
}

pub async fn roll_back(connection: &Connection, pool: String, version: String) -> Result<()> {
    let pool = connection.admin().await?.roll_back_rules(v1::RollBackRulesRequest { pool, version }).await.answer()?;
    connection.show(&pool, what_is_in_force)
}

pub async fn promote(InPool { pool, connection }: InPool, expected_version: String) -> Result<()> {
    let pool =
        connection.admin().await?.promote_rules(v1::PromoteRulesRequest { pool, expected_version }).await.answer()?;
    connection.show(&pool, what_is_in_force)
}

pub async fn discard(InPool { pool, connection }: InPool) -> Result<()> {
    let pool = connection.admin().await?.discard_shadow_rules(v1::PoolName { name: pool }).await.answer()?;
    connection.show(&pool, what_is_in_force)
}

pub async fn compare(InPool { pool, connection }: InPool) -> Result<()> {
    let comparison = connection.admin().await?.compare_rules(v1::PoolName { name: pool }).await.answer()?;
    connection.show(&comparison, |comparison| {
        let [live, shadow] = [&comparison.live, &comparison.shadow].map(|figures| figures.clone().unwrap_or_default());
        match comparison.missed_tickets {
            0 => side_by_side(&live, &shadow, "shadow"),
            missed => format!("{}\nBoth missed {missed} tickets.", side_by_side(&live, &shadow, "shadow")),
        }
    })
}

fn what_is_in_force(pool: &v1::Pool) -> String {
    match pool.rules.clone().unwrap_or_default().version.as_str() {
        "" => format!("The baseline is in force in {}.", plain(&pool.name)),
        version => format!("Version {version} is in force in {}.", plain(&pool.name)),
    }
}

fn side_by_side(live: &v1::Rehearsal, other: &v1::Rehearsal, title: &str) -> String {
    let column = |figures: &v1::Rehearsal| {
        let shown =
            |value: Option<f64>, unit: &str| value.map_or_else(|| "-".into(), |value| format!("{value:.1}{unit}"));
        [
            ("version", if figures.version.is_empty() { "baseline".into() } else { figures.version.clone() }),
            ("label", plain(&figures.label).to_string()),
            ("tickets", figures.tickets.to_string()),
            ("refused", figures.refused_tickets.to_string()),
            ("matched", figures.matched_tickets.to_string()),
            ("expired", figures.expired_tickets.to_string()),
            ("waiting", figures.waiting_tickets.to_string()),
            ("matches", figures.matches.to_string()),
            ("wait p50", shown(figures.median_wait_seconds, " s")),
            ("wait p90", shown(figures.p90_wait_seconds, " s")),
            ("skill spread", shown(figures.mean_skill_spread, "")),
            ("team gap", shown(figures.mean_team_skill_gap, "")),
            ("hook failures", figures.hook_failures.to_string()),
        ]
    };
    let rows = column(live).into_iter().zip(column(other)).map(|((name, own), (_, theirs))| (name, own, theirs));
    let rows: Vec<_> = [("", "live".to_owned(), title.to_owned())].into_iter().chain(rows).collect();
    let width = rows.iter().map(|(_, own, _)| own.chars().count()).max().unwrap_or(0);
    let mut lines: Vec<_> = rows
        .iter()
        .map(|(name, own, theirs)| format!("{name:13}  {own:width$}  {theirs}").trim_end().to_owned())
        .collect();
    for (name, figures) in
        [("live", live), (title, other)].into_iter().filter(|(_, figures)| !figures.last_error.is_empty())
    {
        lines.push(format!("The {name} version's last error: {}", indented(&figures.last_error)));
    }
    lines.join("\n")
}

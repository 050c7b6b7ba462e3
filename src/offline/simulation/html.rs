//! A report as one HTML file, with its plots inline.

use plotters::prelude::*;

use super::report::{Fate, Figures, Report, Tally};
use super::tables::{Table, table_of_runs};
use crate::offline::statistics::{percentile, sorted};

/// Told apart by those who are colour-blind too.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
    RGBColor(130, 130, 130),
];
const PLOT_SIZE: (u32, u32) = (520, 300);
/// How many points a plot of medians has.
const BUCKETS: usize = 16;

const STYLE: &str = "body{font:15px/1.5 system-ui,sans-serif;max-width:1080px;margin:2em auto;padding:0 1em;color:#222;background:#fff}\
    table{font-size:14px;border-collapse:collapse;font-variant-numeric:tabular-nums;margin-bottom:1em}th,td{padding:.15em .45em;text-align:right;white-space:nowrap}\
    td:first-child{text-align:left}tr:first-child{border-bottom:1px solid #999}section{overflow-x:auto}h2{font-size:1.1em;margin-bottom:0}\
    main{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(100%,420px),1fr));gap:1em}nav{margin:2em 0 1em;font-weight:600}nav span{margin-right:2em}\
    figure{margin:0}figcaption{font-weight:600}figure span{margin-right:1em;white-space:nowrap}svg{width:100%;height:auto}";

const KEY: &str = "Left: cancelled or declined. Waiting: when the run ended. Spread: the standard deviation of skill in a match. \
    Team gap: between the teams' mean skills. Skips: how often look-ahead passed a ticket over. \
    Latency: the mean to the match's region. Size: the players in a match.";

type Line = Vec<(f64, f64)>;

/// The page of one run, or of several side by side.
pub fn page(runs: &[(Report, Tally)]) -> String {
    let section = |(index, (report, _)): (usize, &(Report, Tally))| {
        let tables: String = report.tables().iter().map(table).collect();
        format!(
            "<section><h2>{}</h2><p>{}</p>{tables}</section>",
            key_of((index, &report.name)),
            escape(&report.summary())
        )
    };
    let overview = (runs.len() > 2)
        .then(|| format!("<section>{}</section>", table(&table_of_runs(runs.iter().map(|(report, _)| report)))));
    let sections = overview.into_iter().chain(runs.iter().enumerate().map(section));
    let legend = runs.iter().map(|(report, _)| &report.name).enumerate().map(key_of);
    let lines = |line: &dyn Fn(&Tally) -> Line| runs.iter().map(|(_, tally)| line(tally)).collect::<Vec<_>>();
    let hours = |tally: &Tally, fate: &Fate| fate.arrived.since(tally.tickets[0].arrived).as_secs_f64() / 3600.0;
    let against_the_wait = |closeness: fn(&Figures) -> Option<f64>| {
        let point = |figures: &Figures| Some((figures.mean_wait_seconds?, closeness(figures)?));
        runs.iter()
            .filter(|_| runs.len() > 1)
            .map(|(report, _)| Line::from_iter(point(&report.all)))
            .collect::<Vec<_>>()
    };
    let figures = [
        figure(
            "Wait against closeness",
            "mean wait, seconds",
            "mean skill spread",
            &against_the_wait(|all| all.mean_skill_spread),
        ),
        figure(
            "Wait against latency",
            "mean wait, seconds",
            "mean latency, ms",
            &against_the_wait(|all| all.mean_latency_ms),
        ),
        figure(
            "Waits",
            "seconds",
            "% of tickets within",
            &lines(&|tally| shares(tally.tickets.iter().filter_map(|fate| fate.wait))),
        ),
        figure(
            "Skill spread in a match",
            "standard deviation",
            "% of matches within",
            &lines(&|tally| shares(tally.matches.iter().map(|one| one.spread))),
        ),
        figure(
            "Gap between teams",
            "gap in mean skill",
            "% of matches within",
            &lines(&|tally| shares(tally.matches.iter().filter_map(|one| one.team_gap))),
        ),
        figure(
            "Latency",
            "ms",
            "% of tickets within",
            &lines(&|tally| shares(tally.tickets.iter().filter_map(|fate| fate.latency_ms))),
        ),
        figure(
            "Match size",
            "players",
            "% of matches within",
            &lines(&|tally| sizes(tally.matches.iter().filter_map(|one| one.players))),
        ),
        figure(
            "Wait by skill",
            "skill",
            "median wait, seconds",
            &lines(&|tally| median_waits(tally, |fate| fate.skill)),
        ),
        figure(
            "Wait through the run",
            "hours",
            "median wait, seconds",
            &lines(&|tally| median_waits(tally, |fate| hours(tally, fate))),
        ),
        figure(
            "How ratings settle",
            "games played",
            "mean error of mu",
            &runs.iter().map(|(report, _)| settling(report)).collect::<Vec<_>>(),
        ),
    ];
    format!(
        "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\
         <title>Matchwright simulation</title><style>{STYLE}</style><h1>Matchwright simulation</h1>{}\
         <p>{KEY}</p><nav>{}</nav><main>{}</main></html>\n",
        sections.collect::<String>(),
        legend.collect::<String>(),
        figures
            .into_iter()
            .flatten()
            .chain(runs.iter().take(2).flat_map(|run| figures_of_splits(run, runs.len())))
            .collect::<String>(),
    )
}

/// For each split, its groups' waits and latencies.
fn figures_of_splits((report, tally): &(Report, Tally), runs: usize) -> Vec<String> {
    let mut figures = Vec::new();
    for (name, groups) in tally.splits.groups() {
        let keys: String = groups.iter().map(|(label, _)| label).enumerate().map(key_of).collect();
        let whose = if runs > 1 { format!("{name}, {}", report.name) } else { name.to_owned() };
        let mut plot = |what: &str, unit: &str, value: fn(&Fate) -> Option<f64>| {
            let line = |(_, places): &(String, Vec<usize>)| {
                shares(places.iter().filter_map(|place| value(&tally.tickets[*place])))
            };
            let plot = svg(unit, "% of matched tickets within", &groups.iter().map(line).collect::<Vec<_>>());
            figures.extend(plot.map(|plot| {
                format!("<figure><figcaption>{what} by {}</figcaption>{keys}{plot}</figure>", escape(&whose))
            }));
        };
        plot("Waits", "seconds", |fate| fate.wait);
        plot("Latency", "ms", |fate| fate.latency_ms);
    }
    figures
}

fn table(rows: &Table) -> String {
    let row = |(index, row): (usize, &Vec<String>)| {
        let tag = if index == 0 { "th" } else { "td" };
        format!("<tr>{}</tr>", row.iter().map(|cell| format!("<{tag}>{}</{tag}>", escape(cell))).collect::<String>())
    };
    format!("<table>{}</table>", rows.iter().enumerate().map(row).collect::<String>())
}

/// A name in the colour of its line.
fn key_of((line, name): (usize, &String)) -> String {
    let RGBColor(red, green, blue) = COLOURS[line % COLOURS.len()];
    format!("<span style=\"color:rgb({red},{green},{blue})\">&#9644; {}</span>", escape(name))
}

/// Nothing if all matches have one size.
fn sizes(players: impl Iterator<Item = f64>) -> Line {
    Some(shares(players)).filter(|line| line.iter().any(|point| point.0 != line[0].0)).unwrap_or_default()
}

fn settling(report: &Report) -> Line {
    let milestones = report.ratings.iter().flat_map(|ratings| &ratings.settling);
    milestones.map(|milestone| (f64::from(milestone.games), milestone.mean_error)).collect()
}

/// Each percentile's value, and the percentile. The last is left out, because one outlier would squash the plot.
fn shares(values: impl Iterator<Item = f64>) -> Line {
    let values = sorted(values);
    (0..100).filter_map(|share| Some((percentile(&values, f64::from(share) / 100.0)?, f64::from(share)))).collect()
}

/// The median wait of equally many matched tickets at a time, in the order of `key`.
fn median_waits(tally: &Tally, key: impl Fn(&Fate) -> f64) -> Line {
    let mut points: Line = tally.tickets.iter().filter_map(|fate| Some((key(fate), fate.wait?))).collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    let median = |bucket: &[(f64, f64)]| {
        Some((bucket[bucket.len() / 2].0, percentile(&sorted(bucket.iter().map(|point| point.1)), 0.5)?))
    };
    let mut line: Line = points.chunks(points.len().div_ceil(BUCKETS).max(1)).filter_map(median).collect();
    line.dedup_by_key(|(key, _)| *key);
    line
}

/// `None` if there is nothing to plot.
fn figure(title: &str, x_label: &str, y_label: &str, lines: &[Line]) -> Option<String> {
    Some(format!("<figure><figcaption>{title}</figcaption>{}</figure>", svg(x_label, y_label, lines)?))
}

fn svg(x_label: &str, y_label: &str, lines: &[Line]) -> Option<String> {
    let (xs, ys): (Vec<_>, Vec<_>) = lines.iter().flatten().copied().unzip();
    let (xs, ys) = (sorted(xs.into_iter()), sorted(ys.into_iter()));
    let (left, right, top) = (*xs.first()?, *xs.last()?, *ys.last()?);
    // An axis of no length cannot be drawn.
    let span = |low: f64, high: f64| low..high.max(low + 1e-3 * low.abs().max(1.0));
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, PLOT_SIZE).into_drawing_area();
        let mut chart = ChartBuilder::on(&area);
        let mut chart = chart
            .margin(12)
            .x_label_area_size(42)
            .y_label_area_size(64)
            .build_cartesian_2d(span(left, right), span(0.0, top * 1.02))
            .ok()?;
        let (mut mesh, tick) = (chart.configure_mesh(), |value: &f64| ((value * 1e6).round() / 1e6).to_string());
        mesh.x_label_formatter(&tick).y_label_formatter(&tick);
        mesh.x_desc(x_label).y_desc(y_label).x_labels(7).y_labels(6).max_light_lines(0).bold_line_style(BLACK.mix(0.1));
        mesh.label_style(("sans-serif", 15)).axis_desc_style(("sans-serif", 16)).draw().ok()?;
        for (line, colour) in lines.iter().zip(COLOURS.iter().cycle()) {
            let series = LineSeries::new(line.iter().copied(), colour.filled().stroke_width(2));
            chart.draw_series(series.point_size(if line.len() == 1 { 5 } else { 0 })).ok()?;
        }
        area.present().ok()?;
    }
    Some(svg)
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

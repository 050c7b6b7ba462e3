//! A ladder as a CSV: what `rating export` writes, and what `rating import` reads.

use std::collections::HashSet;

use super::sheet::HEADER_LINES;
use super::{Cell, Contents, DateOrder, FileError, Sheet, TextFile};
use crate::model::{Invalid, Rating, Time, check_name};
use crate::wire::{nearest, timestamp, v1};

const COLUMNS: [&str; 7] = ["rank", "player", "mu", "sigma", "skill", "games", "lastGame"];
/// Other ladders' headings for ours, folded, and best first. The first that a file has is taken.
const HEADINGS: [(&str, &[&str]); 3] = [
    ("player", &["player", "playerid", "userid", "id", "playername", "username", "user", "name"]),
    ("games", &["games", "gamesplayed", "gamecount", "matches", "matchesplayed", "played"]),
    ("lastGame", &["lastgame", "lastgametime", "lastgameat", "lastplayed", "lastplayedat", "lastmatch"]),
];
/// To a spreadsheet, a cell that starts with this is a text.
const TEXT_MARK: char = '\'';

pub struct RatingsFile {
    pub ratings: Vec<v1::Rating>,
    /// The columns that mean nothing to a ladder.
    pub passed_over: Vec<String>,
}

/// Its numbers read back exactly.
pub fn ratings_to_csv(ratings: &[v1::Rating]) -> String {
    let mut csv = COLUMNS.join(",") + "\n";
    for v1::Rating { player_id, mu, sigma, games, skill, rank, last_game_time, .. } in ratings {
        let last_game = last_game_time.map(|time| time.to_string()).unwrap_or_default();
        csv += &format!("{rank},{},{mu},{sigma},{skill},{games},{last_game}\n", quoted(marked(player_id)));
    }
    csv
}

/// Marks an id that a spreadsheet would run as a formula, trim, or round as a number. One with a control character is
/// written as a JSON text too, as editors change line breaks.
fn marked(id: &str) -> String {
    if id.contains(char::is_control) || id.trim_start().starts_with('"') {
        return format!("{TEXT_MARK}{}", serde_json::Value::from(id));
    }
    let is_changed_as_a_number =
        id.replace(',', ".").parse::<f64>().is_ok() && !id.parse::<u32>().is_ok_and(|number| number.to_string() == id);
    let needs_mark = id.starts_with(['=', '+', '-', '@', TEXT_MARK]) || id.trim() != id || is_changed_as_a_number;
    if needs_mark { format!("{TEXT_MARK}{id}") } else { id.to_owned() }
}

/// A spreadsheet may part cells at a semicolon as well as at a comma, and a CSV writer quotes only its own delimiter.
fn quoted(cell: String) -> String {
    if cell.contains([',', ';', '|', '"']) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell }
}

pub fn read_ratings(file: &TextFile) -> Result<RatingsFile, FileError> {
    let sheet = read_sheet(file)?;
    if let Some(missing) = ["mu", "sigma"].into_iter().find(|name| !sheet.has(name)) {
        return Err(file.error(sheet.header_line, format_args!("has no column {missing}")));
    }
    let is_unknown = |name: &&String| !name.is_empty() && !COLUMNS.contains(&name.as_str());
    let passed_over: Vec<_> = sheet.columns.iter().filter(is_unknown).cloned().collect();
    for name in &passed_over {
        let meant = nearest(name, COLUMNS)
            .filter(|meant| strsim::damerau_levenshtein(&name.to_lowercase(), &meant.to_lowercase()) == 1);
        if let Some(meant) = meant.filter(|meant| !sheet.has(meant)) {
            return Err(file.error(sheet.header_line, format_args!("has the column {name:?}; did you mean {meant}?")));
        }
    }
    let (date_order, mut players) = (DateOrder::shown_by(sheet.column("lastGame")), HashSet::new());
    let mut sum_of_mu = 0.0;
    let ratings = sheet.map_rows(|cells| {
        let rating = read_row(&sheet, date_order, &cells)?;
        if !players.insert(rating.player_id.clone()) {
            return Err(Invalid::new("player", format_args!("{:?} is listed twice; keep one", rating.player_id)));
        }
        if players.len() > 2
            && rating.player_id.to_lowercase().contains("total")
            && (rating.mu / sum_of_mu - 1.0).abs() < 0.001
        {
            return Err(Invalid::new("", "is the sum of the rows above it; remove it"));
        }
        sum_of_mu += rating.mu;
        Ok(rating)
    })?;
    Ok(RatingsFile { ratings, passed_over })
}

fn read_sheet(file: &TextFile) -> Result<Sheet<'_>, FileError> {
    let contents =
        |column: &str| if ["mu", "sigma", "skill"].contains(&column) { Contents::Numbers } else { Contents::Texts };
    let header =
        file.text.lines().take(HEADER_LINES).map(|line| line.split([',', ';', '\t']).map(folded).collect::<Vec<_>>());
    let header = header
        .max_by_key(|cells| ["mu", "sigma"].map(|name| cells.iter().any(|cell| cell == name)))
        .unwrap_or_default();
    let taken =
        HEADINGS.map(|(column, all)| (column, all.iter().find(|heading| header.iter().any(|cell| cell == *heading))));
    let column_name = |heading: &str| {
        let folded = folded(heading);
        let renamed =
            taken.iter().find(|(_, taken)| taken.is_some_and(|taken| *taken == folded)).map(|(column, _)| *column);
        renamed.or(COLUMNS.into_iter().find(|name| name.eq_ignore_ascii_case(&folded))).unwrap_or(heading).to_owned()
    };
    Sheet::read(file, "player", column_name, contents)?
        .ok_or_else(|| file.error(1, "is not a CSV whose header has the columns player, mu and sigma"))
}

fn folded(heading: &str) -> String {
    heading.chars().filter(|letter| !" _-\"".contains(*letter)).flat_map(char::to_lowercase).collect()
}

fn read_row(sheet: &Sheet, date_order: DateOrder, cells: &[Cell]) -> Result<v1::Rating, Invalid> {
    let cell = |name: &str| cells.iter().find(|cell| cell.column == name);
    let required = |name: &str| cell(name).ok_or_else(|| Invalid::new(name, "is empty"));
    let number = |Cell { column, text, .. }: &Cell| {
        sheet
            .number(column, text)?
            .ok_or_else(|| Invalid::new(column, format_args!("is {text:.40?}; it must be a number")))
    };
    let player_id = read_id(required("player")?)?;
    let rating = Rating { mu: number(required("mu")?)?, sigma: number(required("sigma")?)? };
    rating.validate()?;
    let games = cell("games").map(number).transpose()?.unwrap_or(0.0);
    if games.fract() != 0.0 || !(0.0..=u32::MAX.into()).contains(&games) {
        return Err(Invalid::new("games", format_args!("is {games}; it must be a whole number, from 0")));
    }
    let last_game = cell("lastGame").map(|cell| read_time(sheet, date_order, cell));
    Ok(v1::Rating {
        player_id,
        mu: rating.mu,
        sigma: rating.sigma,
        games: games as u32,
        last_game_time: last_game.transpose()?.map(timestamp),
        ..v1::Rating::default()
    })
}

/// A smaller number is most likely a spreadsheet's count of days, and a larger one milliseconds.
fn read_time(sheet: &Sheet, date_order: DateOrder, Cell { column, text, .. }: &Cell) -> Result<Time, Invalid> {
    let seconds = match sheet.number(column, text)? {
        Some(seconds) => seconds,
        None => date_order.read(column, text)?.as_secs_f64(),
    };
    if !Rating::GAME_TIMES.contains(&seconds) {
        return Err(Invalid::new(
            column,
            format_args!("is {text:.40?}; it must be a date from 1990 on, as in 2025-03-14 18:30:00"),
        ));
    }
    Ok(Time::from_seconds(seconds))
}

fn read_id(cell: &Cell) -> Result<String, Invalid> {
    let id = match cell.untrimmed.strip_prefix(TEXT_MARK) {
        Some(id) if let Ok(unescaped) = serde_json::from_str::<String>(id) => {
            return check_name("player", &unescaped).map(|()| unescaped);
        }
        Some(id) => id,
        None if cell.text.contains("E+") && cell.text.replace(',', ".").parse::<f64>().is_ok() => {
            let problem =
                format_args!("is {:?}, an id that a spreadsheet has rounded; format the column as text", cell.text);
            return Err(Invalid::new("player", problem));
        }
        None => cell.text,
    };
    check_name("player", id).map(|()| id.to_owned())
}

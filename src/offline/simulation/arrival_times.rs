//! The `at` column of a CSV of arrivals, whose cells can only be understood together.

use crate::config::{DateOrder, Sheet, time_of_day};
use crate::model::Invalid;

const DAY_SECONDS: f64 = 86_400.0;
/// A spreadsheet's numbers for the days from 1990 to 2100.
const DAY_NUMBERS: std::ops::Range<f64> = 32_874.0..73_051.0;
const DAYS_PER_YEAR: f64 = 366.0;

/// Reads the cells in the order of their rows.
pub struct ArrivalTimes<'a> {
    sheet: &'a Sheet<'a>,
    date_order: DateOrder,
    /// Set if all cells are times of day: their seconds since the first day began.
    clock_times: Option<std::vec::IntoIter<f64>>,
    are_days: bool,
}

impl<'a> ArrivalTimes<'a> {
    pub fn new(sheet: &'a Sheet<'a>) -> Self {
        let cells = || sheet.column("at").filter(|cell| !cell.is_empty());
        let clock_times: Option<Vec<_>> = cells().map(|cell| Some(time_of_day(cell)?.as_secs_f64())).collect();
        let numbers: Option<Vec<_>> = cells().map(|cell| sheet.number("at", cell).ok().flatten()).collect();
        Self {
            sheet,
            date_order: DateOrder::shown_by(cells()),
            clock_times: clock_times.map(|times| past_midnight(times).into_iter()),
            are_days: numbers.is_some_and(|numbers| look_like_days(&numbers)),
        }
    }

    /// Seconds, a time of day, or a date with or without a time. With no offset, UTC.
    pub fn next_seconds(&mut self, cell: &str) -> Result<f64, Invalid> {
        let refusal = |problem: &str| Err(Invalid::new("at", format_args!("is {cell:?}, {problem}")));
        if let Some(seconds) = self.clock_times.as_mut().and_then(Iterator::next) {
            return Ok(seconds);
        }
        match self.sheet.number("at", cell)? {
            Some(_) if self.are_days => refusal(
                "which may be seconds or a spreadsheet's count of days; format the column as dates, or count seconds from 0",
            ),
            Some(seconds) => Ok(seconds),
            None if time_of_day(cell).is_some() => {
                refusal("a time of day, and other rows have none; give every row a date")
            }
            None => Ok(self.date_order.read("at", cell)?.as_secs_f64()),
        }
    }
}

/// Dates within a year, or else times of day as fractions that all come to whole seconds.
fn look_like_days(numbers: &[f64]) -> bool {
    let are_dates = numbers.iter().all(|number| DAY_NUMBERS.contains(number))
        && crate::engine::spread(numbers.iter().copied()) < DAYS_PER_YEAR;
    let is_whole = |number: f64, tolerance: f64| (number - number.round()).abs() < tolerance;
    let are_times = numbers.iter().all(|number| *number < 1.0 && is_whole(number * DAY_SECONDS, 0.01))
        && numbers.iter().any(|number| !is_whole(number * 1e5, 1e-6));
    numbers.len() > 1 && (are_dates || are_times)
}

/// Adds a day to the times that come after a midnight. In rows that are in order, the clock then falls back by over
/// half a day. In any other order, the night's times are over half a day before the evening's.
fn past_midnight(mut times: Vec<f64>) -> Vec<f64> {
    let falls_back = |earlier: f64, later: f64| earlier - later > DAY_SECONDS / 2.0;
    let has_a_leap = times.array_windows().any(|[earlier, later]| falls_back(*later, *earlier));
    let is_in_order = times.array_windows().all(|[earlier, later]| earlier <= later || falls_back(*earlier, *later));
    if times.is_sorted() || is_in_order && !has_a_leap {
        let (mut days, mut previous) = (0.0, 0.0);
        for time in &mut times {
            days += f64::from(falls_back(std::mem::replace(&mut previous, *time), *time));
            *time += days * DAY_SECONDS;
        }
        return times;
    }
    let mut sorted = times.clone();
    sorted.sort_by(f64::total_cmp);
    if let Some([last_of_night, _]) = sorted.array_windows().find(|[night, evening]| falls_back(*evening, *night)) {
        for time in times.iter_mut().filter(|time| **time <= *last_of_night) {
            *time += DAY_SECONDS;
        }
    }
    times
}

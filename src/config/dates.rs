//! The dates and times in a CSV.

use jiff::civil::{DateTime, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use crate::model::Invalid;

/// Besides ISO 8601, the dates that can be read only one way.
const PLAIN_FORMS: [&str; 3] = ["%Y/%m/%d", "%d.%m.%Y", "%d %b %Y"];
const DAY_FIRST_FORMS: [&str; 2] = ["%d/%m/%Y", "%d-%m-%Y"];
const MONTH_FIRST_FORMS: [&str; 2] = ["%m/%d/%Y", "%m-%d-%Y"];
const TIME_FORMS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];

/// Which orders of day and month a file's dates prove.
#[derive(Default, Clone, Copy)]
pub struct DateOrder {
    day_first: bool,
    month_first: bool,
}

impl DateOrder {
    pub fn shown_by<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        let mut order = Self::default();
        for cell in cells.filter(|cell| cell.contains(['/', '-'])) {
            match (read(cell, &DAY_FIRST_FORMS), read(cell, &MONTH_FIRST_FORMS)) {
                (Some(_), None) => order.day_first = true,
                (None, Some(_)) => order.month_first = true,
                _ => {}
            }
        }
        order
    }

    /// The time since 1970 of a date, in UTC if it has no offset, or since midnight of a time of day.
    pub fn read(self, column: &str, cell: &str) -> Result<SignedDuration, Invalid> {
        let refusal = |problem: &str| {
            Invalid::new(
                column,
                format_args!("is {cell:?}{problem}; write seconds, or a date as in 2025-03-14 18:30:00"),
            )
        };
        if let Ok(stamp) = cell.parse::<Timestamp>() {
            return Ok(stamp.as_duration());
        }
        if let Some(since_midnight) = time_of_day(cell) {
            return Ok(since_midnight);
        }
        let date = match (read(cell, &DAY_FIRST_FORMS), read(cell, &MONTH_FIRST_FORMS)) {
            (None, None) => cell.parse().ok().or_else(|| read(cell, &PLAIN_FORMS)),
            _ if self.day_first && self.month_first => {
                return Err(refusal(", and some of the file's dates have the day first and some the month"));
            }
            (day_first, _) if self.day_first => day_first,
            (_, month_first) if self.month_first => month_first,
            (day_first, month_first) if day_first == month_first => day_first,
            _ => return Err(refusal(", and no date in the file shows whether the day or the month comes first")),
        };
        let stamp = date.and_then(|date| Offset::UTC.to_timestamp(date).ok());
        stamp.map(Timestamp::as_duration).ok_or_else(|| refusal(""))
    }
}

/// The time since midnight, if a cell has a time and no date.
pub fn time_of_day(cell: &str) -> Option<SignedDuration> {
    let time = TIME_FORMS.iter().find_map(|form| Time::strptime(form, cell).ok())?;
    Some(time.duration_since(Time::midnight()))
}

fn read(cell: &str, dates: &[&str]) -> Option<DateTime> {
    let mut forms =
        dates.iter().flat_map(|date| TIME_FORMS.iter().chain(&[""]).map(move |time| format!("{date} {time}")));
    // A year of two digits would be taken as it stands.
    forms.find_map(|form| DateTime::strptime(form.trim_end(), cell).ok()).filter(|date| date.year() >= 1000)
}

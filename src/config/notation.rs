//! Reading the numbers of a CSV, whose points and commas mean one thing in some locales and the reverse in others.

use crate::model::{Invalid, check_exact};

/// What some cells prove of the point and the comma.
#[derive(Debug, Clone, Copy, Default)]
pub struct Notation {
    pub point: Uses,
    pub comma: Uses,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Uses {
    marks_decimals: bool,
    marks_thousands: bool,
}

/// What a cell's spelling alone allows.
enum Spelling {
    /// Ready to be parsed. The marks are those that it proves to be of decimals and of thousands.
    Plain {
        digits: String,
        decimal: Option<char>,
        thousands: Option<char>,
    },
    /// Such as 1.500 or 1,500.
    Ambiguous {
        whole: String,
        mark: char,
        rest: String,
    },
    Text,
}

impl Uses {
    pub fn with(self, other: Self) -> Self {
        Self {
            marks_decimals: self.marks_decimals || other.marks_decimals,
            marks_thousands: self.marks_thousands || other.marks_thousands,
        }
    }
}

impl Notation {
    /// Where commas part the cells, a point is taken for decimal unless each such number could be a rating in the thousands.
    pub fn shown_by<'a>(cells: impl Iterator<Item = &'a str>, delimiter: char) -> Self {
        let mut notation = Self::default();
        for cell in cells.filter(|cell| cell.contains(['.', ','])) {
            let (decimal, thousands) = match Spelling::of(cell) {
                Spelling::Plain { decimal, thousands, .. } => (decimal, thousands),
                Spelling::Ambiguous { whole, mark: '.', .. } if delimiter == ',' => {
                    ((whole.trim_start_matches(['-', '+']).len() > 1).then_some('.'), None)
                }
                Spelling::Ambiguous { .. } | Spelling::Text => continue,
            };
            for (mark, uses) in [('.', &mut notation.point), (',', &mut notation.comma)] {
                *uses =
                    uses.with(Uses { marks_decimals: decimal == Some(mark), marks_thousands: thousands == Some(mark) });
            }
        }
        notation
    }

    /// `None` if the cell is a text. A number that could be read two ways is an error.
    pub fn read(self, column: &str, cell: &str) -> Result<Option<f64>, Invalid> {
        let digits = match Spelling::of(cell) {
            Spelling::Text => return Ok(None),
            Spelling::Plain { digits, .. } => digits,
            Spelling::Ambiguous { whole, mark, rest } => {
                let (own, other, name) =
                    if mark == '.' { (self.point, self.comma, "point") } else { (self.comma, self.point, "comma") };
                match (own.marks_decimals, own.marks_thousands) {
                    (true, false) if !other.marks_decimals => format!("{whole}.{rest}"),
                    (false, true) => whole + &rest,
                    _ => {
                        let problem = format_args!(
                            "is {cell:?}, whose {name} may mark thousands or decimals; \
                             write it without one for thousands, or add a 0 for decimals"
                        );
                        return Err(Invalid::new(column, problem));
                    }
                }
            }
        };
        let number = digits.parse::<f64>().ok().filter(|number| number.is_finite());
        number.map(|number| check_exact(column, &digits, number).map(|()| number)).transpose()
    }
}

impl Spelling {
    fn of(cell: &str) -> Self {
        let letters = cell.trim().chars().filter(|letter| !matches!(letter, '\u{a0}' | '\u{202f}'));
        let plain: String = letters.map(|letter| if letter == '\u{2212}' { '-' } else { letter }).collect();
        let Some(last) = plain.rfind(['.', ',']) else {
            return Spelling::Plain { digits: plain, decimal: None, thousands: None };
        };
        let (whole, mark, rest) = (&plain[..last], char::from(plain.as_bytes()[last]), &plain[last + 1..]);
        let (digits, decimal, thousands) = match whole.chars().find(|letter| ['.', ','].contains(letter)) {
            None if is_grouped(&plain, mark) => {
                return Spelling::Ambiguous { whole: whole.into(), mark, rest: rest.into() };
            }
            None => (format!("{whole}.{rest}"), Some(mark), None),
            Some(other) if other != mark && is_grouped(whole, other) => {
                (format!("{}.{rest}", whole.replace(other, "")), Some(mark), Some(other))
            }
            // With points alone, it could as well be a version or an address.
            Some(',') if is_grouped(&plain, ',') => (plain.replace(',', ""), None, Some(',')),
            Some(_) => return Spelling::Text,
        };
        if digits.parse::<f64>().is_ok() { Spelling::Plain { digits, decimal, thousands } } else { Spelling::Text }
    }
}

/// Whether it is a whole number with `mark` between its thousands.
fn is_grouped(number: &str, mark: char) -> bool {
    let mut groups = number.trim_start_matches(['-', '+']).split(mark);
    let is_digits = |group: &str| group.bytes().all(|digit| digit.is_ascii_digit());
    groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && is_digits(first) && !first.starts_with('0'))
        && groups.all(|group| group.len() == 3 && is_digits(group))
}

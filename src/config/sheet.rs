//! Reading a CSV as a spreadsheet saves it, in any locale.

use std::collections::HashMap;

use super::notation::Notation;
use super::{FileError, TextFile};
use crate::model::Invalid;

/// The header must be among this many lines, below any title.
pub(super) const HEADER_LINES: usize = 20;
/// Separates the values of a list in one cell.
pub const LIST_SEPARATOR: char = '|';

pub struct Sheet<'a> {
    file: &'a TextFile,
    pub columns: Vec<String>,
    pub header_line: usize,
    /// Each with its line. None is blank.
    rows: Vec<(usize, csv::StringRecord)>,
    /// By name, each column's place and how its numbers are written.
    by_name: HashMap<String, (usize, Notation)>,
    has_a_lone_quote: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Numbers,
    Texts,
    /// It may hold versions, so its points say nothing of other columns'.
    Either,
}

/// One cell that is not blank.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub column: &'a str,
    pub text: &'a str,
    /// With any blanks around it.
    pub untrimmed: &'a str,
}

impl<'a> Sheet<'a> {
    /// `None` if no line has the column `key`. `column_name` gives the name that a heading stands for.
    pub fn read(
        file: &'a TextFile,
        key: &str,
        column_name: impl Fn(&str) -> String,
        contents: impl Fn(&str) -> Contents,
    ) -> Result<Option<Self>, FileError> {
        let has_key = |line: &str, delimiter| {
            line.split(delimiter).any(|cell: &str| column_name(cell.trim().trim_matches('"').trim()) == key)
        };
        let header = file.text.lines().take(HEADER_LINES).enumerate().find_map(|(index, line)| {
            Some((index, [',', ';', '\t'].into_iter().find(|delimiter| has_key(line, *delimiter))?))
        });
        let Some((skipped, delimiter)) = header else { return Ok(None) };
        let (body, header_line) = (file.text.splitn(skipped + 1, '\n').last().unwrap_or_default(), skipped + 1);
        let mut reader =
            csv::ReaderBuilder::new().delimiter(delimiter as u8).flexible(true).from_reader(body.as_bytes());

        let headings = reader.headers().map_err(|error| file.error(header_line, error))?;
        let columns: Vec<_> = headings.iter().map(|heading| column_name(heading.trim())).collect();
        let mut by_name = HashMap::new();
        for (index, name) in columns.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            if by_name.insert(name.clone(), (index, Notation::default())).is_some() {
                return Err(file.error(header_line, format_args!("the column {name:?} is given twice; keep one")));
            }
        }
        let line_of = |position: &csv::Position| {
            // A row's position is that of the blank lines before it.
            let blanks = body.bytes().skip(position.byte() as usize).take_while(|byte| *byte == b'\n');
            skipped + position.line() as usize + blanks.count()
        };
        let mut rows = Vec::new();
        for row in reader.records() {
            let row = row.map_err(|error| file.error(header_line, error))?;
            if row.iter().any(|cell| !cell.trim().is_empty()) {
                rows.push((row.position().map_or(1, line_of), row));
            }
        }
        let mut of_file = Notation::default();
        for (name, (index, own)) in by_name.iter_mut().filter(|(name, _)| contents(name) != Contents::Texts) {
            let cells = rows.iter().filter_map(|(_, row)| row.get(*index));
            *own = Notation::shown_by(cells.flat_map(|cell| cell.split(LIST_SEPARATOR)), delimiter);
            of_file.comma = of_file.comma.with(own.comma);
            if contents(name) == Contents::Numbers {
                of_file.point = of_file.point.with(own.point);
            }
        }
        for (_, own) in by_name.values_mut() {
            *own = Notation { point: own.point.with(of_file.point), comma: of_file.comma };
        }
        Ok(Some(Self {
            file,
            columns,
            header_line,
            by_name,
            rows,
            has_a_lone_quote: body.matches('"').count() % 2 == 1,
        }))
    }

    pub fn has(&self, column: &str) -> bool {
        self.by_name.contains_key(column)
    }

    /// The cells of one column.
    pub fn column(&self, name: &str) -> impl Iterator<Item = &str> + Clone {
        let index = self.by_name.get(name).map(|(index, _)| *index);
        self.rows.iter().filter_map(move |(_, row)| Some(row.get(index?)?.trim()))
    }

    /// Converts each row, and stops at the first fault.
    pub fn map_rows<T>(&self, mut convert: impl FnMut(Vec<Cell>) -> Result<T, Invalid>) -> Result<Vec<T>, FileError> {
        let converted = self.rows.iter().map(|(line, row)| {
            self.cells(row).and_then(&mut convert).map_err(|invalid| self.file.error(*line, invalid))
        });
        converted.collect()
    }

    fn cells<'r>(&'r self, row: &'r csv::StringRecord) -> Result<Vec<Cell<'r>>, Invalid> {
        let mut cells = Vec::with_capacity(row.len());
        for (index, untrimmed) in row.iter().enumerate().filter(|(_, cell)| !cell.trim().is_empty()) {
            let text = untrimmed.trim();
            match self.columns.get(index).map_or("", String::as_str) {
                _ if self.has_a_lone_quote && untrimmed.contains('\n') => {
                    return Err(Invalid::new("", "has a quote that is never closed on this line"));
                }
                // The row numbers that data-frame libraries write.
                "" if index == 0 => {}
                "" => {
                    return Err(Invalid::new(
                        "",
                        format_args!("{text:?} is in no named column; is there a stray delimiter?"),
                    ));
                }
                column => cells.push(Cell { column, text, untrimmed }),
            }
        }
        Ok(cells)
    }

    /// `None` if the cell is a text. A number that could be read two ways is an error.
    pub fn number(&self, column: &str, cell: &str) -> Result<Option<f64>, Invalid> {
        self.by_name.get(column).map(|(_, notation)| *notation).unwrap_or_default().read(column, cell)
    }
}

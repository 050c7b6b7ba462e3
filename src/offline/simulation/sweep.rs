//! One setting at several values.

use std::str::FromStr;

use serde_json::Value as Json;

use crate::model::Invalid;
use crate::settings::check_new_settings;
use crate::wire::{Document, to_json_value, v1};

const MOST_VALUES: usize = 16;

/// Such as `affinities[0].worthSeconds=10,30,90`.
#[derive(Debug, Clone)]
pub struct Sweep {
    pub path: String,
    pub values: Vec<Json>,
}

impl FromStr for Sweep {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (path, values) =
            text.split_once('=').ok_or("give a setting and its values, such as maxLatencyMs=60,90,120")?;
        let word = |word: &str| serde_json::from_str(word).unwrap_or_else(|_| Json::from(word.trim()));
        let values: Vec<_> =
            serde_json::from_str(&format!("[{values}]")).unwrap_or_else(|_| values.split(',').map(word).collect());
        if !(2..=MOST_VALUES).contains(&values.len()) {
            return Err(format!("give from 2 to {MOST_VALUES} values, between commas"));
        }
        Ok(Self { path: path.trim().to_owned(), values })
    }
}

impl Sweep {
    /// A pool's settings with one of the values.
    pub fn apply(&self, value: &Json, settings: &v1::PoolSettings) -> Result<v1::PoolSettings, Invalid> {
        let mut json = to_json_value(settings);
        let mut place = &mut json;
        for step in self.path.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
            if place.is_null() {
                *place = Json::Object(serde_json::Map::new());
            }
            let inner = match place {
                Json::Array(items) => step.parse().ok().and_then(|index: usize| items.get_mut(index)),
                Json::Object(fields) if step.parse::<usize>().is_err() => {
                    Some(fields.entry(step).or_insert(Json::Null))
                }
                _ => None,
            };
            place = inner.ok_or_else(|| Invalid::new(&self.path, "is not among the pool's settings"))?;
        }
        place.clone_from(value);
        let text = json.to_string();
        let read = Document::parse(&text, 1).and_then(|document| document.map(|document| document.read()).transpose());
        let swept = read.map_err(|error| error.invalid)?.unwrap_or_default();
        check_new_settings(&swept)?;
        Ok(swept)
    }
}

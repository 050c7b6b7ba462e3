//! Keeping the public keys of players' tokens up to date.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use tokio::sync::{Notify, Semaphore, watch};
use tokio::time::Instant;

use super::public_keys::{Key, read_key_set};
use crate::config::{AccessConfig, FileError, KeySource, TextFile, Watcher};
use crate::director::outgoing::{http_client, read_body, root_cause};
use crate::model::limits;

/// A key that its login has withdrawn is trusted for at most this long.
const REFRESH_PERIOD: Duration = Duration::from_secs(60);
/// However many tokens name an unknown key, the set is read no more often than this.
const LEAST_PERIOD: Duration = Duration::from_secs(1);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
/// The calls that may wait for the next reading.
const MOST_WAITING: usize = 1_000;

/// A set as it was read.
pub struct KeySet {
    text: String,
    pub keys: Vec<Key>,
    /// In words, each key that cannot be used and why.
    pub passed_over: Vec<String>,
}

/// Lets a call whose token names an unknown key have the set read again.
pub struct Refresher {
    wanted: Notify,
    latest: watch::Sender<Reading>,
    waiting: Semaphore,
}

/// A reading of the set that has ended.
struct Reading {
    began: Instant,
    has_succeeded: bool,
}

pub fn source_of(config: &AccessConfig) -> Option<&KeySource> {
    config.player_tokens.as_ref()?.jwks.as_ref()?.reveal().ok()
}

/// Reads the set if it is a file. A URL is not a reason to stay down, so that is left to [`Refresher::follow`].
pub fn read_at_start(config: &AccessConfig) -> Result<Option<KeySet>, FileError> {
    match source_of(config) {
        Some(KeySource::File(path)) => KeySet::from_file(path).map(Some),
        Some(KeySource::Url(_)) | None => Ok(None),
    }
}

impl KeySet {
    fn parse(text: String) -> Result<Self, String> {
        let (keys, passed_over) = read_key_set(&text)?;
        Ok(Self { text, keys, passed_over })
    }

    fn from_file(path: &Path) -> Result<Self, FileError> {
        Self::parse(TextFile::read(path, limits::FETCHED_BYTES)?.text).map_err(|problem| FileError::new(path, problem))
    }

    pub fn log_passed_over(&self) {
        for key in &self.passed_over {
            tracing::warn!(key, "a key of tokens.player.jwks is passed over");
        }
    }

    pub fn is_same_as(&self, other: &KeySet) -> bool {
        self.text == other.text
    }

    async fn read(source: &KeySource) -> Result<Self, String> {
        match source {
            KeySource::File(path) => Self::from_file(path).map_err(|error| error.to_string()),
            KeySource::Url(url) => {
                let fetched = tokio::time::timeout(FETCH_TIMEOUT, fetch(url)).await;
                let text = fetched.map_err(|_| "its URL gave no answer in time")??;
                Self::parse(text).map_err(|problem| format!("what its URL gives {problem}"))
            }
        }
    }
}

async fn fetch(url: &Url) -> Result<String, String> {
    let response = http_client(url)?.get(url.clone()).send().await.map_err(|error| {
        format!("its URL cannot be reached: {}", root_cause(&error.without_url(), url.host_str().unwrap_or_default()))
    })?;
    if !response.status().is_success() {
        return Err(format!("its URL answered {}", response.status()));
    }
    Ok(encoding_rs::UTF_8.decode_with_bom_removal(&read_body(response).await?).0.into_owned())
}

impl Default for Refresher {
    fn default() -> Self {
        Self {
            wanted: Notify::new(),
            latest: watch::Sender::new(Reading { began: Instant::now(), has_succeeded: true }),
            waiting: Semaphore::new(MOST_WAITING),
        }
    }
}

impl Refresher {
    /// Waits until the set has been read anew, and says whether it was.
    pub async fn refresh(&self) -> bool {
        let Ok(_turn) = self.waiting.try_acquire() else { return false };
        let (asked_at, mut latest) = (Instant::now(), self.latest.subscribe());
        self.wanted.notify_one();
        let reading = latest.wait_for(|reading| reading.began >= asked_at);
        let reading = tokio::time::timeout(LEAST_PERIOD + FETCH_TIMEOUT, reading).await;
        matches!(reading, Ok(Ok(reading)) if reading.has_succeeded)
    }

    /// Reads a source now, and again whenever it may have changed, until dropped.
    pub async fn follow(&self, source: &KeySource, take_up: impl Fn(Arc<KeySet>)) {
        let (mut watcher, mut last_error) = (Watcher::default(), None);
        if let KeySource::File(path) = source {
            watcher.follow([path.clone()]);
        }
        loop {
            let began = Instant::now();
            let error = KeySet::read(source).await.map(|set| take_up(Arc::new(set))).err();
            if let Some(cause) = error.as_ref().filter(|_| error != last_error) {
                tracing::error!(cause, "tokens.player.jwks was not read, and the old keys stay");
            }
            self.latest.send_replace(Reading { began, has_succeeded: error.is_none() });
            last_error = error;
            tokio::select! {
                _ = watcher.changed() => {}
                () = tokio::time::sleep(REFRESH_PERIOD) => {}
                () = self.wanted.notified() => tokio::time::sleep_until(began + LEAST_PERIOD).await,
            }
        }
    }
}

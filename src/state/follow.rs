//! Keeping a mirror of the store: a snapshot, then changes, and another snapshot whenever some were missed.

use std::sync::Arc;
use std::time::Duration;

use futures_util::Stream;

use super::{Change, Feed, Key, Store, StoreError};

const SNAPSHOT_PAGE: usize = 2_000;
const RETRY_PERIOD: Duration = Duration::from_millis(100);

pub enum News {
    /// Replaces all that came before.
    Snapshot(Vec<Change>),
    /// Of any record, listed or not.
    Changes(Arc<[Change]>),
}

/// Follows the store for ever, through outages. Snapshots hold the lists that `wanted` accepts.
pub fn follow(store: Arc<dyn Store>, wanted: fn(&str) -> bool) -> impl Stream<Item = News> + Send {
    futures_util::stream::unfold((store, None::<Box<dyn Feed>>), move |(store, feed)| async move {
        if let Some(mut feed) = feed {
            match feed.next().await {
                Ok(changes) => return Some((News::Changes(changes), (store, Some(feed)))),
                Err(error) => tracing::warn!(%error, "reading the store afresh"),
            }
        }
        let mut last_error = None;
        loop {
            match snapshot(&*store, wanted).await {
                Ok((records, feed)) => return Some((News::Snapshot(records), (store, Some(feed)))),
                Err(error) if last_error.replace(error.clone()).as_ref() == Some(&error) => {}
                Err(error) => tracing::warn!(%error, "the store cannot be read, and will be tried again"),
            }
            tokio::time::sleep(RETRY_PERIOD).await;
        }
    })
}

/// The records of the lists that `wanted` accepts, and a feed that brings them up to date.
/// The feed may repeat changes that the records already show.
async fn snapshot(store: &dyn Store, wanted: fn(&str) -> bool) -> Result<(Vec<Change>, Box<dyn Feed>), StoreError> {
    let feed = store.subscribe().await?;
    let mut records: Vec<Change> = Vec::new();
    for (list, _) in store.lists().await?.into_iter().filter(|(list, _)| wanted(list)) {
        let mut after: Option<(u64, Key)> = None;
        loop {
            let page = store.page(&list, after.as_ref().map(|(order, key)| (*order, key)), SNAPSHOT_PAGE).await?;
            after = page.last().and_then(|(key, record)| Some((record.listing.as_ref()?.order, key.clone())));
            let last = page.len() < SNAPSHOT_PAGE || after.is_none();
            records.extend(page.into_iter().map(|(key, record)| Change { key, record: Some(record) }));
            if last {
                break;
            }
        }
    }
    Ok((records, feed))
}

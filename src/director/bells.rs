//! Waking those who wait for a change.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::model::Text;
use crate::state::Key;

/// What can be listened for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Topic {
    Record(Key),
    /// A pool's statistics.
    Figures(Text),
    /// The end of a pool's look-ahead hold.
    Hold(Text),
}

/// A bell for each topic that someone listens to.
#[derive(Clone, Default)]
pub struct Bells(Arc<Mutex<HashMap<Topic, watch::Sender<()>>>>);

/// Hears of every ring since it was made. Rings that come while it is busy count as one.
pub struct Listener {
    bells: Bells,
    topic: Topic,
    receiver: watch::Receiver<()>,
}

impl Bells {
    pub fn listen(&self, topic: Topic) -> Listener {
        let receiver = self.0.lock().entry(topic.clone()).or_default().subscribe();
        Listener { bells: self.clone(), topic, receiver }
    }

    pub fn ring(&self, topic: &Topic) {
        if let Some(bell) = self.0.lock().get(topic) {
            bell.send_replace(());
        }
    }

    pub fn ring_all(&self) {
        for bell in self.0.lock().values() {
            bell.send_replace(());
        }
    }
}

impl Listener {
    pub async fn rung(&mut self) {
        // The bell stays in the map for as long as it has a listener.
        self.receiver.changed().await.ok();
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut bells = self.bells.0.lock();
        // Let go under the lock, so that of two listeners leaving at once, one sees that it was the last.
        self.receiver = watch::channel(()).1;
        if bells.get(&self.topic).is_some_and(watch::Sender::is_closed) {
            bells.remove(&self.topic);
        }
    }
}

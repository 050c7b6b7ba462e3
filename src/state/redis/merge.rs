//! Callers' requests, merged into one command while the one before is on its way.
//!
//! Much of what a command costs Redis, and this node, is the same whatever it carries.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use crate::state::StoreError;

/// Past this many callers waiting for Redis, others are turned away.
const BACKLOG: usize = 1 << 16;

type Answers<A> = Result<Vec<A>, StoreError>;

/// Takes items of type `I`, and gives an `A` for each.
pub struct Merger<I, A> {
    jobs: mpsc::Sender<(Vec<I>, oneshot::Sender<Answers<A>>)>,
    _task: AbortOnDropHandle<()>,
}

impl<I: Send + 'static, A: Send + 'static> Merger<I, A> {
    /// `run` gets about `most` items at a time. One caller's items are never split.
    pub fn spawn<C, F>(context: &Arc<C>, most: usize, run: impl Fn(Arc<C>, Vec<I>) -> F + Send + 'static) -> Self
    where
        C: Send + Sync + 'static,
        F: Future<Output = Answers<A>> + Send,
    {
        let (jobs, mut queue) = mpsc::channel::<(Vec<I>, oneshot::Sender<_>)>(BACKLOG);
        let context = Arc::clone(context);
        let task = tokio::spawn(async move {
            while let Some((mut items, reply)) = queue.recv().await {
                let mut replies = vec![(items.len(), reply)];
                while items.len() < most
                    && let Ok((more, reply)) = queue.try_recv()
                {
                    replies.push((more.len(), reply));
                    items.extend(more);
                }
                let mut answers = run(Arc::clone(&context), items).await.map(Vec::into_iter);
                if answers.is_err() {
                    // Those who came meanwhile should not each wait out a time-out of their own.
                    replies.extend(std::iter::from_fn(|| queue.try_recv().ok()).map(|(_, reply)| (0, reply)));
                }
                for (count, reply) in replies {
                    let own = answers.as_mut().map(|answers| answers.take(count).collect());
                    reply.send(own.map_err(|error| error.clone())).ok();
                }
            }
        });
        Self { jobs, _task: AbortOnDropHandle::new(task) }
    }

    pub async fn ask(&self, items: Vec<I>) -> Answers<A> {
        let (reply, answers) = oneshot::channel();
        self.jobs.try_send((items, reply)).map_err(|_| StoreError::Unavailable("Redis cannot keep up".into()))?;
        answers.await.map_err(|_| StoreError::Unavailable("the store has stopped".into()))?
    }
}

//! The way to the shards, from the control thread.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use fleet::ShardId;
use futures_util::future::join_all;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::state::Shard;

/// A shard empties its inbox many times a second, however busy it is. After this long it is stuck.
const SHARD_TIMEOUT: Duration = Duration::from_secs(5);

/// Work for a shard's thread. It may spawn tasks there.
pub(super) type Job = Box<dyn FnOnce(&Rc<Shard>) + Send>;

/// A shard's thread ends when its handle is dropped.
pub(crate) struct ShardHandle {
    inbox: mpsc::Sender<Job>,
}

impl ShardHandle {
    pub(super) fn new(inbox: mpsc::Sender<Job>) -> Self {
        Self { inbox }
    }

    /// Runs `job` on the shard's thread, after the jobs that came before it.
    ///
    /// While the inbox is full, the caller waits. If it stays full, the job is dropped, and with it
    /// any connection that it holds.
    pub(crate) async fn run(&self, job: impl FnOnce(&Rc<Shard>) + Send + 'static) {
        let _ = self.inbox.send_timeout(Box::new(job), SHARD_TIMEOUT).await;
    }

    /// Gives the job's result, or `None` if the shard is stuck.
    async fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Rc<Shard>) -> T + Send + 'static,
    ) -> Option<T> {
        let (sender, answer) = oneshot::channel();
        self.run(move |shard| {
            // The caller may have stopped waiting.
            let _ = sender.send(job(shard));
        })
        .await;
        timeout(SHARD_TIMEOUT, answer).await.ok()?.ok()
    }
}

/// Every shard of an edge.
#[derive(Clone)]
pub(crate) struct Shards(Arc<[ShardHandle]>);

impl Shards {
    pub(crate) fn new(handles: Vec<ShardHandle>) -> Self {
        Self(handles.into())
    }

    pub(crate) fn get(&self, id: ShardId) -> &ShardHandle {
        &self.0[id.0]
    }

    /// Runs `job` on every shard. Gives the results by the shard's number, with `None` for a shard
    /// that is stuck.
    pub(crate) async fn ask_all<T: Send + 'static>(
        &self,
        job: impl FnOnce(&Rc<Shard>) -> T + Clone + Send + 'static,
    ) -> Vec<Option<T>> {
        let mut answers = Vec::new();
        for shard in self.0.iter() {
            answers.push(shard.ask(job.clone()));
        }
        join_all(answers).await
    }
}

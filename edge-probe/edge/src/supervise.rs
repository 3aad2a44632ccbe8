//! The task that runs one instance of the pool, and reports its start and its end.

use std::sync::Arc;

use launcher::{Launch, Output, Signal};
use tokio::sync::mpsc;
use wire::InstanceId;

use crate::state::Edge;

pub(crate) async fn supervise(
    edge: Arc<Edge>,
    id: InstanceId,
    generation: u64,
    signals: mpsc::Receiver<Signal>,
) {
    let Some((_, launcher)) = edge.config.pool.clone() else { return };
    let output = Output::new(edge.config.log.clone(), id.clone(), {
        let (edge, id) = (edge.clone(), id.clone());
        move || {
            if let Some(pool) = &mut edge.state.lock().pool {
                pool.handle_announcement(&id);
            }
            edge.roster_now.notify_one();
        }
    });
    let deployment = generation.to_string();
    let launch = Launch { id: id.clone(), deployment, signals, output: output.clone() };
    let exit = output.explain(launcher.run(launch).await);
    edge.update(|state, now| {
        state.children.remove(&id);
        state.pool.as_mut().map(|pool| pool.handle_exit(&id, exit, &mut state.router, now))
    });
    edge.roster_now.notify_one();
}

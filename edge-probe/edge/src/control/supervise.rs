//! The task that runs one instance of the pool, and reports its start and its end.

use std::sync::Arc;

use launcher::{Launch, Launcher, Output, Signal};
use telemetry::Log;
use tokio::sync::{Notify, mpsc};
use wire::InstanceId;

use super::handle::ControlHandle;

pub(super) async fn supervise(
    control: ControlHandle,
    launcher: Arc<dyn Launcher>,
    log: Log,
    id: InstanceId,
    generation: u64,
    signals: mpsc::Receiver<Signal>,
) {
    let announced = Arc::new(Notify::new());
    let output = Output::new(log, id.clone(), {
        let announced = announced.clone();
        move || announced.notify_one()
    });
    let report_announcement = async {
        announced.notified().await;
        let id = id.clone();
        control.call(move |control, _| control.handle_announcement(&id)).await;
        control.request_roster();
        std::future::pending().await
    };

    let deployment = generation.to_string();
    let launch = Launch { id: id.clone(), deployment, signals, output: output.clone() };
    let exit = tokio::select! {
        exit = launcher.run(launch) => output.explain(exit),
        never = report_announcement => never,
    };
    control.call(move |control, now| control.handle_exit(&id, exit, now)).await;
    control.request_roster();
}

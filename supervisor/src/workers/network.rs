//! The network thread: reads links, and feeds the sim.

use std::convert::Infallible;
use std::sync::Arc;

use net_worker::{NetworkConfig, TickSchedule, serve_links};

use crate::heartbeat::{End, Heartbeat};
use crate::instance::Instance;
use crate::threads::WorkerKind;

pub(super) fn run(instance: &Arc<Instance>, heartbeat: Heartbeat) -> Result<Infallible, End> {
    let listener = instance.config.link_listener.try_clone().map_err(End::error)?;
    let shared = instance.clone();
    let config = Arc::new(NetworkConfig {
        instance: instance.config.id.clone(),
        secret: instance.config.cluster_secret.clone(),
        links: instance.links.clone(),
        sim: instance.sim.sender.clone(),
        egress: instance.egress.sender.clone(),
        tick_schedule: Box::new(move || {
            let game = shared.game.get();
            let until_next = game.until_next_tick(shared.now());
            TickSchedule { until_next, period: game.tick_period() }
        }),
        log: instance.config.log.clone(),
    });
    let serve = async { serve_links(listener, config).await.map_err(End::error) };
    heartbeat.run_async(WorkerKind::Network, serve)
}

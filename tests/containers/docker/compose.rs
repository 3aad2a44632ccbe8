//! `ops/deploy/compose.yaml`.

use super::*;

/// It is taken down when dropped.
struct Stack;

impl Stack {
    fn compose(&self, words: &str) -> Result<String, String> {
        let mut compose = command("docker compose --file");
        compose.arg(format!("{DEPLOY}/compose.yaml")).args(words.split(' ')).envs([
            ("ROOMD_IMAGE", IMAGE),
            ("GAME_IMAGE", "localhost/hills:1"),
            ("POSTGRES_IMAGE", "localhost/postgres"),
            ("APP_ID", "hills"),
            ("POSTGRES_PASSWORD", "store-password"),
            ("CLUSTER_SECRET", CLUSTER_SECRET),
            ("ADMIN_TOKEN", ADMIN_TOKEN),
            ("JOIN_SECRET", "the-join-secret-of-these-tests-only"),
            ("ANONYMOUS", "true"),
        ]);
        attempt(&mut compose)
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        let _ = self.compose("down --volumes");
    }
}

#[test]
#[ignore = "needs Docker"]
fn the_stack_comes_up_healthy_and_plays_on_when_an_instance_stops() {
    let stack = Stack;
    stack.compose("up --detach --wait --wait-timeout=120").unwrap();
    let edge =
        distant_edge("127.0.0.1:7700", "127.0.0.1:7701", "docker logs --follow roomd-edge-1");
    edge.await_ready(3);
    let swarm = start_bots(&builders(&edge.play.url, 3, 2));
    await_progress(&swarm);

    survive(&edge, &swarm, "bots-0", |_, name| drop(run(&format!("docker stop {name}"))));

    finish_unharmed(swarm);
}

//! On a Docker engine: the image, the container launcher and the Compose file.

mod compose;
mod image;
mod launcher;

use crate::*;

/// A container's id. It is removed when dropped.
struct Container(String);

impl Container {
    #[track_caller]
    fn start(words: &str) -> Self {
        Self(run(&format!("docker run --detach {words}")))
    }

    fn logs(&self) -> Process {
        Process::spawn(&mut command(&format!("docker logs --follow {}", self.0)))
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        let _ = attempt(&mut command(&format!("docker rm --force {}", self.0)));
    }
}

/// Of a container or an image.
#[track_caller]
fn inspect(name: &str) -> Value {
    serde_json::from_str::<Value>(&run(&format!("docker inspect {name}"))).unwrap()[0].take()
}

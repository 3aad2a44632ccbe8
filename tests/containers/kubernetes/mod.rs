//! The Helm chart on a Kubernetes node.

mod bench;
mod tests;

use crate::*;

const INSTANCES: usize = 3;
const ROOMS: usize = 4;
const PLAYERS: usize = 2;

/// One release of the chart, with two edges. It is uninstalled when dropped.
struct Release {
    name: &'static str,
}

/// The ways in which an instance ends.
#[derive(Debug, Clone, Copy)]
enum Harm {
    Drain,
    Panic,
    Kill,
    Hang,
}

impl Release {
    /// Gives the edges behind their Services, and bots that play there.
    fn install(name: &'static str, flags: &str) -> (Self, Edge, Swarm) {
        let release = Self { name };
        release.helm(&format!(
            "install {flags} --set edge.image={IMAGE},instance.image=localhost/hills:1 \
             --set anonymous=true,allowFaults=true,imagePullPolicy=Never,edge.preStopSeconds=2 \
             --set edge.resources.requests.cpu=100m,instance.resources.requests.cpu=100m"
        ));
        let address = |service: &str| {
            run(&format!(
                "kubectl get service {service} --output=jsonpath={{.spec.clusterIP}}:{{.spec.ports[0].port}}"
            ))
        };
        let logs = format!("kubectl logs --follow --selector={}", release.selector("edge"));
        let edge = distant_edge(&address(name), &address(&format!("{name}-admin")), &logs);
        edge.await_ready(INSTANCES);
        let swarm = start_bots(&builders(&edge.play.url, ROOMS, PLAYERS));
        await_progress(&swarm);
        (release, edge, swarm)
    }

    #[track_caller]
    fn helm(&self, words: &str) {
        let mut helm = command(&format!("helm {words} --wait --timeout=120s {}", self.name));
        attempt(helm.arg(format!("{DEPLOY}/helm/roomd"))).unwrap();
    }

    #[track_caller]
    fn upgrade(&self, values: &str) {
        self.helm(&format!("upgrade --reuse-values --set {values}"));
    }

    fn selector(&self, role: &str) -> String {
        format!("app.kubernetes.io/instance={},app.kubernetes.io/component={role}", self.name)
    }

    /// Their names, including those that are ending.
    fn pods(&self, role: &str) -> Vec<String> {
        let names =
            run(&format!("kubectl get pods --output=name --selector={}", self.selector(role)));
        names.lines().map(Into::into).collect()
    }

    /// Waits until there are these many pods of a role, and none is one of `old`.
    #[track_caller]
    fn await_pods(&self, role: &str, count: usize, old: &[String]) {
        until("the pods to settle", || {
            sleep_ms(250);
            let pods = self.pods(role);
            pods.len() == count && !pods.iter().any(|pod| old.contains(pod))
        });
    }
}

impl Drop for Release {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let pods = format!("--selector=app.kubernetes.io/instance={}", self.name);
            for look in ["get pods", "logs --prefix --tail=30"] {
                let (Ok(text) | Err(text)) =
                    attempt(&mut command(&format!("kubectl {look} {pods}")));
                eprintln!("{text}");
            }
        }
        let _ = attempt(&mut command(&format!("helm uninstall {}", self.name)));
    }
}

impl Harm {
    /// Hits the owner of a room, waits until the room plays on, and gives the pod's name.
    #[track_caller]
    fn inflict(self, edge: &Edge, swarm: &Swarm, room: &str) -> String {
        let victim = survive(edge, swarm, room, |victim, pod| match self {
            Self::Drain => drop(run(&format!("kubectl delete pod {pod} --wait=false"))),
            Self::Panic => break_sim(edge, victim, "panic"),
            Self::Hang => break_sim(edge, victim, "hang"),
            Self::Kill => {
                let id = container_status(pod)["containerID"]
                    .as_str()
                    .unwrap()
                    .replace("containerd://", "");
                run(&format!("ctr --namespace=k8s.io tasks kill --signal=SIGKILL {id}"));
            }
        });
        victim["name"].as_str().unwrap().into()
    }
}

fn container_status(pod: &str) -> Value {
    let pod: Value =
        serde_json::from_str(&run(&format!("kubectl get pod {pod} --output=json"))).unwrap();
    pod["status"]["containerStatuses"][0].clone()
}

"""Assertions on the rendered chart. chart.sh runs them."""

import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import yaml

HERE = Path(__file__).resolve().parent
DEPLOY = HERE.parents[1] / "ops/deploy"
CHART = DEPLOY / "helm/roomd"
RELEASED_VALUES = HERE / "released-values.yaml"
CANARY = "canary.enabled=true,canary.image=chess:2"
SCALED = "edge.autoscaling.enabled=true,instance.autoscaling.enabled=true"


def helm(values, chart=CHART):
    sets = [f"--set={value}" for value in ("edge.image=roomd,instance.image=chess:1", *values)]
    return subprocess.run(["helm", "template", "chess", chart, *sets], capture_output=True, text=True)


def render(*values, chart=CHART):
    """Gives the objects by `Kind/name`."""
    done = helm(values, chart)
    assert done.returncode == 0, done.stderr
    return {f"{one['kind']}/{one['metadata']['name']}": one for one in yaml.safe_load_all(done.stdout) if one}


def deployment(objects, role):
    return objects[f"Deployment/chess-{role}"]["spec"]


def pod(objects, role):
    return deployment(objects, role)["template"]["spec"]


def labels(objects, role):
    return deployment(objects, role)["template"]["metadata"]["labels"]


def container(objects, role):
    return pod(objects, role)["containers"][0]


def env(objects, role):
    entries = container(objects, role)["env"]
    by_name = {entry["name"]: entry.get("value", entry.get("valueFrom")) for entry in entries}
    assert len(by_name) == len(entries), entries
    return by_name


class Chart(unittest.TestCase):
    def assert_refused(self, value, name):
        done = helm([value])
        self.assertNotEqual(done.returncode, 0, value)
        self.assertIn(name, done.stderr)

    def test_the_released_selectors_stay_because_they_are_immutable(self):
        objects = render(CANARY, "edge.podLabels.team=a,instance.podLabels.team=b")
        for role in "edge", "instance":
            released = {
                "app.kubernetes.io/name": "roomd",
                "app.kubernetes.io/instance": "chess",
                "app.kubernetes.io/component": role,
            }
            self.assertEqual(deployment(objects, role)["selector"], {"matchLabels": released})

    def test_reused_values_of_the_released_chart_give_the_same_objects(self):
        # `helm upgrade --reuse-values` puts the old chart's values in the place of the new one's.
        with tempfile.TemporaryDirectory() as folder:
            chart = shutil.copytree(CHART, f"{folder}/roomd")
            shutil.copy(RELEASED_VALUES, f"{chart}/values.yaml")
            for values in [], [CANARY, SCALED]:
                self.assertEqual(render(*values, chart=chart), render(*values))

    def test_only_its_deployment_and_the_pod_monitor_select_the_canary(self):
        objects = render(CANARY, SCALED, "podMonitor.enabled=true")
        selectors = {name: one["spec"]["selector"] for name, one in objects.items() if "selector" in one["spec"]}
        canary = labels(objects, "canary").items()
        selecting = {name for name, one in selectors.items() if one.get("matchLabels", one).items() <= canary}
        self.assertEqual(selecting, {"Deployment/chess-canary", "PodMonitor/chess"})

    def test_the_canary_differs_only_by_its_image_count_and_settings(self):
        stable = "instance.settings.room.max_players=8,instance.settings.room.idle_ms=5"
        objects = render(stable, CANARY, "canary.replicas=2,canary.settings.room.max_players=4")
        self.assertEqual(deployment(objects, "canary")["replicas"], 2)
        self.assertEqual(container(objects, "canary")["image"], "chess:2")
        self.assertEqual(env(objects, "canary"), env(objects, "instance") | {"ROOMD__ROOM__MAX_PLAYERS": "4"})
        self.assertEqual(pod(objects, "canary")["volumes"], pod(objects, "instance")["volumes"])
        del objects["Deployment/chess-canary"]
        self.assertEqual(objects, render(stable))

    def test_listeners_take_both_families_unless_told_otherwise(self):
        for values, host in ([], "[::]"), (["listenAddress=0.0.0.0"], "0.0.0.0"):
            objects = render(CANARY, *values)
            for role, port in ("edge", 7700), ("instance", 7710), ("canary", 7710):
                flags = [f"--listen={host}:{port}", f"--admin-listen={host}:{port + 1}"]
                self.assertEqual(container(objects, role)["args"][1:3], flags)

    def test_an_autoscaler_does_not_take_the_count_away(self):
        objects = render(SCALED, "instance.replicas=6,edge.replicas=1")
        for role, count in ("instance", 6), ("edge", 2):
            self.assertEqual(deployment(objects, role)["replicas"], count)
            target = objects[f"HorizontalPodAutoscaler/chess-{role}"]["spec"]["scaleTargetRef"]
            self.assertEqual(target["name"], f"chess-{role}")
        self.assertNotIn("replicas", deployment(render(SCALED, "edge.autoscaling.setReplicas=false"), "edge"))

    def test_the_grace_period_follows_an_edges_drain(self):
        for values, drain_ms, grace in (
            ([], None, 15),
            (["edge.drainSeconds=0"], "0", 15),
            (["edge.drainSeconds=1200"], "1200000", 1215),
            (["edge.settings.edge.drain_ms=20500"], "20500", 36),
        ):
            objects = render(*values)
            self.assertEqual(env(objects, "edge").get("ROOMD__EDGE__DRAIN_MS"), drain_ms)
            self.assertEqual(pod(objects, "edge")["terminationGracePeriodSeconds"], grace)

    def test_the_engine_is_set_on_instances_alone_and_a_canary_may_differ(self):
        engine = lambda objects, role: env(objects, role).get("ROOMD__SCRIPT__ENGINE")
        self.assertIsNone(engine(render(), "instance"))
        objects = render("instance.engine=node", CANARY)
        self.assertEqual([engine(objects, role) for role in ("edge", "instance", "canary")], [None, "node", "node"])
        objects = render("instance.engine=quickjs", CANARY, "canary.settings.script.engine=node")
        self.assertEqual([engine(objects, role) for role in ("instance", "canary")], ["quickjs", "node"])

    def test_only_edges_get_the_named_tokens_and_only_when_asked(self):
        objects = render(CANARY, "adminTokens=true")
        self.assertEqual(env(objects, "edge")["ROOMD__AUTH__ADMIN_TOKENS_FILE"], "/secrets/admin-tokens")
        items = pod(objects, "edge")["volumes"][0]["secret"]["items"]
        self.assertIn({"key": "admin-tokens", "path": "admin-tokens"}, items)
        for other in pod(objects, "instance"), pod(objects, "canary"), render():
            self.assertNotIn("admin-tokens", str(other))

    def test_only_edges_get_an_endpoint_and_its_secret(self):
        objects = render(CANARY, "endpoints.shop.url=https://shop.example/hook,endpoints.shop.results=true")
        own = {name: value for name, value in env(objects, "edge").items() if "ENDPOINTS" in name}
        expected = {"URL": "https://shop.example/hook", "RESULTS": "true", "SECRET_FILE": "/secrets/endpoint-shop"}
        self.assertEqual(own, {f"ROOMD__ENDPOINTS__SHOP__{key}": value for key, value in expected.items()})
        for other in pod(objects, "instance"), pod(objects, "canary"):
            self.assertNotIn("shop", str(other))
        self.assert_refused("endpoints.shop.results=true", "url")

    def test_a_hosted_login_alone_needs_no_join_secret(self):
        self.assertIn("join-secret", str(pod(render(), "edge")))
        self.assertNotIn("join-secret", str(pod(render("hostedLoginOnly=true"), "edge")))

    def test_pods_get_further_labels_and_variables(self):
        objects = render(
            CANARY,
            "edge.podLabels.team=net,instance.podLabels.cost=7",
            "extraEnv[0].name=RUST_LOG,extraEnv[0].value=info",
            "edge.extraEnv[0].name=RUST_LOG,edge.extraEnv[0].value=debug",
        )
        self.assertEqual(labels(objects, "edge")["team"], "net")
        self.assertEqual(env(objects, "edge")["RUST_LOG"], "debug")
        for role in "instance", "canary":
            self.assertEqual(labels(objects, role)["cost"], "7")
            self.assertEqual(env(objects, role)["RUST_LOG"], "info")

    def test_a_wrong_value_is_refused_by_name(self):
        for path in (
            "anonymus edge.replica instance.imag canary.enable instance.autoscaling.enable "
            "edge.disruptionBudget.minAvailable service.typ ingress.hosts podMonitor.label"
        ).split():
            self.assert_refused(f"{path}=1", path.split(".")[-1])
        self.assert_refused("edge.drainSeconds=30s", "drainSeconds")
        self.assert_refused("canary.enabled=true", "canary.image")
        self.assert_refused(r"edge.podLabels.app\.kubernetes\.io/component=x", "edge.podLabels")

    def test_free_form_values_are_accepted(self):
        render(
            "global.team=a,enabled=true,appId=2048,instance.maxSurge=2,edge.disruptionBudget.maxUnavailable=50%",
            "settings.lease.ttl_ms=3000,edge.resources.limits.cpu=2,securityContext.runAsUser=1,edge.affinity=null",
        )

    def test_the_documented_loki_query_matches_every_container(self):
        pattern = re.search(r'\{container=~"(.*?)"\}', (DEPLOY / "monitoring/README.md").read_text())[1]
        objects, compose = render(CANARY), yaml.safe_load((DEPLOY / "compose.yaml").read_text())
        names = [container(objects, role)["name"] for role in ("edge", "instance", "canary")]
        for service in compose["services"].keys() - {"postgres"}:
            # Docker's API puts a slash before a container's name, which not every collector removes.
            names += [f"{slash}{compose['name']}-{service}-12" for slash in ("", "/")]
        for name in names:
            self.assertTrue(re.fullmatch(pattern, name), name)

    def test_compose_keeps_postgres_data_in_the_released_volume_whatever_the_image(self):
        postgres = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]["postgres"]
        self.assertEqual(postgres["volumes"], [f"store:{postgres['environment']['PGDATA']}"])


unittest.main()

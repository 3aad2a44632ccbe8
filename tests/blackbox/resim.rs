//! Resim telemetry, from clients that really predict and from ones that lie.

use std::time::Duration;

use room_client::Misprediction;

use crate::harness::*;

const QUICK_WINDOWS: &str =
    "--instances 1 --set resim.window_ms=2500 --set resim.report_min_interval_ms=100";

fn report() -> Value {
    json!({
        "windowMs": 15000, "samples": 450, "drift": 20, "push": 5, "skew": 5, "corrections": 30, "resimMs": 120.0, "deferrals": 0,
        "components": [{"name": "transform/rotation", "count": 30, "class": "drift", "server": [0, 0.6, 0, 0.8], "client": [0, -0.6, 0, -0.8]}],
    })
}

fn send_report(player: &mut Player, args: Value) {
    player.send(json!({"type": "command", "name": "engine.clientHealth", "args": args}));
}

fn predicting(up: &Up, room: &str, misprediction: Option<Misprediction>) -> Plan {
    let mut plan = Plan::new(&up.play.url, 1, 2);
    (plan.room_prefix, plan.misprediction, plan.health_interval) =
        (room.into(), misprediction, Duration::from_millis(400));
    (plan.latency, plan.jitter) = (Duration::from_millis(100), Duration::from_millis(30));
    plan
}

#[test]
fn honest_bots_on_hills_and_tiles_mispredict_under_one_percent() {
    let site = Site::new();
    site.write("game/game.js", "
        export const apiVersion = 1, place = { terrain: { kind: 'heightfield' }, editBoard: 'anyone', viewDistance: 32 };
        export const heightAt = ({ x, z }) => Math.sin(x / 3) + Math.cos(z / 4);");
    let up = site.into_up(&format!("game {QUICK_WINDOWS}"));
    let mut rng = fastrand::Rng::with_seed(4);
    let tile = |_| json!({"asset": "a", "position": [rng.f64() * 24.0 - 12.0, rng.f64() * 3.0 - 2.0, rng.f64() * 24.0 - 12.0], "rotation": rng.u16(..360)});
    up.join("honest0", "builder")
        .act("engine.place", json!({"tiles": (0..150).map(tile).collect::<Value>()}));
    let mut plan = predicting(&up, "honest", None);
    plan.players = 6;

    let swarm = start_bots(&plan);

    let admin = up.owner_admin("honest0");
    until("samples", || admin.metric("roomd_resim_samples_total") > 1200.0);
    let (samples, mismatches) =
        (admin.metric("roomd_resim_samples_total"), admin.metric("roomd_resim_mismatches_total"));
    assert!(mismatches < samples / 100.0, "{mismatches} of {samples}");
    assert!(swarm.summary().input_to_ack_p50_ms > 100.0);
    up.assert_no_events(&["resim_recording"]);
}

#[test]
fn a_fall_through_lost_ground_is_a_push_and_a_late_client_on_loopback_is_skew() {
    let up = Up::start(QUICK_WINDOWS);
    let _swarms = [("falling", None), ("late", Some(Misprediction::Skew))].map(|(room, how)| {
        let mut plan = predicting(&up, room, how);
        (plan.latency, plan.jitter) = (Duration::ZERO, Duration::ZERO);
        start_bots(&plan)
    });

    up.room_fault("falling0", "lose_colliders");

    for (room, class) in [("falling0", "pushPct"), ("late0", "skewPct")] {
        let is_of_class =
            |window: &Value| window["hot"] == true && window[class].as_f64() > Some(70.0);
        until(class, || up.room_log(room, "resim_telemetry").iter().any(is_of_class));
    }
}

#[test]
fn bots_that_mispredict_make_a_hot_room_with_one_recording_of_the_right_class_and_component() {
    let up = Up::start(QUICK_WINDOWS);
    let cases = [
        ("drift", Misprediction::Position, "transform/position", "drift"),
        ("turn", Misprediction::Rotation, "transform/rotation", "drift"),
        ("skew", Misprediction::Skew, "transform/position", "skew"),
    ];
    let _swarms = cases.map(|(room, how, ..)| start_bots(&predicting(&up, room, Some(how))));
    let negated = start_bots(&predicting(&up, "negated", Some(Misprediction::NegatedRotation)));

    for (room, _, component, class) in cases {
        let room = format!("{room}0");
        let is_hot = |window: &&Value| window["hot"] == true;
        until("a recording, and two more hot windows", || {
            up.room_log(&room, "resim_telemetry").iter().filter(is_hot).count() >= 4
                && !up.room_log(&room, "resim_recording").is_empty()
        });
        let [recording] = &up.room_log(&room, "resim_recording")[..] else {
            panic!("not one recording")
        };
        let worst = &recording["worstClients"][0]["components"][0];
        assert_eq!((&worst["name"], &worst["class"]), (&json!(component), &json!(class)));
        let window = up.room_log(&room, "resim_telemetry").iter().rfind(is_hot).unwrap().clone();
        assert!(
            window[format!("{class}Pct")].as_f64() > Some(80.0)
                && window["topComponents"][0]["name"] == component,
            "{window}"
        );
        assert_eq!(window["phantomSuspect"], false);
    }
    assert!(negated.summary().mismatch_pct < 1.0);
    assert!(
        !up.room_log("negated0", "resim_telemetry")
            .iter()
            .any(|window| window.to_string().contains("rotation"))
    );
}

#[test]
fn a_window_is_weighted_by_samples_and_a_quiet_room_writes_nothing() {
    let up = Up::start("--instances 1 --set resim.window_ms=4000");
    let [mut calm, mut ada, mut bob] =
        [("quiet", "calm"), ("r", "ada"), ("r", "bob")].map(|(room, name)| up.join(room, name));
    let clean = json!({"windowMs": 15000, "samples": 150, "drift": 0, "push": 0, "skew": 0, "corrections": 0, "resimMs": 0});

    send_report(&mut calm, clean.clone());
    send_report(&mut bob, clean);
    send_report(&mut ada, report());

    let window = up.event("resim_telemetry");
    let expected = json!({
        "roomId": "r", "clients": 2, "mismatchPct": 5.0, "driftPct": 66.67, "pushPct": 16.67, "skewPct": 16.67,
        "correctionsPerSec": {"mean": 1.0, "worst": 2.0}, "resimMsPerSec": {"mean": 4.0, "worst": 8.0},
        "topComponents": [{"name": "transform/rotation", "count": 30}], "phantomSuspect": true,
    });
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(key, value)| assert_eq!(&window[key], value, "{key}"));
    assert_eq!(up.room_log("quiet", "resim_telemetry"), [] as [Value; 0]);
}

#[test]
fn bad_reports_are_dropped_and_counted_and_reach_no_line_and_no_label() {
    let up = Up::start("--instances 1 --set resim.window_ms=1000");
    let mut ada = up.join("r", "ada");
    let with = |pointer: &str, value: Value| {
        let mut report = report();
        report["components"][0]["name"] = json!("forged");
        *report.pointer_mut(pointer).unwrap() = value;
        report
    };
    let bad = [
        with("/samples", json!(-1)),
        with("/samples", json!(1_000_000_000)),
        with("/samples", json!(29)),
        with("/drift", json!(u64::MAX)),
        with("/windowMs", json!(0)),
        with("/windowMs", json!(1e300)),
        with("/resimMs", json!(null)),
        with("/resimMs", json!(-0.5)),
        with("/resimMs", json!(15_001)),
        with("/corrections", json!(451)),
        with("/components/0/count", json!(31)),
        with("/components/0/name", json!("forged\n")),
        with("/components/0/server/0", json!(1e300)),
        with("/components/0/class", json!("forged")),
        json!("forged"),
    ];
    let count = bad.len() as f64;

    bad.into_iter().for_each(|report| send_report(&mut ada, report));
    let infinite = json!({"type": "command", "name": "engine.clientHealth", "args": with("/resimMs", json!(777))}).to_string().replace("777", "1e999");
    ada.socket.send(infinite.into()).unwrap();
    send_report(&mut ada, with("/components/0/name", json!("forged".repeat(2000))));
    send_report(&mut ada, report());
    send_report(&mut ada, with("/push", json!(5)));

    assert_eq!(up.event("resim_telemetry")["mismatchPct"], 6.67);
    let admin = up.owner_admin("r");
    let reports =
        |outcome| admin.metric(&format!(r#"roomd_client_reports_total{{outcome="{outcome}"}}"#));
    assert_eq!(
        ["invalid", "too_big", "too_many", "accepted"].map(reports),
        [count + 1.0, 1.0, 1.0, 1.0]
    );
    assert!(!(up.stdout() + &admin.get("/metrics").body).contains("forged"));
}

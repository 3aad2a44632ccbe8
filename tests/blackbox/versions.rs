//! Which version of a game gets a room: shares, promotion, and a rollback without any rule.

use crate::harness::*;

fn site_with_versions<const N: usize>(names: [&str; N]) -> (Site, [String; N]) {
    let site = Site::new().set("app.id", "sandbox").set("heartbeat.stall_ms", 30_000);
    let game = |name| format!("export const place = {{ tickRate: 5 }}; // {name}");
    let versions = names.map(|name| site.write_game(name, &game(name)));
    (site, versions)
}

#[test]
fn a_room_stays_on_its_side_of_a_share_until_the_version_is_promoted() {
    let (site, [old, new]) = site_with_versions(["old", "new"]);
    let edge = site.edge("");
    site.shell(&edge, &format!("version {new} --share 50"));
    let instances = ["old", "new", "old", "new"].map(|game| site.instance(game));
    edge.await_ready(4);
    let mut players = Vec::from_iter((0..16).map(|at| edge.join(&format!("r{at}"), "ada")));
    let sides = Vec::from_iter(players.iter().map(|ada| ada.welcome["gameVersion"].clone()));
    assert!(sides.contains(&json!(old)) && sides.contains(&json!(new)), "{sides:?}");

    let lost = instances[..2].iter().map(|instance| json!(instance.id)).collect::<Vec<_>>();
    let owners =
        Vec::from_iter((0..16).map(|at| edge.room(&format!("r{at}"))["instanceId"].take()));
    instances[..2].iter().for_each(|instance| instance.signal(Signal::SIGKILL));
    for ((ada, side), owner) in players.iter_mut().zip(&sides).zip(&owners) {
        if lost.contains(owner) {
            assert_eq!(&ada.await_move()["gameVersion"], side);
        }
    }
    assert!(owners.iter().any(|owner| lost.contains(owner)));

    site.shell(&edge, &format!("version {new} --share 100"));
    until("every room to be on the new version", || edge.version(&new)["rooms"] == 16);
}

#[test]
fn half_way_through_a_rollback_a_drained_instances_rooms_go_to_the_version_deployed_last() {
    let (site, [good, _]) = site_with_versions(["good", "bad"]);
    let edge = site.edge("");
    let _left_over = site.instance("good");
    edge.await_ready(1);
    let _bad = ["one", "two"].map(|name| site.instance(&format!("bad --set instance.name={name}")));
    edge.await_ready(3);
    let mut ada = edge.join("r", "ada");
    assert_ne!(ada.welcome["gameVersion"], good);
    let _rolled_back = site.instance("good");
    edge.await_ready(4);

    site.shell(&edge, &format!("drain {}", edge.owner("r")["name"].as_str().unwrap()));

    assert_eq!(ada.await_move()["gameVersion"], good);
}

#[test]
fn an_order_for_a_version_that_cannot_be_followed_says_why() {
    let up = Up::start("--instances 1 --spares 0");
    up.admin.put("/v1/versions/a", json!({"share": 70}));
    for (version, body, status, cause) in [
        ("b", json!({"share": 40}), 409, "30%"),
        ("b", json!({"share": 101}), 400, "0 to 100"),
        ("b", json!({"share": "10"}), 400, "share"),
        ("b", json!({"shar": 10}), 400, "shar"),
        ("b%20c", json!({"share": 10}), 400, "gameVersion"),
    ] {
        let answer = up.admin.call("PUT", &format!("/v1/versions/{version}"), &body.to_string());
        assert!(answer.status == status && answer.body.contains(cause), "{body}: {answer:?}");
    }
    assert_eq!(up.version("b"), Value::Null);
}

#[test]
fn blocking_the_only_version_says_what_that_does() {
    let up = Up::start("--instances 1 --spares 0");
    let version = up.instances()[0]["gameVersion"].as_str().unwrap().to_owned();

    let said = [up.shell(&format!("version {version} --block")), up.shell("status")];

    assert!(said.iter().all(|text| text.contains("no room can start")), "{said:?}");
}

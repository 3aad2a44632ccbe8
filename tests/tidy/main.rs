//! Checks on the shape of the source that the compiler and clippy do not make.

mod imports;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Every crate's name and folder. A crate may depend only on those that come after it.
const CRATES: [(&str, &str); 19] = [
    ("roomd", "ops"),
    ("admin", "edge-probe/admin"),
    ("edge", "edge-probe/edge"),
    ("launcher", "edge-probe/launcher"),
    ("fleet", "edge-probe/fleet"),
    ("supervisor", "supervisor"),
    ("testkit", "room-runtime/testkit"),
    ("rooms", "room-runtime/rooms"),
    ("script", "room-runtime/script"),
    ("world", "room-runtime/world"),
    ("net-worker", "net-worker"),
    ("room-client", "room-client"),
    ("store", "lib/store"),
    ("roomd-http", "lib/http"),
    ("telemetry", "lib/telemetry"),
    ("link", "lib/link"),
    ("rules", "lib/rules"),
    ("wire", "lib/wire"),
    ("tls", "lib/tls"),
];

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn manifest(folder: &str) -> toml::Table {
    std::fs::read_to_string(repository().join(folder).join("Cargo.toml")).unwrap().parse().unwrap()
}

/// The crates of this workspace that the one in `folder` is built from.
fn internal_dependencies(folder: &str) -> Vec<&'static str> {
    let manifest = manifest(folder);
    let names = CRATES.iter().map(|(name, _)| *name);
    names.filter(|name| manifest["dependencies"].get(name).is_some()).collect()
}

#[test]
fn every_library_of_the_workspace_is_checked() {
    let workspace = manifest(".");
    let dependencies = workspace["workspace"]["dependencies"].as_table().unwrap();
    let in_manifest: BTreeSet<_> = dependencies
        .iter()
        .filter_map(|(name, source)| Some((name.as_str(), source.get("path")?.as_str()?)))
        .collect();
    assert_eq!(in_manifest, CRATES[1..].iter().copied().collect());
}

#[test]
fn dependencies_between_crates_point_one_way() {
    for (position, (name, folder)) in CRATES.iter().enumerate() {
        let dependencies = internal_dependencies(folder);
        for (above, _) in &CRATES[..position] {
            assert!(!dependencies.contains(above), "{name} depends on {above}, which is above it");
        }
    }
}

#[test]
fn the_client_needs_only_the_rules_the_wire_and_tls() {
    assert_eq!(internal_dependencies("room-client"), ["rules", "wire", "tls"]);
}

#[test]
fn no_crate_has_a_circle_of_imports_between_its_top_level_modules() {
    let mut circles = Vec::new();
    for (name, folder) in CRATES {
        let graph = imports::read_graph(&repository().join(folder).join("src"));
        if let Some(circle) = imports::find_circle(&graph) {
            circles.push(format!("{name}: {}", circle.join(" -> ")));
        }
    }
    assert_eq!(circles, [""; 0]);
}

#[test]
fn a_circle_is_found_through_a_re_export_a_group_and_super() {
    let source = tempfile::tempdir().unwrap();
    std::fs::create_dir(source.path().join("c")).unwrap();
    let write = |name: &str, text: &str| std::fs::write(source.path().join(name), text).unwrap();
    write("lib.rs", "mod a; mod b; mod c; mod d; pub use b::{Other, Thing};");
    write("a.rs", "fn f() -> crate::Thing {}");
    write("b.rs", "use crate::{d::{a, b}, c::deep::Leaf};");
    write("c/mod.rs", "mod deep;");
    write("d.rs", "// crate::a\n#[cfg(test)]\nmod tests { use crate::a; }");
    let circle = || imports::find_circle(&imports::read_graph(source.path()));

    write("c/deep.rs", "use super::a;");
    assert_eq!(circle(), None);

    write("c/deep.rs", "use super::super::a;");
    assert_eq!(circle().unwrap(), ["a", "b", "c", "a"]);
}

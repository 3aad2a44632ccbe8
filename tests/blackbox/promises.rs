//! Holds `docs/promises.md` true: every test that it names exists.

use std::path::Path;

#[test]
fn every_promise_names_a_test_that_exists() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs");
    let page = std::fs::read_to_string(docs.join("promises.md")).unwrap();
    let links: Vec<_> = page
        .split("[`")
        .skip(1)
        .filter_map(|rest| rest.split_once(')')?.0.split_once("`]("))
        .collect();
    assert!(links.len() > 20);
    for (test, file) in links {
        let source = std::fs::read_to_string(docs.join(file))
            .unwrap_or_else(|_| panic!("there is no {file}"));
        assert!(source.contains(&format!("fn {test}(")), "{file} has no test {test}");
    }
}

//! Reads which of a crate's top-level modules import which. Tests and comments do not count.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// What `lib.rs` or `main.rs` defines counts as one more module.
const ROOT: &str = "(root)";

pub(crate) type Graph = BTreeMap<String, BTreeSet<String>>;

/// Words and single marks, without `::`. So `crate::{a, b}` gives `crate { a , b }`.
fn tokens(file: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(file).unwrap();
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let mut spaced = String::new();
    for line in code.lines().filter(|line| !line.trim_start().starts_with("//")) {
        let line = line.replace("pub(crate)", "pub").replace("pub(super)", "pub");
        for character in line.replace("::", " ").chars() {
            if character.is_alphanumeric() || character == '_' {
                spaced.push(character);
            } else {
                spaced.extend([' ', character, ' ']);
            }
        }
        spaced.push(' ');
    }
    spaced.split_whitespace().map(String::from).collect()
}

/// The first name of the path that `tokens` start with, or of each path in a `{…}` group.
fn first_names(tokens: &[String]) -> Vec<&str> {
    if tokens[0] != "{" {
        return vec![&tokens[0]];
    }
    let mut names = Vec::new();
    let mut depth = 0;
    for pair in tokens.windows(2) {
        match pair[0].as_str() {
            "{" => depth += 1,
            "}" if depth == 1 => break,
            "}" => depth -= 1,
            _ => {}
        }
        let starts_path = depth == 1 && (pair[0] == "{" || pair[0] == ",");
        if starts_path && pair[1] != "}" {
            names.push(pair[1].as_str());
        }
    }
    names
}

/// Every name of the crate's root that the module at `path` uses. `depth` is 1 for a top-level one.
fn names_from_root(path: &Path, depth: usize) -> Vec<String> {
    if path.file_stem().unwrap() == "tests" {
        return Vec::new();
    }
    if path.is_dir() {
        let children = path.read_dir().unwrap().map(|entry| entry.unwrap().path());
        let depth_of = |child: &Path| if child.ends_with("mod.rs") { depth } else { depth + 1 };
        return children.flat_map(|child| names_from_root(&child, depth_of(&child))).collect();
    }
    if path.extension().is_none_or(|extension| extension != "rs") {
        return Vec::new();
    }

    let tokens = tokens(path);
    let mut names = Vec::new();
    for at in 1..tokens.len() {
        let supers = tokens[..at].iter().rev().take_while(|token| *token == "super").count();
        if tokens[at - 1] == "crate" || supers == depth {
            names.extend(first_names(&tokens[at..]).into_iter().map(String::from));
        }
    }
    names
}

pub(crate) fn read_graph(source: &Path) -> Graph {
    let root = ["lib.rs", "main.rs"].map(|name| source.join(name));
    let root = tokens(root.iter().find(|file| file.exists()).unwrap());
    let statements: Vec<_> = root.split(|token| token == ";").collect();

    // Each module is its own home, and that of the names that the root takes from it.
    let mut homes = BTreeMap::new();
    let mut modules = Vec::new();
    let mut used_by_root = Vec::new();
    for statement in &statements {
        if let [.., keyword, name] = statement
            && keyword == "mod"
        {
            homes.insert(name, name);
            modules.push(name);
        } else if !statement.iter().any(|token| token == "use") {
            used_by_root.extend(statement.iter().cloned());
        }
    }
    for statement in &statements {
        let mut path = statement.iter().skip_while(|token| *token != "use").skip(1);
        if let Some(module) = path.find(|token| *token != "crate")
            && modules.contains(&module)
        {
            for name in path.filter(|token| token.starts_with(char::is_alphabetic)) {
                homes.entry(name).or_insert(module);
            }
        }
    }

    let imported = used_by_root.iter().filter_map(|name| homes.get(name));
    let mut graph = Graph::from([(ROOT.into(), imported.map(|home| home.to_string()).collect())]);
    for module in modules {
        let mut names = Vec::new();
        for path in [source.join(module), source.join(format!("{module}.rs"))] {
            if path.exists() {
                names.extend(names_from_root(&path, 1));
            }
        }
        let imported = names.iter().map(|name| homes.get(name).map_or(ROOT, |home| home.as_str()));
        let others = imported.filter(|home| home != module).map(String::from);
        graph.insert(module.clone(), others.collect());
    }
    graph
}

/// The modules on one circle, with the first again at the end.
pub(crate) fn find_circle(graph: &Graph) -> Option<Vec<String>> {
    fn walk(graph: &Graph, path: &[&str]) -> Option<Vec<String>> {
        let (last, earlier) = path.split_last().unwrap();
        if let Some(start) = earlier.iter().position(|module| module == last) {
            return Some(path[start..].iter().map(|module| module.to_string()).collect());
        }
        graph[*last].iter().find_map(|next| walk(graph, &[path, &[next]].concat()))
    }
    graph.keys().find_map(|module| walk(graph, &[module]))
}

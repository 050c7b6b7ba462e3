//! The import rules of docs/architecture.md, checked on the source text.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A module may import those after it.
const ORDER: [&str; 15] = [
    "cli",
    "api",
    "director",
    "matchmaker",
    "offline",
    "pool",
    "wasm",
    "rules",
    "lifecycle",
    "config",
    "state",
    "settings",
    "wire",
    "engine",
    "model",
];

/// Pairs that the order would allow. The first two meet only in the store, and the others keep wasmtime out of tests/core.
const STRANGERS: [(&str, &str); 6] = [
    ("director", "matchmaker"),
    ("rules", "lifecycle"),
    ("director", "wasm"),
    ("matchmaker", "wasm"),
    ("offline", "wasm"),
    ("pool", "wasm"),
];

/// What `engine` and `model` must not mention: I/O, clocks, chance, and the libraries of the layers above.
const IMPURE: [&str; 11] = [
    "tokio",
    "prost",
    "wasmtime",
    "redis",
    "std::fs",
    "std::io",
    "std::net",
    "std::env",
    "Instant",
    "SystemTime",
    "fastrand",
];

fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let read = |path: PathBuf| match path.extension() {
        _ if path.is_dir() => sources(&path),
        Some(extension) if extension == "rs" => vec![(path.clone(), std::fs::read_to_string(path).unwrap())],
        _ => Vec::new(),
    };
    folder.read_dir().unwrap().flat_map(|entry| read(entry.unwrap().path())).collect()
}

fn module(name: &str) -> Vec<(PathBuf, String)> {
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(name))
}

#[test]
fn imports_run_one_way() {
    let folders = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").read_dir().unwrap();
    assert_eq!(folders.filter(|entry| entry.as_ref().unwrap().path().join("mod.rs").exists()).count(), ORDER.len());
    for (place, name) in ORDER.into_iter().enumerate() {
        for (path, text) in module(name) {
            for after in text.split("crate::").skip(1) {
                let imported = after.split(|letter: char| !letter.is_ascii_lowercase()).next().unwrap();
                let allowed = ORDER[place..].contains(&imported) && !STRANGERS.contains(&(name, imported));
                assert!(allowed, "{} imports crate::{imported}", path.display());
            }
        }
    }
}

#[test]
fn the_engine_and_the_model_are_pure() {
    for (path, text) in module("engine").into_iter().chain(module("model")) {
        for word in IMPURE {
            assert!(!text.contains(word), "{} mentions {word}", path.display());
        }
    }
}

/// The paths in a file's `use` items that begin with `super` or `crate`, made absolute. `own` is the file's module.
fn imports(text: &str, own: &[String]) -> Vec<Vec<String>> {
    let mut paths = Vec::new();
    let code = text.split("#[cfg(test)]").next().unwrap();
    for item in code.split("\nuse ").skip(1).map(|rest| rest.split(';').next().unwrap()) {
        let (stem, leaves) = item.split_once("::{").or(item.rsplit_once("::")).unwrap_or((item, ""));
        let mut base = own.to_vec();
        for segment in stem.split("::") {
            match segment {
                "crate" => base.clear(),
                "super" => drop(base.pop()),
                name => base.push(name.to_owned()),
            }
        }
        for leaf in leaves.split([',', '}']).filter_map(|leaf| leaf.split_whitespace().next()) {
            paths.push([&base[..], &[leaf.to_owned()]].concat());
        }
    }
    paths
}

#[test]
fn no_two_parts_of_a_folder_import_each_other() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut modules = BTreeMap::<Vec<String>, String>::new();
    for (path, text) in sources(&root) {
        let names = path.strip_prefix(&root).unwrap().with_extension("");
        modules
            .insert(names.iter().map(|name| name.display().to_string()).filter(|name| name != "mod").collect(), text);
    }
    // Follows a name that a folder exports to the part that has it.
    let home = |path: Vec<String>| {
        let (name, folder) = path.split_last().unwrap();
        let exports =
            modules.get(folder).into_iter().flat_map(|text| text.split("use self::").chain(text.split("pub use ")));
        let mut items = exports.filter_map(|rest| rest.split(';').next()?.split_once("::"));
        let has_it = |(part, names): &(&str, &str)| {
            modules.contains_key(&[folder, &[part.to_string()]].concat())
                && names.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| word == name)
        };
        items.find(has_it).map_or(path.clone(), |(part, _)| [folder, &[part.to_owned()]].concat())
    };
    let mut edges = BTreeMap::<Vec<String>, BTreeSet<Vec<String>>>::new();
    for (own, text) in &modules {
        for target in imports(text, own).into_iter().map(home) {
            let shared = own.iter().zip(&target).take_while(|(a, b)| a == b).count();
            if let (Some(from), Some(to)) = (own.get(..=shared), target.get(..=shared)) {
                edges.entry(from.to_vec()).or_default().insert(to.to_vec());
            }
        }
    }
    assert!(edges.len() > 100);
    // Parts that import nothing are taken away until none is left, as in Kahn's topological sort.
    while let Some(free) = edges.iter().find(|(_, targets)| targets.iter().all(|target| !edges.contains_key(target))) {
        edges.remove(&free.0.clone());
    }
    assert!(edges.is_empty(), "these are in or above a cycle: {:?}", edges.keys());
}

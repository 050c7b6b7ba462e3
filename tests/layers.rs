//! The import rules of docs/architecture.md, checked on the source text.

use std::path::{Path, PathBuf};

/// A module may import those after it.
const ORDER: [&str; 12] = [
    "cli",
    "api",
    "simulate",
    "director",
    "matchmaker",
    "rules",
    "lifecycle",
    "config",
    "state",
    "wire",
    "engine",
    "model",
];

/// Pairs that the order would allow, and that must meet only in the store.
const STRANGERS: [(&str, &str); 3] = [("director", "matchmaker"), ("api", "simulate"), ("rules", "lifecycle")];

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
    assert_eq!(folders.filter(|entry| entry.as_ref().unwrap().path().is_dir()).count(), ORDER.len());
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

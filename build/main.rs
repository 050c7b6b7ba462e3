//! Generates the gRPC code from proto/, and the lists of files that the executable embeds.

mod protos;

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    let out_dir = PathBuf::from(std::env::var("OUT_DIR")?);
    protos::generate("proto", &out_dir)?;
    embed("wasm-sdk", &out_dir.join("sdk_files.rs"))?;
    embed("examples/configs", &out_dir.join("example_configs.rs"))?;
    embed("src/dashboard", &out_dir.join("dashboard_files.rs"))
}

/// Writes a slice of `(name, bytes)`, with an entry for each file under a folder.
fn embed(folder: &str, out: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={folder}");
    let mut entries = String::new();
    for name in files_under(Path::new(folder))? {
        let path = format!("/{folder}/{name}");
        writeln!(entries, r#"({name:?}, include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), {path:?}))),"#)?;
    }
    Ok(std::fs::write(out, format!("&[\n{entries}]\n"))?)
}

/// The files' paths from the folder, but for those that `cargo package` or git leaves out.
fn files_under(folder: &Path) -> std::io::Result<Vec<String>> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name().to_string_lossy().into_owned()))?;
        if name.starts_with('.') || ["node_modules", "__pycache__"].contains(&name.as_str()) {
            continue;
        }
        if !path.is_dir() {
            files.push(name);
        } else if !path.join("Cargo.toml").exists() {
            files.extend(files_under(&path)?.into_iter().map(|inner| format!("{name}/{inner}")));
        }
    }
    files.sort();
    Ok(files)
}

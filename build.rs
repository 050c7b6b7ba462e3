//! Generates the gRPC code from proto/, and the list of SDK files that the executable embeds.
//! protox parses the protos, so building needs no protoc.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};

const PROTOS: [&str; 5] = [
    "matchwright/v1/matchmaking.proto",
    "matchwright/v1/admin.proto",
    "matchwright/internal/files.proto",
    "matchwright/internal/records.proto",
    "crymatch/director.proto",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_imports(true).include_source_info(true).open_files(PROTOS)?;
    let out_dir = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out_dir.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;

    let mut messages = tonic_prost_build::Config::new();
    // Sorted maps encode alike every time, so equal tickets have equal bytes.
    messages.enable_type_names().btree_map(["."]).bytes([".matchwright"]);
    tonic_prost_build::configure().compile_fds_with_config(compiler.file_descriptor_set(), messages)?;

    println!("cargo::rerun-if-changed=wasm-sdk");
    let mut entries = String::new();
    list_sdk_files(Path::new("wasm-sdk"), "", &mut entries)?;
    Ok(std::fs::write(out_dir.join("sdk_files.rs"), format!("&[\n{entries}]\n"))?)
}

/// Writes a `(name, bytes)` entry for each file, but for those that `cargo package` or git leaves out.
fn list_sdk_files(folder: &Path, prefix: &str, entries: &mut String) -> Result<(), Box<dyn Error>> {
    let mut names: Vec<_> = folder.read_dir()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
    names.sort();
    for name in
        names.iter().filter(|name| !name.starts_with('.') && !["node_modules", "__pycache__"].contains(&name.as_str()))
    {
        let (path, name) = (folder.join(name), format!("{prefix}{name}"));
        if !path.is_dir() {
            writeln!(
                entries,
                "({name:?}, include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/wasm-sdk/\", {name:?}))),"
            )?;
        } else if !path.join("Cargo.toml").exists() {
            list_sdk_files(&path, &format!("{name}/"), entries)?;
        }
    }
    Ok(())
}

//! Generating code from the protos. protox parses them, so building needs no protoc.

use std::error::Error;
use std::path::Path;

const PROTOS: [&str; 6] = [
    "matchwright/v1/matchmaking.proto",
    "matchwright/v1/admin.proto",
    "matchwright/internal/files.proto",
    "matchwright/internal/flexmatch.proto",
    "matchwright/internal/records.proto",
    "crymatch/director.proto",
];

pub fn generate(folder: &str, out_dir: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={folder}");
    let mut compiler = protox::Compiler::new([folder])?;
    compiler.include_imports(true).include_source_info(true).open_files(PROTOS)?;
    std::fs::write(out_dir.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;

    let mut messages = tonic_prost_build::Config::new();
    // Sorted maps encode alike every time, so equal tickets have equal bytes.
    messages.enable_type_names().btree_map(["."]).bytes([".matchwright"]);
    tonic_prost_build::configure().compile_fds_with_config(compiler.file_descriptor_set(), messages)?;

    // Kept out of the descriptors, which list what the server serves.
    let agones = protox::compile(["agones/allocation.proto"], [folder])?;
    tonic_prost_build::configure().build_server(false).compile_fds(agones)?;
    Ok(())
}

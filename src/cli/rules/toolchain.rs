//! Running each language's compiler.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::project::{Language, copy_sdk};
use crate::cli::say;

const RUST_TARGET: &str = "wasm32-unknown-unknown";
const RUST_HELP: &str = "install Rust, then run: rustup target add wasm32-unknown-unknown \
    (or set MATCHWRIGHT_RUSTC to a rustc that has the target, such as conda-forge's with rust-std-wasm32-unknown-unknown)";
const C_HELP: &str = "on Debian, run: apt-get install clang-19 lld-19 wasi-libc libclang-rt-19-dev-wasm32 \
    (or set MATCHWRIGHT_CLANG to the clang of a WASI SDK)";
const JAVASCRIPT_HELP: &str = "install Node.js 20 or later, with npm";
const PYTHON_HELP: &str = "run: pip install 'componentize-py==0.25.*'";

/// Builds a project, and puts its module at `output` in one step, so that a server never sees half of it.
pub fn build(dir: &Path, output: &Path) -> Result<()> {
    let language = Language::of_project(dir)?;
    if language != Language::Rust && !dir.join("sdk").exists() {
        copy_sdk(language, dir)?;
    }
    let draft = std::path::absolute(output.with_added_extension("part"))?;
    match language {
        Language::Rust => rust(dir, &draft),
        Language::C => c(dir, &draft),
        Language::Javascript => javascript(dir, &draft),
        Language::Python => python(dir, &draft),
    }?;
    std::fs::rename(&draft, output).with_context(|| format!("cannot write {}", output.display()))?;
    Ok(say(format_args!("Built {} ({} KiB)", output.display(), output.metadata()?.len().div_ceil(1024)))?)
}

fn rust(dir: &Path, output: &Path) -> Result<()> {
    let rustc = tool("MATCHWRIGHT_RUSTC").or_else(|| tool("RUSTC")).unwrap_or_else(|| "rustc".into());
    let libraries =
        run(Command::new(&rustc).args(["--print", "target-libdir", "--target", RUST_TARGET]), dir, RUST_HELP)?;
    ensure!(Path::new(libraries.trim()).is_dir(), "Rust's {RUST_TARGET} target is missing; {RUST_HELP}");
    let mut cargo = Command::new("cargo");
    cargo.env("RUSTC", rustc).args([
        "build",
        "--release",
        "--target",
        RUST_TARGET,
        "--message-format",
        "json-render-diagnostics",
    ]);
    let messages = run(&mut cargo, dir, RUST_HELP)?;
    let messages = messages.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
    let files = messages.flat_map(|message| message["filenames"].as_array().cloned().unwrap_or_default());
    let module = files.filter_map(|file| file.as_str().map(str::to_owned)).rfind(|file| file.ends_with(".wasm"));
    std::fs::copy(
        module.context(r#"cargo built no module; Cargo.toml needs crate-type = ["cdylib"] under [lib]"#)?,
        output,
    )?;
    Ok(())
}

fn c(dir: &Path, output: &Path) -> Result<()> {
    let installed = |name: &&str| Command::new(name).arg("--version").output().is_ok();
    let clang = tool("MATCHWRIGHT_CLANG")
        .unwrap_or_else(|| ["clang-19", "clang"].into_iter().find(installed).unwrap_or("clang").into());
    let mut command = Command::new(clang);
    // By default the stack is small and lies above the globals, which an overflow would silently overwrite.
    command
        .args(["-Wl,--stack-first", "-Wl,-z,stack-size=1048576"])
        .args(["--target=wasm32-wasi", "-mexec-model=reactor", "-O2", "-Wall", "-Wl,--strip-debug", "-Isdk/c", "-o"])
        .arg(output);
    for folder in ["", "sdk/c", "sdk/c/generated"].map(Path::new) {
        let names = dir.join(folder).read_dir()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let mut sources: Vec<_> =
            names.filter(|name| (name.ends_with(".c") || name.ends_with(".o")) && !name.starts_with("test")).collect();
        sources.sort();
        command.args(sources.iter().map(|name| folder.join(name)));
    }
    run(&mut command, dir, C_HELP)
        .map(drop)
        .map_err(|error| anyhow!("{error:#}\nIf it is WASI's headers, libraries or linker that clang lacks: {C_HELP}"))
}

fn javascript(dir: &Path, output: &Path) -> Result<()> {
    let sdk = dir.join("sdk/javascript");
    if !sdk.join("node_modules").exists() {
        run(
            Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" }).args(["install", "--no-audit", "--no-fund"]),
            &sdk,
            JAVASCRIPT_HELP,
        )?;
    }
    run(Command::new("node").arg("sdk/javascript/build.mjs").arg(output), dir, JAVASCRIPT_HELP).map(drop)
}

fn python(dir: &Path, output: &Path) -> Result<()> {
    let mut command = Command::new("componentize-py");
    command
        .args(["-d", "sdk/wit", "-w", "game", "componentize", "-p", ".", "-p", "sdk/python", "matchwright_glue", "-o"])
        .arg(output);
    run(&mut command, dir, PYTHON_HELP).map(drop)
}

fn tool(variable: &str) -> Option<OsString> {
    std::env::var_os(variable).filter(|path| !path.is_empty())
}

/// Runs a tool in `dir`, with its errors shown, and returns what it printed.
fn run(command: &mut Command, dir: &Path, how_to_install: &str) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    match command.current_dir(dir).stdin(Stdio::null()).stderr(Stdio::inherit()).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => bail!("{name} failed ({})", output.status),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            bail!("{name} is not installed; {how_to_install}")
        }
        Err(error) => Err(error).with_context(|| format!("cannot run {name}")),
    }
}

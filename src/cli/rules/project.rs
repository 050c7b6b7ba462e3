//! Rules projects, made from the SDKs and templates that the executable embeds.

use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::cli::say;

/// Every file under wasm-sdk/, by its path there.
const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/sdk_files.rs"));

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    Rust,
    C,
    #[value(aliases = ["js", "typescript", "ts"])]
    Javascript,
    #[value(alias = "py")]
    Python,
}

impl Language {
    /// Each language, its folder in wasm-sdk/, and the file by which one of its projects is known.
    const ALL: [(Language, &str, &str); 5] = [
        (Language::Rust, "rust", "Cargo.toml"),
        (Language::C, "c", "rules.c"),
        (Language::Javascript, "javascript", "rules.js"),
        (Language::Python, "python", "rules.py"),
        (Language::Javascript, "javascript", "rules.ts"),
    ];

    pub fn of_project(dir: &Path) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|(.., marker)| dir.join(marker).exists());
        let markers = Self::ALL.map(|(.., marker)| marker).join(", ");
        Ok(found
            .with_context(|| {
                format!("{} has none of {markers}; start a project with: matchwright rules new", dir.display())
            })?
            .0)
    }

    fn folder(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

pub fn create(language: Language, dir: &Path) -> Result<()> {
    if dir.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        bail!("{} is not empty; name a new folder", dir.display());
    }
    copy_sdk(language, dir)?;
    copy(&format!("templates/{}/", language.folder()), dir)?;
    copy("templates/cases.json", &dir.join("cases.json"))?;
    let dir = dir.display();
    Ok(say(format_args!(
        "Created {dir}. Next:\n  matchwright rules build {dir}\n  matchwright rules test {dir}\n  matchwright rules push {dir} --pool POOL"
    ))?)
}

/// Gives a project its own copy of the SDK, so that it builds with no checkout and no registry of ours.
pub fn copy_sdk(language: Language, dir: &Path) -> Result<()> {
    ["wit", language.folder()].into_iter().try_for_each(|part| copy(&format!("{part}/"), &dir.join("sdk").join(part)))
}

/// Templates whose names mean something to cargo or git are kept with `.in` added, and without a leading dot.
fn copy(prefix: &str, destination: &Path) -> Result<()> {
    for (name, contents) in FILES.iter().filter_map(|(path, contents)| Some((path.strip_prefix(prefix)?, contents))) {
        let path = match name.strip_suffix(".in").unwrap_or(name) {
            "" => destination.to_owned(),
            "gitignore" => destination.join(".gitignore"),
            name => destination.join(name),
        };
        let written =
            path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&path, contents));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

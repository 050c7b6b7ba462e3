//! Compiled modules on disk. Loading one takes a fiftieth of the time that compiling it does.
//!
//! An entry is native code, so it is checked before it runs: a file is the code, and then a checksum of that and its name.

use std::fs::File;
use std::hash::Hash;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use wasmtime::Engine;
use wasmtime::component::Component;
use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_128_with_seed};

use crate::model::limits;
use crate::state::{create_private_folder, make_private, private_file};

pub struct CompileCache {
    folder: PathBuf,
    /// A hash of all but the module that the code depends on.
    build: u64,
}

impl CompileCache {
    pub fn open(folder: &Path, engine: &Engine) -> Option<Self> {
        create_private_folder(folder)
            .inspect_err(|error| tracing::warn!(%error, "compiled modules will not be cached"))
            .ok()?;
        make_private(folder);
        let mut build = Xxh3::new();
        (env!("CARGO_PKG_VERSION"), engine.precompile_compatibility_hash()).hash(&mut build);
        let cache = Self { folder: folder.to_owned(), build: build.digest() };
        cache.make_room(0).ok();
        Some(cache)
    }

    pub fn get(&self, engine: &Engine, sha256: &str) -> Option<Component> {
        let name = self.name(sha256);
        let path = self.folder.join(&name);
        let entry = std::fs::read(&path).ok()?;
        let Some((code, _)) = entry.split_last_chunk().filter(|(code, stated)| checksum(&name, code) == **stated)
        else {
            tracing::warn!(entry = name, "a cached module is damaged, and is compiled again");
            return None;
        };
        File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now())).ok();
        // SAFETY: the bytes must be what `Component::serialize` gave. The checksum shows that they are as `put`
        // wrote them, and whoever could write to the folder is as trusted as the executable.
        #[expect(unsafe_code, reason = "wasmtime's own cache runs a damaged entry unchecked")]
        unsafe { Component::deserialize(engine, code) }.ok()
    }

    /// A failure costs only the time to compile again.
    pub fn put(&self, sha256: &str, component: &Component) {
        let Ok(code) = component.serialize() else { return };
        let (name, draft) = (self.name(sha256), self.folder.join(format!("{:016x}.new", fastrand::u64(..))));
        let write = || {
            self.make_room(code.len() as u64)?;
            let mut file = private_file().truncate(true).open(&draft)?;
            file.write_all(&code)?;
            file.write_all(&checksum(&name, &code))?;
            drop(file);
            std::fs::rename(&draft, self.folder.join(&name))
        };
        if let Err(error) = write() {
            tracing::warn!(%error, "a compiled module was not cached");
            std::fs::remove_file(&draft).ok();
        }
    }

    fn name(&self, sha256: &str) -> String {
        format!("{sha256}-{:016x}", self.build)
    }

    /// Removes the least recently used files, until the rest and so many more bytes are within the limit.
    fn make_room(&self, bytes: u64) -> io::Result<()> {
        let mut files = Vec::new();
        for entry in self.folder.read_dir()?.flatten() {
            // Another process may share the folder, and remove a file first.
            if let Ok(metadata) = entry.metadata() {
                files.push((metadata.modified()?, metadata.len(), entry.path()));
            }
        }
        files.sort_unstable();
        let mut total = bytes;
        for (_, length, path) in files.into_iter().rev() {
            total += length;
            if total > limits::COMPILE_CACHE_BYTES as u64 {
                std::fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}

fn checksum(name: &str, code: &[u8]) -> [u8; 16] {
    xxh3_128_with_seed(code, xxh3_64(name.as_bytes())).to_be_bytes()
}

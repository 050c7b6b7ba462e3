//! Files and folders that only the server's own user may read.

use std::fs::{DirBuilder, OpenOptions};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

/// Options for writing to a file, which is private if they create it.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.create(true).write(true);
    #[cfg(unix)]
    options.mode(0o600);
    options
}

/// Creates a folder and any that are missing above it.
pub fn create_private_folder(path: &Path) -> std::io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.recursive(true).create(path)
}

/// Takes away the rights of others to a file or folder that is there already. A device or a pipe stays as it is.
pub fn make_private(path: &Path) {
    #[cfg(unix)]
    if let Ok(metadata) = path.metadata()
        && (metadata.is_file() || metadata.is_dir())
        && metadata.permissions().mode() & 0o077 != 0
        && let Err(error) =
            std::fs::set_permissions(path, PermissionsExt::from_mode(metadata.permissions().mode() & !0o077))
    {
        tracing::warn!(path = %path.display(), %error, "other users can read it, and that cannot be changed");
    }
}

//! Writes a file atomically.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path};

use anyhow::{Context, Result};

/// What any new file gets, less the umask.
const NEW_FILE_MODE: u32 = 0o666;

pub fn atomically(file: &Path, text: &str) -> Result<()> {
    replace(file, text).with_context(|| format!("cannot write {}", file.display()))
}

/// An existing file keeps its permissions, and a link to it stays a link.
fn replace(file: &Path, text: &str) -> io::Result<()> {
    let earlier = fs::metadata(file).ok();
    if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
        // Such as /dev/stdout, which must not be renamed over.
        return fs::write(file, text);
    }
    let file = fs::canonicalize(file).or_else(|_| path::absolute(file))?;
    let directory = file.parent().unwrap_or(&file);
    fs::create_dir_all(directory)?;
    let mut draft =
        tempfile::Builder::new().permissions(Permissions::from_mode(NEW_FILE_MODE)).tempfile_in(directory)?;
    if let Some(earlier) = earlier {
        draft.as_file().set_permissions(earlier.permissions())?;
    }
    draft.as_file_mut().write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(&file).map(drop).map_err(|failure| failure.error)
}

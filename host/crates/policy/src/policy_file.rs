//! The policy on disk, and the last good version of it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use fkw_program::Size;

use crate::Policy;
use crate::sources::ReadFile;
use crate::syntax::Mistake;

const MAX_FILE_SIZE: usize = 16 << 20;

/// What each file held when it was last read, or why it could not be: the policy, and its keys.
type Contents = BTreeMap<PathBuf, Result<Vec<u8>, String>>;

pub struct PolicyFile {
    path: PathBuf,
    current: RwLock<Arc<Policy>>,
    contents: Mutex<Contents>,
    /// What the last `reload` found.
    last_seen: Mutex<Contents>,
    is_stale: AtomicBool,
}

impl PolicyFile {
    /// The error names the file, the line and the cause.
    pub fn open(path: &Path) -> Result<Self, String> {
        let mut contents = Contents::new();
        let current = RwLock::new(Arc::new(load(path, &mut contents, &mut read)?));
        let (path, last_seen) = (path.to_owned(), Mutex::default());
        Ok(Self { path, current, contents: contents.into(), last_seen, is_stale: false.into() })
    }

    pub fn current(&self) -> Arc<Policy> {
        self.current.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Whether the file is bad, so that an older version serves.
    pub fn is_stale(&self) -> bool {
        self.is_stale.load(Relaxed)
    }

    /// What `reload` needs to read. A mounted ConfigMap is updated by swapping a link beside the file,
    /// so that is its directory. The top directory would be everything, so there it is only the files.
    pub fn readable_paths(&self) -> Vec<PathBuf> {
        let path = std::path::absolute(&self.path).unwrap_or_else(|_| self.path.clone());
        let directory = path.parent().filter(|directory| directory.parent().is_some());
        let contents = self.contents.lock().unwrap_or_else(PoisonError::into_inner);
        contents.keys().cloned().chain(directory.map(Path::to_owned)).collect()
    }

    /// Reads the files again. None if none has changed. Contents are compared, as times can stay the same.
    ///
    /// A change counts when two calls in a row see it: the first half of a policy may allow more than all of it.
    pub fn reload(&self) -> Option<Result<Arc<Policy>, String>> {
        let mut contents = self.contents.lock().unwrap_or_else(PoisonError::into_inner);
        let mut last_seen = self.last_seen.lock().unwrap_or_else(PoisonError::into_inner);
        let mut seen: Contents = contents.keys().map(|path| (path.clone(), read(path))).collect();
        if seen == *contents || seen != *last_seen {
            *last_seen = seen;
            return None;
        }
        contents.clear();
        let mut read_seen = |path: &Path| seen.remove(path).unwrap_or_else(|| read(path));
        let loaded = load(&self.path, &mut contents, &mut read_seen).map(Arc::new);
        if let Ok(policy) = &loaded {
            // The old one is freed after the lock is.
            let _old = std::mem::replace(
                &mut *self.current.write().unwrap_or_else(PoisonError::into_inner),
                policy.clone(),
            );
        }
        self.is_stale.store(loaded.is_err(), Relaxed);
        Some(loaded)
    }
}

/// Notes each file that it reads in `contents`.
fn load(path: &Path, contents: &mut Contents, read: ReadFile<'_>) -> Result<Policy, String> {
    let mut read_once = |path: PathBuf| contents.entry(path).or_insert_with_key(|path| read(path)).clone();
    let bytes = read_once(path.to_owned()).map_err(|cause| format!("{}: {cause}", path.display()))?;
    Policy::parse(&bytes, &mut |key| read_once(path.with_file_name(key)))
        .map_err(|Mistake { line, cause }| format!("{}:{line}: {cause}", path.display()))
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_FILE_SIZE as u64 + 1).read_to_end(&mut bytes)) {
        Ok(..=MAX_FILE_SIZE) => Ok(bytes),
        Ok(_) => Err(format!("the file is larger than {}", Size(MAX_FILE_SIZE))),
        Err(error) => Err(format!("cannot read it: {error}")),
    }
}

#[test]
fn a_file_that_is_being_written_is_not_loaded() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let write = |names: &str| std::fs::write(&file, format!("version: 1\ntenants: [{names}]")).unwrap();
    write("");
    let policy = PolicyFile::open(file.path()).unwrap();
    for names in ["{name: a}", "{name: a}, {name: b}"] {
        write(names);
        assert!(policy.reload().is_none());
    }
    assert_eq!(policy.reload().unwrap().unwrap().entry_count(), 2);
    assert!(policy.reload().is_none());
}

//! Waits until a file is saved.
//!
//! It polls, which also works on network and container mounts, and when an editor replaces the file.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use crate::{manifest, terminal};

const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Watcher {
    /// As they were before the current rendering read them.
    before: BTreeMap<PathBuf, FileState>,
    began: Option<SystemTime>,
}

#[derive(PartialEq)]
enum FileState {
    Missing,
    File {
        modified: Option<SystemTime>,
        inode: u64,
        length: u64,
    },
    /// Holds the entries, because its modification time also changes with an editor's hidden files.
    Directory(Vec<PathBuf>),
}

impl Watcher {
    /// Call this before each rendering, so that a save during it is not missed.
    pub fn begin(&mut self) {
        self.began = Some(SystemTime::now());
        self.before.iter_mut().for_each(|(path, state)| *state = FileState::of(path));
    }

    /// Returns once one of the paths that the rendering read has changed, and has stopped changing.
    pub fn wait(&mut self, read: impl Iterator<Item = PathBuf>) {
        let during = self.began..=Some(SystemTime::now());
        let before = |path: &PathBuf| match FileState::of(path) {
            FileState::File { modified, .. } if during.contains(&modified) => FileState::Missing,
            state => state,
        };
        // Earlier paths stay, since a rendering that failed may have stopped short of them.
        for path in read {
            self.before.entry(path).or_insert_with_key(before);
        }
        terminal::info("Watching for changes; Ctrl-C stops");
        let changed = loop {
            thread::sleep(INTERVAL);
            if let Some((path, _)) = self.before.iter().find(|(path, state)| FileState::of(path) != **state) {
                break path;
            }
        };
        while !is_stable(changed) {}
        terminal::info(format_args!("\n{} changed", changed.display()));
    }
}

/// An editor may empty a file before it writes it.
fn is_stable(path: &Path) -> bool {
    let state = FileState::of(path);
    thread::sleep(INTERVAL / 4);
    state == FileState::of(path)
}

impl FileState {
    fn of(path: &Path) -> Self {
        match fs::metadata(path) {
            Err(_) => Self::Missing,
            Ok(found) if found.is_dir() => Self::Directory(manifest::entries(path).unwrap_or_default()),
            Ok(found) => {
                Self::File { modified: found.modified().ok(), inode: found.ino(), length: found.len() }
            }
        }
    }
}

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
    before: BTreeMap<PathBuf, Stamp>,
    began: Option<SystemTime>,
}

#[derive(PartialEq)]
enum Stamp {
    Missing,
    File {
        modified: Option<SystemTime>,
        inode: u64,
        length: u64,
    },
    /// Its names, since its own time also moves with an editor's hidden files.
    Directory(Vec<PathBuf>),
}

impl Watcher {
    /// Call this before each rendering, so that a save during it is not missed.
    pub fn begin(&mut self) {
        self.began = Some(SystemTime::now());
        self.before.iter_mut().for_each(|(path, stamp)| *stamp = Stamp::of(path));
    }

    /// Returns once one of the paths that the rendering read is no longer as it was, and has come to rest.
    pub fn wait(&mut self, read: impl Iterator<Item = PathBuf>) {
        let during = self.began..=Some(SystemTime::now());
        let before = |path: &PathBuf| match Stamp::of(path) {
            Stamp::File { modified, .. } if during.contains(&modified) => Stamp::Missing,
            stamp => stamp,
        };
        // Earlier paths stay, since a rendering that failed may have stopped short of them.
        for path in read {
            self.before.entry(path).or_insert_with_key(before);
        }
        terminal::tell("Watching for changes; Ctrl-C stops");
        let changed = loop {
            thread::sleep(INTERVAL);
            if let Some((path, _)) = self.before.iter().find(|(path, stamp)| Stamp::of(path) != **stamp) {
                break path;
            }
        };
        while !is_at_rest(changed) {}
        terminal::tell(format_args!("\n{} changed", changed.display()));
    }
}

/// An editor may empty a file before it writes it.
fn is_at_rest(path: &Path) -> bool {
    let stamp = Stamp::of(path);
    thread::sleep(INTERVAL / 4);
    stamp == Stamp::of(path)
}

impl Stamp {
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

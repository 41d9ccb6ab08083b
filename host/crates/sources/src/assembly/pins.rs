//! What the root package says about the exact contents of its dependencies.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use fkw_fetch::{Error, Result};
use fkw_program::{Entry, Files, path};
use fkw_scheduler::checkpoint;
use futures_util::future::BoxFuture;
use ring::digest::{Context, SHA256};

use super::Assembly;
use crate::package::{Declaration, LOCK, Locator, Locked, Syntax, parse_lock};

/// Both by the name that imports the package.
#[derive(Default)]
pub(super) struct Pins {
    /// Under `--require-pinned-sources`, these stand in for unpinned declarations.
    pub declared: BTreeMap<String, Declaration>,
    pub locked: BTreeMap<String, Locked>,
}

impl Assembly<'_> {
    /// `declarations` are all that the root and the request have. Of two for one name, the later counts.
    pub(super) async fn pins(&self, root: &str, declarations: &[Declaration]) -> Result<Pins> {
        let mut pins = Pins::default();
        if declarations.is_empty() {
            return Ok(pins);
        }
        pins.locked =
            self.parse(&path::join(root, LOCK), Syntax::Toml, parse_lock).await?.unwrap_or_default();
        let settings = &self.context.settings.fetch;
        if !settings.require_pinned {
            return Ok(pins);
        }
        for declaration in declarations {
            checkpoint().await;
            if let Locator::Remote(address) = &declaration.locator
                && address.reference(settings).is_ok_and(|reference| reference.remote.is_pinned())
            {
                pins.declared.insert(declaration.import_name(), declaration.clone());
            }
        }
        Ok(pins)
    }

    /// Compares a fetched package with the lock's `sum`, which may be that of the whole download at `top`.
    /// Returns the directory that has this sum.
    pub(super) async fn verify_sum<'a>(&self, sum: &str, top: &'a str, root: &'a str) -> Result<&'a str> {
        for directory in [top].into_iter().chain((root != top).then_some(root)) {
            let mut hasher =
                SumHasher { files: &self.files, context: Context::new(&SHA256), skips_code: false };
            hasher.add_directory(directory).await;
            if BASE64.encode(hasher.context.finish()) == sum {
                return match hasher.skips_code {
                    true => Err(Error::refused(format!(
                        "the checksum in {LOCK} does not cover its .k files that have .git or .tar in their names"
                    ))),
                    false => Ok(directory),
                };
            }
        }
        // The package manager takes the sum before `include` and `exclude` apply. Such a package gets no
        // exception, since whoever moves a tag could claim to be one.
        Err(Error::refused(format!(
            "the download does not match its checksum in {LOCK}; if the change is expected, or the package \
             is published with include or exclude, remove that entry"
        )))
    }

    /// Fails if the package at `root` was fetched, and the sum of the directory `summed` leaves it out.
    pub(super) fn check_summed(&self, summed: &str, root: &str) -> Result<()> {
        let is_summed = path::beneath(summed, root).is_some_and(|rest| !is_skipped(rest));
        if is_summed || !self.fetched.iter().any(|top| path::beneath(top, root).is_some()) {
            return Ok(());
        }
        Err(Error::refused(format!(
            "--require-pinned-sources is set, and the checksum in {LOCK} does not cover {root}; \
             pin that download by its digest or commit"
        )))
    }
}

fn is_skipped(relative: &str) -> bool {
    relative.contains(".git") || relative.contains(".tar")
}

/// The sum of KCL's package manager: one SHA-256 over the contents of the files, depth first.
struct SumHasher<'a> {
    files: &'a Files,
    context: Context,
    /// Whether it has left out a file that an import would load.
    skips_code: bool,
}

impl SumHasher<'_> {
    fn add_directory<'a>(&'a mut self, directory: &'a str) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let Entry::Directory(names) = self.files.find(directory) else { return };
            for name in names.iter() {
                checkpoint().await;
                let inner = path::join(directory, name);
                if is_skipped(name) {
                    self.skips_code |= name.ends_with(".k");
                } else if let Entry::File(file) = self.files.find(&inner) {
                    for piece in file.pieces() {
                        checkpoint().await;
                        self.context.update(&piece);
                    }
                } else {
                    self.add_directory(&inner).await;
                }
            }
        })
    }
}

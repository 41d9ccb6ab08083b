//! Picks one package out of a tree that may hold many.

use fkw_fetch::{Error, Result, Selector, Version, decode_text};
use fkw_program::{Entry, MANIFEST, path};
use fkw_scheduler::checkpoint;

use super::Assembly;
use crate::package::{Manifest, Syntax};

impl Assembly<'_> {
    /// The root of the package in `directory` that `selector` names; without one, `directory` itself.
    pub(super) async fn select(&self, directory: String, selector: Option<Selector>) -> Result<String> {
        let Some(Selector { name, version }) = selector else { return Ok(directory) };
        let mut best: Option<(Option<Version>, String)> = None;
        // The directories that are being walked, each with its names and how many have been visited.
        let mut above = Vec::new();
        let mut next = Some(directory);
        while let Some(directory) = next.take() {
            checkpoint().await;
            if let Entry::Directory(names) = self.files.find(&directory) {
                if let Some(manifest) = self.manifest_named(&directory, &name).await
                    && version.as_ref().is_none_or(|version| *version == manifest.version)
                {
                    let version = Version::parse(&manifest.version);
                    if best.as_ref().is_none_or(|(highest, _)| version > *highest) {
                        best = Some((version, directory.clone()));
                    }
                }
                above.push((directory, names, 0));
            }
            while next.is_none()
                && let Some((directory, names, visited)) = above.last_mut()
            {
                *visited += 1;
                match names.get(*visited - 1) {
                    Some(name) if name.ends_with(".k") => {}
                    Some(name) => next = Some(path::join(directory, name)),
                    None => _ = above.pop(),
                }
            }
        }
        let version = version.map(|version| format!(" at version {version}")).unwrap_or_default();
        best.map(|(_, root)| root)
            .ok_or_else(|| Error::not_found(format!("it holds no package called {name}{version}")))
    }

    /// Another package's faulty manifest is no concern of this one.
    async fn manifest_named(&self, directory: &str, name: &str) -> Option<Manifest> {
        let Entry::File(file) = self.files.find(&path::join(directory, MANIFEST)) else { return None };
        Syntax::Toml.check_length(file.len()).ok()?;
        if !decode_text(&file.bytes()).ok()?.contains(name) {
            return None;
        }
        self.parse_file(file, Syntax::Toml, Manifest::parse)
            .await
            .ok()
            .filter(|manifest| manifest.name == name)
    }
}

//! A unit's text, and the imports that the guest finds in it.

use std::fmt;

use fkw_program::Compatibility;
use fkw_program::{Digest, File, Hasher};
use fkw_sandbox::{Failure, Inputs, wit};

use crate::cache::Cached;
use crate::render::Draft;

/// Contents alone: the guest never learns a file's name while it compiles.
#[derive(Clone)]
pub(super) struct Source {
    files: Vec<File>,
    overrides: Vec<String>,
    compatibility: Compatibility,
    pub digest: Digest,
}

impl Source {
    pub fn new(files: Vec<File>, overrides: Vec<String>, compatibility: Compatibility) -> Self {
        let mut hasher = Hasher::new("source");
        hasher.number(compatibility as usize);
        files.iter().fold(hasher.list(&overrides), |hasher, file| hasher.digest(file.digest()));
        Self { files, compatibility, overrides, digest: hasher.finish() }
    }

    pub fn offer(self, inputs: &mut Inputs) -> wit::Source {
        let files = self.files.into_iter().map(|file| inputs.add_file(file).into()).collect();
        wit::Source { files, overrides: self.overrides, compatibility: self.compatibility.into() }
    }
}

/// A rejection is as much a function of the source as a list is, so it is cached too.
pub(super) struct Scan(pub Result<Vec<Import>, Draft>);

impl Cached for Scan {
    fn size(&self) -> usize {
        match &self.0 {
            Ok(imports) => imports.iter().map(|import| size_of::<Import>() + import.path.len()).sum(),
            Err(draft) => draft.size(),
        }
    }
}

#[derive(Debug)]
pub(super) struct Import {
    pub place: wit::Place,
    pub dots: u32,
    /// The segments, joined by `/`.
    pub path: Box<str>,
    pub referenced: bool,
    pub optional: bool,
}

impl Import {
    pub fn first_segment(&self) -> &str {
        self.path.split_once('/').map_or(&self.path, |(first, _)| first)
    }
}

impl TryFrom<wit::ImportRequest> for Import {
    type Error = Failure;

    fn try_from(request: wit::ImportRequest) -> Result<Self, Failure> {
        let wit::ImportRequest { place, dots, segments, referenced, optional } = request;
        let is_name = |segment: &String| !segment.is_empty() && !segment.contains(['/', '.']);
        if segments.is_empty() || !segments.iter().all(is_name) {
            return Err(Failure::Trap("it listed an import that is not a dotted name".to_owned()));
        }
        Ok(Self { place, dots, path: segments.join("/").into(), referenced, optional })
    }
}

impl fmt::Display for Import {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_DOTS: u32 = 64;
        write!(formatter, "{}{}", ".".repeat(self.dots.min(MOST_DOTS) as usize), self.path.replace('/', "."))
    }
}

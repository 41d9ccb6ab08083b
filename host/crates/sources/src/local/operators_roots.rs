//! The local paths that the operator chose, which a tenant's `sources.allow` need not list.

use super::Roots;
use crate::Settings;

pub(crate) struct OperatorsRoots {
    /// Those of `--dependencies`, which every program is given.
    pub dependencies: Roots,
    /// Those, the default source's and a command's working directory.
    pub all: Roots,
}

impl OperatorsRoots {
    pub fn of(settings: &Settings) -> Self {
        let mut settings = Settings { source_roots: Vec::new(), ..settings.clone() };
        let all = Roots::of(&settings);
        (settings.default_source, settings.reads_working_directory) = (String::new(), false);
        Self { dependencies: Roots::of(&settings), all }
    }
}

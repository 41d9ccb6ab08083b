//! What one call asks for.

use std::time::Instant;

use fkw_program::{Config, Credentials, Digest, Hasher, Switches};

/// The parts of a function's input that decide its program.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// `spec.source`. Empty means the operator's default.
    pub source: &'a str,
    /// `spec.dependencies`: the body of a `[dependencies]` table.
    pub dependencies: &'a str,
    pub config: &'a Config,
    /// `spec.credentials`, with the step's `kcl-registry` credential laid over it.
    pub credentials: &'a Credentials,
    /// The `allow-insecure-source` annotation: plain HTTP and unverified TLS, for this request alone.
    pub insecure: bool,
    pub deadline: Option<Instant>,
}

impl Request<'_> {
    /// Covers what is asked and by whom, so that a request is only given what its own credentials got.
    pub(crate) fn digest(&self, scope: crate::Scope<'_>) -> Digest {
        let Config { arguments, settings, overrides, path_selectors, vendor, debug: _, switches } =
            self.config;
        let Switches { sort_keys, show_hidden, disable_none, strict_range_check, include_schema_type_path } =
            switches;
        let Credentials { url, username, password } = self.credentials;
        let flags = [
            &self.insecure,
            vendor,
            sort_keys,
            show_hidden,
            disable_none,
            strict_range_check,
            include_schema_type_path,
        ];
        let mut hasher = Hasher::new("request");
        hasher.field(self.source).field(self.dependencies).field(flags.map(|flag| u8::from(*flag)));
        hasher.list(arguments).list(settings).list(overrides).list(path_selectors);
        hasher.field(url).field(username).field(password);
        scope.hash_into(&mut hasher);
        hasher.finish()
    }
}

/// The arguments of `eval`. Paths are relative to the working directory.
#[derive(Clone, Debug, Default)]
pub struct CommandLine {
    /// Files, directories and patterns.
    pub files: Vec<String>,
    /// `-D`: each is `name=value`.
    pub arguments: Vec<String>,
    /// `-O`
    pub overrides: Vec<String>,
    /// `-S`
    pub selectors: Vec<String>,
    /// `-Y`
    pub settings: Vec<String>,
    /// `-E`: each is `name=path`.
    pub packages: Vec<String>,
    pub switches: Switches,
}

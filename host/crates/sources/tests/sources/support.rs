//! Short ways to ask a resolver, and to look at what it gives.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fkw_fetch::Error;
use fkw_program::{Config, Credentials, Entry, Hasher, Program};
use fkw_scheduler::{Budget, Capacity, Slots};
use fkw_sources::{Request, Resolver, Scope, Settings};
use tempfile::TempDir;

use crate::origins::{Sources, authority_file, write_files};

pub type Outcome = Result<Arc<Program>, Error>;

/// Allows these loopback hosts by name, and trusts their certificate.
pub fn allowing(hosts: &[&str]) -> Settings {
    let prefixes = |host| ["oci", "https", "http"].map(|scheme| format!("{scheme}://{host}"));
    fetching(trusting(), |fetch| fetch.allowed_sources = hosts.iter().flat_map(prefixes).collect())
}

pub fn trusting() -> Settings {
    fetching(Settings::default(), |fetch| {
        fetch.certificate_file = Some(authority_file());
        // Should a test get a default wrong, it must still not leave this machine.
        fetch.default_registry = "127.0.0.1:1".to_owned();
    })
}

/// Changes the settings for fetching.
pub fn fetching(mut settings: Settings, change: impl FnOnce(&mut fkw_fetch::Settings)) -> Settings {
    change(&mut settings.fetch);
    settings
}

pub fn resolver(settings: Settings) -> Resolver {
    Resolver::new(settings, budget(512 << 20)).unwrap()
}

pub fn budget(memory: usize) -> Budget {
    let slots = Slots { total: 16, per_tenant: 4 };
    Budget::new(Capacity { memory, instances: slots, downloads: slots })
}

/// Text that LZ4 cannot shorten, and that is the same for the same seed.
pub fn noise(seed: usize, length: usize) -> String {
    let hashes = (0..).map(|index| *Hasher::new("noise").number(seed).number(index).finish().as_bytes());
    hashes.flatten().take(length).map(|byte| char::from(byte & 0x7f)).collect()
}

/// A temporary directory.
pub struct Folder {
    pub path: String,
    _directory: TempDir,
}

impl Folder {
    pub fn with(files: Sources<'_>) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let folder = Self {
            path: directory.path().canonicalize().unwrap().to_str().unwrap().to_owned(),
            _directory: directory,
        };
        folder.write(files);
        folder
    }

    pub fn write(&self, files: Sources<'_>) {
        write_files(Path::new(&self.path), files);
    }

    pub fn at(&self, relative: &str) -> String {
        format!("{}/{relative}", self.path)
    }

    pub fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.at(name)).unwrap();
    }

    /// With this as the working directory and the only source root.
    pub fn settings(&self) -> Settings {
        Settings {
            source_roots: vec![self.path.clone().into()],
            working_directory: self.path.clone(),
            ..trusting()
        }
    }
}

#[derive(Clone, Default)]
pub struct Ask {
    pub source: String,
    pub dependencies: String,
    pub config: Config,
    pub credentials: Credentials,
    pub insecure: bool,
    pub deadline: Option<Instant>,
}

pub fn ask(source: impl Into<String>) -> Ask {
    Ask { source: source.into(), ..Ask::default() }
}

pub fn needing(dependencies: impl Into<String>) -> Ask {
    Ask { dependencies: dependencies.into(), ..ask("a = 1") }
}

pub fn login(url: &str, (username, password): (&str, &str)) -> Credentials {
    Credentials {
        url: url.to_owned(),
        username: username.to_owned(),
        password: password.to_owned(),
        cloud: None,
    }
}

impl Ask {
    pub fn by(self, url: &str, user: (&str, &str)) -> Self {
        Self { credentials: login(url, user), ..self }
    }

    pub async fn result(&self, resolver: &Resolver) -> Outcome {
        self.result_in(resolver, Scope::default()).await
    }

    pub async fn result_in(&self, resolver: &Resolver, scope: Scope<'_>) -> Outcome {
        let Self { source, dependencies, config, credentials, insecure, deadline } = self;
        let (insecure, deadline) = (*insecure, *deadline);
        resolver
            .resolve_in(Request { source, dependencies, config, credentials, insecure, deadline }, scope)
            .await
    }

    pub async fn program(&self, resolver: &Resolver) -> Arc<Program> {
        self.result(resolver).await.unwrap_or_else(|error| panic!("{}: {error}", self.source))
    }

    /// The contents of its entry files, joined by spaces.
    pub async fn code(&self, resolver: &Resolver) -> String {
        code(&*self.program(resolver).await)
    }

    /// Asserts that it fails, for `cause`, and without giving a password away.
    pub async fn fails(&self, resolver: &Resolver, cause: &str) -> Error {
        let error = self.result(resolver).await.expect_err(cause);
        let message = error.to_string();
        assert!(message.contains(cause), "expected {cause:?} in {message:?}");
        assert!(!message.contains("-password") && !message.contains('\n'), "{message:?}");
        error
    }
}

pub fn code(program: &Program) -> String {
    program.layout().entries.iter().map(|entry| text(program, entry)).collect::<Vec<_>>().join(" ")
}

pub fn text(program: &Program, absolute: &str) -> String {
    match program.layout().files.find(absolute) {
        Entry::File(file) => String::from_utf8(file.bytes().to_vec()).unwrap(),
        other => panic!("{absolute} is {other:?}"),
    }
}

/// Each external package as `name=` and the contents of its `main.k`.
pub fn packages(program: &Program) -> String {
    let describe = |(name, root)| format!("{name}={}", text(program, &format!("{root}/main.k")));
    program.layout().packages.iter().map(describe).collect::<Vec<_>>().join(" ")
}

/// Waits for something that happens in the background.
pub async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let start = Instant::now();
    while !holds().await {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

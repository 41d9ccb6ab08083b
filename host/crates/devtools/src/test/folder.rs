//! A folder with an XR or an Operation, what the cluster would hold, and the output that is expected.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Error, Result, bail, ensure};
use serde_json::Value as Json;

use super::report::{Case, Verdict};
use super::{Session, diff, normalize, partial, scenario};
use crate::pipeline::Step;
use crate::render::{self, Files, Include, Inputs, Kcl, Note};
use crate::{manifest, write};

const EXPECTED_ERROR: &str = "expected-error.txt";

pub struct Folder(PathBuf);

impl Folder {
    pub fn find(directory: &Path) -> Option<Self> {
        let is_test = ["xr", "operation", "expected"].iter().any(|name| file(directory, name).is_some());
        is_test.then(|| Self(directory.to_owned()))
    }

    pub async fn run(&self, session: &mut Session<'_>) -> Result<()> {
        let name = self.0.display().to_string();
        if !session.wants(&name) {
            return Ok(());
        }
        let (started, mut notes) = (Instant::now(), Vec::new());
        let verdict = self.check(session, &mut notes).await;
        session.record(Case::new(&name, None, started, verdict, notes))
    }

    async fn check(&self, session: &mut Session<'_>, notes: &mut Vec<Note>) -> Result<Verdict> {
        let (update, timeout) = (session.args.update, session.args.timeout.into());
        let [whole, fields, reconciles] =
            ["expected", "expected-fields", "reconciles"].map(|name| file(&self.0, name));
        let error_file = Some(normalize(&self.0.join(EXPECTED_ERROR))).filter(|file| file.is_file());
        let has_other = fields.is_some() || reconciles.is_some() || error_file.is_some();
        let expected = match whole.as_deref().map(read_expected) {
            None if has_other => None,
            None if !update => {
                return Ok(Verdict::Skipped("it has no expected.yaml; --update writes one".into()));
            }
            Some(Err(error)) if !update => return Err(error),
            expected => Some(expected.and_then(Result::ok).unwrap_or_default()),
        };
        let (files, pipeline_owner) = self.files()?;
        let mut inputs = Inputs::read(&Files { skip_step: session.args.skip_step.clone(), ..files })?;
        let function = session.function(&base(&inputs, &pipeline_owner), inputs.project.as_ref())?;
        let outcome = match &reconciles {
            Some(file) => scenario::run(file, &mut inputs, function, timeout, notes).await,
            None => render::execute(&inputs, Kcl::Local(function), timeout, notes).await,
        };
        if let Some(file) = error_file {
            ensure!(
                whole.is_none() && fields.is_none(),
                "{}: a folder cannot expect both an error and an output",
                file.display()
            );
            return expect_error(&file, outcome.err());
        }
        let outcome = outcome?;
        if let Some(file) = fields {
            let expected = manifest::documents(&file)?;
            ensure!(!expected.is_empty(), "{}: the file expects nothing", file.display());
            partial::check_any(&expected, &render::documents(&inputs, &outcome, Include::ALL)?)?;
        }
        let Some(expected) = expected else { return Ok(Verdict::Passed) };
        let rendered = render::documents(&inputs, &outcome, Include::as_in(&expected))?;
        match diff::between(&expected, &rendered)? {
            None => Ok(Verdict::Passed),
            Some(difference) if !update => Ok(Verdict::Differs(difference)),
            Some(_) => {
                let file = whole.unwrap_or_else(|| self.0.join("expected.yaml"));
                write::atomically(&file, &manifest::yaml_stream(&rendered)?).map(|()| Verdict::Updated)
            }
        }
    }

    /// What `render` would be given, and the file among them that holds the pipeline.
    fn files(&self) -> Result<(Files, PathBuf)> {
        let own = |name| file(&self.0, name).or_else(|| Some(self.0.join(name)).filter(|path| path.is_dir()));
        let xr = file(&self.0, "xr");
        let pipeline_owner = match xr {
            Some(_) => self
                .nearest(&["composition"])
                .context("found no composition.yaml in the folder or above it")?,
            None => self
                .nearest(&["operation"])
                .context("found no xr.yaml in the folder, and no operation.yaml")?,
        };
        let files = Files {
            xrd: xr.as_ref().and_then(|_| self.nearest(&["xrd", "definition"])),
            manifests: [xr, Some(pipeline_owner.clone()), self.nearest(&["functions"])]
                .into_iter()
                .flatten()
                .collect(),
            crds: own("crds").into_iter().collect(),
            observed_resources: own("observed"),
            required_resources: own("required").into_iter().collect(),
            required_schemas: own("schemas"),
            function_credentials: own("credentials"),
            watched_resource: file(&self.0, "watched"),
            context: file(&self.0, "context"),
            ..Files::default()
        };
        Ok((files, pipeline_owner))
    }

    /// In the folder, or else the closest one above it, up to the top of its repository.
    fn nearest(&self, names: &[&str]) -> Option<PathBuf> {
        let mut directory = self.0.clone();
        for _ in std::path::absolute(&self.0).ok()?.ancestors() {
            let found = names.iter().find_map(|name| file(&directory, name));
            if found.is_some() || directory.join(".git").exists() {
                return found;
            }
            directory = match directory.file_name().and(directory.parent()) {
                Some(parent) => normalize(parent),
                None => normalize(&directory.join("..")),
            };
        }
        None
    }
}

fn file(directory: &Path, name: &str) -> Option<PathBuf> {
    let mut spellings =
        manifest::EXTENSIONS.iter().map(|extension| directory.join(name).with_extension(extension));
    spellings.find(|path| path.is_file()).map(|path| normalize(&path))
}

fn expect_error(file: &Path, error: Option<Error>) -> Result<Verdict> {
    let (text, name) = (manifest::read_text(file)?, file.display());
    let expected = text.trim();
    ensure!(!expected.is_empty(), "{name}: the file is empty; write a part of the error that is expected");
    let Some(error) = error else {
        bail!("{name}: expected an error with {expected:?}, but the pipeline succeeded")
    };
    let error = format!("{error:#}");
    // The quoted source line of an `assert` holds its message, whichever way the line fails.
    let is_excerpt =
        |line: &&str| line.trim_start_matches(|it: char| it == ' ' || it.is_ascii_digit()).starts_with('|');
    let message = error.lines().filter(|line| !is_excerpt(line)).collect::<Vec<_>>().join("\n");
    ensure!(message.contains(expected), "{name}: expected an error with {expected:?}, but found:\n{error}");
    Ok(Verdict::Passed)
}

fn read_expected(file: &Path) -> Result<Vec<Json>> {
    Ok(manifest::documents(file)?.into_iter().map(|document| document.fields.into()).collect())
}

/// Where relative paths start: beside the Composition, unless a source lies only in the working directory.
fn base(inputs: &Inputs, pipeline_owner: &Path) -> PathBuf {
    let beside = normalize(pipeline_owner.parent().unwrap_or(Path::new(".")));
    let mut sources = inputs.pipeline.steps.iter().filter_map(Step::local_source);
    if sources.any(|source| source.exists() && !beside.join(source).exists()) { ".".into() } else { beside }
}

//! A folder with an XR or an Operation, what the cluster would hold, and the output that is expected.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::Value as Json;

use super::report::{Case, Verdict};
use super::{Session, diff, normalize, write};
use crate::manifest;
use crate::pipeline::Step;
use crate::render::{self, Files, Include, Inputs, Kcl, Note};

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
        session.report.add(Case::new(&name, None, started, verdict, notes))
    }

    async fn check(&self, session: &mut Session<'_>, notes: &mut Vec<Note>) -> Result<Verdict> {
        let (update, timeout) = (session.args.update, session.args.timeout.into());
        let expected_file = file(&self.0, "expected");
        let expected = match expected_file.as_deref().map(read_expected) {
            None if !update => {
                return Ok(Verdict::Skipped("it has no expected.yaml; --update writes one".into()));
            }
            Some(Err(error)) if !update => return Err(error),
            expected => expected.and_then(Result::ok).unwrap_or_default(),
        };
        let (files, pipeline_owner) = self.files()?;
        let inputs = Inputs::read(&files)?;
        let kcl = Kcl::Local(session.function(&base(&inputs, &pipeline_owner))?);
        let rendered = render::documents(&inputs, kcl, Include::as_in(&expected), timeout, notes).await?;

        match diff::between(&expected, &rendered)? {
            None => Ok(Verdict::Passed),
            Some(difference) if !update => Ok(Verdict::Differs(difference)),
            Some(_) => {
                let file = expected_file.unwrap_or_else(|| self.0.join("expected.yaml"));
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

fn read_expected(file: &Path) -> Result<Vec<Json>> {
    Ok(manifest::documents(file)?.into_iter().map(|document| document.fields.into()).collect())
}

/// Where relative paths start: beside the Composition, unless a source lies only in the working directory.
fn base(inputs: &Inputs, pipeline_owner: &Path) -> PathBuf {
    let beside = normalize(pipeline_owner.parent().unwrap_or(Path::new(".")));
    let mut sources = inputs.pipeline.steps.iter().filter_map(Step::local_source);
    if sources.any(|source| source.exists() && !beside.join(source).exists()) { ".".into() } else { beside }
}

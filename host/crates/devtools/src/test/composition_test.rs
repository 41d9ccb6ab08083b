//! A project's `CompositionTest`s, which a KCL package or a YAML file in its `tests` directory lists.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use fkw_sandbox::Format;
use fkw_sources::CommandLine;
use serde_json::Value as Json;

use super::report::{Case, Verdict};
use super::{Session, partial, utf8};
use crate::eval;
use crate::manifest::{self, Object};
use crate::project::{Project, require_models};
use crate::render::{self, Files, Include, Inline, Inputs, Kcl, Note};

const GROUP: &str = "meta.dev.upbound.io";
const FIELDS: [&str; 13] = [
    "xr",
    "xrPath",
    "composition",
    "compositionPath",
    "xrd",
    "xrdPath",
    "observedResources",
    "extraResources",
    "context",
    "functionCredentialsPath",
    "timeoutSeconds",
    "validate",
    "assertResources",
];

pub struct TestPackage {
    directory: PathBuf,
    project: Project,
}

impl TestPackage {
    /// Accepts a directory named `test-*` or `e2etest-*` that is directly in a project's `tests`.
    pub fn find(directory: &Path) -> Result<Option<Self>> {
        let Ok(real) = directory.canonicalize() else { return Ok(None) };
        if !["test-", "e2etest-"].iter().any(|prefix| has_prefix(&real, prefix)) {
            return Ok(None);
        }
        let is_in_tests =
            |project: &Project| project.directory("tests").canonicalize().ok().as_deref() == real.parent();
        Ok(Project::around(directory)?
            .filter(is_in_tests)
            .map(|project| Self { directory: directory.to_owned(), project }))
    }

    /// If the directory has tests of another form, it need list none.
    pub async fn run(&self, session: &mut Session<'_>, has_others: bool) -> Result<()> {
        let (suite, started) = (self.directory.display().to_string(), Instant::now());
        if session.has_stopped() {
            return Ok(());
        }
        let whole = |verdict| Case::new(&suite, None, started, verdict, Vec::new());
        if has_prefix(&self.directory.canonicalize()?, "e2etest-") {
            let skipped = Ok(Verdict::Skipped("it needs a cluster".into()));
            return if session.wants(&suite) { session.record(whole(skipped)) } else { Ok(()) };
        }
        let tests = match self.load(session, has_others).await {
            Ok(tests) => tests,
            Err(error) => return session.record(whole(Err(error))),
        };
        if tests.is_empty() && !has_others && session.wants(&suite) {
            return session.record(whole(Ok(Verdict::Skipped("it lists no test in KCL or YAML".into()))));
        }
        for test in tests {
            let name = test.metadata("name");
            if session.wants(name) || session.wants(&suite) {
                let (started, mut notes) = (Instant::now(), Vec::new());
                let verdict = self.check(&test, session, &mut notes).await;
                let name = Some(name.to_owned()).filter(|name| !name.is_empty());
                session.record(Case::new(&suite, name, started, verdict, notes))?;
            }
        }
        Ok(())
    }

    async fn load(&self, session: &mut Session<'_>, has_others: bool) -> Result<Vec<Object>> {
        let name = self.directory.display().to_string();
        if !self.directory.join("kcl.mod").is_file() {
            let files = manifest::files_beneath(&self.directory)?;
            let documents = files.iter().map(|file| manifest::documents(file)).collect::<Result<Vec<_>>>()?;
            // One mistake in its type must not hide a test.
            let is_test = |it: &Object| it.is(GROUP, it.kind()) || it.kind().ends_with("Test");
            return Ok(documents.into_iter().flatten().filter(is_test).collect());
        }
        require_models(&self.directory)?;
        let function = session.function(Path::new("."), Some(&self.project))?;
        let command =
            CommandLine { files: vec![utf8(&self.directory)?.to_owned()], ..CommandLine::default() };
        let mut program = Arc::new(function.resolver().resolve_command(&command).await?);
        let output = eval::evaluate(function, &mut program, Format::Json).await?.result?;
        let items = match serde_json::from_slice::<Json>(&output)?["items"].take() {
            Json::Array(items) => items,
            Json::Null if has_others => Vec::new(),
            _ => bail!("{name}: expected the package to set `items` to a list of CompositionTests"),
        };
        items.iter().map(|item| manifest::from_json(name.clone(), item)).collect()
    }

    async fn check(
        &self,
        test: &Object,
        session: &mut Session<'_>,
        notes: &mut Vec<Note>,
    ) -> Result<Verdict> {
        if ["E2ETest", "OperationTest"].iter().any(|kind| test.is(GROUP, kind)) {
            return Ok(Verdict::Skipped(format!("an {} cannot be run", test.kind())));
        }
        ensure!(
            test.is(GROUP, "CompositionTest"),
            "{}: expected kind CompositionTest of {GROUP}/v1alpha1, but found {:?} of {:?}",
            test.place(&["kind"]),
            test.kind(),
            test.api_version()
        );
        let Some(spec) = test.part(&["spec"])? else { bail!("{}: spec is missing", test.place(&[])) };
        spec.refuse_unknown(&FIELDS)?;
        let mut inputs =
            Inputs::read(&Files { skip_step: session.args.skip_step.clone(), ..self.files(&spec)? })?;
        if !spec.parse::<bool>(&["validate"])? {
            inputs.definitions.clear();
        }
        let seconds = spec.parse::<Option<u32>>(&["timeoutSeconds"])?;
        let timeout =
            seconds.map_or(session.args.timeout.into(), |seconds| Duration::from_secs(seconds.into()));
        let kcl = Kcl::Local(session.function(Path::new("."), Some(&self.project))?);
        let outcome = render::execute(&inputs, kcl, timeout, notes).await?;
        partial::check_first(
            &spec.list(&["assertResources"])?,
            &render::documents(&inputs, &outcome, Include::ALL)?,
        )?;
        Ok(Verdict::Passed)
    }

    fn files(&self, spec: &Object) -> Result<Files> {
        let path = |field| match spec.text(&[field]) {
            "" => None,
            path if path.starts_with("../") => Some(self.directory.join(path)),
            path => Some(self.project.path(path)),
        };
        let inline = |field| spec.part(&[field]).map(|part| part.filter(|it| !it.fields.is_empty()));
        for (field, path_field) in [("xr", "xrPath"), ("composition", "compositionPath")] {
            let is_one = inline(field)?.is_some() != path(path_field).is_some();
            ensure!(is_one, "{}: expected either {field} or {path_field}", spec.place(&[field]));
        }
        Ok(Files {
            manifests: ["xrPath", "compositionPath"].into_iter().filter_map(path).collect(),
            xrd: path("xrdPath"),
            function_credentials: path("functionCredentialsPath"),
            inline: Inline {
                manifests: [inline("xr")?, inline("composition")?].into_iter().flatten().collect(),
                xrd: inline("xrd")?,
                observed: spec.list(&["observedResources"])?,
                required: spec.list(&["extraResources"])?,
                context: spec.parse(&["context"])?,
            },
            ..Files::default()
        })
    }
}

fn has_prefix(directory: &Path, prefix: &str) -> bool {
    directory.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix))
}

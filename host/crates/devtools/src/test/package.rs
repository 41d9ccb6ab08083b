//! The tests of a KCL package, run as `kcl test` runs them.
//!
//! A test is a lambda named `test_*` at the top of a `*_test.k`. For each, every file in the directory
//! runs afresh, and then a generated one that calls the test.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use fkw_program::{File, Node, Problem, Program, Tree, path};
use fkw_sandbox::{Failure, Format};
use fkw_sources::CommandLine;

use super::report::{Case, Verdict};
use super::{Session, utf8};
use crate::render::Note;
use crate::{eval, manifest};
use fkw_function::Function;

const FILE_SUFFIX: &str = "_test.k";
const NAME_PREFIX: &str = "test_";
const CALLER_DIRECTORY: &str = "/<test>";
const CALLER_FILE: &str = "call.k";
/// The option that chooses a test, so that the package is compiled once for all of them.
const CHOICE: &str = "<test>";

pub struct Package {
    directory: PathBuf,
    test_files: Vec<PathBuf>,
}

impl Package {
    pub fn find(directory: &Path) -> Result<Option<Self>> {
        let mut test_files = manifest::entries(directory)?;
        test_files.retain(|file| file.to_string_lossy().ends_with(FILE_SUFFIX) && file.is_file());
        Ok((!test_files.is_empty()).then(|| Self { directory: directory.to_owned(), test_files }))
    }

    pub async fn run(&self, session: &mut Session<'_>) -> Result<()> {
        if session.has_stopped() {
            return Ok(());
        }
        let (suite, here, started) = (self.directory.display().to_string(), Path::new("."), Instant::now());
        let (arguments, settings) = (session.args.arguments.clone(), session.args.settings.clone());
        let command = CommandLine { arguments, settings, ..CommandLine::default() };
        let (mut program, names) = match self.load(session.function(here, None)?, command).await {
            Ok(loaded) => loaded,
            Err(error) => {
                let case =
                    Case::new(&suite, Some(format!("*{FILE_SUFFIX}")), started, Err(error), Vec::new());
                return session.record(case);
            }
        };
        for name in names {
            if session.wants(&name) {
                let (started, mut notes) = (Instant::now(), Vec::new());
                let verdict = call(session.function(here, None)?, &mut program, &name, &mut notes).await;
                session.record(Case::new(&suite, Some(name), started, verdict, notes))?;
            }
        }
        Ok(())
    }

    /// The program that can call any of the tests, and their names in the order in which they are written.
    async fn load(&self, function: &Function, command: CommandLine) -> Result<(Arc<Program>, Vec<String>)> {
        let files = [&self.directory].into_iter().chain(&self.test_files);
        let files = files.map(|file| utf8(file).map(str::to_owned)).collect::<Result<_>>()?;
        let command = CommandLine { files, ..command };
        let package = Arc::new(function.resolver().resolve_command(&command).await?);

        let (mut names, mut seen) = (Vec::new(), BTreeSet::new());
        for file in package.layout().entries.iter().filter(|file| file.ends_with(FILE_SUFFIX)) {
            names.extend(function.lambdas(package.clone(), file).await?);
        }
        names.retain(|name| name.starts_with(NAME_PREFIX) && seen.insert(name.clone()));

        let calls = names.iter().map(|name| format!("if option({CHOICE:?}) == \"{name}\": {name}()\n"));
        let caller = Node::File(File::new(calls.collect::<String>()));
        let mut layout = package.layout().clone();
        layout.files.mount(CALLER_DIRECTORY, Tree::new([(CALLER_FILE.to_owned(), caller)]));
        layout.entries.push(path::join(CALLER_DIRECTORY, CALLER_FILE));
        Ok((Arc::new(Program::new(layout, package.options().clone())), names))
    }
}

async fn call(
    function: &Function,
    program: &mut Arc<Program>,
    name: &str,
    notes: &mut Vec<Note>,
) -> Result<Verdict> {
    let mut options = program.options().clone();
    options.arguments.insert(CHOICE.to_owned(), name.to_owned());
    *program = Arc::new(Program::new(program.layout().clone(), options));
    let report = eval::evaluate(function, program, Format::Yaml).await?;

    notes.extend(Some(report.printed).filter(|printed| !printed.is_empty()).map(Note::Printed));
    notes.extend(
        report
            .warnings
            .into_iter()
            .map(|it| Note::Warning(Problem { label: None, ..*it.problem }.to_string())),
    );
    Ok(match report.result {
        Ok(_) => Verdict::Passed,
        Err(Failure::Diagnostic(mut diagnostic)) => {
            let is_generated =
                |note: &Problem| note.place.iter().any(|it| it.file.starts_with(CALLER_DIRECTORY));
            diagnostic.problem.notes.retain(|note| !is_generated(note));
            Verdict::Failed(diagnostic.to_string())
        }
        Err(failure) => Verdict::Failed(failure.to_string()),
    })
}

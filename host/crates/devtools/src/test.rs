//! `test`: runs the lambdas in `*_test.k` files, and compares rendered output with the expected output.

mod composition_test;
mod diff;
mod folder;
mod junit;
mod package;
mod partial;
mod report;
mod scenario;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;

use crate::USAGE_ERROR;
use crate::project::Project;
use crate::render::Note;
use crate::{manifest, terminal, write};
use composition_test::TestPackage;
use fkw_function::positive_time;
use fkw_function::{Function, Setup};
use folder::Folder;
use package::Package;
use report::{Case, Report, Verdict};

pub const EXAMPLES: &str = "\
Examples:
  function-kcl-wasm test
  function-kcl-wasm test tests/ --update
  function-kcl-wasm test --run 'network|subnet' --junit report.xml";

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Directories, each searched with all that is beneath it
    #[arg(value_name = "DIR", default_value = ".")]
    paths: Vec<PathBuf>,

    /// Run only the tests whose names match
    #[arg(long, value_name = "REGEX")]
    run: Option<Regex>,

    /// Stop at the first failure
    #[arg(long)]
    fail_fast: bool,

    /// Write what is rendered to each expected.yaml that differs or is missing
    #[arg(long)]
    update: bool,

    /// Also write the results to a file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// What option("NAME") returns in a *_test.k and its package: JSON, or else a string; repeatable
    #[arg(short = 'D', long = "argument", value_name = "NAME=VALUE")]
    arguments: Vec<String>,

    /// A settings file like kcl.yaml, for a *_test.k and its package; repeatable
    #[arg(short = 'Y', long = "setting", value_name = "FILE")]
    settings: Vec<String>,

    /// Leave out the pipeline steps with this name; repeatable
    #[arg(long, value_name = "NAME")]
    skip_step: Vec<String>,

    /// Fail a test that has any warning
    #[arg(long)]
    strict: bool,

    /// How long one folder's pipeline may take
    #[arg(long, value_name = "TIME", default_value = "1m", value_parser = positive_time)]
    timeout: humantime::Duration,

    #[command(flatten)]
    function: fkw_function::Flags,
}

/// One run of the command.
struct Session<'a> {
    args: &'a Args,
    report: Report,
    /// The last function that was started, with the directory at which its relative paths start and its project.
    function: Option<((PathBuf, Option<PathBuf>), Function)>,
}

/// A failed test gives the status 1, so that CI can tell it from tests that could not be run.
pub fn run(args: Args) -> ExitCode {
    match run_all(&args) {
        Ok(report) if report.has_failure() => ExitCode::FAILURE,
        Ok(_) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::error(format_args!("{error:#}"));
            USAGE_ERROR.into()
        }
    }
}

fn run_all(args: &Args) -> Result<Report> {
    let mut session = Session { args, report: Report::default(), function: None };
    let runtime = crate::runtime()?;
    for directory in directories(&args.paths)? {
        let (package, folder) = (Package::find(&directory)?, Folder::find(&directory));
        if let Some(package) = &package {
            runtime.block_on(package.run(&mut session))?;
        }
        if let Some(tests) = TestPackage::find(&directory)? {
            runtime.block_on(tests.run(&mut session, package.is_some() || folder.is_some()))?;
        }
        if let Some(folder) = folder {
            runtime.block_on(folder.run(&mut session))?;
        }
    }
    let report = session.report;
    if let Some(file) = &args.junit {
        write::atomically(file, &junit::xml(&report.cases)?)?;
    }
    let advice = match &args.run {
        Some(pattern) => format!("none with a name that matches {pattern} could be run"),
        None => "expected lambdas named test_* in a *_test.k, a folder with an expected.yaml, or a project's CompositionTests".to_owned(),
    };
    ensure!(report.has_run_any(), "found no tests: {advice}");
    report.summarise()?;
    Ok(report)
}

/// Returns the directories to search, sorted and without duplicates.
fn directories(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in paths {
        // `kcl test` writes "and all beneath it" as `/...`.
        let path = if path.ends_with("...") { path.with_file_name(".") } else { path.clone() };
        ensure!(
            !path.is_file(),
            "{} is a file; name its directory, and choose tests with --run",
            path.display()
        );
        found.extend(manifest::directories(&path)?.iter().map(|directory| normalize(directory)));
    }
    found.sort();
    found.dedup();
    Ok(found)
}

/// Removes a leading `./`, unless the path is only that.
fn normalize(path: &Path) -> PathBuf {
    let rest = path.strip_prefix(".").unwrap_or(path);
    if rest.as_os_str().is_empty() { ".".into() } else { rest.components().collect() }
}

impl Session<'_> {
    fn wants(&self, name: &str) -> bool {
        !self.has_stopped() && self.args.run.as_ref().is_none_or(|pattern| pattern.is_match(name))
    }

    fn record(&mut self, mut case: Case) -> Result<()> {
        let has_warned =
            terminal::take_warning_count() > 0 || case.notes.iter().any(|it| matches!(it, Note::Warning(_)));
        if self.args.strict && has_warned && matches!(case.verdict, Verdict::Passed | Verdict::Updated) {
            case.verdict = Verdict::Failed("there were warnings, and --strict is set".into());
        }
        self.report.add(case)
    }

    fn has_stopped(&self) -> bool {
        self.args.fail_fast && self.report.has_failure()
    }

    /// A function whose relative paths start at `base`. It may still read the working directory and the project.
    fn function(&mut self, base: &Path, project: Option<&Project>) -> Result<&Function> {
        let key = (base.to_owned(), project.map(|project| project.root.clone()));
        let started = match self.function.take().filter(|(earlier, _)| *earlier == key) {
            Some(started) => started,
            None => {
                let mut setup = Setup::for_command(&self.args.function)?;
                let sources = &mut setup.sources;
                let here = PathBuf::from(&sources.working_directory);
                sources.source_roots.iter_mut().for_each(|root| *root = here.join(&*root));
                sources.source_roots.extend([here].into_iter().chain(key.1.clone()));
                sources.working_directory = fkw_program::path::join(&sources.working_directory, utf8(base)?);
                (key, setup.start(|| ())?)
            }
        };
        Ok(&self.function.insert(started).1)
    }
}

fn utf8(path: &Path) -> Result<&str> {
    path.to_str().with_context(|| format!("the name of {} is not UTF-8", path.display()))
}

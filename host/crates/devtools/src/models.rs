//! `models`: generates the KCL schemas that a project imports, from XRDs and CRDs.

mod dependencies;
mod folder;
mod names;
mod schemas;

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::{Result, anyhow, ensure};
use fkw_function::Setup;

use crate::definition::Definition;
use crate::manifest::{self, Object};
use crate::project::Project;
use crate::terminal;
use dependencies::Dependency;

const PROGRESS_INTERVAL: usize = 250;

pub const EXAMPLES: &str = "\
Examples:
  function-kcl-wasm models
  function-kcl-wasm models crds/ apis/definition.yaml -o models";

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Files, directories or URLs of CRDs and XRDs, used in place of a project's dependencies
    #[arg(value_name = "PATH")]
    paths: Vec<String>,

    /// The folder to write [by default the project's, or else ./models]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    #[command(flatten)]
    function: fkw_function::ProgramFlags,
}

/// The text of each generated file, by its path in the folder.
type Models = BTreeMap<PathBuf, String>;

pub fn run(args: Args) -> Result<()> {
    let project = Project::around(Path::new("."))?;
    ensure!(
        project.is_some() || !args.paths.is_empty(),
        "found no upbound.yaml or crossplane-project.yaml here or above; name the files of CRDs or XRDs"
    );
    let output = args.output.or(project.as_ref().map(Project::models_directory)).unwrap_or("models".into());
    folder::check_replaceable(&output)?;

    let (urls, paths): (Vec<_>, Vec<_>) = args.paths.iter().cloned().partition(|path| path.contains("://"));
    let mut setup = Setup::for_programs(&args.function)?;
    // Each download gets a line of ours, on a terminal or not.
    setup.sources.fetch.on_progress = |_| ();
    let settings = setup.sources.fetch.clone();
    let wanted = match &project {
        Some(project) if args.paths.is_empty() => Dependency::all_of(&project.manifest, &settings)?,
        _ => urls.iter().map(|url| Dependency::at_url(url, &settings)).collect::<Result<_>>()?,
    };
    let mut models = Models::new();
    if !wanted.is_empty() {
        let function = setup.start(|| ())?;
        models = crate::runtime()?.block_on(dependencies::download(&function, wanted, &settings))?;
    }
    for path in &paths {
        let found = from_files(Path::new(path))?;
        ensure!(!found.is_empty(), "{path}: found no CRD or XRD");
        models.extend(found);
    }
    if let Some(apis) = project.map(|project| project.directory("apis")).filter(|apis| apis.is_dir()) {
        models.extend(from_files(&apis)?);
    }
    folder::write(&output, &models)?;
    terminal::info(format_args!("Wrote {} models to {}", models.len(), output.display()));
    Ok(())
}

/// A provider has thousands of files, so each core takes a share.
fn from_files(path: &Path) -> Result<Models> {
    let (files, done) = (manifest::files_beneath(path)?, AtomicUsize::new(0));
    let convert = |share: &[PathBuf]| -> Result<Models> {
        let mut models = Models::new();
        for file in share {
            models.extend(from_objects(&manifest::documents(file)?)?);
            let done = done.fetch_add(1, Ordering::Relaxed) + 1;
            if done.is_multiple_of(PROGRESS_INTERVAL) {
                terminal::info(format_args!("Read {done} of {} files in {}", files.len(), path.display()));
            }
        }
        Ok(models)
    };
    let share = files.len().div_ceil(thread::available_parallelism().map_or(1, NonZero::get)).max(1);
    thread::scope(|scope| {
        let workers: Vec<_> = files.chunks(share).map(|share| scope.spawn(move || convert(share))).collect();
        let mut models = Models::new();
        for worker in workers {
            models.extend(worker.join().map_err(|_| anyhow!("a worker panicked"))??);
        }
        Ok(models)
    })
}

fn from_objects(objects: &[Object]) -> Result<Models> {
    let mut models = Models::new();
    for object in objects {
        if object.kind().ends_with("List") {
            models.extend(from_objects(&object.list(&["items"])?)?);
        }
        for definition in Definition::all_in(object)? {
            models.insert(names::file(&definition)?, schemas::generate(&definition));
        }
    }
    Ok(models)
}

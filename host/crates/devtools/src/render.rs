//! `render`: an XR and a Composition in, resources out, with no cluster.
//!
//! It takes the arguments of `crossplane render`, and prints the same documents.

mod checks;
mod claim;
mod composite;
mod defaults;
mod files;
mod inputs;
mod note;
mod operation;
mod reconciler;
mod runner;
mod subject;
mod watch;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value as Json, json};

use crate::pipeline::{Outcome, Remote, Route};
use crate::{manifest, terminal};
pub(crate) use files::{Files, Inline};
use fkw_function::positive_time;
use fkw_function::{Function, Setup};
pub(crate) use inputs::Inputs;
pub(crate) use note::Note;
pub(crate) use runner::Kcl;
use runner::Runner;
use subject::Subject;
use watch::Watcher;

const API_VERSION: &str = "render.crossplane.io/v1beta1";

pub const EXAMPLES: &str = "\
Examples:
  function-kcl-wasm render xr.yaml composition.yaml
  function-kcl-wasm render xr.yaml composition.yaml --xrd xrd.yaml -o observed/ --watch
  function-kcl-wasm render xr.yaml composition.yaml functions.yaml -a render.crossplane.io/runtime=Development
  function-kcl-wasm render cluster.yaml --xr team-a/shop
  function-kcl-wasm render operation.yaml -e required.yaml";

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    files: Files,

    #[command(flatten)]
    include: Include,

    /// Render again whenever a file that it read is saved
    #[arg(long)]
    watch: bool,

    /// Fail if there is any warning
    #[arg(long)]
    strict: bool,

    /// How long the whole pipeline may take
    #[arg(long, value_name = "TIME", default_value = "1m", value_parser = positive_time)]
    timeout: humantime::Duration,

    /// Send the KCL steps to a function that is already running with --insecure
    #[arg(long, value_name = "HOST:PORT", conflicts_with = "policy")]
    function_address: Option<String>,

    #[command(flatten)]
    function: fkw_function::Flags,
}

/// What is printed besides the resources.
#[derive(Clone, Copy, Default, clap::Args)]
#[group(skip)]
pub struct Include {
    /// Also print each event, as a Result
    #[arg(short = 'r', long = "include-function-results")]
    pub results: bool,

    /// Also print the final context
    #[arg(short = 'c', long = "include-context")]
    pub context: bool,

    /// Also print the spec and metadata of the XR or the Operation
    #[arg(short = 'x', long = "include-full-xr", visible_alias = "include-full-operation")]
    pub spec: bool,
}

pub fn run(args: Args) -> Result<()> {
    let runtime = crate::runtime()?;
    if !args.watch {
        return runtime.block_on(print(&args, &mut None));
    }
    let mut watcher = Watcher::default();
    loop {
        watcher.begin();
        // A new function for each pass, since one reads each local file only once.
        let mut function = None;
        runtime
            .block_on(print(&args, &mut function))
            .unwrap_or_else(|it| terminal::error(format_args!("{it:#}")));
        let sources = function.map(|function| function.resolver().local_paths()).unwrap_or_default();
        watcher.wait(args.files.paths().chain(sources.into_iter().map(Into::into)));
    }
}

/// Leaves the function that it started, if any, in `started`.
async fn print(args: &Args, started: &mut Option<Function>) -> Result<()> {
    terminal::take_warning_count();
    let inputs = Inputs::read(&args.files)?;
    let steps: Vec<_> = inputs.pipeline.steps.iter().map(|step| step.name.as_str()).collect();
    for name in &args.files.skip_step {
        ensure!(
            steps.contains(&name.as_str()),
            "--skip-step: no step is named {name:?}; the steps are {}",
            steps.join(", ")
        );
    }
    let kcl = match &args.function_address {
        Some(address) => Kcl::Remote(Remote::connect(address).await?),
        None => {
            let mut setup = Setup::for_command(&args.function)?;
            setup.sources.source_roots.extend(inputs.project.iter().map(|project| project.root.clone()));
            Kcl::Local(started.insert(setup.start(|| ())?))
        }
    };
    let mut notes = Vec::new();
    let outcome = execute(&inputs, kcl, args.timeout.into(), &mut notes).await;
    notes.iter().for_each(Note::info);
    let documents = documents(&inputs, &outcome?, args.include)?;
    ensure!(!args.strict || terminal::take_warning_count() == 0, "there were warnings, and --strict is set");
    terminal::print(manifest::yaml_stream(&documents)?)
}

/// Runs the pipeline, and checks its input and output as a cluster would.
/// Warnings and `print` output go to `notes`, even if it fails.
pub(crate) async fn execute(
    inputs: &Inputs,
    kcl: Kcl<'_>,
    timeout: Duration,
    notes: &mut Vec<Note>,
) -> Result<Outcome> {
    let routes = inputs.pipeline.steps.iter().map(|step| inputs.functions.route(step));
    let routes = routes.collect::<Result<Vec<_>>>()?;
    ensure!(routes.iter().any(|route| !matches!(route, Route::Skipped)), "--skip-step leaves no step to run");
    if let Subject::Composite { xr, .. } = &inputs.subject {
        checks::xr(inputs, xr)?;
    }
    let outcome = inputs.pipeline.run(&inputs.state, &mut Runner::new(inputs, kcl, timeout, notes)).await?;
    notes.extend(composite::deletions(&inputs.state, &outcome).map(Note::Warning));
    checks::output(inputs, &outcome, &documents(inputs, &outcome, Include::default())?)?;
    Ok(outcome)
}

pub(crate) fn documents(inputs: &Inputs, outcome: &Outcome, include: Include) -> Result<Vec<Json>> {
    let (state, spec) = (&inputs.state, include.spec);
    let (mut documents, events) = match (&inputs.subject, &inputs.reconciler) {
        (Subject::Composite { xr, .. }, None) => {
            (composite::documents(xr, state, outcome, spec)?, results(outcome).collect())
        }
        (Subject::Operation(given), None) => {
            (operation::documents(given, outcome, spec)?, results(outcome).collect())
        }
        (Subject::Composite { xr, composition }, Some(reconciler)) => {
            (reconciler.documents(xr, state, outcome, spec)?, reconciler.events(xr, composition, outcome)?)
        }
        (Subject::Operation(given), Some(_)) => {
            (reconciler::operation_documents(given, outcome)?, reconciler::operation_events(outcome))
        }
    };
    if include.results {
        documents.extend(events);
    }
    if include.context && (inputs.state.xr.is_some() || !outcome.context.is_empty()) {
        let fields = manifest::decode(&outcome.context).context("the context")?;
        let fields = Some(fields).filter(|_| !outcome.context.is_empty());
        documents.push(json!({"apiVersion": API_VERSION, "kind": "Context", "fields": fields}));
    }
    Ok(documents)
}

impl Include {
    pub const ALL: Self = Self { results: true, context: true, spec: true };

    /// Returns the flags that would print these documents.
    pub fn as_in(documents: &[Json]) -> Self {
        let has =
            |kind: &str| documents.iter().any(|it| it["apiVersion"] == API_VERSION && it["kind"] == kind);
        let spec = documents.first().is_some_and(|subject| subject.get("spec").is_some());
        Self { results: has("Result"), context: has("Context"), spec }
    }
}

fn results(outcome: &Outcome) -> impl Iterator<Item = Json> {
    outcome.results.iter().map(|(step, result)| {
        json!({
            "apiVersion": API_VERSION,
            "kind": "Result",
            "step": step,
            "severity": result.severity().as_str_name(),
            "message": result.message,
        })
    })
}

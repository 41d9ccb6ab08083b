//! `compare`: what would change in a cluster if this function took the place of function-kcl.

mod difference;
mod fields;
mod lockstep;
mod peer;
mod remedy;
mod report;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::pipeline::{Cluster, Functions};
use crate::{manifest, terminal};
use fkw_function::Setup;
use lockstep::{Candidate, Lockstep, Steps};
use peer::{Address, Peer};
use report::Report;

const DIFFERENT: u8 = 1;
/// As with `diff`, an error has its own exit status.
const INCOMPLETE: u8 = 2;

pub const EXAMPLES: &str = "\
The exit status is 0 if every XR is the same, 1 if any differs, and otherwise 2. To save a cluster's objects:
  kubectl get compositions,compositionrevisions,environmentconfigs,composite,managed --all-namespaces -o yaml >cluster.yaml

Examples:
  function-kcl-wasm compare cluster.yaml --against localhost:9443
  function-kcl-wasm compare saved/ --against function-kcl@localhost:9443 --tls-certs-dir certs";

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Files, or directories of them, with XRs and Compositions, and any resources that they compose or require
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// A running function-kcl; NAME is the one in its certificate, if that is not HOST
    #[arg(long, value_name = "[NAME@]HOST:PORT")]
    against: Address,

    /// A running function-kcl-wasm, to answer in place of this process
    #[arg(long, value_name = "[NAME@]HOST:PORT", conflicts_with = "policy")]
    function_address: Option<Address>,

    /// Connect with mutual TLS; holds a client's tls.crt and tls.key, and ca.crt
    #[arg(long, value_name = "DIR")]
    tls_certs_dir: Option<PathBuf>,

    /// Compare the steps that call this Function, and not those whose input is a KCLInput
    #[arg(long, value_name = "NAME")]
    function_name: Option<String>,

    /// Leave out the steps with this name; repeatable
    #[arg(long, value_name = "NAME")]
    skip_step: Vec<String>,

    /// A map that each pipeline's context starts as, to stand for the steps of other functions
    #[arg(long, value_name = "FILE")]
    context: Option<PathBuf>,

    #[command(flatten)]
    function: fkw_function::Flags,
}

pub fn run(args: Args) -> ExitCode {
    let runtime = crate::runtime();
    runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(compare(args))).unwrap_or_else(|error| {
        terminal::error(format_args!("{error:#}"));
        INCOMPLETE.into()
    })
}

async fn compare(args: Args) -> Result<ExitCode> {
    let objects = args.paths.iter().map(|path| manifest::read(path)).collect::<Result<Vec<_>>>()?;
    let objects: Vec<_> = objects.into_iter().flatten().collect();
    let steps = Steps {
        function_name: args.function_name.clone(),
        functions: Functions::read(&objects, &[], &args.skip_step)?,
        has_context: args.context.is_some(),
    };
    let cluster = Cluster::new(objects.into_iter());
    let cases = cluster.cases(|step| steps.includes(step));
    let wanted = args.function_name.as_ref().map(|name| format!("that calls the Function {name:?}"));
    let wanted = wanted.as_deref().unwrap_or("whose input is a KCLInput");
    ensure!(!cases.is_empty(), "the files hold no XR whose Composition has a step {wanted}");

    let mut state = cluster.state();
    if let Some(file) = &args.context {
        let context = manifest::read_value(file)?.as_object().cloned();
        state.context = context.with_context(|| format!("{}: expected a map", file.display()))?;
    }
    let mut functions = connect(&args, steps).await?;
    let mut report = Report::new(cases.len());
    for (xr, case) in &cases {
        report.start(xr);
        match case {
            Ok(case) => match functions.steps.check(&case.pipeline.steps) {
                Ok(()) => report.add(xr, &functions.compare(case, &mut state).await)?,
                Err(error) => report.add_uncompared(xr, &error)?,
            },
            Err(error) => report.add_uncompared(xr, error)?,
        }
        if functions.is_unreachable() {
            break;
        }
    }
    let totals = report.finish()?;
    Ok(match totals {
        _ if totals.different > 0 => DIFFERENT.into(),
        _ if totals.same < cases.len() => INCOMPLETE.into(),
        _ => ExitCode::SUCCESS,
    })
}

async fn connect(args: &Args, steps: Steps) -> Result<Lockstep> {
    let tls = args.tls_certs_dir.as_deref().map(|directory| fkw_tls::Files::read(directory)?.client_config());
    let tls = tls.transpose().context("--tls-certs-dir")?.map(Into::into);
    let baseline = Peer::connect(args.against.clone(), tls.clone()).await?;
    let candidate = match args.function_address.clone() {
        Some(address) => Candidate::Remote(Box::new(Peer::connect(address, tls).await?)),
        None => Candidate::Local(Box::new(Setup::for_command(&args.function)?.start(|| ())?)),
    };
    Ok(Lockstep { baseline, candidate, steps })
}

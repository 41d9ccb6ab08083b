//! `render`: an XR and a Composition in, resources out, with no cluster.

mod files;
mod output;
mod pipeline;
mod requirements;
mod runner;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::function::{self, Setup};
use files::Inputs;
use runner::Runner;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A YAML file that holds the composite resource
    xr: PathBuf,

    /// A YAML file that holds the Composition
    composition: PathBuf,

    /// A YAML file, or a directory of them, with the composed resources that already exist
    #[arg(short, long, value_name = "PATH")]
    observed_resources: Option<PathBuf>,

    /// A YAML file, or a directory of them, with the resources that programs may ask for
    #[arg(short = 'e', long, alias = "extra-resources", value_name = "PATH")]
    required_resources: Option<PathBuf>,

    /// Also print each event, as a Result
    #[arg(short = 'r', long)]
    include_function_results: bool,

    /// Also print the final context
    #[arg(short = 'c', long)]
    include_context: bool,

    /// Send each call to a function that is already running with --insecure
    #[arg(long, value_name = "HOST:PORT")]
    function_address: Option<String>,

    #[command(flatten)]
    function: function::Flags,
}

pub fn run(args: Args) -> Result<()> {
    let inputs = Inputs::read(&args)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let mut runner = match &args.function_address {
            Some(address) => Runner::connect(address).await?,
            None => Runner::Local(Setup::for_command(&args.function)?.start(|| ())?),
        };
        pipeline::run(&mut runner, &inputs).await
    })?;

    let mut documents = output::resources(&inputs, &outcome)?;
    if args.include_function_results {
        documents.extend(output::results(&outcome));
    }
    if args.include_context {
        documents.push(output::context(&outcome)?);
    }
    match std::io::stdout().write_all(output::yaml_stream(&documents)?.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("cannot write the output"),
        _ => Ok(()),
    }
}

/// Writes to standard error. A program's text may not move the cursor, or change the terminal.
fn tell(text: &str) {
    let mut plain = String::new();
    for character in text.trim_end_matches('\n').chars() {
        match character {
            '\n' | '\t' => plain.push(character),
            _ if character.is_control() => plain.extend(character.escape_default()),
            _ => plain.push(character),
        }
    }
    let _ = writeln!(std::io::stderr(), "{plain}");
}

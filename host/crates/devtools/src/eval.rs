//! The `eval` command: runs KCL files in the server's own sandbox, and prints the result.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use fkw_linker::Report;
use fkw_program::{Problem, Program, Switches};
use fkw_sandbox::Format;
use fkw_sources::CommandLine;

use crate::{terminal, write};
use fkw_function::{Function, ProgramFlags, Setup};

pub const EXAMPLES: &str = "\
Examples:
  function-kcl-wasm eval main.k
  function-kcl-wasm eval . -D env=production -S app.spec --format json
  function-kcl-wasm eval oci://ghcr.io/my-org/app:1.0";

#[derive(clap::Args)]
#[command(args_override_self = true)]
#[group(skip)]
pub struct Args {
    /// KCL files, directories or patterns, which run in this order as one package; or one source, such as
    /// oci://HOST/REPO:TAG
    #[arg(value_name = "FILE", default_value = ".")]
    files: Vec<String>,

    /// What option("NAME") returns: JSON, or else a string; repeatable
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    arguments: Vec<String>,

    /// An edit to the program before it runs, such as app.replicas=3; repeatable
    #[arg(short = 'O', value_name = "OVERRIDE")]
    overrides: Vec<String>,

    /// Print only this part of the result, such as app.spec; repeatable
    #[arg(short = 'S', value_name = "PATH")]
    selectors: Vec<String>,

    /// A settings file like kcl.yaml; repeatable
    #[arg(short = 'Y', value_name = "FILE")]
    settings: Vec<String>,

    /// An external package, in place of a dependency of that name; repeatable
    #[arg(short = 'E', value_name = "NAME=DIR")]
    packages: Vec<String>,

    /// Leave out values that are None
    #[arg(short = 'n', long)]
    disable_none: bool,

    /// Sort the keys of every map
    #[arg(short = 'k', long)]
    sort_keys: bool,

    /// Also print the keys that start with _
    #[arg(short = 'H', long)]
    show_hidden: bool,

    /// Refuse numbers that do not fit in 32 bits
    #[arg(short = 'r', long)]
    strict_range_check: bool,

    /// Write the result to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Write nothing to standard error but errors
    #[arg(short, long)]
    quiet: bool,

    /// Fail if there is any warning, such as of Undefined turned into text, and print each
    #[arg(long)]
    strict: bool,

    /// How the result is printed
    #[arg(long, value_enum, default_value_t = OutputFormat::Yaml)]
    format: OutputFormat,

    #[command(flatten)]
    function: ProgramFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OutputFormat {
    Yaml,
    Json,
}

pub fn run(args: Args) -> Result<()> {
    let command = CommandLine {
        files: args.files,
        arguments: args.arguments,
        overrides: args.overrides,
        selectors: args.selectors,
        settings: args.settings,
        packages: args.packages,
        switches: Switches {
            disable_none: args.disable_none,
            sort_keys: args.sort_keys,
            show_hidden: args.show_hidden,
            strict_range_check: args.strict_range_check,
            include_schema_type_path: false,
        },
    };
    let format = match args.format {
        OutputFormat::Yaml => Format::Yaml,
        OutputFormat::Json => Format::Json,
    };
    let mut setup = Setup::for_programs(&args.function)?;
    if args.quiet {
        setup.sources.fetch.on_progress = |_| ();
    }
    let function = setup.start(|| ())?;
    let runtime = crate::runtime()?;
    let Report { result, printed, warnings, .. } = runtime.block_on(async {
        let mut program = Arc::new(function.resolver().resolve_command(&command).await?);
        evaluate(&function, &mut program, format).await
    })?;

    if !args.quiet {
        let _ = io::stderr().write_all(terminal::escape(&printed).as_bytes());
    }
    let mut output = String::from_utf8_lossy(&result?).into_owned();
    // Otherwise standard error holds only what the program printed, as scripts written for `kcl run` expect.
    if args.strict && !warnings.is_empty() {
        warnings.into_iter().for_each(|warning| terminal::warn(Problem { label: None, ..*warning.problem }));
        bail!("there were warnings, and --strict is set");
    }
    if !output.is_empty() && !output.ends_with('\n') {
        output.push('\n');
    }
    match &args.output {
        Some(file) => write::atomically(file, &output),
        None => terminal::print(output),
    }
}

/// The program gains its dependencies only once an import is not found, which is before anything has run.
/// So a file that needs none of its package's dependencies runs without the network.
pub async fn evaluate(function: &Function, program: &mut Arc<Program>, format: Format) -> Result<Report> {
    let report = function.evaluate_alone(program.clone(), format).await;
    if report.result.as_ref().is_err_and(|failure| failure.missing_package().is_some())
        && let Some(whole) = function.resolver().add_dependencies(program).await?
    {
        *program = Arc::new(whole);
        return Ok(function.evaluate_alone(program.clone(), format).await);
    }
    Ok(report)
}

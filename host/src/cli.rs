//! The command line.

use std::process::ExitCode;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use fkw_devtools::{USAGE_ERROR, compare, eval, models, render, terminal, test};

const EXAMPLES: &str = "\
Examples:
  function-kcl-wasm --insecure --address 127.0.0.1:9443
  function-kcl-wasm render xr.yaml composition.yaml
  function-kcl-wasm test
  function-kcl-wasm eval main.k";

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  source <(function-kcl-wasm completions bash)
  function-kcl-wasm completions zsh > ~/.zfunc/_function-kcl-wasm
  function-kcl-wasm completions fish > ~/.config/fish/completions/function-kcl-wasm.fish";

/// A Crossplane composition function that runs KCL in a new WebAssembly instance for every request.
/// With no command, it serves Crossplane's RunFunction over gRPC.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[cfg(target_os = "linux")]
    #[command(flatten)]
    serve: fkw_server::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Print the resources that a Composition makes of an XR, or an Operation applies, with no cluster
    #[command(after_help = render::EXAMPLES)]
    Render(Box<render::Args>),
    /// Run *_test.k files and CompositionTests, and compare rendered output with expected.yaml
    #[command(after_help = test::EXAMPLES)]
    Test(test::Args),
    /// Show what would change in a cluster if this function took the place of function-kcl
    #[command(after_help = compare::EXAMPLES)]
    Compare(Box<compare::Args>),
    /// Run KCL files, and print the result
    #[command(visible_alias = "run", after_help = eval::EXAMPLES)]
    Eval(eval::Args),
    /// Generate the KCL schemas that a project imports, from XRDs and CRDs
    #[command(after_help = models::EXAMPLES)]
    Models(models::Args),
    /// Print a script that completes these commands in a shell
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions { shell: Shell },
}

pub fn run() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return report_usage(&error),
    };
    let succeeded = |()| ExitCode::SUCCESS;
    let result = match cli.command {
        #[cfg(target_os = "linux")]
        None => fkw_server::run(cli.serve).map(succeeded),
        #[cfg(not(target_os = "linux"))]
        None => Err(anyhow::anyhow!("the server needs Linux; see --help for the commands that run here")),
        Some(Command::Render(args)) => render::run(*args).map(succeeded),
        Some(Command::Test(args)) => Ok(test::run(args)),
        Some(Command::Compare(args)) => Ok(compare::run(*args)),
        Some(Command::Eval(args)) => eval::run(args).map(succeeded),
        Some(Command::Models(args)) => models::run(args).map(succeeded),
        Some(Command::Completions { shell }) => print_completions(shell).map(succeeded),
    };
    result.unwrap_or_else(|error| {
        terminal::error(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}

fn print_completions(shell: Shell) -> Result<()> {
    let (name, mut script) = (env!("CARGO_BIN_NAME"), Vec::new());
    clap_complete::generate(shell, &mut Cli::command(), name, &mut script);
    // For bash, clap_complete 4.6 spells a name with hyphens in two ways, and so never finds a command's flags.
    let [wrong, right] = ["__subcmd__", "__"].map(|hyphen| name.replace('-', hyphen));
    terminal::print(String::from_utf8(script)?.replace(&wrong, &right))
}

/// A pod's last log line is often all that an operator sees, so the cause and any tip share one line.
fn report_usage(error: &clap::Error) -> ExitCode {
    if matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion) {
        error.exit();
    }
    let text = error.to_string();
    let paragraphs = text.trim_start_matches("error: ").split("\n\n");
    let cause = paragraphs.take_while(|text| !text.starts_with("Usage:") && !text.starts_with("For more"));
    let cause: Vec<_> = cause.map(|text| text.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    terminal::error(cause.join("; "));
    USAGE_ERROR.into()
}

//! The command line.

use std::io::Write;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{Parser, Subcommand};

use crate::{eval, render, serve};

const USAGE_ERROR: u8 = 2;

/// A Crossplane composition function that runs KCL in a new WebAssembly instance for every request.
/// With no command, it serves Crossplane's RunFunction over gRPC.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: serve::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Print the resources that a Composition makes of an XR, with no cluster
    Render(render::Args),
    /// Run KCL files, and print the result
    Eval(eval::Args),
}

pub fn run() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return report_usage(&error),
    };
    let result = match cli.command {
        None => serve::run(cli.serve),
        Some(Command::Render(args)) => render::run(args),
        Some(Command::Eval(args)) => eval::run(args),
    };
    result.map_or_else(|error| fail(format_args!("{error:#}"), ExitCode::FAILURE), |()| ExitCode::SUCCESS)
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
    fail(format_args!("{}", cause.join("; ")), USAGE_ERROR.into())
}

fn fail(message: std::fmt::Arguments<'_>, code: ExitCode) -> ExitCode {
    let _ = writeln!(std::io::stderr(), "error: {message}");
    code
}

//! `RunFunction` itself: resolve the source, run it in the sandbox, and apply what it returns.
//!
//! The server and `render` both call this. It knows nothing of gRPC, logs or metrics.

mod alone;
mod response;
mod setup;
mod warnings;

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use fkw_crossplane::{Answer, Call, FOCUS, Request, run_failure};
use fkw_sandbox::{Failure, Format, Limit, OptionProvider, Sandbox, Ticket, Usage};
use fkw_sources::{ErrorKind, Program, Resolver};

use response::Bounds;
pub use response::Response;
pub use setup::{Flags, Setup};
use warnings::Repeats;

/// Applying a larger output can take long enough to delay other tenants, so it waits for the tenant's turn.
const MAX_QUICK_OUTPUT: usize = 64 << 10;
/// Of those about the program, and again of those about its output. No call may fill the log.
const MAX_WARNINGS: usize = 16;
/// How often a call may start, when the survey of its local files turns out not to serve.
const MAX_ATTEMPTS: usize = 4;

pub struct Function {
    sandbox: Sandbox,
    resolver: Resolver,
    settings: Arc<fkw_crossplane::Settings>,
    variables: Arc<[(String, String)]>,
    bounds: Bounds,
    audience: Audience,
}

/// Who reads the warnings.
enum Audience {
    /// Someone who ran a command. It sees the whole pipeline, so it can tell for certain what is deleted.
    Terminal,
    Log(Repeats),
}

/// Why a request gets no response at all, not even a fatal result. Crossplane will try again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    QueueFull,
    Deadline,
}

/// What a call leaves behind besides its response.
#[derive(Debug, Default)]
pub struct Record {
    pub printed: String,
    pub warnings: Vec<String>,
    pub usage: Usage,
    /// The limit that ended the call, as metrics name it.
    pub limit: Option<&'static str>,
}

/// What ends a call early.
enum Stop {
    Fatal(String),
    /// Its local files have to be surveyed again. That is fatal only if they keep changing.
    Outdated(String),
    Refused(Refusal),
}

impl Function {
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    pub fn resolver(&self) -> &Resolver {
        &self.resolver
    }

    /// Dropping the future stops the program.
    pub async fn run(
        &self,
        request: &Arc<Request>,
        deadline: Option<Instant>,
        record: &mut Record,
    ) -> Result<Response, Refusal> {
        let response = match self.respond(request, deadline, record).await {
            Ok(response) => response,
            Err(Stop::Fatal(message) | Stop::Outdated(message)) => {
                self.bounds.encode(request, request.fail(message))
            }
            Err(Stop::Refused(refusal)) => return Err(refusal),
        };
        if response.was_too_large {
            record.limit = Some(Limit::OutputSize(self.bounds.max_response_size).name());
        }
        if let Audience::Log(repeats) = &self.audience {
            repeats.keep_news(request, &mut record.warnings);
        }
        record.warnings.iter_mut().for_each(|warning| self.bounds.cut(warning));
        Ok(response)
    }

    async fn respond(
        &self,
        request: &Arc<Request>,
        deadline: Option<Instant>,
        record: &mut Record,
    ) -> Result<Response, Stop> {
        let mut ticket =
            self.sandbox.enter(request.tenant(), request.size()).map_err(|it| self.stop(it, record))?;
        let call = Arc::new(Call::new(request.clone(), self.settings.clone()).map_err(Stop::Fatal)?);
        let mut attempt = 1;
        let (program, output) = loop {
            match self.evaluate(&mut ticket, &call, attempt > 1, deadline, record).await {
                Err(Stop::Outdated(_)) if attempt < MAX_ATTEMPTS => attempt += 1,
                outcome => break outcome?,
            }
        };

        let (is_quick, bounds) = (output.len() <= MAX_QUICK_OUTPUT, self.bounds);
        let is_for_log = matches!(self.audience, Audience::Log(_));
        let apply = move || {
            let Answer { response, mut notices } = call.answer(&output);
            notices.truncate(MAX_WARNINGS);
            if is_for_log {
                notices.extend(call.undesired(&response));
            }
            (bounds.encode(call.request(), response), notices)
        };
        let (response, notices) = if is_quick {
            apply()
        } else {
            ticket.run(apply).await.map_err(|failure| self.stop(failure, record))?
        };
        record.warnings.extend(notices.iter().map(|notice| warnings::placed(notice, &program)));
        Ok(response)
    }

    async fn resolve(
        &self,
        call: &Call,
        again: bool,
        deadline: Option<Instant>,
    ) -> Result<Arc<Program>, Stop> {
        let input = call.input();
        let fkw_crossplane::Login { url, username, password } = input.login.clone();
        let request = fkw_sources::Request {
            source: &input.source,
            dependencies: &input.dependencies,
            config: &source_config(input.config.clone()),
            credentials: &fkw_sources::Credentials { url, username, password },
            insecure: input.insecure,
            deadline,
            again,
        };
        self.resolver.resolve(request).await.map_err(|error| match error.kind() {
            ErrorKind::Outdated => Stop::Outdated(run_failure(error)),
            _ => Stop::Fatal(run_failure(error)),
        })
    }

    async fn evaluate(
        &self,
        ticket: &mut Ticket,
        call: &Arc<Call>,
        again: bool,
        deadline: Option<Instant>,
        record: &mut Record,
    ) -> Result<(Arc<Program>, Bytes), Stop> {
        let program = self.resolve(call, again, deadline).await?;
        let evaluation = fkw_sandbox::Call {
            deadline,
            format: Format::Protobuf,
            focus: &FOCUS,
            variables: self.variables.clone(),
            options: Some(Arc::new(BuiltInOptions { call: call.clone(), inline: program.is_inline() })),
        };
        let report = ticket.evaluate(program.clone(), evaluation).await;
        record.printed = report.printed;
        record.warnings.extend(report.warnings.into_iter().take(MAX_WARNINGS).map(|warning| warning.text));
        record.usage = record.usage.and_then(report.usage);
        match report.result {
            Ok(output) => Ok((program, output)),
            Err(failure @ Failure::Diagnostic(_)) if program.layout().files.is_outdated() => {
                Err(Stop::Outdated(run_failure(failure)))
            }
            Err(failure) => Err(self.stop(failure, record)),
        }
    }

    fn stop(&self, failure: Failure, record: &mut Record) -> Stop {
        if let Failure::Limit(limit) = failure {
            record.limit = Some(limit.name());
        }
        match failure {
            Failure::QueueFull => Stop::Refused(Refusal::QueueFull),
            Failure::Deadline => Stop::Refused(Refusal::Deadline),
            Failure::Limit(Limit::OutputSize(_)) => Stop::Fatal(run_failure(self.bounds.output_excess())),
            failure => Stop::Fatal(run_failure(failure)),
        }
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::QueueFull => Failure::QueueFull.fmt(formatter),
            Self::Deadline => Failure::Deadline.fmt(formatter),
        }
    }
}

impl std::error::Error for Refusal {}

/// `config.debug` has no counterpart: all that it does in function-kcl is to rewrite source files.
fn source_config(config: fkw_crossplane::Config) -> fkw_sources::Config {
    fkw_sources::Config {
        arguments: config.arguments,
        settings: config.settings,
        overrides: config.overrides,
        path_selectors: config.path_selectors,
        vendor: config.vendor,
        switches: fkw_sources::Switches {
            sort_keys: config.sort_keys,
            show_hidden: config.show_hidden,
            disable_none: config.disable_none,
            strict_range_check: config.strict_range_check,
            include_schema_type_path: false,
        },
    }
}

struct BuiltInOptions {
    call: Arc<Call>,
    inline: bool,
}

impl OptionProvider for BuiltInOptions {
    fn find(&self, name: &str, inputs: &mut fkw_sandbox::Inputs) -> Option<Bytes> {
        self.call.option(name, self.inline, &mut |bytes| inputs.add(bytes).index)
    }
}

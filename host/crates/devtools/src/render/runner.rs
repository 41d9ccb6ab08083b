//! Routes a rendering's calls: to this process, or to functions that are running.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::time::Duration;

use anyhow::{Result, anyhow};
use fkw_crossplane::proto::RunFunctionRequest;
use fkw_function::Function;
use fkw_program::Problem;
use tokio::time::{Instant, sleep, timeout_at};

use super::{Inputs, Note};
use crate::pipeline::{self, Remote, Reply, Route, Step};
use crate::terminal;

const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// What runs the steps whose input is a `KCLInput`.
pub enum Kcl<'a> {
    Local(&'a Function),
    Remote(Remote),
}

pub struct Runner<'a, 'f> {
    inputs: &'a Inputs,
    kcl: Kcl<'f>,
    /// Connections to other functions, by address.
    others: BTreeMap<&'a str, Remote>,
    timeout: Duration,
    deadline: Instant,
    notes: &'a mut Vec<Note>,
}

impl<'a, 'f> Runner<'a, 'f> {
    pub fn new(inputs: &'a Inputs, kcl: Kcl<'f>, timeout: Duration, notes: &'a mut Vec<Note>) -> Self {
        Self { inputs, kcl, others: BTreeMap::new(), timeout, deadline: Instant::now() + timeout, notes }
    }

    async fn call_kcl(&mut self, step: &Step, request: &RunFunctionRequest) -> Result<Reply> {
        let (response, record) = match &mut self.kcl {
            Kcl::Local(function) => pipeline::call_local(function, request).await?,
            Kcl::Remote(remote) => return Ok((remote.call(request).await?, None)),
        };
        if !record.printed.is_empty() {
            self.notes.push(Note::printed(self.inputs.subject.object(), &record.printed));
        }
        for warning in record.warnings {
            let warning = Note::Warning(step.locate(Problem { label: None, ..warning }));
            // A step with requirements is called more than once.
            if !self.notes.contains(&warning) {
                self.notes.push(warning);
            }
        }
        Ok((response, record.failure))
    }

    async fn call_other(
        &mut self,
        target: &'a str,
        step: &Step,
        request: &RunFunctionRequest,
    ) -> Result<Reply> {
        let remote = match self.others.entry(target) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(connect_when_ready(target, &step.function).await?),
        };
        Ok((remote.call(request).await?, None))
    }
}

impl pipeline::Runner for Runner<'_, '_> {
    fn runs(&self, step: &Step) -> bool {
        !matches!(self.inputs.functions.route(step), Ok(Route::Skipped))
    }

    async fn call(&mut self, step: &Step, request: &RunFunctionRequest) -> Result<Reply> {
        let (deadline, timeout) = (self.deadline, humantime::format_duration(self.timeout));
        let calling = async {
            match self.inputs.functions.route(step)? {
                Route::Development(target) => self.call_other(target, step, request).await,
                Route::Builtin(builtin) => Ok((builtin.run(step, request)?, None)),
                Route::Kcl | Route::Skipped => self.call_kcl(step, request).await,
            }
        };
        timeout_at(deadline, calling).await.map_err(|_| anyhow!("no answer within {timeout} (--timeout)"))?
    }
}

/// A script may start a function and render at once, since `crossplane render` waits for it too.
async fn connect_when_ready(target: &str, function: &str) -> Result<Remote> {
    let is_refused = |error: &anyhow::Error| {
        error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
    };
    let mut connected = Remote::connect(target).await;
    if connected.as_ref().is_err_and(is_refused) {
        terminal::info(format_args!("Waiting for Function {function:?} to listen at {target}"));
    }
    while connected.as_ref().is_err_and(is_refused) {
        sleep(RETRY_INTERVAL).await;
        connected = Remote::connect(target).await;
    }
    connected
}

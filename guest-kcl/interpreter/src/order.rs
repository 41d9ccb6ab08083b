//! The order in which the statements of a top level or a schema run.
//!
//! They run in turn, each exactly once. A read gets a name's final value, so it first runs the
//! assignments which that value depends on, and those are passed over when their turn comes. An
//! assignment gets the name's value from before. So does the condition of an `if` around it, unless a
//! later statement replaces that value. At the top level, so does the body of the `if` that assigns
//! the name last.
//!
//! A later assignment may need the result of the statement that is reading. It is then abandoned
//! until that result exists, and the read gets the value so far.

use std::ops::Range;

use kcl_diagnostic::{Diagnostic, Kind, Result};
use kcl_ir::StatementKind;
use kcl_value::Value;

use crate::instantiate::Body;
use crate::machine::{Frame, Machine};
use crate::plan::{Assigned, Plan, Setters, assigned_by};
use crate::progress::{Progress, Status, Variable};
use crate::statement::Block;
use crate::unit::Unit;

/// A running plan, and the variables that it assigns.
#[derive(Clone, Copy)]
pub enum Run<'a> {
    TopLevel(&'static Unit),
    Instance(&'a Body<'a>),
}

/// Which of a name's values a read asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Final,
    /// No assignment below the reader is run for it.
    SoFar,
}

impl<'a> Run<'a> {
    #[inline]
    fn plan(self) -> &'a Plan {
        match self {
            Run::TopLevel(unit) => &unit.plan,
            Run::Instance(body) => &body.object.class.plan,
        }
    }

    #[inline]
    fn progress(self) -> &'a Progress {
        match self {
            Run::TopLevel(unit) => &unit.progress,
            Run::Instance(body) => &body.object.progress,
        }
    }

    #[inline]
    fn block(self) -> Block<'a> {
        match self {
            Run::TopLevel(_) => Block::TopLevel,
            Run::Instance(body) => Block::Schema(body.object),
        }
    }

    fn setters(self, variable: Variable) -> &'a Setters {
        match self {
            Run::TopLevel(unit) => &unit.globals[variable].setters,
            Run::Instance(body) => &body.object.class.members[variable].setters,
        }
    }

    fn assigned(self, step: u32) -> impl Iterator<Item = Variable> {
        assigned_by(self.plan().statement(step)).filter_map(move |assigned| match (self, assigned) {
            (Run::TopLevel(_), Assigned::Name(name)) => Some(name.symbol as usize),
            (Run::TopLevel(_), Assigned::Declaration(_)) => None,
            (Run::Instance(body), _) => body.object.class.position(assigned.key()),
        })
    }

    fn current(self, variable: Variable) -> Value {
        match self {
            Run::TopLevel(unit) => unit.globals[variable].current(),
            Run::Instance(body) => body.object.current(variable),
        }
    }

    fn set_current(self, variable: Variable, value: Value) {
        match self {
            Run::TopLevel(unit) => unit.globals[variable].set(value),
            Run::Instance(body) => body.object.values.entry_at(variable).value.assign(value),
        }
    }

    /// Whether two steps are in the same schema body. A child or a mixin overrides an attribute on purpose.
    fn share_a_body(self, first: u32, second: u32) -> bool {
        match self {
            Run::TopLevel(_) => true,
            Run::Instance(body) => body.object.class.body_around(first).contains(&second),
        }
    }
}

/// Returns the step under which the running assignment's value is stored until its turn, or None if it becomes the
/// current value at once.
#[inline]
pub fn early_value_step(
    plan: &Plan,
    progress: &Progress,
    variable: Variable,
    setters: &Setters,
) -> Option<u32> {
    let step = progress.running.get();
    if !progress.is_running_early() || setters.steps.first() == Some(&step) {
        None
    } else if plan.statement(step).overwrites() {
        Some(step)
    } else {
        // An update replaces the value that it builds on, so a long chain of them keeps only one.
        progress.ahead(variable, step).map(|(step, _)| step)
    }
}

impl Machine {
    pub fn run_in_turn(&self, run: Run<'_>, steps: Range<u32>, frame: &Frame<'_>) -> Result<()> {
        let (plan, progress, block) = (run.plan(), run.progress(), run.block());
        let mut step = steps.start;
        while step < steps.end {
            progress.begin_turn(step);
            let statement = plan.statement(step);
            match (&statement.kind, progress.early_result(step)) {
                (StatementKind::If { condition, .. }, known) => {
                    let holds = known.map_or_else(|| self.test(condition, frame), Ok)?;
                    self.run_in_turn(run, plan.branch(step, holds), frame)?;
                }
                (_, None) => self.execute(statement, block, frame)?.discard(),
                (_, Some(_)) => commit_early_values(run, step),
            }
            step = plan.after(step);
        }
        progress.begin_turn(steps.end);
        Ok(())
    }

    /// Reads a variable that has an assignment whose turn has not passed.
    #[inline(never)]
    pub fn read_unfinished(&self, run: Run<'_>, variable: Variable, wanted: Wanted) -> Result<Value> {
        let (plan, progress, setters) = (run.plan(), run.progress(), run.setters(variable));
        let reader = progress.running.get();
        let (next, after_reader) = (setters.split_at(reader).1.first(), plan.after(reader));
        let is_overwritten = setters.last_overwrite.is_some_and(|last| last >= after_reader);
        let mut end = plan.end();
        if next.is_some_and(|&next| next == reader || next < after_reader && !is_overwritten) {
            end = reader;
        } else if wanted == Wanted::Final {
            let is_final = self.complete_unless_in_last_block(run, variable, reader);
            if !is_final.or_else(|error| progress.awaited.take().map(|_| false).ok_or(error))? {
                end = reader;
            }
        }
        if end == reader || wanted == Wanted::SoFar {
            self.complete(run, variable, reader)?;
        }
        let Some((setter, value)) = progress.ahead(variable, end) else { return Ok(run.current(variable)) };
        if setter > reader {
            self.warn_of_later_value(run, variable, reader, setter);
        }
        Ok(value)
    }

    /// Runs the assignments that decide the variable's final value, and returns true. It returns false if
    /// those are in the reader's own top-level `if` and the variable has a value: KCL runs that from top to bottom.
    fn complete_unless_in_last_block(&self, run: Run<'_>, variable: Variable, reader: u32) -> Result<bool> {
        let (plan, setters) = (run.plan(), run.setters(variable));
        if let (Run::TopLevel(_), Some((block, _))) = (run, plan.guards(reader).last())
            && let (within, later) = setters.split_at(plan.after(block))
            && within.last().is_some_and(|&last| last > reader)
        {
            let mut reached = later.iter().rev().map(|&setter| self.is_reached(run, setter));
            if reached.find(|outcome| *outcome != Ok(false)).transpose()?.is_none() {
                self.complete(run, variable, reader)?;
                if run.progress().ahead(variable, reader).is_some() || !run.current(variable).is_undefined() {
                    return Ok(false);
                }
            }
        }
        self.complete(run, variable, plan.end()).map(|()| true)
    }

    /// Runs the assignments that decide the variable's value before the step `end`.
    fn complete(&self, run: Run<'_>, variable: Variable, end: u32) -> Result<()> {
        let (progress, (setters, _)) = (run.progress(), run.setters(variable).split_at(end));
        // Updates are run from the first to the last, so that their number does not add to the depth.
        let mut first = setters.len();
        for &setter in setters.iter().rev() {
            if setter < progress.turn.get() || progress.early_result(setter).is_some() {
                break;
            }
            first -= 1;
            if run.plan().statement(setter).overwrites() && self.is_reached(run, setter)? {
                break;
            }
        }
        for &setter in &setters[first..] {
            if self.is_reached(run, setter)? {
                self.run_early(run, setter)?;
            }
        }
        Ok(())
    }

    /// Whether the `if`s around a step lead to it. It tests those conditions that have not been tested.
    fn is_reached(&self, run: Run<'_>, step: u32) -> Result<bool> {
        let (plan, progress) = (run.plan(), run.progress());
        let mut untested = Vec::new();
        for (guard, leads_here) in plan.guards(step) {
            let is_taken = match progress.early_result(guard) {
                Some(holds) => holds == leads_here,
                None if guard < progress.turn.get() => {
                    plan.branch(guard, leads_here).contains(&progress.turn.get())
                }
                None => {
                    untested.push((guard, leads_here));
                    continue;
                }
            };
            if !is_taken {
                return Ok(false);
            }
            break;
        }
        for &(guard, leads_here) in untested.iter().rev() {
            if self.run_early(run, guard)? != leads_here {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Runs a step unless it has run. For an `if`, it returns the value of the condition.
    fn run_early(&self, run: Run<'_>, step: u32) -> Result<bool> {
        let progress = run.progress();
        match progress.status(step) {
            Status::Done(result) => return Ok(result),
            Status::Running => return Err(abandon(progress, step)),
            Status::Waiting(other)
                if other >= progress.turn.get() && progress.status(other) == Status::Running =>
            {
                return Err(abandon(progress, other));
            }
            Status::Pending | Status::Waiting(_) => {}
        }
        let step_count = run.plan().end();
        progress.set_status(step, Status::Running, step_count);
        let reader = progress.running.replace(step);
        let result = self.nested(|| self.with_rollback(|| self.run_isolated(run, step)));
        progress.running.set(reader);
        let status = match result {
            Ok(result) => Status::Done(result),
            Err(_) => progress.awaited.get().map_or(Status::Pending, Status::Waiting),
        };
        progress.set_status(step, status, step_count);
        result
    }

    /// Runs a step as it would run in its turn: it sees nothing of its reader's scope.
    fn run_isolated(&self, run: Run<'_>, step: u32) -> Result<bool> {
        let statement = run.plan().statement(step);
        if !statement.overwrites() {
            run.assigned(step).try_for_each(|variable| self.complete(run, variable, step))?;
        }
        let execute = |frame: &Frame<'_>| match &statement.kind {
            StatementKind::If { condition, .. } => self.test(condition, frame),
            _ => self.execute(statement, run.block(), frame).map(|_| true),
        };
        let (target, open_configs) = (self.target.take(), self.open_configs.get());
        let result = match run {
            Run::TopLevel(unit) => {
                self.open_configs.set(0);
                self.locals.with_truncated_stack(0, || execute(&Frame::top_level(unit)))
            }
            Run::Instance(body) => self
                .locals
                .with_truncated_stack(body.height, || self.in_part(body.object.class, step, body, &execute)),
        };
        self.target.set(target);
        self.open_configs.set(open_configs);
        result
    }

    /// Rolls back an abandoned step's log output and instances, since the step will run again.
    fn with_rollback<T>(&self, run: impl FnOnce() -> Result<T>) -> Result<T> {
        let built = self.instances.count();
        let (result, printed) = self.session.capture_log(run);
        if result.as_ref().is_err_and(|error| error.message == ABANDONED && error.kind == Kind::Limit) {
            self.instances.drop_unconfirmed(built);
        } else {
            self.instances.confirm(built);
            self.session.flush_log(&printed);
        }
        result
    }

    #[cold]
    fn warn_of_later_value(&self, run: Run<'_>, variable: Variable, reader: u32, setter: u32) {
        let plan = run.plan();
        // A name with no value yet is an ordinary forward reference.
        if run.current(variable).is_undefined() || !run.share_a_body(reader, setter) {
            return;
        }
        let key = match run {
            Run::TopLevel(unit) => &unit.code.globals[variable],
            Run::Instance(body) => &body.object.class.blank[variable].key,
        };
        self.warn(plan.place(reader), || {
            let message = format!(
                "'{key}' is read here with the value of a later assignment, since a read gets a name's final \
                 value; give the earlier value a name of its own"
            );
            Diagnostic::new(Kind::Warning, message)
                .with_note_at(plan.place(setter), "this is that assignment")
        });
    }
}

/// Makes the values of an assignment that ran early current, once its turn comes.
#[inline(never)]
fn commit_early_values(run: Run<'_>, step: u32) {
    for variable in run.assigned(step) {
        if let Some(value) = run.progress().take_ahead(variable, step) {
            run.set_current(variable, value);
        }
    }
}

const ABANDONED: &str = "this statement depends on its own result";

/// An error that no program can catch. It unwinds to the nearest read that can do without the step.
#[cold]
fn abandon(progress: &Progress, awaited: u32) -> Diagnostic {
    progress.awaited.set(Some(awaited));
    Diagnostic::limit(ABANDONED)
}

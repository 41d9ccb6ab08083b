//! The flags that bound a program, in every command that runs one.

use std::num::NonZeroUsize;
use std::time::Duration;

use fkw_program::Size;
use fkw_sandbox::Limits;

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitFlags {
    /// CPU time of one whole call, unpacking and compiling included
    #[arg(long, env = "FUNCTION_KCL_MAX_CPU_TIME", value_name = "TIME", value_parser = positive_time)]
    #[arg(default_value_t = Limits::DEFAULT_MAX_CPU_TIME.into())]
    max_cpu_time: humantime::Duration,

    /// Memory of one call
    #[arg(long, env = "FUNCTION_KCL_MAX_MEMORY", value_name = "SIZE")]
    #[arg(value_parser = size_between(16 << 20, 4 << 30), default_value_t = Size(Limits::DEFAULT_MAX_MEMORY))]
    max_memory: Size,

    /// Memory of all calls, requests, downloads and caches [default: 75% of the cgroup's limit, else 2GiB]
    #[arg(long, env = "FUNCTION_KCL_MEMORY_BUDGET", value_name = "SIZE")]
    #[arg(value_parser = size_between(Limits::MIN_MEMORY_BUDGET, 1 << 50))]
    memory_budget: Option<Size>,

    /// Size of one response
    #[arg(long, env = "FUNCTION_KCL_MAX_RESPONSE_SIZE", value_name = "SIZE")]
    #[arg(value_parser = size_between(1 << 10, 1 << 30), default_value_t = Size(Limits::DEFAULT_MAX_OUTPUT_SIZE))]
    max_response_size: Size,

    /// What is kept of one call's print output
    #[arg(long, env = "FUNCTION_KCL_MAX_PRINT_SIZE", value_name = "SIZE")]
    #[arg(value_parser = size_between(0, 1 << 30), default_value_t = Size(Limits::DEFAULT_MAX_PRINT_SIZE))]
    max_print_size: Size,

    /// What is kept of one error message
    #[arg(long, env = "FUNCTION_KCL_MAX_ERROR_SIZE", value_name = "SIZE")]
    #[arg(value_parser = size_between(256, 1 << 20), default_value_t = Size(Limits::DEFAULT_MAX_ERROR_SIZE))]
    max_error_size: Size,

    /// Calls of one tenant that may be waiting or running
    #[arg(long, env = "FUNCTION_KCL_MAX_QUEUED_CALLS", value_name = "COUNT")]
    #[arg(default_value_t = const { NonZeroUsize::new(Limits::DEFAULT_MAX_QUEUED_CALLS).unwrap() })]
    max_queued_calls: NonZeroUsize,

    /// Threads that do the work of calls [default: one for each core, at most 16]
    #[arg(long, env = "FUNCTION_KCL_WORKERS", value_name = "COUNT")]
    workers: Option<NonZeroUsize>,
}

impl LimitFlags {
    pub fn limits(&self) -> Limits {
        Limits {
            max_cpu_time: self.max_cpu_time.into(),
            max_memory: self.max_memory.0,
            memory_budget: self.memory_budget.map_or_else(Limits::default_memory_budget, |size| size.0),
            max_output_size: self.max_response_size.0,
            max_print_size: self.max_print_size.0,
            max_error_size: self.max_error_size.0,
            max_queued_calls: self.max_queued_calls.get(),
            workers: self.workers.unwrap_or_else(Limits::default_workers),
        }
    }
}

/// Above zero, and small enough to be added to any instant.
pub fn positive_time(text: &str) -> Result<humantime::Duration, &'static str> {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
    match humantime::parse_duration(text) {
        Ok(time) if !time.is_zero() && time <= YEAR => Ok(time.into()),
        _ => Err("expected a time above zero and up to a year, such as 500ms, 10s or 5m"),
    }
}

fn size_between(least: usize, most: usize) -> impl Fn(&str) -> Result<Size, String> + Clone {
    move |text| match text.parse()? {
        Size(size) if size < least => Err(format!("it must be at least {}", Size(least))),
        Size(size) if size > most => Err(format!("it must be at most {}", Size(most))),
        size => Ok(size),
    }
}

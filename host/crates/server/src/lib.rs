//! The server: its flags, its start-up and its end.

mod admission;
mod calls;
mod confine;
mod connections;
mod grpc;
mod listener;
mod logging;
mod metrics;
mod policy_reload;
mod routes;
mod tls;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};

use admission::Admission;
use calls::Calls;
use connections::Connections;
use fkw_function::Setup;
use fkw_function::positive_time;
use listener::{Listener, Network};
use metrics::{Metrics, Tenants};
use routes::Routes;
use tls::Certificates;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Where to serve gRPC; an empty host is every interface
    #[arg(long, env = "FUNCTION_KCL_ADDRESS", value_name = "HOST:PORT", default_value = ":9443")]
    address: String,

    /// Which IP versions to serve gRPC on
    #[arg(long, value_enum, default_value_t = Network::Tcp)]
    network: Network,

    /// Holds tls.crt, tls.key and ca.crt; clients need a certificate from that CA
    #[arg(long, env = "TLS_SERVER_CERTS_DIR", value_name = "DIR")]
    #[arg(value_parser = |text: &str| Ok::<_, String>(PathBuf::from(text)))]
    tls_certs_dir: Option<PathBuf>,

    /// Serve without TLS, even if there are certificates
    #[arg(long)]
    insecure: bool,

    /// Size of one request, in MiB
    #[arg(long, env = "FUNCTION_KCL_MAX_RECV_MESSAGE_SIZE", value_name = "MIB", default_value_t = 16)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=2047))]
    max_recv_message_size: u16,

    /// Where to serve Prometheus metrics; empty turns them off
    #[arg(long, env = "FUNCTION_KCL_METRICS_ADDRESS", value_name = "HOST:PORT", default_value = ":8080")]
    metrics_address: String,

    /// When a client is asked to connect again, and so finds new replicas
    #[arg(long, env = "FUNCTION_KCL_MAX_CONNECTION_AGE", value_name = "TIME", default_value = "5m")]
    #[arg(value_parser = positive_time)]
    max_connection_age: humantime::Duration,

    /// How long calls in progress may take after SIGTERM
    #[arg(long, env = "FUNCTION_KCL_DRAIN_TIMEOUT", value_name = "TIME", default_value = "25s")]
    #[arg(value_parser = positive_time)]
    drain_timeout: humantime::Duration,

    /// Leave out Landlock and seccomp, as a profiler or debugger may need
    #[arg(long, env = "FUNCTION_KCL_UNCONFINED", value_parser = clap::builder::BoolishValueParser::new())]
    unconfined: bool,

    /// Log a JSON line for each call: what ran, what it composed and required, and its cost
    #[arg(long, env = "FUNCTION_KCL_AUDIT_LOG", value_parser = clap::builder::BoolishValueParser::new())]
    audit_log: bool,

    /// Log every call, as text instead of JSON
    #[arg(short, long)]
    debug: bool,

    #[command(flatten)]
    function: fkw_function::Flags,
}

pub fn run(args: Args) -> Result<()> {
    let tls_directory = args.tls_certs_dir.clone().filter(|directory| !directory.as_os_str().is_empty());
    let certificates = match &tls_directory {
        _ if args.insecure => None,
        Some(directory) => Some(Certificates::load(directory).context("--tls-certs-dir")?),
        None => bail!("no certificates: set --tls-certs-dir or TLS_SERVER_CERTS_DIR, or pass --insecure"),
    };
    let mut setup = Setup::for_server(&args.function)?;
    setup.sources.forbidden.extend(tls_directory.clone());
    let mut readable = setup.sources.readable_paths();
    readable.extend(tls_directory.filter(|_| certificates.is_some()));
    readable.extend(setup.policy.iter().flat_map(|file| file.readable_paths()));
    setup.lists_resources = args.audit_log;

    let tenants = Arc::new(Tenants::default());
    let charged = tenants.clone();
    setup.on_cpu_time = Box::new(move |owner, time| charged.add_cpu_time(&owner.tenant, time));

    raise_file_limit();
    let grpc_socket = listener::bind(&args.address, args.network).context("--address")?;
    let metrics_socket = match args.metrics_address.as_str() {
        "" => None,
        address => Some(listener::bind(address, Network::Tcp).context("--metrics-address")?),
    };

    // Landlock binds only the threads that start after it. Seccomp comes last, and binds them all.
    let mut files = None;
    let function = setup.start(|| files = (!args.unconfined).then(|| confine::files(&readable)))?;
    let log = logging::start(args.debug)?;
    function.policy().cloned().map(policy_reload::start).transpose()?;
    let threads = function.sandbox().limits.workers.get().div_ceil(WORKERS_FOR_EACH_NETWORK_THREAD);
    let mut builder = if threads == 1 { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    let runtime = builder.worker_threads(threads).enable_all().build()?;
    if let Some(files) = files {
        confine::system_calls(files);
    }

    let served = runtime.block_on(async {
        let stop = stop_signal()?;
        let function = Arc::new(function);
        let (limits, max_request_size) =
            (&function.sandbox().limits, usize::from(args.max_recv_message_size) << 20);
        let bounds = admission::Bounds {
            memory: limits.request_memory(),
            max_request_size,
            max_calls_per_tenant: limits.max_queued_calls,
        };
        let admission = Admission::new(bounds);
        let metrics = Arc::new(Metrics::new(function.clone(), admission.clone(), tenants));
        let calls = Calls {
            function,
            metrics: metrics.clone(),
            log: log.clone(),
            audit_log: args.audit_log,
            admission,
            max_request_size,
        };
        let routes = Routes::new(calls).await?;
        let connections = Connections::new(
            routes,
            certificates,
            args.max_connection_age.into(),
            u32::try_from(bounds.stream_window())?,
        );
        let (grpc_listener, metrics_listener) =
            (Listener::new(grpc_socket)?, metrics_socket.map(Listener::new));
        let metrics_listener = metrics_listener.transpose()?;
        tracing::info!(
            address = %grpc_listener.address(),
            metrics_address = metrics_listener.as_ref().map(|listener| listener.address().to_string()),
            tls = !args.insecure,
            version = env!("CARGO_PKG_VERSION"),
            "serving"
        );
        if let Some(listener) = metrics_listener {
            tokio::spawn(metrics::serve(listener, metrics));
        }
        connections.serve(grpc_listener, stop, args.drain_timeout.into()).await;
        Ok(())
    });
    // A download that nobody waits for any more must not hold up the exit.
    runtime.shutdown_background();
    log.drain();
    served
}

/// Network threads only decode and encode, and each one more costs every call some wake-ups.
const WORKERS_FOR_EACH_NETWORK_THREAD: usize = 4;

/// Downloads are bounded in number, but a soft limit of 1,024 would leave connections little to spare.
fn raise_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    // If the system refuses, the server still works within the limit that it has.
    _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}

/// Listens from now on, and not only from the first poll.
fn stop_signal() -> Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

//! Prometheus metrics, and the HTTP server that shows them.

mod grpc;
mod state;
mod tenants;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::Full;
use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use prometheus_client::registry::Registry;
use tokio::sync::Semaphore;

pub use self::tenants::Tenants;
use crate::admission::Admission;
use crate::listener::Listener;
use fkw_function::{Function, Record, Refusal, Response};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// Anyone in the cluster can reach this port, so what its clients can hold is bounded.
const MAX_CONNECTIONS: usize = 16;
const MAX_CONNECTION_TIME: Duration = Duration::from_secs(10);

pub struct Metrics {
    registry: Registry,
    grpc: grpc::Counters,
    tenants: Arc<Tenants>,
}

impl Metrics {
    pub fn new(function: Arc<Function>, admission: Arc<Admission>, tenants: Arc<Tenants>) -> Self {
        let mut registry = Registry::default();
        let grpc = grpc::Counters::new(registry.sub_registry_with_prefix("grpc_server"));
        tenants.register(registry.sub_registry_with_prefix("function_kcl"));
        registry
            .sub_registry_with_prefix("function_kcl")
            .register_collector(Box::new(state::State { function, admission }));
        Self { registry, grpc, tenants }
    }

    /// `version` is an index into `METHODS`.
    pub fn start_call(&self, version: usize) -> grpc::Tally<'_> {
        self.grpc.start(version)
    }

    pub fn count(&self, tenant: &str, result: &Result<Response, Refusal>, record: &Record) {
        self.tenants.count(tenant, result, record);
    }

    fn page(&self, path: &str) -> hyper::Response<Full<bytes::Bytes>> {
        let mut text = String::new();
        let is_found = path == "/metrics"
            && prometheus_client::encoding::text::encode(&mut text, &self.registry).is_ok();
        let mut response = hyper::Response::new(text.into());
        if is_found {
            response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(OPEN_METRICS));
        } else {
            *response.status_mut() = StatusCode::NOT_FOUND;
        }
        response
    }
}

pub async fn serve(listener: Listener, metrics: Arc<Metrics>) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let (stream, _) = listener.accept().await;
        let metrics = metrics.clone();
        tokio::spawn(async move {
            let page = service_fn(|request| {
                std::future::ready(Ok::<_, Infallible>(metrics.page(request.uri().path())))
            });
            let connection =
                http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), page);
            let _ = tokio::time::timeout(MAX_CONNECTION_TIME, connection).await;
            drop(place);
        });
    }
}

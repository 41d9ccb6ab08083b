//! One `RunFunction` call over gRPC: receive it, run it, and account for it.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use fkw_crossplane::Request;
use fkw_sources::Size;
use hyper::Response;
use hyper::body::Incoming;
use hyper::header::CONTENT_TYPE;
use tokio::sync::Semaphore;
use tonic::body::Body;
use tonic::{Code, Status};

use super::logging;
use super::metrics::Metrics;
use crate::function::{Function, Record, Refusal};
use crate::grpc;

/// A request up to this size is never turned away because of larger ones that are still arriving.
const SMALL_REQUEST: usize = 256 << 10;

pub struct Calls {
    function: Arc<Function>,
    metrics: Arc<Metrics>,
    max_request_size: usize,
    /// Bytes for requests that are still arriving. The sandbox counts them only once their tenant is known.
    receiving: Semaphore,
}

impl Calls {
    pub fn new(function: Arc<Function>, metrics: Arc<Metrics>, max_request_size: usize) -> Self {
        let receiving = Semaphore::new(max_request_size.max(function.sandbox().limits().memory_budget / 8));
        Self { function, metrics, max_request_size, receiving }
    }

    /// `version` is an index into `METHODS`. If the client cancels, this future is dropped.
    pub async fn answer(&self, version: usize, request: hyper::Request<Incoming>) -> Response<Body> {
        let tally = self.metrics.start_call(version);
        let result = async {
            let deadline =
                grpc::timeout(request.headers())?.and_then(|left| Instant::now().checked_add(left));
            let request = self.receive(request.into_body()).await.inspect_err(logging::unreadable_request)?;
            tally.received();
            self.run(Arc::new(request), deadline).await
        };
        let result = result.await;
        tally.finish(result.as_ref().map_or_else(Status::code, |_| Code::Ok));
        match result {
            Ok(message) => {
                let mut response = Response::new(Body::new(grpc::Reply::new(&message)));
                response.headers_mut().insert(CONTENT_TYPE, grpc::CONTENT_TYPE);
                response
            }
            Err(status) => status.into_http(),
        }
    }

    async fn receive(&self, body: Incoming) -> Result<Request, Status> {
        let mut reader = grpc::Reader::new(body);
        let length = reader.length().await?;
        if length > self.max_request_size {
            return Err(Status::resource_exhausted(format!(
                "the request is {}, past the limit of {} (--max-recv-message-size)",
                Size(length),
                Size(self.max_request_size)
            )));
        }
        let charge = if length > SMALL_REQUEST { length as u32 } else { 0 };
        let Ok(_share) = self.receiving.try_acquire_many(charge) else {
            return Err(Status::resource_exhausted("too many large requests are arriving (--memory-budget)"));
        };
        let bytes = reader.read(length).await?;
        reader.finish().await?;
        Request::decode(bytes).map_err(|error| Status::invalid_argument(error.to_string()))
    }

    async fn run(&self, request: Arc<Request>, deadline: Option<Instant>) -> Result<Bytes, Status> {
        let mut record = Record::default();
        let result = self.function.run(&request, deadline, &mut record).await;
        self.metrics.count(request.tenant(), &result, &record);
        logging::call(&request, &result, &record);
        result.map(|response| response.bytes).map_err(|refusal| match refusal {
            Refusal::QueueFull => Status::resource_exhausted(refusal.to_string()),
            Refusal::Deadline => Status::deadline_exceeded(refusal.to_string()),
        })
    }
}

/// The `SERVICE` of `/SERVICE/METHOD`.
pub fn service_of(path: &str) -> &str {
    path.split('/').nth(1).unwrap_or_default()
}

//! One `RunFunction` call over gRPC: receive it, run it, and account for it.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use fkw_crossplane::Request;
use fkw_program::Size;
use hyper::Response;
use hyper::body::Incoming;
use hyper::header::CONTENT_TYPE;
use tokio::time::timeout_at;
use tonic::body::Body;
use tonic::{Code, Status};

use super::admission::{Admission, Room};
use super::logging;
use super::metrics::Metrics;
use crate::function::{Function, Record, Refusal};
use crate::grpc;

pub struct Calls {
    pub function: Arc<Function>,
    pub metrics: Arc<Metrics>,
    pub admission: Arc<Admission>,
    pub max_request_size: usize,
}

/// A request's bytes, which keep their room for as long as anything refers to them.
struct Admitted {
    bytes: Bytes,
    _room: Arc<Room>,
}

impl Calls {
    /// `version` is an index into `METHODS`. If the client cancels, this future is dropped.
    pub async fn answer(&self, version: usize, request: hyper::Request<Incoming>) -> Response<Body> {
        let tally = self.metrics.start_call(version);
        let result = async {
            let deadline =
                grpc::timeout(request.headers())?.and_then(|left| Instant::now().checked_add(left));
            let receiving = self.receive(request.into_body());
            let received = match deadline {
                Some(deadline) => timeout_at(deadline.into(), receiving)
                    .await
                    .unwrap_or_else(|_| Err(status(Refusal::Deadline))),
                None => receiving.await,
            };
            let (request, room) = received.inspect_err(logging::unreadable_request)?;
            tally.received();
            self.run(Arc::new(request), &room, deadline).await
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

    async fn receive(&self, body: Incoming) -> Result<(Request, Arc<Room>), Status> {
        let mut reader = grpc::Reader::new(body);
        let length = reader.length().await?;
        if length > self.max_request_size {
            return Err(Status::resource_exhausted(format!(
                "the request is {}, past the limit of {} (--max-recv-message-size)",
                Size(length),
                Size(self.max_request_size)
            )));
        }
        let room =
            Arc::new(self.admission.wait_for_room(length).await.ok_or_else(|| status(Refusal::QueueFull))?);
        let bytes = Bytes::from_owner(Admitted { bytes: reader.read(length).await?, _room: room.clone() });
        reader.finish().await?;
        Ok((Request::decode(bytes).map_err(|invalid| status(Refusal::Invalid(invalid)))?, room))
    }

    async fn run(
        &self,
        request: Arc<Request>,
        room: &Room,
        deadline: Option<Instant>,
    ) -> Result<Bytes, Status> {
        let no_room = || (Err(Refusal::QueueFull), Record::default());
        let (result, record) = if room.enter(request.tenant()) {
            tokio::select! {
                biased;
                ended = self.function.run(&request, deadline) => ended,
                () = room.shed() => no_room(),
            }
        } else {
            no_room()
        };
        self.metrics.count(request.tenant(), &result, &record);
        logging::call(&self.function, &request, &result, &record);
        result.map(|response| response.bytes).map_err(status)
    }
}

impl AsRef<[u8]> for Admitted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

fn status(refusal: Refusal) -> Status {
    let code = match refusal {
        Refusal::QueueFull => Code::ResourceExhausted,
        Refusal::Deadline => Code::DeadlineExceeded,
        Refusal::Invalid(_) => Code::InvalidArgument,
    };
    Status::new(code, refusal.to_string())
}

/// The `SERVICE` of `/SERVICE/METHOD`.
pub fn service_of(path: &str) -> &str {
    path.split('/').nth(1).unwrap_or_default()
}

//! One `RunFunction` call over gRPC: receive it, run it, and account for it.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use fkw_crossplane::Request;
use fkw_crossplane::proto::METHODS;
use fkw_program::Size;
use hyper::Response;
use hyper::body::Incoming;
use tokio::time::timeout_at;
use tonic::body::Body;
use tonic::server::Grpc;
use tonic::{Code, Status};
use tower::service_fn;

use crate::admission::{Admission, Room};
use crate::grpc::{self, RawCodec};
use crate::logging::{self, AuditLine, Backlog};
use crate::metrics::Metrics;
use fkw_function::{Function, Record, Refusal};

pub struct Calls {
    pub function: Arc<Function>,
    pub metrics: Arc<Metrics>,
    pub log: Arc<Backlog>,
    pub admission: Arc<Admission>,
    pub max_request_size: usize,
    pub audit_log: bool,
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
        let answering = async {
            let deadline =
                grpc::timeout(request.headers())?.and_then(|left| Instant::now().checked_add(left));
            let (head, body) = request.into_parts();
            let (room, body) = self.admit(body, deadline).await.inspect_err(logging::unreadable_request)?;
            let handler = service_fn(|request: tonic::Request<Bytes>| {
                tally.received();
                self.run(version, request.into_inner(), &room, deadline)
            });
            let mut grpc = Grpc::new(RawCodec).max_decoding_message_size(self.max_request_size);
            Ok(grpc.unary(handler, hyper::Request::from_parts(head, body)).await)
        };
        let response = answering.await.unwrap_or_else(Status::into_http);
        tally.finish(Status::from_header_map(response.headers()).map_or(Code::Ok, |status| status.code()));
        response
    }

    /// Waits until there is room for the request, before more of it is read.
    async fn admit(&self, body: Incoming, deadline: Option<Instant>) -> Result<(Arc<Room>, Body), Status> {
        let (length, body) = grpc::peek_length(body).await?;
        if length > self.max_request_size {
            let (length, limit) = (Size(length), Size(self.max_request_size));
            let message =
                format!("the request is {length}, past the limit of {limit} (--max-recv-message-size)");
            return Err(Status::resource_exhausted(message));
        }
        let waiting = self.admission.wait_for_room(length);
        let room = match deadline {
            Some(deadline) => {
                timeout_at(deadline.into(), waiting).await.map_err(|_| status(Refusal::Deadline))?
            }
            None => waiting.await,
        };
        Ok((Arc::new(room.ok_or_else(|| status(Refusal::QueueFull))?), body))
    }

    async fn run(
        &self,
        version: usize,
        bytes: Bytes,
        room: &Arc<Room>,
        deadline: Option<Instant>,
    ) -> Result<tonic::Response<Bytes>, Status> {
        let request = Request::decode(Bytes::from_owner(Admitted { bytes, _room: room.clone() }));
        let request = request.map_err(|invalid| status(Refusal::Invalid(invalid)));
        let request = Arc::new(request.inspect_err(logging::unreadable_request)?.sent_to(METHODS[version]));
        let audit_line = self.audit_log.then(|| AuditLine::new(&self.log, &request));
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
        // It goes first, so that what the program printed cannot use up its room.
        if let Some(line) = audit_line {
            line.finish(&result, &record);
        }
        logging::call(&self.log, &self.function, &request, &result, &record);
        result.map(|response| tonic::Response::new(response.bytes)).map_err(status)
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

//! A function that is already running, called over gRPC.

use std::io;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use fkw_crossplane::proto::{METHODS, RunFunctionRequest, RunFunctionResponse};
use http_body_util::Full;
use hyper::client::conn::http2;
use hyper::header::{CONTENT_TYPE, TE};
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tonic::{Code, Status};

use crate::grpc;

/// What Crossplane gives a whole reconcile.
const TIMEOUT: Duration = Duration::from_secs(120);
/// Crossplane accepts no larger response.
const MAX_RESPONSE_SIZE: usize = fkw_sandbox::Limits::DEFAULT_MAX_OUTPUT_SIZE;

pub struct Remote {
    scheme: &'static str,
    address: String,
    sender: http2::SendRequest<Full<Bytes>>,
}

impl Remote {
    /// Without TLS. The target is `HOST:PORT`, or that as gRPC also writes it, `dns:///HOST:PORT`.
    pub async fn connect(target: &str) -> Result<Self> {
        let address = ["dns:///", "passthrough:///"].iter().find_map(|scheme| target.strip_prefix(scheme));
        let address = address.unwrap_or(target);
        let address =
            if address.starts_with(':') { format!("localhost{address}") } else { address.to_owned() };
        let connecting =
            async { Self::over(timeout(TIMEOUT, Self::dial(&address)).await??, "http", &address).await };
        connecting.await.with_context(|| format!("cannot connect to {target}"))
    }

    /// A stream for [`over`](Self::over), directly or beneath TLS.
    pub async fn dial(host_and_port: &str) -> io::Result<TcpStream> {
        let stream = TcpStream::connect(host_and_port).await?;
        stream.set_nodelay(true)?;
        Ok(stream)
    }

    pub async fn over(
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        scheme: &'static str,
        address: &str,
    ) -> Result<Self> {
        let (sender, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(Self { scheme, address: address.to_owned(), sender })
    }

    /// Like Crossplane, it falls back to the older version of the protocol.
    pub async fn call(&mut self, request: &RunFunctionRequest) -> Result<RunFunctionResponse> {
        let frame = grpc::frame(&request.encode_to_vec());
        let calling = async {
            let mut answer = self.send(METHODS[0], frame.clone()).await?;
            if answer.as_ref().is_err_and(|status| status.code() == Code::Unimplemented) {
                answer = self.send(METHODS[1], frame).await?;
            }
            let message = answer.map_err(|status| anyhow!("{:?}: {}", status.code(), status.message()))?;
            anyhow::Ok(RunFunctionResponse::decode(message)?)
        };
        let response = timeout(TIMEOUT, calling).await.unwrap_or_else(|elapsed| Err(elapsed.into()));
        response.with_context(|| format!("cannot call the function at {}", self.address))
    }

    async fn send(&mut self, method: &str, frame: Bytes) -> Result<Result<Bytes, Status>> {
        let request = hyper::Request::post(format!("{}://{}{method}", self.scheme, self.address))
            .header(CONTENT_TYPE, grpc::CONTENT_TYPE)
            .header(TE, "trailers")
            .body(Full::new(frame))?;
        let advice =
            if self.scheme == "http" { "is it running with --insecure?" } else { "it gave no answer" };
        let response = self.sender.send_request(request).await.context(advice)?;
        Ok(receive(response).await)
    }
}

async fn receive(response: hyper::Response<hyper::body::Incoming>) -> Result<Bytes, Status> {
    check(Status::from_header_map(response.headers()))?;
    let mut reader = grpc::Reader::new(response.into_body());
    let length = match reader.length().await {
        Ok(length) => length,
        // A call that fails may send its status in trailers, after no message.
        Err(fault) => return finish(&mut reader).await.and(Err(fault)),
    };
    if length > MAX_RESPONSE_SIZE {
        let cause = format!("its response has {length} bytes, more than Crossplane accepts");
        return Err(Status::resource_exhausted(cause));
    }
    let message = reader.read(length).await?;
    finish(&mut reader).await.map(|()| message)
}

async fn finish(reader: &mut grpc::Reader) -> Result<(), Status> {
    check(reader.finish().await?.as_ref().and_then(Status::from_header_map))
}

fn check(status: Option<Status>) -> Result<(), Status> {
    status.filter(|status| status.code() != Code::Ok).map_or(Ok(()), Err)
}

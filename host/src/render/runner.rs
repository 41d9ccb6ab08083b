//! Who answers `render`'s calls: this process, or a function that is already running.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use fkw_crossplane::Request;
use fkw_crossplane::proto::{METHODS, RunFunctionRequest, RunFunctionResponse};
use http_body_util::Full;
use hyper::client::conn::http2;
use hyper::header::{CONTENT_TYPE, TE};
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tonic::{Code, Status};

use super::tell;
use crate::function::{Function, Record};
use crate::grpc;

/// What Crossplane gives a whole reconcile.
const REMOTE_TIMEOUT: Duration = Duration::from_secs(120);
/// Crossplane accepts no larger response.
const MAX_RESPONSE_SIZE: usize = fkw_sandbox::Limits::DEFAULT_MAX_OUTPUT_SIZE;

pub enum Runner {
    Local(Function),
    Remote { address: String, sender: http2::SendRequest<Full<Bytes>> },
}

impl Runner {
    pub async fn connect(address: &str) -> Result<Self> {
        let connecting = async {
            let stream = timeout(REMOTE_TIMEOUT, TcpStream::connect(address)).await??;
            stream.set_nodelay(true)?;
            anyhow::Ok(http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await?)
        };
        let (sender, connection) =
            connecting.await.with_context(|| format!("cannot connect to {address}"))?;
        tokio::spawn(connection);
        Ok(Self::Remote { address: address.to_owned(), sender })
    }

    pub async fn call(&mut self, request: &RunFunctionRequest) -> Result<RunFunctionResponse> {
        match self {
            Self::Local(function) => call_local(function, request).await,
            Self::Remote { address, sender } => {
                let call = async { timeout(REMOTE_TIMEOUT, call_remote(address, sender, request)).await? };
                call.await.with_context(|| format!("cannot call the function at {address}"))
            }
        }
    }
}

async fn call_local(function: &Function, request: &RunFunctionRequest) -> Result<RunFunctionResponse> {
    let request = Arc::new(Request::decode(request.encode_to_vec().into())?);
    let mut record = Record::default();
    let response = function.run(&request, None, &mut record).await;
    if !record.printed.is_empty() {
        tell(&record.printed);
    }
    record.warnings.iter().for_each(|warning| tell(&format!("warning: {warning}")));
    Ok(RunFunctionResponse::decode(response?.bytes)?)
}

async fn call_remote(
    address: &str,
    sender: &mut http2::SendRequest<Full<Bytes>>,
    request: &RunFunctionRequest,
) -> Result<RunFunctionResponse> {
    let request = hyper::Request::post(format!("http://{address}{}", METHODS[0]))
        .header(CONTENT_TYPE, grpc::CONTENT_TYPE)
        .header(TE, "trailers")
        .body(Full::new(grpc::frame(&request.encode_to_vec())))?;
    let (head, body) =
        sender.send_request(request).await.context("is it running with --insecure?")?.into_parts();
    check(Status::from_header_map(&head.headers))?;

    let mut reader = grpc::Reader::new(body);
    let length = reader.length().await.map_err(explain)?;
    anyhow::ensure!(
        length <= MAX_RESPONSE_SIZE,
        "its response has {length} bytes, more than Crossplane accepts"
    );
    let message = reader.read(length).await.map_err(explain)?;
    check(reader.finish().await.map_err(explain)?.as_ref().and_then(Status::from_header_map))?;
    Ok(RunFunctionResponse::decode(message)?)
}

fn check(status: Option<Status>) -> Result<()> {
    status.filter(|status| status.code() != Code::Ok).map_or(Ok(()), |status| Err(explain(status)))
}

fn explain(status: Status) -> anyhow::Error {
    anyhow!("{:?}: {}", status.code(), status.message())
}

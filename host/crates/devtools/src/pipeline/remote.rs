//! A function that is already running, called over gRPC.

use std::io;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use fkw_crossplane::proto::{METHODS, RunFunctionRequest, RunFunctionResponse};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tonic::client::Grpc;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Status};
use tonic_prost::ProstCodec;

/// What Crossplane gives a whole reconcile.
const TIMEOUT: Duration = Duration::from_secs(120);
/// Crossplane accepts no larger response.
const MAX_RESPONSE_SIZE: usize = fkw_sandbox::Limits::DEFAULT_MAX_OUTPUT_SIZE;

pub struct Remote {
    is_tls: bool,
    address: String,
    client: Grpc<Channel>,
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
        scheme: &str,
        address: &str,
    ) -> Result<Self> {
        let mut stream = Some(TokioIo::new(stream));
        let connector =
            tower::service_fn(move |_| std::future::ready(stream.take().ok_or("the connection has ended")));
        let endpoint = Endpoint::from_shared(format!("http://{address}"))?.timeout(TIMEOUT);
        let channel = endpoint
            .origin(format!("{scheme}://{address}").parse()?)
            .connect_with_connector(connector)
            .await?;
        let client = Grpc::new(channel).max_decoding_message_size(MAX_RESPONSE_SIZE);
        Ok(Self { is_tls: scheme == "https", address: address.to_owned(), client })
    }

    /// Like Crossplane, it falls back to the older version of the protocol.
    pub async fn call(&mut self, request: &RunFunctionRequest) -> Result<RunFunctionResponse> {
        let mut answer = self.send(METHODS[0], request).await;
        if answer.as_ref().is_err_and(|status| status.code() == Code::Unimplemented) {
            answer = self.send(METHODS[1], request).await;
        }
        let explain = |status: Status| match std::error::Error::source(&status) {
            Some(_) if self.is_tls => anyhow!("it gave no answer: {}", status.message()),
            Some(_) => anyhow!("is it running with --insecure?: {}", status.message()),
            None => anyhow!("{:?}: {}", status.code(), status.message()),
        };
        answer.map_err(explain).with_context(|| format!("cannot call the function at {}", self.address))
    }

    async fn send(
        &mut self,
        method: &'static str,
        request: &RunFunctionRequest,
    ) -> Result<RunFunctionResponse, Status> {
        self.client.ready().await.map_err(|error| Status::from_error(error.into()))?;
        let path = tonic::codegen::http::uri::PathAndQuery::from_static(method);
        let request = tonic::Request::new(request.clone());
        Ok(self.client.unary(request, path, ProstCodec::default()).await?.into_inner())
    }
}

//! A function that is running elsewhere, perhaps behind mutual TLS, and that may restart at any time.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use fkw_crossplane::proto::{RunFunctionRequest, RunFunctionResponse};
use rustls::pki_types::ServerName;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use crate::pipeline::Remote;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// `[NAME@]HOST:PORT`. Crossplane's certificates name the Function, and never `localhost`.
#[derive(Clone)]
pub struct Address {
    host_and_port: String,
    server_name: ServerName<'static>,
    is_named: bool,
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, rest) = text.split_once('@').map_or((None, text), |(name, rest)| (Some(name), rest));
        let (host, port) = rest.rsplit_once(':').ok_or("expected HOST:PORT")?;
        let port: u16 = port.parse().map_err(|_| "expected a port from 0 to 65535")?;
        let host = if host.is_empty() { "localhost" } else { host };
        let server_name = ServerName::try_from(name.unwrap_or(host.trim_matches(['[', ']'])).to_owned());
        let server_name = server_name.map_err(|_| "expected a host name or an IP address")?;
        Ok(Self { host_and_port: format!("{host}:{port}"), server_name, is_named: name.is_some() })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.host_and_port)
    }
}

pub struct Peer {
    address: Address,
    tls: Option<TlsConnector>,
    /// `None` once it cannot be reached any more.
    remote: Option<Remote>,
}

impl Peer {
    pub async fn connect(address: Address, tls: Option<TlsConnector>) -> Result<Self> {
        if address.is_named && tls.is_none() {
            bail!("{address} has the name of a certificate, so it needs --tls-certs-dir");
        }
        let mut peer = Self { address, tls, remote: None };
        peer.reconnect().await?;
        Ok(peer)
    }

    pub fn is_unreachable(&self) -> bool {
        self.remote.is_none()
    }

    /// A server may end a connection because of its age, so a call that fails is made once more on a new one.
    pub async fn call(&mut self, request: &RunFunctionRequest) -> Result<RunFunctionResponse> {
        if let Some(remote) = &mut self.remote
            && let Ok(response) = remote.call(request).await
        {
            return Ok(response);
        }
        self.reconnect().await?.call(request).await
    }

    async fn reconnect(&mut self) -> Result<&mut Remote> {
        self.remote = None;
        let remote = timeout(CONNECT_TIMEOUT, self.dial()).await.unwrap_or_else(|late| Err(late.into()));
        Ok(self.remote.insert(remote.with_context(|| format!("cannot reach {}", self.address))?))
    }

    async fn dial(&self) -> Result<Remote> {
        let Address { host_and_port, server_name, .. } = &self.address;
        let stream = Remote::dial(host_and_port).await?;
        let probed = async |mut remote: Remote| {
            // Only a call shows whether the server accepts us. Its answer is a fatal result, which is enough.
            remote.call(&RunFunctionRequest::default()).await.map(|_| remote)
        };
        let Some(tls) = &self.tls else {
            let remote = async { probed(Remote::over(stream, "http", host_and_port).await?).await };
            return remote.await.context("if it demands TLS, pass --tls-certs-dir");
        };
        let stream = tls.connect(server_name.clone(), stream).await;
        let stream =
            stream.with_context(|| format!("TLS with the name {:?} failed", server_name.to_str()))?;
        let remote = async { probed(Remote::over(stream, "https", host_and_port).await?).await };
        remote.await.context("it may not trust the client certificate in --tls-certs-dir")
    }
}

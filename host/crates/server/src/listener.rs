//! Listening sockets, at addresses written as Go writes them.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use socket2::{Domain, Socket, Type};
use tokio::net::{TcpListener, TcpStream};

const BACKLOG: i32 = 1024;
/// Accepting fails when file descriptors run out, which takes a while to change.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Network {
    Tcp,
    Tcp4,
    Tcp6,
}

pub fn bind(address: &str, network: Network) -> Result<std::net::TcpListener> {
    let mut result = Err(anyhow!("it has no address of that IP version"));
    for candidate in candidates(address)? {
        if network != if candidate.is_ipv4() { Network::Tcp6 } else { Network::Tcp4 } {
            result = result.or_else(|_| Ok(bind_one(candidate, network)?));
        }
    }
    result.with_context(|| format!("cannot listen on {address:?}"))
}

/// In the order in which they are tried.
fn candidates(address: &str) -> Result<Vec<SocketAddr>> {
    let parts = address.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
    let (host, port) = parts.with_context(|| format!("expected HOST:PORT or :PORT, found {address:?}"))?;
    if host.is_empty() {
        return Ok(vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()]);
    }
    let found = address.to_socket_addrs().with_context(|| format!("cannot resolve {host:?}"))?;
    let mut found: Vec<_> = found.collect();
    found.sort_by_key(SocketAddr::is_ipv6);
    Ok(found)
}

fn bind_one(address: SocketAddr, network: Network) -> std::io::Result<std::net::TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(network == Network::Tcp6)?;
    }
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

impl Listener {
    pub fn new(socket: std::net::TcpListener) -> std::io::Result<Self> {
        Ok(Self { address: socket.local_addr()?, socket: TcpListener::from_std(socket)? })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub async fn accept(&self) -> (TcpStream, SocketAddr) {
        loop {
            match self.socket.accept().await {
                Ok((stream, peer)) => {
                    // It fails only if the peer has gone, which the first read will show.
                    let _ = stream.set_nodelay(true);
                    return (stream, peer);
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                }
            }
        }
    }
}

//! HTTP/2 connections, from the handshake to the end of their age or of the server.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::listener::Listener;
use crate::routes::Routes;
use crate::tls::Certificates;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long an old connection's last calls may take. Crossplane gives a whole reconcile two minutes.
const GRACE: Duration = Duration::from_secs(150);
/// All tenants share Crossplane's one connection, so none of them may be able to use up its streams.
const MAX_STREAMS: u32 = 1 << 16;
/// The largest that HTTP/2 has, so that requests that wait for room hold up no others.
const CONNECTION_WINDOW: u32 = (1 << 31) - 1;
/// TLS and HTTP/2 each ask for a few kilobytes at a time, which would take hundreds of reads for a large request.
const READ_BYTES: usize = 64 << 10;

pub struct Connections {
    routes: Arc<Routes>,
    certificates: Option<Certificates>,
    max_age: Duration,
    stream_window: u32,
}

impl Connections {
    pub fn new(
        routes: Routes,
        certificates: Option<Certificates>,
        max_age: Duration,
        stream_window: u32,
    ) -> Self {
        Self { routes: Arc::new(routes), certificates, max_age, stream_window }
    }

    /// Serves until `stop`, and then until the calls in progress have been answered.
    pub async fn serve(
        mut self,
        listener: Listener,
        stop: impl Future<Output = ()>,
        drain_timeout: Duration,
    ) {
        let (drain, _) = watch::channel(());
        let mut stop = pin!(stop);
        loop {
            let (stream, peer) = tokio::select! {
                accepted = listener.accept() => accepted,
                () = &mut stop => break,
            };
            // Connections that were made together should not all end together.
            let age = self.max_age.mul_f64(0.9 + 0.2 * fastrand::f64());
            let connection = Connection {
                routes: self.routes.clone(),
                stream_window: self.stream_window,
                peer,
                age,
                drain: drain.subscribe(),
            };
            tokio::spawn(connection.open(stream, self.certificates.as_mut().map(Certificates::acceptor)));
        }

        tracing::info!("draining");
        drop(listener);
        self.routes.stop_serving().await;
        drain.send_replace(());
        if timeout(drain_timeout, drain.closed()).await.is_err() {
            tracing::warn!(connections = drain.receiver_count(), "stopping after --drain-timeout");
        }
    }
}

struct Connection {
    routes: Arc<Routes>,
    peer: SocketAddr,
    age: Duration,
    stream_window: u32,
    /// Changes when the server starts to drain, and is dropped when this connection has.
    drain: watch::Receiver<()>,
}

impl Connection {
    async fn open(mut self, stream: TcpStream, tls: Option<TlsAcceptor>) {
        // A probe that says nothing is not worth a log line, nor any of the time to drain.
        let mut first_byte = [0];
        let opening = async {
            if stream.peek(&mut first_byte).await? == 0 {
                return Ok(None);
            }
            let stream = BufReader::with_capacity(READ_BYTES, stream);
            Ok::<_, std::io::Error>(Some(match tls {
                Some(tls) => Box::new(tls.accept(stream).await?) as Box<dyn Stream>,
                None => Box::new(stream),
            }))
        };
        let opened = tokio::select! {
            opened = timeout(HANDSHAKE_TIMEOUT, opening) => opened,
            _ = self.drain.changed() => return,
        };
        match opened {
            Ok(Ok(Some(stream))) => self.serve(stream).await,
            Ok(Err(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                tracing::warn!(peer = %self.peer, error = error.to_string(), "the TLS handshake failed");
            }
            _ => {}
        }
    }

    async fn serve(mut self, stream: Box<dyn Stream>) {
        let routes = self.routes;
        let mut connection = pin!(
            http2::Builder::new(TokioExecutor::new())
                .auto_date_header(false)
                .max_concurrent_streams(MAX_STREAMS)
                .max_pending_accept_reset_streams(MAX_STREAMS as usize)
                .initial_stream_window_size(self.stream_window)
                .initial_connection_window_size(CONNECTION_WINDOW)
                .serve_connection(
                    TokioIo::new(stream),
                    // Boxed, because it is large and is moved several times on its way into a task.
                    service_fn(|request| Box::pin(routes.clone().answer(request)))
                )
        );
        let ended = tokio::select! {
            ended = connection.as_mut() => Some(ended),
            () = sleep(self.age) => None,
            _ = self.drain.changed() => None,
        };
        let ended = match ended {
            Some(ended) => ended,
            None => {
                // The client hears that it should go elsewhere, and calls already on their way are served.
                connection.as_mut().graceful_shutdown();
                timeout(GRACE, connection).await.unwrap_or(Ok(()))
            }
        };
        if let Err(error) = ended {
            tracing::debug!(peer = %self.peer, error = error.to_string(), "a connection failed");
        }
    }
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

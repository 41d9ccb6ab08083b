//! A small web server whose every answer a test decides, including the ones no real server gives on demand.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use base64::Engine as _;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::certificate;

/// A request, as it arrived.
#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    /// The path and the query.
    pub target: String,
    /// By name, in lower case.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Seen {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn is_from(&self, (username, password): (&str, &str)) -> bool {
        let pair = base64::engine::general_purpose::STANDARD.encode(format!("{username}:{password}"));
        self.header("authorization") == format!("Basic {pair}")
    }
}

#[derive(Default)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// Sends only half of the body.
    pub cut_off: bool,
    /// Keeps the connection open afterwards, until the client gives up.
    pub stalls: bool,
}

impl Reply {
    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..Self::status(200) }
    }

    pub fn status(status: u16) -> Self {
        Self { status, ..Self::default() }
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }
}

pub struct WebServer {
    /// `ADDRESS:PORT`
    pub host: String,
    /// The scheme and the host.
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    stopped: Arc<AtomicBool>,
    open: Arc<AtomicUsize>,
    sent: Arc<AtomicUsize>,
}

impl WebServer {
    pub fn https(answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        Self::at("127.0.0.1", true, answer)
    }

    pub fn http(answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        Self::at("127.0.0.1", false, answer)
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn open_connections(&self) -> usize {
        self.open.load(Ordering::SeqCst)
    }

    /// Of all replies' bodies.
    pub fn bytes_sent(&self) -> usize {
        self.sent.load(Ordering::SeqCst)
    }

    /// Presents the `tls.crt` of a directory.
    pub fn with_keys(keys: &Path, answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        Self::listen(("127.0.0.1", 0), Some(keys), answer)
    }

    /// For a test that has a network of its own.
    pub fn on_port_443(answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        Self::listen(("127.0.0.1", 443), Some(certificate::directory()), answer)
    }

    /// For a test that has a network of its own.
    pub fn on_port_80(answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        Self::listen(("127.0.0.1", 80), None, answer)
    }

    pub fn at(address: &str, tls: bool, answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        Self::listen((address, 0), tls.then(certificate::directory), answer)
    }

    fn listen(
        address: (&str, u16),
        keys: Option<&Path>,
        answer: impl Fn(&Seen) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let tls = keys.map(tls_config);
        let listener = TcpListener::bind(address).unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let url = format!("{}://{host}", if tls.is_some() { "https" } else { "http" });
        let (seen, stopped, open, sent) = Default::default();
        let server = Self { host, url, seen, stopped, open, sent };
        let sent = server.sent.clone();
        let (seen, stopped, open) = (server.seen.clone(), server.stopped.clone(), server.open.clone());
        let answer = Arc::new(move |request: &Seen| {
            seen.lock().unwrap().push(request.clone());
            let reply = answer(request);
            sent.fetch_add(reply.body.len(), Ordering::SeqCst);
            reply
        });
        thread::spawn(move || {
            for socket in listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::SeqCst)) {
                let (tls, answer, open) = (tls.clone(), answer.clone(), open.clone());
                open.fetch_add(1, Ordering::SeqCst);
                socket.set_nodelay(true).unwrap();
                thread::spawn(move || {
                    _ = match tls {
                        Some(tls) => {
                            serve(StreamOwned::new(ServerConnection::new(tls).unwrap(), socket), &*answer)
                        }
                        None => serve(socket, &*answer),
                    };
                    open.fetch_sub(1, Ordering::SeqCst);
                });
            }
        });
        server
    }
}

impl Drop for WebServer {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // Wakes the listener.
        let _ = TcpStream::connect(&self.host);
    }
}

fn tls_config(keys: &Path) -> Arc<ServerConfig> {
    let chain = vec![CertificateDer::from_pem_file(keys.join("tls.crt")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(keys.join("tls.key")).unwrap();
    let config = ServerConfig::builder_with_provider(certificate::provider())
        .with_safe_default_protocol_versions()
        .unwrap();
    Arc::new(config.with_no_client_auth().with_single_cert(chain, key).unwrap())
}

fn serve(stream: impl Read + Write, answer: &dyn Fn(&Seen) -> Reply) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    if !stream.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase) {
        return Ok(());
    }
    let head: Vec<_> =
        (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let words: Vec<_> = head[0].split(' ').collect();
    let headers = head
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value.to_owned()));
    let mut request = Seen {
        method: words[0].to_owned(),
        target: words[1].to_owned(),
        headers: headers.collect(),
        body: Vec::new(),
    };
    request.body.resize(request.header("content-length").parse().unwrap_or(0), 0);
    stream.read_exact(&mut request.body)?;

    let reply = answer(&request);
    let headers: String = reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!(
        "HTTP/1.1 {} -\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n",
        reply.status,
        reply.body.len()
    );
    let sent = if reply.cut_off { reply.body.len() / 2 } else { reply.body.len() };
    stream.get_mut().write_all(&[head.as_bytes(), &reply.body[..sent]].concat())?;
    stream.get_mut().flush()?;
    if reply.stalls {
        stream.fill_buf()?;
    }
    Ok(())
}

//! Mutual TLS, with certificates that may change while the server runs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use rustls::ServerConfig;
use tokio_rustls::TlsAcceptor;

use fkw_tls::Files;

pub struct Certificates {
    directory: PathBuf,
    /// What the directory held at the last look, usable or not. `None` if it could not be read.
    seen: Option<Files>,
    config: Arc<ServerConfig>,
}

impl Certificates {
    pub fn load(directory: &Path) -> Result<Self> {
        let files = Files::read(directory)?;
        Ok(Self { directory: directory.to_owned(), config: files.server_config()?, seen: Some(files) })
    }

    /// Reads the files again, which costs far less than the handshake that follows.
    ///
    /// While they are unusable, as in the middle of an update, the last good ones serve.
    pub fn acceptor(&mut self) -> TlsAcceptor {
        let files = Files::read(&self.directory);
        if files.as_ref().ok() != self.seen.as_ref() {
            self.seen = files.as_ref().ok().cloned();
            match files.and_then(|files| files.server_config()) {
                Ok(config) => {
                    self.config = config;
                    tracing::info!("loaded new certificates");
                }
                Err(error) => tracing::warn!(error = format!("{error:#}"), "keeping the old certificates"),
            }
        }
        self.config.clone().into()
    }
}

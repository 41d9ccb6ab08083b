//! Makes the HTTP client for one exchange.
//!
//! A client connects only to the addresses that were checked for it, so a name cannot change in
//! between. It keeps no idle connection, so a fetch holds one socket at a time.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use fkw_scheduler::{Quota, current_owner};
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, Url, redirect};
use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls_platform_verifier::Verifier;
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use crate::Settings;
use crate::address::Scope;
use crate::error::{Error, Result};

/// How often a lookup that is past its quota asks again.
const LOOKUP_POLL: Duration = Duration::from_millis(20);

/// Where a URL leads.
pub(crate) struct Route {
    addresses: Vec<SocketAddr>,
    is_proxied: bool,
    /// The operator's proxy takes a login over TLS, and certificates are checked for all peers or none.
    must_verify: bool,
}

impl Route {
    /// The widest of its addresses. None if only the proxy can look the name up.
    pub fn scope(&self) -> Option<Scope> {
        self.addresses.iter().map(|address| Scope::of(address.ip())).max()
    }
}

pub(crate) struct Clients {
    settings: Arc<Settings>,
    proxies: Matcher,
    lookups: Arc<Quota>,
    /// Made when it is first needed, since reading the system's authorities is slow.
    verified_tls: OnceCell<ClientConfig>,
}

impl Clients {
    pub fn new(settings: Arc<Settings>) -> Self {
        // It fails only if a provider has been installed already.
        let _ = provider().install_default();
        Self {
            settings,
            proxies: Matcher::from_env(),
            lookups: Quota::new(4, 256),
            verified_tls: OnceCell::new(),
        }
    }

    pub async fn route(&self, url: &Url) -> io::Result<Route> {
        let host = url.host_str().unwrap_or_default();
        let literal = host.trim_matches(['[', ']']).parse::<IpAddr>().ok();
        let is_this_machine = host == "localhost" || literal.is_some_and(|address| address.is_loopback());
        let proxy = url
            .as_str()
            .parse()
            .ok()
            .filter(|_| !is_this_machine)
            .and_then(|uri| self.proxies.intercept(&uri));
        let is_proxied = proxy.is_some();
        let must_verify = proxy
            .is_some_and(|proxy| proxy.uri().scheme_str() == Some("https") && proxy.basic_auth().is_some());
        let addresses = match literal {
            Some(address) => Ok(vec![SocketAddr::new(address, 0)]),
            None => self.look_up(host.to_owned()).await,
        };
        // A proxy looks the name up for itself. Where we can too, we check what we find.
        let addresses = if is_proxied { addresses.unwrap_or_default() } else { addresses? };
        Ok(Route { addresses, is_proxied, must_verify })
    }

    /// A lookup cannot be cancelled, so it counts until its thread is free again.
    async fn look_up(&self, host: String) -> io::Result<Vec<SocketAddr>> {
        let permit = loop {
            match self.lookups.try_acquire(&current_owner().tenant) {
                Some(permit) => break permit,
                None => tokio::time::sleep(LOOKUP_POLL).await,
            }
        };
        let lookup = spawn_blocking(move || {
            let _permit = permit;
            (host, 0).to_socket_addrs().map(Iterator::collect)
        });
        lookup.await?
    }

    pub async fn client(&self, url: &Url, route: &Route, insecure: bool) -> Result<Client> {
        let mut builder = Client::builder()
            .user_agent(concat!("function-kcl-wasm/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(self.settings.stall_timeout)
            .read_timeout(self.settings.stall_timeout)
            .pool_max_idle_per_host(0);
        if !route.is_proxied {
            builder = builder.no_proxy().dns_resolver(FixedResolver(route.addresses.clone()));
        }
        let builder = if insecure && !route.must_verify {
            builder.tls_danger_accept_invalid_certs(true)
        } else if url.scheme() == "http" && !route.is_proxied {
            builder.tls_certs_only([])
        } else {
            let settings = self.settings.clone();
            let make = async || spawn_blocking(move || verified_tls(&settings)).await.map_err(no_tls)?;
            let tls = self.verified_tls.get_or_try_init(make).await?;
            builder.tls_backend_preconfigured(tls.clone())
        };
        builder.build().map_err(|error| no_tls(root_cause(&error)))
    }
}

/// Answers every lookup with the addresses that were checked.
struct FixedResolver(Vec<SocketAddr>);

impl Resolve for FixedResolver {
    fn resolve(&self, _: Name) -> Resolving {
        Box::pin(std::future::ready(Ok(Box::new(self.0.clone().into_iter()) as Addrs)))
    }
}

fn verified_tls(settings: &Settings) -> Result<ClientConfig> {
    let extra = match &settings.certificate_file {
        Some(file) => CertificateDer::pem_file_iter(file)
            .and_then(Iterator::collect)
            .map_err(|error| Error::invalid(format!("SSL_CERT_FILE {}: {error}", file.display())))?,
        None => Vec::new(),
    };
    let builder = ClientConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions()
        .map_err(no_tls)?;
    let verifier =
        Verifier::new_with_extra_roots(extra, builder.crypto_provider().clone()).map_err(no_tls)?;
    // The system's verifier is a custom one to rustls.
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but is small and quick to build")]
fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn no_tls(cause: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("cannot set up TLS: {cause}"))
}

/// The outer messages say little, and quote the whole URL.
pub(crate) fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(std::error::Error::source(error), |error| error.source());
    causes.last().map_or_else(|| "the request failed".to_owned(), ToString::to_string)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_proxy_that_takes_a_login_over_tls_is_always_verified() {
        // Only a client that verifies reads this file, and no client here connects.
        let settings = Arc::new(Settings { certificate_file: Some("/absent".into()), ..Settings::default() });
        let url = Url::parse("https://192.0.2.1/").unwrap();
        for (proxy, verifies) in
            [("https://a:b@proxy", true), ("https://proxy", false), ("http://a:b@proxy", false)]
        {
            let clients =
                Clients { proxies: Matcher::builder().all(proxy).build(), ..Clients::new(settings.clone()) };
            let client = clients.client(&url, &clients.route(&url).await.unwrap(), true).await;
            assert_eq!(
                client.is_err_and(|error| error.to_string().contains("SSL_CERT_FILE")),
                verifies,
                "{proxy}"
            );
        }
    }

    #[tokio::test]
    async fn a_lookup_waits_while_its_tenant_has_too_many() {
        let clients = Clients::new(Arc::default());
        let held: Vec<_> =
            std::iter::from_fn(|| clients.lookups.try_acquire(&current_owner().tenant)).collect();
        let mut lookup = std::pin::pin!(clients.look_up("127.0.0.1".to_owned()));
        assert!(tokio::time::timeout(5 * LOOKUP_POLL, &mut lookup).await.is_err());
        drop(held);
        assert_eq!(lookup.await.unwrap(), [SocketAddr::from(([127, 0, 0, 1], 0))]);
    }
}

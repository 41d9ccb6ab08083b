//! Chooses the HTTP client for a URL, and keeps guarded ones away from restricted addresses.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::{fs, io};

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Certificate, Client, Url, redirect};
use tokio::sync::OnceCell;

use super::location::authority;
use super::policy::{Policy, is_restricted};
use crate::Settings;
use crate::blocking::blocking;
use crate::error::{Error, Result};

#[derive(Clone, Copy)]
enum Route {
    Direct,
    /// Direct, and only to addresses that are not restricted.
    Guarded,
    /// Through the proxy of the environment, which may itself be on loopback.
    Proxied,
}

/// Each kind is built when it is first needed, and has connections of its own. So one that was
/// opened unverified or unguarded is never reused for a request that may not have it.
pub(super) struct Clients {
    settings: Arc<Settings>,
    policy: Arc<Policy>,
    proxies: Matcher,
    /// By route, then by whether certificates go unverified.
    built: [[OnceCell<Client>; 2]; 3],
}

impl Clients {
    pub fn new(settings: Arc<Settings>, policy: Arc<Policy>) -> Self {
        Self { settings, policy, proxies: Matcher::from_env(), built: Default::default() }
    }

    pub async fn for_url(&self, url: &Url, insecure: bool) -> Result<&Client> {
        let host = url.host_str().unwrap_or_default();
        let literal = host.trim_matches(['[', ']']).parse::<IpAddr>().ok();
        let guarded = self.policy.guards(url);
        if guarded && literal.is_some_and(is_restricted) {
            return Err(restricted(&authority(url)));
        }
        let is_this_machine = host == "localhost" || literal.is_some_and(|address| address.is_loopback());
        let has_proxy = url.as_str().parse().is_ok_and(|uri| self.proxies.intercept(&uri).is_some());
        let route = match (has_proxy && !is_this_machine, guarded) {
            (true, _) => Route::Proxied,
            (false, true) => Route::Guarded,
            (false, false) => Route::Direct,
        };
        // The proxy looks the name up for itself. Where we can too, we judge what we find.
        if let (Route::Proxied, true) = (route, guarded)
            && let Ok(addresses) = tokio::net::lookup_host((host, 0)).await
        {
            permitted(host, addresses)?;
        }
        let settings = self.settings.clone();
        let build = || blocking(move || build(&settings, route, insecure));
        self.built[route as usize][usize::from(insecure)].get_or_try_init(build).await
    }
}

fn build(settings: &Settings, route: Route, insecure: bool) -> Result<Client> {
    // It fails only if a provider has been installed already.
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but is small and quick to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder()
        .user_agent(concat!("function-kcl-wasm/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(settings.stall_timeout)
        .read_timeout(settings.stall_timeout)
        .pool_max_idle_per_host(4)
        .tls_danger_accept_invalid_certs(insecure);
    let builder = match route {
        Route::Direct => builder.no_proxy(),
        Route::Guarded => builder.no_proxy().dns_resolver(GuardedResolver),
        Route::Proxied => builder,
    };
    let builder = builder.tls_certs_merge(extra_authorities(settings)?);
    builder.build().map_err(|error| Error::unavailable(format!("cannot set up TLS: {}", root_cause(&error))))
}

fn extra_authorities(settings: &Settings) -> Result<Vec<Certificate>> {
    let Some(file) = &settings.certificate_file else { return Ok(Vec::new()) };
    let certificates =
        fs::read(file).and_then(|pem| Certificate::from_pem_bundle(&pem).map_err(io::Error::other));
    certificates.map_err(|error| Error::invalid(format!("SSL_CERT_FILE {}: {error}", file.display())))
}

/// Judges the very addresses that are then connected to, so a name cannot change in between.
struct GuardedResolver;

impl Resolve for GuardedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses = tokio::net::lookup_host((name.as_str(), 0)).await?;
            Ok(Box::new(permitted(name.as_str(), addresses)?.into_iter()) as Addrs)
        })
    }
}

fn permitted(host: &str, addresses: impl Iterator<Item = SocketAddr>) -> Result<Vec<SocketAddr>> {
    let addresses: Vec<_> = addresses.collect();
    if addresses.iter().any(|address| is_restricted(address.ip())) {
        Err(restricted(host))
    } else {
        Ok(addresses)
    }
}

fn restricted(host: &str) -> Error {
    Error::refused(format!("{host} is a loopback or link-local address, which only --allow-source can allow"))
}

/// An error, then its cause, and so on.
pub(super) fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error as &(dyn std::error::Error + 'static)), |error| error.source())
}

/// The outer messages say little, and quote the whole URL.
pub(super) fn root_cause(error: &reqwest::Error) -> String {
    causes(error).skip(1).last().map_or_else(|| "the request failed".to_owned(), ToString::to_string)
}

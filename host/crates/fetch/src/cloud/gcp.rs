//! GKE's workload identity, for Artifact Registry.

use std::time::Duration;

use reqwest::header::HeaderName;
use serde::Deserialize;

use super::environment::{CloudEnvironment, endpoint};
use super::tokens::Expiring;
use super::{call, parse};
use crate::error::Result;
use crate::session::{Access, HttpRequest, Session};

pub(super) const USERNAME: &str = "oauth2accesstoken";
const SERVICE: &str = "the metadata server";

#[derive(Deserialize)]
struct Token {
    access_token: String,
    expires_in: Option<u64>,
}

pub(super) fn is_registry(host: &str) -> bool {
    host == "gcr.io" || host.ends_with(".gcr.io") || host.ends_with("-docker.pkg.dev")
}

pub(super) async fn password(
    session: &Session<'_>,
    environment: &CloudEnvironment,
) -> Result<Expiring<String>> {
    // The final dot keeps the resolver from trying the cluster's search domains, which tenants can register.
    let host = environment.get("GCE_METADATA_HOST").unwrap_or("metadata.google.internal.");
    let url = format!("http://{host}/computeMetadata/v1/instance/service-accounts/default/token");
    let request = HttpRequest {
        headers: vec![(HeaderName::from_static("metadata-flavor"), "Google".to_owned())],
        ..HttpRequest::get(endpoint(&url, "GCE_METADATA_HOST")?, Access::NodeService)
    };
    let body =
        call(session, request, SERVICE, "check that the pod's service account has an identity").await?;
    let Token { access_token, expires_in } = parse(&body, SERVICE)?;
    Ok((access_token, expires_in.map(Duration::from_secs)))
}

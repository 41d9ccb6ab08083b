//! Azure's workload identity, for ACR.

use std::time::{Duration, SystemTime};

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Deserialize;

use super::environment::{CloudEnvironment, endpoint};
use super::tokens::{Expiring, Tokens, time_until};
use super::{call, not_its_registry, parse};
use crate::error::Result;
use crate::session::{Access, HttpRequest, Session};

pub(super) const USERNAME: &str = "00000000-0000-0000-0000-000000000000";
const ENTRA: &str = "Microsoft Entra ID";

#[derive(Deserialize)]
struct AccessToken {
    access_token: String,
    expires_in: Option<u64>,
}

#[derive(Deserialize)]
struct Exchanged {
    refresh_token: String,
}

#[derive(Deserialize)]
struct Claims {
    exp: u32,
}

/// The top-level domain of a registry, which tells Azure's national clouds apart.
pub(super) fn domain_of(host: &str) -> Option<&str> {
    host.rsplit_once(".azurecr.")
        .map(|(_, domain)| domain)
        .filter(|domain| ["io", "cn", "us"].contains(domain))
}

pub(super) async fn password(
    session: &Session<'_>,
    environment: &CloudEnvironment,
    host: &str,
    tokens: &Tokens<String>,
) -> Result<Expiring<String>> {
    let authority = environment.get("AZURE_AUTHORITY_HOST").unwrap_or("https://login.microsoftonline.com");
    let authority = authority.trim_end_matches('/');
    let own_domain = authority.rsplit('.').next().filter(|domain| ["cn", "us"].contains(domain));
    if domain_of(host) != own_domain.or(Some("io")) {
        return Err(not_its_registry(host));
    }
    let token = tokens.get("", access_token(session, environment, authority)).await?;
    let tenant = environment.require("AZURE_TENANT_ID")?;
    let fields =
        [("grant_type", "access_token"), ("service", host), ("tenant", tenant), ("access_token", &token)];
    let url = endpoint(&format!("https://{host}/oauth2/exchange"), "the registry's host")?;
    let request = HttpRequest::post_form(url, Access::MayReachPrivate, &fields);
    let body = call(session, request, "ACR", "check that it has the role AcrPull").await?;
    let Exchanged { refresh_token } = parse(&body, "ACR")?;
    let life = life_of(&refresh_token);
    Ok((refresh_token, life))
}

async fn access_token(
    session: &Session<'_>,
    environment: &CloudEnvironment,
    authority: &str,
) -> Result<Expiring<String>> {
    let assertion = environment.read_token("AZURE_FEDERATED_TOKEN_FILE")?;
    let url = format!("{authority}/{}/oauth2/v2.0/token", environment.require("AZURE_TENANT_ID")?);
    let fields = [
        ("grant_type", "client_credentials"),
        ("client_id", environment.require("AZURE_CLIENT_ID")?),
        ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
        ("client_assertion", &assertion),
        ("scope", "https://containerregistry.azure.net/.default"),
    ];
    let request =
        HttpRequest::post_form(endpoint(&url, "AZURE_AUTHORITY_HOST")?, Access::CloudService, &fields);
    let body = call(session, request, ENTRA, "check the identity's federated credential").await?;
    let AccessToken { access_token, expires_in } = parse(&body, ENTRA)?;
    Ok((access_token, expires_in.map(Duration::from_secs)))
}

fn life_of(jwt: &str) -> Option<Duration> {
    let claims = URL_SAFE_NO_PAD.decode(jwt.split('.').nth(1)?).ok()?;
    let Claims { exp } = serde_json::from_slice(&claims).ok()?;
    Some(time_until(SystemTime::UNIX_EPOCH + Duration::from_secs(exp.into())))
}

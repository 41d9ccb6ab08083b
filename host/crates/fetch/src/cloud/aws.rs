//! IRSA and EKS Pod Identity, for ECR.

use std::time::{Duration, SystemTime};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use reqwest::header::{CONTENT_TYPE, HeaderName};
use reqwest::{Method, Url};
use serde::Deserialize;

use super::environment::{CloudEnvironment, endpoint};
use super::tokens::{Expiring, Tokens, time_until};
use super::{call, no_token, not_its_registry, parse, sigv4};
use crate::error::{Error, Result};
use crate::session::{Access, HttpRequest, Session};

pub(super) const USERNAME: &str = "AWS";
const AGENT: &str = "the Pod Identity agent";

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Keys {
    pub access_key_id: String,
    pub secret_access_key: String,
    pub token: Option<String>,
    pub expiration: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Authorizations {
    authorization_data: Vec<Authorization>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Authorization {
    authorization_token: String,
    expires_at: Option<f64>,
}

/// The domains of a group of regions.
#[derive(PartialEq)]
struct Partition {
    services: &'static str,
    dual_stack_registries: &'static str,
    dual_stack_services: &'static str,
}

impl Partition {
    fn of(region: &str) -> Self {
        let [services, dual_stack_registries, dual_stack_services] = match region.split('-').next() {
            Some("cn") => ["amazonaws.com.cn", "on.amazonwebservices.com.cn", "api.amazonwebservices.com.cn"],
            Some("eusc") => ["amazonaws.eu", "on.amazonwebservices.eu", "api.amazonwebservices.eu"],
            _ => ["amazonaws.com", "on.aws", "api.aws"],
        };
        Self { services, dual_stack_registries, dual_stack_services }
    }
}

pub(super) struct Registry<'a> {
    region: &'a str,
    /// The host of the API that issues its passwords.
    api: String,
}

impl<'a> Registry<'a> {
    /// It is strict, since anyone can own a name such as `ACCOUNT.dkr.ecr.s3-eu-west-1.amazonaws.com`.
    pub fn parse(host: &'a str) -> Option<Self> {
        let (account, rest) = host.split_once('.')?;
        let is_dual_stack = rest.starts_with("dkr-");
        let (service, rest) = rest.strip_prefix("dkr.").or(rest.strip_prefix("dkr-"))?.split_once('.')?;
        let (region, domain) = rest.split_once('.')?;
        let (place, number) = region.rsplit_once('-')?;
        let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let is_region = place.find('-').is_some_and(|length| length <= 4)
            && place.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
            && is_number(number);
        let partition = Partition::of(region);
        let (own_domain, api) = if is_dual_stack {
            (partition.dual_stack_registries, format!("{service}.{region}.{}", partition.dual_stack_services))
        } else {
            (partition.services, format!("api.{service}.{region}.{domain}"))
        };
        let is_ecr = account.len() == 12 && is_number(account) && matches!(service, "ecr" | "ecr-fips");
        (is_ecr && is_region && domain == own_domain).then_some(Self { region, api })
    }
}

pub(super) async fn password(
    session: &Session<'_>,
    environment: &CloudEnvironment,
    host: &str,
    keys: &Tokens<Keys>,
) -> Result<Expiring<String>> {
    let own_partition = Partition::of(own_region(environment).unwrap_or_default());
    let registry = Registry::parse(host).filter(|registry| Partition::of(registry.region) == own_partition);
    let registry = registry.ok_or_else(|| not_its_registry(host))?;
    let keys = keys.get("", fetch_keys(session, environment)).await?;

    let target = "AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken";
    let mut request = HttpRequest {
        method: Method::POST,
        headers: vec![
            (CONTENT_TYPE, "application/x-amz-json-1.1".to_owned()),
            (HeaderName::from_static("x-amz-target"), target.to_owned()),
        ],
        body: Some("{}".into()),
        ..HttpRequest::get(
            service_url(environment, "AWS_ENDPOINT_URL_ECR", &registry.api)?,
            Access::CloudService,
        )
    };
    sigv4::sign(&mut request, &keys, registry.region, "ecr", SystemTime::now());
    let body = call(session, request, "ECR", "check that its role allows ecr:GetAuthorizationToken").await?;
    let Authorizations { authorization_data } = parse(&body, "ECR")?;
    let read = |Authorization { authorization_token, expires_at }| {
        let pair = String::from_utf8(BASE64.decode(authorization_token).ok()?).ok()?;
        let end = expires_at
            .and_then(|at| SystemTime::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(at).ok()?));
        Some((pair.split_once(':')?.1.to_owned(), end.map(time_until)))
    };
    authorization_data.into_iter().find_map(read).ok_or_else(|| no_token("ECR"))
}

/// In the order of AWS's own SDKs. The node's role is never used.
async fn fetch_keys(session: &Session<'_>, environment: &CloudEnvironment) -> Result<Expiring<Keys>> {
    let keys = if let Some(id) = environment.get("AWS_ACCESS_KEY_ID") {
        Keys {
            access_key_id: id.to_owned(),
            secret_access_key: environment.require("AWS_SECRET_ACCESS_KEY")?.to_owned(),
            token: environment.get("AWS_SESSION_TOKEN").map(str::to_owned),
            expiration: None,
        }
    } else if environment.get("AWS_WEB_IDENTITY_TOKEN_FILE").is_some() {
        assume_role(session, environment).await?
    } else if let Some(url) = environment.get("AWS_CONTAINER_CREDENTIALS_FULL_URI") {
        const TOKEN_FILE: &str = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE";
        let request = HttpRequest {
            authorization: environment
                .get(TOKEN_FILE)
                .map(|_| environment.read_token(TOKEN_FILE))
                .transpose()?,
            ..HttpRequest::get(endpoint(url, "AWS_CONTAINER_CREDENTIALS_FULL_URI")?, Access::NodeService)
        };
        parse(&call(session, request, AGENT, "check the service account's association").await?, AGENT)?
    } else {
        return Err(Error::invalid(
            "the pod has no identity there: neither AWS_WEB_IDENTITY_TOKEN_FILE (IRSA) nor \
             AWS_CONTAINER_CREDENTIALS_FULL_URI (Pod Identity) is set",
        ));
    };
    let end = keys.expiration.as_deref().and_then(|text| humantime::parse_rfc3339_weak(text).ok());
    Ok((keys, end.map(time_until)))
}

async fn assume_role(session: &Session<'_>, environment: &CloudEnvironment) -> Result<Keys> {
    let token = environment.read_token("AWS_WEB_IDENTITY_TOKEN_FILE")?;
    let fields = [
        ("Action", "AssumeRoleWithWebIdentity"),
        ("Version", "2011-06-15"),
        ("RoleArn", environment.require("AWS_ROLE_ARN")?),
        ("RoleSessionName", environment.get("AWS_ROLE_SESSION_NAME").unwrap_or("function-kcl-wasm")),
        ("WebIdentityToken", &token),
    ];
    let request = HttpRequest::post_form(sts_url(environment)?, Access::CloudService, &fields);
    let body = call(session, request, "STS", "check the trust policy of AWS_ROLE_ARN").await?;
    // The reply is XML, but these values hold nothing that XML escapes.
    let text = String::from_utf8_lossy(&body);
    let element =
        |name: &str| Some(text.split_once(&format!("<{name}>"))?.1.split_once('<')?.0.trim().to_owned());
    let required = |name| element(name).ok_or_else(|| no_token("STS"));
    Ok(Keys {
        access_key_id: required("AccessKeyId")?,
        secret_access_key: required("SecretAccessKey")?,
        token: Some(required("SessionToken")?),
        expiration: element("Expiration"),
    })
}

fn own_region(environment: &CloudEnvironment) -> Option<&str> {
    environment.get("AWS_REGION").or(environment.get("AWS_DEFAULT_REGION"))
}

fn sts_url(environment: &CloudEnvironment) -> Result<Url> {
    let regional =
        own_region(environment).map(|region| format!("sts.{region}.{}", Partition::of(region).services));
    service_url(environment, "AWS_ENDPOINT_URL_STS", regional.as_deref().unwrap_or("sts.amazonaws.com"))
}

fn service_url(environment: &CloudEnvironment, variable: &str, default_host: &str) -> Result<Url> {
    match [variable, "AWS_ENDPOINT_URL"].into_iter().find_map(|name| Some((environment.get(name)?, name))) {
        Some((url, name)) => endpoint(url, name),
        None => endpoint(&format!("https://{default_host}"), "AWS_REGION"),
    }
}

#[test]
fn only_an_ecr_host_has_an_endpoint_and_it_is_the_one_that_the_sdks_use() {
    for (host, api) in [
        ("dkr.ecr.eu-west-1.amazonaws.com", Some("api.ecr.eu-west-1.amazonaws.com")),
        ("dkr.ecr-fips.us-gov-west-1.amazonaws.com", Some("api.ecr-fips.us-gov-west-1.amazonaws.com")),
        ("dkr.ecr.cn-north-1.amazonaws.com.cn", Some("api.ecr.cn-north-1.amazonaws.com.cn")),
        ("dkr-ecr.eu-west-1.on.aws", Some("ecr.eu-west-1.api.aws")),
        ("dkr.ecr.s3-eu-west-1.amazonaws.com", None),
        ("dkr.ecr.s3.amazonaws.com", None),
        ("dkr.ecr.compute-1.amazonaws.com", None),
        ("dkr.ecr.eu-west-1.amazonaws.com.example.org", None),
        ("dkr.ecr.eu-west-1.amazonaws.com:8443", None),
        ("dkr.s3.eu-west-1.amazonaws.com", None),
    ] {
        assert_eq!(
            Registry::parse(&format!("123456789012.{host}")).map(|it| it.api).as_deref(),
            api,
            "{host}"
        );
    }
    for (region, url) in
        [(None, "sts.amazonaws.com"), (Some("cn-north-1"), "sts.cn-north-1.amazonaws.com.cn")]
    {
        let environment =
            CloudEnvironment::read(|name| region.filter(|_| name == "AWS_REGION").map(Into::into));
        assert_eq!(sts_url(&environment).unwrap().as_str(), format!("https://{url}/"));
    }
}

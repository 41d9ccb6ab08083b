//! AWS's Signature Version 4, for a request that has no query.

use std::time::SystemTime;

use reqwest::header::{HOST, HeaderName};
use ring::digest::{SHA256, digest};
use ring::hmac::{self, HMAC_SHA256, Key};

use super::aws::Keys;
use crate::location::authority;
use crate::session::HttpRequest;
use crate::text::hex;

pub(super) fn sign(request: &mut HttpRequest, keys: &Keys, region: &str, service: &str, now: SystemTime) {
    let time = humantime::format_rfc3339_seconds(now).to_string().replace(['-', ':'], "");
    let headers = &mut request.headers;
    headers.extend([(HOST, authority(&request.url)), (HeaderName::from_static("x-amz-date"), time.clone())]);
    headers.extend(keys.token.clone().map(|token| (HeaderName::from_static("x-amz-security-token"), token)));
    headers.sort_by(|(one, _), (other, _)| one.as_str().cmp(other.as_str()));

    let sha256 = |bytes: &[u8]| hex(digest(&SHA256, bytes).as_ref());
    let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
    let names = headers.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(";");
    let body = sha256(request.body.as_deref().unwrap_or_default());
    let canonical = format!("{}\n{}\n\n{lines}\n{names}\n{body}", request.method, request.url.path());
    let scope = format!("{}/{region}/{service}/aws4_request", &time[..8]);
    let text = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", sha256(canonical.as_bytes()));

    let secret = format!("AWS4{}", keys.secret_access_key).into_bytes();
    let signature = scope.split('/').chain([&*text]).fold(secret, |key, part| {
        hmac::sign(&Key::new(HMAC_SHA256, &key), part.as_bytes()).as_ref().to_vec()
    });
    let (id, signature) = (&keys.access_key_id, hex(&signature));
    request.authorization = Some(format!(
        "AWS4-HMAC-SHA256 Credential={id}/{scope}, SignedHeaders={names}, Signature={signature}"
    ));
}

#[test]
fn a_signature_is_the_one_that_botocore_makes() {
    let url = "https://api.ecr.eu-west-1.amazonaws.com".parse().unwrap();
    let target = "AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken";
    let headers = [("x-amz-target", target), ("content-type", "application/x-amz-json-1.1")];
    let mut request = HttpRequest {
        method: reqwest::Method::POST,
        headers: headers.map(|(name, value)| (HeaderName::from_static(name), value.to_owned())).into(),
        body: Some("{}".into()),
        ..HttpRequest::get(url, crate::session::Access::CloudService)
    };
    let [access_key_id, secret_access_key, token] = ["AKID", "secret", "session"].map(String::from);
    let keys = Keys { access_key_id, secret_access_key, token: Some(token), expiration: None };
    sign(&mut request, &keys, "eu-west-1", "ecr", humantime::parse_rfc3339("2026-01-02T03:04:05Z").unwrap());
    assert_eq!(
        request.authorization.unwrap(),
        "AWS4-HMAC-SHA256 Credential=AKID/20260102/eu-west-1/ecr/aws4_request, \
         SignedHeaders=content-type;host;x-amz-date;x-amz-security-token;x-amz-target, \
         Signature=72bc760abab789d1ee69dc77025cf421bc8cfece8ae857710f0801a33e22382d"
    );
}

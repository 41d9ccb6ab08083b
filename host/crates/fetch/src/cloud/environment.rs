//! The variables by which the clouds describe a pod's identity.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fmt, fs};

use fkw_program::Cloud;
use reqwest::Url;

use crate::error::{Error, Result};

const VARIABLES: &str = "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_ROLE_ARN \
    AWS_ROLE_SESSION_NAME AWS_WEB_IDENTITY_TOKEN_FILE AWS_CONTAINER_CREDENTIALS_FULL_URI \
    AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE AWS_REGION AWS_DEFAULT_REGION AWS_ENDPOINT_URL AWS_ENDPOINT_URL_STS \
    AWS_ENDPOINT_URL_ECR AZURE_AUTHORITY_HOST AZURE_TENANT_ID AZURE_CLIENT_ID AZURE_FEDERATED_TOKEN_FILE \
    GCE_METADATA_HOST";

#[derive(Clone, Default)]
pub struct CloudEnvironment(BTreeMap<&'static str, String>);

impl CloudEnvironment {
    pub fn read(variable: impl Fn(&str) -> Option<String>) -> Self {
        Self(VARIABLES.split_whitespace().filter_map(|name| Some((name, variable(name)?))).collect())
    }

    /// Whether it describes an identity in that cloud.
    pub(crate) fn has_identity(&self, cloud: Cloud) -> bool {
        let names: &[_] = match cloud {
            Cloud::Aws => {
                &["AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI"]
            }
            Cloud::Azure => &["AZURE_FEDERATED_TOKEN_FILE"],
            Cloud::Gcp => &["GCE_METADATA_HOST"],
        };
        names.iter().any(|name| self.get(name).is_some())
    }

    pub(crate) fn token_files(&self) -> impl Iterator<Item = PathBuf> {
        self.0.iter().filter(|(name, _)| name.ends_with("_TOKEN_FILE")).map(|(_, path)| path.into())
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim())
    }

    pub(super) fn require(&self, name: &str) -> Result<&str> {
        self.get(name)
            .ok_or_else(|| Error::invalid(format!("the pod has no identity there: {name} is not set")))
    }

    /// The file is read each time, because the kubelet replaces it.
    pub(super) fn read_token(&self, name: &str) -> Result<String> {
        let text = fs::read_to_string(self.require(name)?);
        text.map(|text| text.trim().to_owned())
            .map_err(|error| Error::unavailable(format!("{name}: {error}")))
    }
}

/// `variable` names where the text came from.
pub(super) fn endpoint(text: &str, variable: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Error::invalid(format!("{variable} does not make a valid HTTP URL")))
}

/// Leaves out the values, of which some are secret.
impl fmt::Debug for CloudEnvironment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}

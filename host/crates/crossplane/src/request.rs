//! A request whose commonly read parts are known to be well formed.

use std::fmt;

use bytes::Bytes;
use prost::Message;

use crate::proto::{self, Resource, ResponseMeta, RunFunctionRequest, RunFunctionResponse, Severity, State};
use crate::value::{Map, Value};

/// Crossplane calls again after this long, if nothing else has changed.
const TTL_SECONDS: i64 = 60;
const CLAIM_NAMESPACE_LABEL: &str = "crossplane.io/claim-namespace";
/// The most that Kubernetes allows in a namespace or a kind.
const MAX_TENANT_BYTES: usize = 63;

/// The input, the context and both XRs are checked here. Composed and required resources can run to
/// megabytes that no program reads, so each is checked only by whoever reads it.
#[derive(Debug)]
pub struct Request {
    message: RunFunctionRequest,
    size: usize,
}

/// Why some bytes are no request. It holds none of their values.
#[derive(Debug)]
pub struct InvalidRequest(String);

impl fmt::Display for InvalidRequest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for InvalidRequest {}

/// Which XR a request is about. Any part may be empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl Request {
    /// The request shares the bytes, and copies none of its `Struct`s.
    pub fn decode(bytes: Bytes) -> Result<Self, InvalidRequest> {
        let size = bytes.len();
        let message = RunFunctionRequest::decode(bytes).map_err(|error| InvalidRequest(error.to_string()))?;
        let checked = [
            ("input", message.input.as_ref()),
            ("context", message.context.as_ref()),
            ("observed XR", composite(&message.observed).and_then(|xr| xr.resource.as_ref())),
            ("desired XR", composite(&message.desired).and_then(|xr| xr.resource.as_ref())),
        ];
        for (part, bytes) in checked {
            if let Some(Err(fault)) = bytes.map(|bytes| Map::parse(bytes)) {
                return Err(InvalidRequest(format!("cannot read the request's {part}: {fault}")));
            }
        }
        Ok(Self { message, size })
    }

    pub fn message(&self) -> &RunFunctionRequest {
        &self.message
    }

    /// The length of the bytes that it was decoded from, and keeps alive.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn xr(&self) -> Identity<'_> {
        let xr = self.observed_xr();
        Identity {
            api_version: xr.text(&["apiVersion"]),
            kind: xr.text(&["kind"]),
            namespace: xr.text(&["metadata", "namespace"]),
            name: xr.text(&["metadata", "name"]),
        }
    }

    /// The XR's namespace, else its claim's, else its kind.
    ///
    /// Whoever makes an XR can set its claim label. So this is for fairness and metrics, never for access.
    pub fn tenant(&self) -> &str {
        let xr = self.observed_xr();
        let places: [&[&str]; 3] =
            [&["metadata", "namespace"], &["metadata", "labels", CLAIM_NAMESPACE_LABEL], &["kind"]];
        let name = places.into_iter().map(|path| xr.text(path)).find(|name| !name.is_empty()).unwrap_or("");
        &name[..name.floor_char_boundary(MAX_TENANT_BYTES)]
    }

    /// A fatal result, with the desired state and the context as they came.
    pub fn fail(&self, message: String) -> RunFunctionResponse {
        RunFunctionResponse {
            desired: self.message.desired.clone(),
            results: vec![fatal(message)],
            ..self.empty_response()
        }
    }

    /// What every response has, before the desired state is added.
    pub(crate) fn empty_response(&self) -> RunFunctionResponse {
        let tag = self.message.meta.as_ref().map(|meta| meta.tag.clone()).unwrap_or_default();
        let ttl = Some(prost_types::Duration { seconds: TTL_SECONDS, nanos: 0 });
        RunFunctionResponse {
            meta: Some(ResponseMeta { tag, ttl }),
            context: self.message.context.clone(),
            ..Default::default()
        }
    }

    pub(crate) fn input(&self) -> Map<'_> {
        Map::trusted(self.message.input.as_deref().unwrap_or_default())
    }

    pub(crate) fn context(&self) -> Map<'_> {
        Map::trusted(self.message.context.as_deref().unwrap_or_default())
    }

    pub(crate) fn observed_xr(&self) -> Map<'_> {
        Map::trusted(composite(&self.message.observed).map_or(&[], Resource::body))
    }

    /// It always has the observed XR's `apiVersion` and `kind`.
    pub(crate) fn desired_xr(&self) -> Map<'_> {
        let mut xr = Map::trusted(composite(&self.message.desired).map_or(&[], Resource::body));
        for key in ["apiVersion", "kind"] {
            xr.entries_mut().insert(key, Value::String(self.observed_xr().text(&[key])));
        }
        xr
    }
}

pub(crate) fn composite(state: &Option<State>) -> Option<&Resource> {
    state.as_ref()?.composite.as_ref()
}

pub(crate) fn fatal(message: String) -> proto::Result {
    proto::Result {
        severity: Severity::Fatal.into(),
        message,
        reason: None,
        target: Some(proto::Target::Composite.into()),
    }
}

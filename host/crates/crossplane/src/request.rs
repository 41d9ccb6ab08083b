//! A request, decoded in two steps: enough to know its tenant, and then the rest.

mod head;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{LazyLock, OnceLock};

use bytes::Bytes;
use prost::{DecodeError, Message};

use crate::proto::credentials::Source;
use crate::proto::{self, Resource, ResponseMeta, RunFunctionRequest, RunFunctionResponse, Severity, State};
use crate::value::{Map, Value};
use head::Head;

/// Crossplane calls again after this long, if nothing else has changed and the program has not chosen.
const TTL_SECONDS: i64 = 60;
/// Stands for the XR's kind in a request that has no observed state.
const OPERATION: &str = "Operation";
pub const CLAIM_NAMESPACE_LABEL: &str = "crossplane.io/claim-namespace";
/// The most that Kubernetes allows in a namespace or a kind.
const MAX_TENANT_BYTES: usize = 63;
/// Crossplane's tags have 64.
const MAX_TAG_BYTES: usize = 128;

/// `tenant`, `namespace`, `xr`, `tag` and `size` are cheap, and safe on any bytes. Every other method first runs `check`.
#[derive(Debug)]
pub struct Request {
    bytes: Bytes,
    head: Head,
    is_v1beta1: bool,
    message: OnceLock<Result<RunFunctionRequest, InvalidRequest>>,
}

/// Why some bytes are no request. It holds none of their values.
#[derive(Clone, Debug)]
pub struct InvalidRequest(String);

impl fmt::Display for InvalidRequest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for InvalidRequest {}

impl From<DecodeError> for InvalidRequest {
    fn from(error: DecodeError) -> Self {
        Self(error.to_string())
    }
}

/// Which XR a request is about. Any part may be empty. Of an Operation, Crossplane tells only the kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Identity<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl Request {
    /// Only finds the observed XR, for `tenant` and `xr`. It skips over everything else and copies nothing.
    pub fn decode(bytes: Bytes) -> Result<Self, InvalidRequest> {
        let head = Head::decode(bytes.clone())?;
        Ok(Self { bytes, head, is_v1beta1: false, message: OnceLock::new() })
    }

    /// Notes the path of the gRPC method by which it came.
    pub fn sent_to(self, method: &str) -> Self {
        Self { is_v1beta1: method != proto::METHODS[0], ..self }
    }

    /// Whether the caller is Crossplane 1.16 or older.
    pub(crate) fn is_v1beta1(&self) -> bool {
        self.is_v1beta1
    }

    /// Decodes and checks the rest, once. The cost grows with the request, so this is a worker's job.
    ///
    /// It checks the input, the context and both XRs. Composed and required resources can run to megabytes
    /// that no program reads, so each is checked only by whoever reads it.
    pub fn check(&self) -> Result<(), InvalidRequest> {
        self.checked().as_ref().map(|_| ()).map_err(Clone::clone)
    }

    /// Runs `check` if nobody has. A request that fails it reads as empty.
    pub fn message(&self) -> &RunFunctionRequest {
        static EMPTY: LazyLock<RunFunctionRequest> = LazyLock::new(RunFunctionRequest::default);
        self.checked().as_ref().unwrap_or_else(|_| &EMPTY)
    }

    fn checked(&self) -> &Result<RunFunctionRequest, InvalidRequest> {
        self.message.get_or_init(|| {
            let message = RunFunctionRequest::decode(self.bytes.clone())?;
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
            Ok(message)
        })
    }

    /// The same request with parts left out. The observed XR must be as it was.
    pub(crate) fn with_message(&self, message: RunFunctionRequest) -> Self {
        let (bytes, head) = (self.bytes.clone(), self.head.clone());
        Self { bytes, head, is_v1beta1: self.is_v1beta1, message: OnceLock::from(Ok(message)) }
    }

    /// The start of the tag, for logs.
    pub fn tag(&self) -> &str {
        let tag = self.head.tag();
        tag[..tag.len().min(MAX_TAG_BYTES)].utf8_chunks().next().map_or("", |chunk| chunk.valid())
    }

    pub fn is_operation(&self) -> bool {
        self.head.is_operation()
    }

    /// The length of the bytes that it was decoded from, and keeps alive.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn xr(&self) -> Identity<'_> {
        let xr = self.observed_xr();
        Identity {
            api_version: xr.text(&["apiVersion"]),
            kind: self.kind(),
            namespace: xr.text(&["metadata", "namespace"]),
            name: xr.text(&["metadata", "name"]),
        }
    }

    /// The namespace that the XR belongs to: its own, else its claim's.
    ///
    /// Someone who may write only namespaced XRs or claims cannot forge it. Whoever may write a
    /// cluster-scoped XR can.
    pub fn namespace(&self) -> Option<&str> {
        let xr = self.observed_xr();
        let places: [&[&str]; 3] = [
            &["metadata", "namespace"],
            &["spec", "claimRef", "namespace"],
            &["metadata", "labels", CLAIM_NAMESPACE_LABEL],
        ];
        places.into_iter().map(|path| xr.text(path)).find(|name| !name.is_empty())
    }

    /// The XR's namespace, else its claim's, else its kind.
    pub fn tenant(&self) -> &str {
        let name = self.namespace().unwrap_or_else(|| self.kind());
        &name[..name.floor_char_boundary(MAX_TENANT_BYTES)]
    }

    fn kind(&self) -> &str {
        if self.head.is_operation() { OPERATION } else { self.observed_xr().text(&["kind"]) }
    }

    /// A fatal result, with the desired state and the context as they came.
    pub fn fail(&self, message: String) -> RunFunctionResponse {
        RunFunctionResponse {
            desired: self.message().desired.clone(),
            results: vec![fatal(message)],
            ..self.empty_response()
        }
    }

    /// What every response has, before the desired state is added.
    pub(crate) fn empty_response(&self) -> RunFunctionResponse {
        let tag = self.message().meta.as_ref().map(|meta| meta.tag.clone()).unwrap_or_default();
        let ttl = Some(prost_types::Duration { seconds: TTL_SECONDS, nanos: 0 });
        RunFunctionResponse {
            meta: Some(ResponseMeta { tag, ttl }),
            context: self.message().context.clone(),
            ..Default::default()
        }
    }

    /// If not, Crossplane will fetch what is missing and call again, and this response does not count.
    pub(crate) fn has_all_required_by(&self, response: &RunFunctionResponse) -> bool {
        let (Some(wanted), given) = (&response.requirements, self.message()) else { return true };
        wanted.resources.keys().all(|key| given.required_resources.contains_key(key))
            && wanted.extra_resources.keys().all(|key| given.extra_resources.contains_key(key))
            && wanted.schemas.keys().all(|key| given.required_schemas.contains_key(key))
    }

    /// The data of the step's credential of this name.
    pub(crate) fn credential(&self, name: &str) -> Option<&BTreeMap<String, Bytes>> {
        let Source::CredentialData(secret) = self.message().credentials.get(name)?.source.as_ref()?;
        Some(&secret.data)
    }

    pub(crate) fn input(&self) -> Map<'_> {
        Map::trusted(self.message().input.as_deref().unwrap_or_default())
    }

    pub(crate) fn context(&self) -> Map<'_> {
        Map::trusted(self.message().context.as_deref().unwrap_or_default())
    }

    pub(crate) fn observed_xr(&self) -> Map<'_> {
        Map::trusted(self.head.xr())
    }

    /// It always has the observed XR's `apiVersion` and `kind`.
    pub(crate) fn desired_xr(&self) -> Map<'_> {
        let mut xr = Map::trusted(composite(&self.message().desired).map_or(&[], Resource::body));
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

//! The fields of `RunFunctionRequest` that lead to the tag and the observed XR. A decoder skips all others by their length.

use bytes::Bytes;
use prost::Message;

#[derive(Clone, Message)]
pub(super) struct Head {
    #[prost(message, optional, tag = "1")]
    meta: Option<Meta>,
    #[prost(message, optional, tag = "2")]
    observed: Option<State>,
}

#[derive(Clone, Message)]
struct Meta {
    #[prost(bytes = "bytes", tag = "1")]
    tag: Bytes,
}

#[derive(Clone, Message)]
struct State {
    #[prost(message, optional, tag = "1")]
    composite: Option<Resource>,
}

#[derive(Clone, Message)]
struct Resource {
    #[prost(bytes = "bytes", tag = "1")]
    resource: Bytes,
}

impl Head {
    pub fn tag(&self) -> &[u8] {
        self.meta.as_ref().map_or(&[], |meta| &meta.tag)
    }

    pub fn is_operation(&self) -> bool {
        self.observed.is_none()
    }

    /// The XR's `Struct`, which may be malformed.
    pub fn xr(&self) -> &[u8] {
        self.observed.as_ref().and_then(|state| state.composite.as_ref()).map_or(&[], |xr| &xr.resource)
    }
}

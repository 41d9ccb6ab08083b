//! The fields of `RunFunctionRequest` that lead to the observed XR. A decoder skips all others by their length.

use bytes::Bytes;
use prost::Message;

#[derive(Message)]
pub(super) struct Head {
    #[prost(message, optional, tag = "2")]
    observed: Option<State>,
}

#[derive(Message)]
struct State {
    #[prost(message, optional, tag = "1")]
    composite: Option<Resource>,
}

#[derive(Message)]
struct Resource {
    #[prost(bytes = "bytes", tag = "1")]
    resource: Bytes,
}

impl Head {
    pub fn is_operation(&self) -> bool {
        self.observed.is_none()
    }

    /// The XR's `Struct`, which may be malformed.
    pub fn xr(&self) -> &[u8] {
        self.observed.as_ref().and_then(|state| state.composite.as_ref()).map_or(&[], |xr| &xr.resource)
    }
}

//! Crossplane's messages, which are the same in `v1` and `v1beta1`.
//!
//! Each `google.protobuf.Struct` is left as its bytes, for [`crate::value`] to read when it is needed.

include!(concat!(env!("OUT_DIR"), "/apiextensions.r#fn.proto.v1.rs"));

/// The gRPC path of `RunFunction` in each version, the newest first.
pub const METHODS: [&str; 2] = [
    "/apiextensions.fn.proto.v1.FunctionRunnerService/RunFunction",
    "/apiextensions.fn.proto.v1beta1.FunctionRunnerService/RunFunction",
];

/// A `FileDescriptorSet` of both versions, with their true field types.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

impl Resource {
    /// The object's `Struct`, which is empty if it is absent.
    pub fn body(&self) -> &[u8] {
        self.resource.as_deref().unwrap_or_default()
    }

    /// For looking up a few fields, without the cost of checking them all. A malformed object reads as if it
    /// were cut short.
    pub fn object(&self) -> crate::value::Map<'_> {
        crate::value::Map::trusted(self.body())
    }
}

impl RunFunctionResponse {
    /// The message of the result that ends the pipeline, if there is one.
    pub fn fatal_message(&self) -> Option<&str> {
        let fatal = self.results.iter().find(|result| result.severity() == Severity::Fatal)?;
        Some(&fatal.message)
    }
}

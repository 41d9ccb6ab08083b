//! Crossplane's messages, and function-kcl's rules from request to response.
//!
//! A [`Request`] is checked, and with its [`Input`] becomes a [`Call`]. The call gives the program its
//! options, and turns what the program returns into the response. Nothing here runs KCL or does I/O.

mod annotations;
mod apply;
mod call;
mod decode;
mod documents;
mod field_path;
pub mod guard;
mod input;
mod notice;
mod observed;
mod options;
pub mod order;
pub mod proto;
pub mod readiness;
mod request;
mod secrets;
mod source_from;
pub mod value;

pub use call::{Answer, Call, Settings, run_failure};
pub use decode::closest;
pub use documents::FOCUS;
pub use input::{COMPATIBILITY_ANNOTATION, Input, Target};
pub use notice::Notice;
pub use options::AddInput;
pub use request::{CLAIM_NAMESPACE_LABEL, Identity, InvalidRequest, Request};
pub use secrets::Masker;
pub use source_from::{Lookup, SourceFrom, View};

//! What each tenant may run, read and compose.
//!
//! A [`PolicyFile`] holds the current [`Policy`], which finds the [`Entry`] for a call's [`Subject`].
//! The entry checks the request and the response, and returns [`Violation`]s. What a violation leads
//! to is the caller's decision. Nothing here runs KCL.

mod compose;
mod entry;
mod index;
mod kind;
mod limits;
mod objects;
mod pattern;
mod policy;
mod policy_file;
mod read;
mod sources;
mod subject;
mod syntax;
mod tenant_code;
mod violation;

pub use compose::composed;
pub use entry::Entry;
pub use kind::Kind;
pub use limits::Limits;
pub use objects::{Object, within};
pub use policy::{Mode, Policy};
pub use policy_file::PolicyFile;
pub use subject::Subject;
pub use violation::Violation;

//! function-kcl's rules, on documents that the tests build in place of a program's output.

mod compatibility;
mod documents;
mod guard;
mod input;
mod losses;
mod masking;
mod meta;
mod options;
mod order;
mod readiness;
mod request;
mod secret_scope;
mod support;
mod targets;
mod walker;

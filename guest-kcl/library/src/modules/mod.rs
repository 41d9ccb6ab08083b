//! The modules that a program imports, one file or directory each.

mod base32;
mod base64;
mod collection;
mod crypto;
mod datetime;
mod duration;
mod file;
mod json;
mod manifests;
mod math;
mod net;
mod regex;
mod runtime;
mod template;
mod units;
mod yaml;

pub(crate) use file::Overlay;
pub(crate) use regex::PatternCache;

use crate::{Builtin, Module};

/// A module hides a program's package of its name, unless the compiler's `SHADOWABLE_MODULES` lists it.
pub(crate) static MODULES: &[Module] = &[
    module("base32", base32::FUNCTIONS),
    module("base64", base64::FUNCTIONS),
    module("collection", collection::FUNCTIONS),
    module("crypto", crypto::FUNCTIONS),
    module("datetime", datetime::FUNCTIONS),
    module("duration", duration::FUNCTIONS),
    module("file", file::FUNCTIONS),
    module("json", json::FUNCTIONS),
    module("manifests", manifests::FUNCTIONS),
    module("math", math::FUNCTIONS),
    module("net", net::FUNCTIONS),
    module("regex", regex::FUNCTIONS),
    module("runtime", runtime::FUNCTIONS),
    module("template", template::FUNCTIONS),
    Module { members: units::MEMBERS, ..module("units", units::FUNCTIONS) },
    module("yaml", yaml::FUNCTIONS),
];

const fn module(name: &'static str, functions: &'static [Builtin]) -> Module {
    Module { name, functions, members: &[] }
}

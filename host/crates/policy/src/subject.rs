//! Who a call is for, and the `match` of an entry.

use std::fmt;

use fkw_crossplane::Request;
use serde::Deserialize;

use crate::Kind;
use crate::kind::{KindPattern, any_matches};
use crate::pattern::{NamespacePattern, is_namespace};
use crate::syntax::filled;

/// The facts about a call that its tenant cannot choose.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    /// The XR's. None for an Operation.
    pub(crate) kind: Option<Kind<'a>>,
    /// The XR's own, else its claim's. It is always a valid name, so it is safe in a pattern or a URL.
    pub namespace: Option<&'a str>,
    /// The XR itself lies in a namespace.
    pub(crate) is_namespaced: bool,
}

impl<'a> Subject<'a> {
    /// It reads only the observed XR, and is cheap on any request.
    pub fn of(request: &'a Request) -> Self {
        let xr = request.xr();
        Self {
            kind: (!request.is_operation()).then(|| Kind::new(xr.api_version, xr.kind)),
            namespace: request.namespace().filter(|name| is_namespace(name)),
            is_namespaced: !xr.namespace.is_empty(),
        }
    }
}

impl fmt::Display for Subject<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind, self.namespace) {
            (None, _) => formatter.write_str("an Operation"),
            (Some(kind), Some(name)) if self.is_namespaced => {
                write!(formatter, "{kind} in namespace {name:?}")
            }
            (Some(kind), Some(name)) => write!(formatter, "{kind}, claimed from namespace {name:?}"),
            (Some(kind), None) => write!(formatter, "{kind}, which has no namespace"),
        }
    }
}

/// Every condition that is given must hold.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Match {
    #[serde(deserialize_with = "filled")]
    pub namespaces: Option<Vec<NamespacePattern>>,
    #[serde(deserialize_with = "filled")]
    pub kinds: Option<Vec<KindPattern>>,
    /// Whether the XR itself has no namespace. A claim's XR has none, whatever its `claimRef` says.
    #[serde(deserialize_with = "filled")]
    cluster_scoped: Option<bool>,
    #[serde(deserialize_with = "filled")]
    operations: Option<bool>,
}

impl Match {
    /// An entry that can never apply would pass its tenants on to a later one.
    pub fn validate(&self) -> Result<(), &'static str> {
        if self.operations == Some(true) && self.is_about_xrs() {
            Err("an Operation has no XR, so `operations: true` must be the only condition")
        } else if self.namespaces.iter().flatten().any(NamespacePattern::uses_own) {
            Err("{namespace} has no meaning in `match`")
        } else if self.namespaces.as_ref().is_some_and(Vec::is_empty)
            || self.kinds.as_ref().is_some_and(Vec::is_empty)
        {
            Err("an empty list in `match` matches no call")
        } else {
            Ok(())
        }
    }

    pub fn holds_for(&self, subject: Subject<'_>) -> bool {
        let Some(kind) = subject.kind else { return self.operations != Some(false) && !self.is_about_xrs() };
        let has_namespace = |patterns: &Vec<NamespacePattern>| {
            subject.namespace.is_some_and(|name| patterns.iter().any(|pattern| pattern.matches(name, None)))
        };
        self.operations != Some(true)
            && self.cluster_scoped != Some(subject.is_namespaced)
            && self.kinds.as_ref().is_none_or(|patterns| any_matches(patterns, kind))
            && self.namespaces.as_ref().is_none_or(has_namespace)
    }

    fn is_about_xrs(&self) -> bool {
        self.namespaces.is_some() || self.kinds.is_some() || self.cluster_scoped.is_some()
    }
}

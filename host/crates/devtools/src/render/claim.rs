//! Turns a claim into the XR that Crossplane would make of it.

use serde_json::json;

use crate::edit::{set, slot};
use crate::manifest::Object;

/// These stay on the claim.
const CLAIM_FIELDS: [&str; 4] =
    ["compositeDeletePolicy", "publishConnectionDetailsTo", "resourceRef", "writeConnectionSecretToRef"];

/// Returns the XR if `claim` is a claim for this Composition's type.
///
/// The XRD says which kind that is. Without it the usual names count: `XApp` or `CompositeApp` for `App`,
/// and `App` for `AppClaim`.
pub fn to_xr(claim: &Object, composition: &Object, xrds: &[Object]) -> Option<Object> {
    let [api_version, kind] =
        ["apiVersion", "kind"].map(|it| composition.text(&["spec", "compositeTypeRef", it]));
    let is_claim = match xrds.iter().find(|xrd| xrd.text(&["spec", "names", "kind"]) == kind) {
        Some(xrd) => xrd.text(&["spec", "claimNames", "kind"]) == claim.kind(),
        None => {
            ["X", "Composite"].iter().any(|prefix| kind.strip_prefix(prefix) == Some(claim.kind()))
                || claim.kind().strip_suffix("Claim") == Some(kind)
        }
    };
    if !is_claim || claim.api_version() != api_version {
        return None;
    }
    let or = |text, default| if str::is_empty(text) { default } else { text };
    let (name, namespace) = (claim.metadata("name"), or(claim.metadata("namespace"), "default"));
    let mut xr = json!({"apiVersion": api_version, "kind": kind, "spec": claim.get(&["spec"])});
    for field in ["labels", "annotations"] {
        if let Some(copied) = claim.get(&["metadata", field]) {
            *slot(&mut xr, &["metadata", field]) = copied.clone();
        }
    }
    // A cluster adds a random suffix to the name, which the claim then records.
    let xr_name = or(claim.text(&["spec", "resourceRef", "name"]), name);
    set(&mut xr, &["metadata", "name"], xr_name);
    for (label, value) in [("claim-name", name), ("claim-namespace", namespace), ("composite", xr_name)] {
        set(&mut xr, &["metadata", "labels", &format!("crossplane.io/{label}")], value);
    }
    *slot(&mut xr, &["spec", "claimRef"]) =
        json!({"apiVersion": api_version, "kind": claim.kind(), "name": name, "namespace": namespace});
    CLAIM_FIELDS.iter().for_each(|field| set(&mut xr, &["spec", field], ""));
    Some(claim.with_fields(xr))
}

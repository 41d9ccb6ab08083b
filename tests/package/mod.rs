//! What `package/` and the Dockerfile promise. `tests/end_to_end` shows the rest, with Crossplane itself.

mod layout;
mod manifests;
mod schema;

use serde_json::Value as Json;

use crate::support::repository;

fn text(name: &str) -> String {
    std::fs::read_to_string(repository().join(name)).unwrap()
}

fn documents(yaml: &str) -> Vec<Json> {
    serde_saphyr::from_str_multiple(yaml).unwrap()
}

//! Holds the policy's published schema to what the server reads.

use std::collections::BTreeSet;
use std::fs;

use super::*;

/// Each map in the schema, by its path. `None` is a list's first item.
fn maps<'a>(schema: &'a Json, path: Vec<Option<&'a str>>, found: &mut Vec<(Vec<Option<&'a str>>, &'a Json)>) {
    if let Some(items) = schema.get("items") {
        maps(items, [&path[..], &[None]].concat(), found);
    }
    if let Some(fields) = schema["properties"].as_object() {
        fields
            .iter()
            .for_each(|(name, field)| maps(field, [&path[..], &[Some(name.as_str())]].concat(), found));
        found.push((path, schema));
    }
}

#[test]
fn the_schema_has_exactly_the_keys_that_the_server_knows() {
    let text = fs::read_to_string(repository().join("package/schema/policy.schema.json")).unwrap();
    let (schema, mut found): (Json, _) = (serde_json::from_str(&text).unwrap(), Vec::new());
    maps(&schema, Vec::new(), &mut found);
    assert_eq!(found.len(), 7);
    for (path, map) in found {
        let policy = path.iter().rfold(json!({"no-such-key": 1}), |inner, step| match step {
            Some(name) => json!({*name: inner}),
            None => json!([inner]),
        });
        let directory = directory(&[("policy.json", &policy.to_string())]);
        let finished = run(binary().current_dir(&directory).args(["--insecure", "--policy", "policy.json"]));
        let (_, listed) = finished.stderr.split_once(", expected ").unwrap_or_else(|| panic!("{finished:?}"));
        let listed: BTreeSet<_> = listed.split('`').skip(1).step_by(2).collect();
        assert_eq!(
            listed,
            map["properties"].as_object().unwrap().keys().map(String::as_str).collect(),
            "{path:?}"
        );
        assert_eq!(map["additionalProperties"], false);
    }
}

//! function-auto-ready and function-environment-configs, which run in the command's own process.

use super::*;

#[test]
fn auto_ready_is_known_by_its_package_its_input_or_its_name() {
    let observed = "kind: ConfigMap\napiVersion: v1\nmetadata: {name: a, annotations: {crossplane.io/composition-resource-name: out}}";
    let function = "{apiVersion: pkg.crossplane.io/v1, kind: Function, metadata: {name: packaged}, spec: {package: 'example.org:1/a/function-auto-ready:v1'}}";
    let input = json!({"apiVersion": "autoready.fn.crossplane.io/v1beta1", "kind": "Input"});
    for (name, input) in
        [("packaged", None), ("other", Some(input)), ("crossplane-contrib-function-auto-ready", None)]
    {
        let mut composition = composition(&[ECHO, ""]);
        composition["spec"]["pipeline"][1] =
            json!({"step": "ready", "functionRef": {"name": name}, "input": input});
        let files = [("observed.yaml", observed), ("functions.yaml", function)];
        for (flags, ready) in
            [(&["functions.yaml"][..], "False"), (&["functions.yaml", "-o", "observed.yaml"], "True")]
        {
            assert_eq!(
                documents(&render(&composition, &files, flags))[0]["status"]["conditions"][0]["status"],
                ready
            );
        }
    }
}

fn with_environment(spec: Json) -> Finished {
    let config = |name, rank, data| {
        let metadata = json!({"name": name, "labels": {"app": "app"}});
        json!({"apiVersion": "apiextensions.crossplane.io/v1beta1", "kind": "EnvironmentConfig", "metadata": metadata, "rank": rank, "data": data})
    };
    let items = [
        config("a", 10, json!({"net": {"zone": "a"}})),
        config("b", 9, json!({"net": {"zone": "b", "id": 1}})),
    ];
    let mut composition = composition(&["", ECHO]);
    composition["spec"]["pipeline"][0]["input"] =
        json!({"apiVersion": "environmentconfigs.fn.crossplane.io/v1beta1", "kind": "Input", "spec": spec});
    let required = json!({"kind": "List", "items": items}).to_string();
    render(composition, &[("required.yaml", &required)], &["-e", "required.yaml"])
}

fn selecting(mut selector: Json) -> Json {
    selector["matchLabels"] = json!([{"key": "app", "valueFromFieldPath": "metadata[name]"}]);
    json!({"type": "Selector", "selector": selector})
}

#[test]
fn environment_configs_are_selected_sorted_and_merged() {
    let finished = with_environment(json!({
        "defaultData": {"net": {"zone": "default", "size": 2}},
        "policy": {"resolution": "Optional"},
        "environmentConfigs": [
            selecting(json!({"mode": "Multiple", "sortByFieldPath": "rank"})),
            {"ref": {"name": "b"}, "toFieldPath": "other.b[1]"},
            {"ref": {"name": "absent"}},
        ],
    }));
    let expected = json!({
        "apiVersion": "internal.crossplane.io/v1alpha1",
        "kind": "Environment",
        "net": {"zone": "a", "id": 1, "size": 2},
        "other": {"b": [null, {"net": {"zone": "b", "id": 1}}]},
    });
    assert_eq!(params(&finished)["ctx"]["apiextensions.crossplane.io/environment"], expected);
}

#[test]
fn an_environment_that_cannot_be_made_is_an_error() {
    for (entry, cause) in [
        (json!({"ref": {"name": "absent"}}), "the EnvironmentConfig \"absent\""),
        (selecting(json!({})), "expected one EnvironmentConfig"),
        (selecting(json!({"mode": "Multiple", "minMatch": 3})), "expected at least 3"),
        (json!({"ref": {"name": "a"}, "toFeildPath": "a"}), "did you mean \"toFieldPath\"?"),
        (json!({"ref": {"name": "a"}, "toFieldPath": "[0]"}), "expected a path that starts with a field"),
        (json!({"type": "Selecter"}), "expected Reference or Selector"),
    ] {
        assert_contains(error(&with_environment(json!({"environmentConfigs": [entry]}))), cause);
    }
}

//! The manifests that install the package, against Kubernetes' own types.

use std::process::Command;

use k8s_openapi::api::admissionregistration::v1::{
    MutatingAdmissionPolicy, MutatingAdmissionPolicyBinding, ValidatingAdmissionPolicy,
    ValidatingAdmissionPolicyBinding,
};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::layout::image_setting;
use super::{documents, text};
use crate::support::*;

const REFERENCE: &str = "registry.example.org/team/function-kcl-wasm:v1.2.3";

/// The one object of this kind that an operator applies.
fn manifest(kind: &str) -> Json {
    let install = run(Command::new(repository().join("scripts/install-manifest")).arg(REFERENCE)).stdout;
    let all = [install, text("package/deploy/autoscaler.yaml")].map(|yaml| documents(&yaml)).concat();
    let [found] = all.into_iter().filter(|it| it["kind"] == kind).collect::<Vec<_>>().try_into().unwrap();
    found
}

fn deployment() -> Json {
    manifest("DeploymentRuntimeConfig")["spec"]["deploymentTemplate"].take()
}

/// A wrong type fails to be read, and an unknown field is lost on the way back.
#[track_caller]
fn assert_is<T: DeserializeOwned + Serialize>(object: Json) {
    let typed: T = serde_json::from_value(object.clone()).unwrap();
    assert_eq!(serde_json::to_value(typed).unwrap(), object);
}

#[test]
fn each_manifest_follows_its_schema() {
    assert_is::<NetworkPolicy>(manifest("NetworkPolicy"));
    assert_is::<PodDisruptionBudget>(manifest("PodDisruptionBudget"));
    assert_is::<HorizontalPodAutoscaler>(manifest("HorizontalPodAutoscaler"));
    assert_is::<MutatingAdmissionPolicy>(manifest("MutatingAdmissionPolicy"));
    assert_is::<MutatingAdmissionPolicyBinding>(manifest("MutatingAdmissionPolicyBinding"));
    assert_is::<CustomResourceDefinition>(documents(&text("package/schema/kclinput.crd.yaml")).remove(0));

    for pair in documents(&text("package/policy/admission.yaml")).chunks(2) {
        assert_is::<ValidatingAdmissionPolicy>(pair[0].clone());
        assert_is::<ValidatingAdmissionPolicyBinding>(pair[1].clone());
    }

    let mut deployment = deployment();
    deployment["apiVersion"] = "apps/v1".into();
    deployment["kind"] = "Deployment".into();
    assert_is::<Deployment>(deployment);
}

#[test]
fn the_function_names_the_package_and_the_runtime_config() {
    let config = &manifest("DeploymentRuntimeConfig")["metadata"]["name"];
    assert_eq!(
        manifest("Function")["spec"],
        json!({"package": REFERENCE, "runtimeConfigRef": {"name": config}})
    );
}

#[test]
fn the_pod_is_restricted_and_runs_as_the_images_user() {
    let pod = &deployment()["spec"]["template"]["spec"];
    let context = &pod["securityContext"];
    assert_eq!(image_setting("USER"), [format!("{}:{}", context["runAsUser"], context["runAsGroup"])]);
    assert_eq!(context["runAsNonRoot"], true);
    assert_eq!(context["seccompProfile"]["type"], "RuntimeDefault");
    assert_eq!(pod["automountServiceAccountToken"], false);

    let [container] = pod["containers"].as_array().unwrap().as_slice() else { panic!("not one container") };
    // Under any other name, Crossplane would add a container of its own.
    assert_eq!(container["name"], "package-runtime");
    assert_eq!(
        container["securityContext"],
        json!({"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}})
    );
    for needed in ["/readinessProbe", "/livenessProbe", "/resources/requests/cpu", "/resources/limits/memory"]
    {
        assert!(container.pointer(needed).is_some(), "the container lacks {needed}");
    }
}

#[test]
fn the_policies_select_the_pods_and_leave_one_serving() {
    let deployment = deployment();
    let pods = json!({"matchLabels": deployment["spec"]["template"]["metadata"]["labels"]});
    assert_eq!(manifest("NetworkPolicy")["spec"]["podSelector"], pods);
    assert_eq!(manifest("PodDisruptionBudget")["spec"], json!({"selector": pods, "maxUnavailable": 1}));
    assert_eq!(
        manifest("MutatingAdmissionPolicy")["spec"]["matchConstraints"]["objectSelector"]["matchLabels"],
        deployment["metadata"]["labels"]
    );
    assert!(deployment["spec"]["replicas"].as_u64() >= Some(2));
    assert!(manifest("HorizontalPodAutoscaler")["spec"]["minReplicas"].as_u64() >= Some(2));
}

//! The package's metadata, and the settings of its image.

use serde_json::json;

use super::{documents, text};
use crate::support::*;

/// The arguments of each such instruction in the Dockerfile's last stage.
pub fn image_setting(instruction: &str) -> Vec<String> {
    let dockerfile = text("Dockerfile");
    let (_, stage) = dockerfile.rsplit_once("\nFROM ").unwrap();
    stage.lines().filter_map(|line| Some(line.strip_prefix(instruction)?.trim().to_owned())).collect()
}

#[test]
fn the_package_is_one_function_that_every_crossplane_reads_and_no_crd() {
    let [function] = documents(&text("package/crossplane.yaml")).try_into().unwrap();
    assert_eq!(function["apiVersion"], "meta.pkg.crossplane.io/v1beta1");
    assert_eq!(function["kind"], "Function");
    assert_eq!(function["metadata"]["name"], env!("CARGO_PKG_NAME"));
    assert_eq!(function["spec"], json!({"capabilities": ["composition", "operation"]}));
}

/// The kubelet cannot tell that a named user is not root, and `crossplane render` replaces `CMD`.
#[test]
fn the_image_runs_the_binary_itself_as_a_numeric_user() {
    assert_eq!(image_setting("USER"), ["2000:2000"]);
    assert_eq!(image_setting("ENTRYPOINT"), [r#"["/function"]"#]);
    assert_eq!(image_setting("CMD"), [""; 0]);
}

#[test]
fn the_image_is_built_with_the_oldest_rust_that_is_promised() {
    assert_contains(&text("Dockerfile"), concat!("/rust:", env!("CARGO_PKG_RUST_VERSION"), "-"));
}

#[test]
fn the_install_pages_first_xr_renders() {
    let [_, composition] = documents(&text("package/hello/definition.yaml")).try_into().unwrap();
    let files = directory(&[("composition.yaml", &composition.to_string())]);
    let xr = repository().join("package/hello/greeting.yaml");
    let finished = run(binary().arg("render").arg(xr).arg(files.path().join("composition.yaml")));
    assert_eq!(documents(&finished.stdout)[1]["data"], json!({"message": "Hello, world!"}));
}

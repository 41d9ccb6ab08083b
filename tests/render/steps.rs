//! Steps that belong to other functions.

use std::net::SocketAddr;

use socket2::{Domain, Socket, Type};

use super::*;

/// Our server stands in for another function: it reads `spec.source`, whatever the input's kind.
fn with_other_step(source: &str) -> Json {
    let mut composition = composition(&[r#"items = [{kind = "First", metadata.name = "first"}]"#, source]);
    let other = &mut composition["spec"]["pipeline"][1];
    other["functionRef"]["name"] = "function-other".into();
    (other["input"]["apiVersion"], other["input"]["kind"]) = ("example.org/v1".into(), "Other".into());
    composition
}

fn functions(annotations: Json) -> String {
    let metadata = json!({"name": "function-other", "annotations": annotations});
    json!({"apiVersion": "pkg.crossplane.io/v1", "kind": "Function", "metadata": metadata}).to_string()
}

fn developed_at(target: &str) -> String {
    functions(json!({
        "render.crossplane.io/runtime": "Development",
        "render.crossplane.io/runtime-development-target": target,
    }))
}

#[tokio::test]
async fn another_step_runs_at_its_development_address() {
    let server = Server::start(&[]).await;
    let by_flags = format!(
        "--function-annotations=render.crossplane.io/runtime=Development,\
         render.crossplane.io/runtime-development-target={}",
        server.address
    );
    let file = developed_at(&format!("dns:///{}", server.address));
    for argument in ["functions.yaml", &by_flags] {
        let finished = render(with_other_step(ECHO), &[("functions.yaml", &file)], &[argument]);
        assert_eq!(params(&finished)["dcds"]["first"]["Resource"]["kind"], "First");
        assert_eq!(finished.stderr, "");
    }
    let finished = render(with_other_step("assert False"), &[("functions.yaml", &file)], &["functions.yaml"]);
    assert_contains(error(&finished), "in step \"step-1\"");
}

#[test]
fn a_step_that_cannot_run_is_an_error_unless_it_is_skipped() {
    let attempt = |flags| render(with_other_step(ECHO), &[("functions.yaml", &functions(json!({})))], flags);
    for flags in [&[][..], &["functions.yaml"]] {
        let finished = attempt(flags);
        assert_contains(error(&finished), "composition.yaml:1: step \"step-1\" cannot be run");
        assert_contains(error(&finished), "--skip-step step-1");
    }
    assert_eq!(documents(&attempt(&["--skip-step=step-1"])).len(), 2);
    assert_contains(error(&attempt(&["--skip-step=step-2"])), "the steps are step-0, step-1");
    assert_contains(error(&attempt(&["--skip-step=step-0", "--skip-step=step-1"])), "no step to run");
}

#[tokio::test]
async fn a_development_annotation_wins_over_a_built_in_function() {
    let server = Server::start(&[]).await;
    let mut function: Json = serde_json::from_str(&developed_at(&server.address)).unwrap();
    function["spec"]["package"] = "example.org/function-auto-ready:v0.7.0".into();
    let finished =
        render(with_other_step(ECHO), &[("functions.yaml", &function.to_string())], &["functions.yaml"]);
    assert_eq!(params(&finished)["oxr"]["kind"], "XApp");
}

#[test]
fn a_function_that_never_listens_is_waited_for_until_the_timeout() {
    // Bound, so that the port is ours, but not listening.
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
    let address = socket.local_addr().unwrap().as_socket().unwrap().to_string();
    let mut composition = with_other_step(ECHO);
    composition["spec"]["pipeline"].as_array_mut().unwrap().remove(0);
    let files = [("functions.yaml", &*developed_at(&address))];
    let finished = render(composition, &files, &["functions.yaml", "--timeout", "300ms"]);
    assert_eq!(
        error(&finished),
        format!(
            "Waiting for Function \"function-other\" to listen at {address}\n\
             error: composition.yaml:1: step \"step-1\": no answer within 300ms (--timeout)\n"
        )
    );
}

//! No call sees the machine, or anything of another call.

use serde_json::json;

use crate::support::{Call, Server, directory, fatal};

fn answering(setup: &str, expression: &str) -> Call {
    Call::new(&format!("{setup}\nitems = [{{kind = 'Out', metadata.name = 'out', data = {expression}}}]"))
}

#[tokio::test]
async fn what_a_program_writes_ends_with_its_call() {
    let server = Server::start(&[]).await;
    let setup = "import file\n_before = file.exists('note')\nfile.write('note', 'mine')";
    let call = answering(setup, "{before = _before, after = file.read('note')}");
    for _ in 0..3 {
        assert_eq!(server.client().value(&call).await, json!({"before": false, "after": "mine"}));
    }
}

#[tokio::test]
async fn the_machines_files_are_out_of_reach_whether_or_not_they_exist() {
    let machine = directory(&[("here.txt", "private")]);
    let server = Server::start(&["--unconfined"]).await;
    for action in ["read(PATH)", "write(PATH, 'changed')", "delete(PATH)"] {
        let mut messages = Vec::new();
        for name in ["here.txt", "gone.txt"] {
            let path = format!("{:?}", machine.path().join(name));
            let call = Call::new(&format!("import file\nx = file.{}", action.replace("PATH", &path)));
            messages.push(fatal(&server.client().run(&call).await).replace(name, "NAME"));
        }
        assert_eq!(messages[0], messages[1]);
    }
    assert_eq!(std::fs::read_to_string(machine.path().join("here.txt")).unwrap(), "private");
}

#[tokio::test]
async fn programs_that_share_names_share_nothing_else() {
    let server = Server::start(&[]).await;
    let mut calls = tokio::task::JoinSet::new();
    for n in 0..200 {
        let setup = format!("schema Shared:\n    field{0}: int = {0}\n_mine = Shared {{}}", n % 20);
        let call = answering(
            &setup,
            "{every = Shared.instances(), tenant = option('params').oxr.metadata.namespace}",
        );
        let (client, tenant) = (server.client(), format!("tenant-{}", n % 7));
        calls.spawn(async move {
            let expected = json!({"every": [{format!("field{}", n % 20): n % 20}], "tenant": tenant});
            assert_eq!(client.value(&call.tenant(&tenant)).await, expected);
        });
    }
    calls.join_all().await;
}

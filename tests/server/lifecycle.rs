use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::net::{TcpListener, TcpStream};
use tonic::transport::Endpoint;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::support::*;

#[tokio::test]
async fn sigterm_lets_a_call_in_progress_finish() {
    let mut server = Server::start(&["--max-cpu-time", "1s", "--drain-timeout", "1h"]).await;
    let (client, endless) = (server.client(), Call::new(ENDLESS));
    let health = HealthClient::new(client.channel.clone()).watch(HealthCheckRequest::default()).await;
    let mut health = health.unwrap().into_inner();
    assert_eq!(health.message().await.unwrap().unwrap().status(), ServingStatus::Serving);
    let _silent = TcpStream::connect(&server.address).await.unwrap();

    let (response, ()) = tokio::join!(client.run(&endless), async {
        server.await_metric("function_kcl_running_calls", 1).await;
        server.terminate();
        assert_eq!(health.message().await.unwrap().unwrap().status(), ServingStatus::NotServing);
        assert!(TcpStream::connect(&server.address).await.is_err());
    });
    assert_contains(fatal(&response), "--max-cpu-time");
    assert!(server.exit_status().await.success());
}

#[tokio::test]
async fn draining_ends_after_its_timeout() {
    let mut server = Server::start(&["--max-cpu-time", "1h", "--drain-timeout", "100ms"]).await;
    let (client, endless) = (server.client(), Call::new(ENDLESS));
    let (result, ()) = tokio::join!(client.try_run(&endless), async {
        server.await_metric("function_kcl_running_calls", 1).await;
        server.terminate();
    });
    assert!(result.is_err());
    assert!(server.exit_status().await.success());
    server.logged("stopping after --drain-timeout").await;
}

#[tokio::test]
async fn an_old_connection_is_replaced_and_its_call_is_answered() {
    let server = Server::start(&["--max-connection-age", "100ms", "--max-cpu-time", "300ms"]).await;
    // A relay, only to count connections.
    let relay = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = Endpoint::from_shared(format!("http://{}", relay.local_addr().unwrap())).unwrap();
    let connections = Arc::new(AtomicUsize::new(0));
    let (count, address) = (connections.clone(), server.address.clone());
    tokio::spawn(async move {
        while let Ok((mut near, _)) = relay.accept().await {
            count.fetch_add(1, Ordering::Relaxed);
            let mut far = TcpStream::connect(&address).await.unwrap();
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
        }
    });

    let client = Client::new(endpoint.connect_lazy());
    assert_contains(fatal(&client.run(&Call::new(ENDLESS)).await), "--max-cpu-time");
    // Unlike Crossplane's client, tonic's does not repeat a call that found its connection closing.
    eventually("a new connection", async || client.try_run(&Call::new("")).await.ok()).await;
    assert!(connections.load(Ordering::Relaxed) >= 2);
}

use fkw_crossplane::proto::METHODS;
use prost::Message;
use prost_types::FileDescriptorProto;
use tonic::Code;
use tonic::codegen::tokio_stream;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use tonic_reflection::pb::v1::ServerReflectionRequest;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;
use tonic_reflection::pb::v1::server_reflection_response::MessageResponse;

use crate::support::*;

#[tokio::test]
async fn health_is_served_for_the_whole_server_and_each_version() {
    let server = Server::start(&[]).await;
    let mut health = HealthClient::new(server.client().channel);
    for service in METHODS.map(|method| method.split('/').nth(1).unwrap()).into_iter().chain([""]) {
        let response = health.check(HealthCheckRequest { service: service.into() }).await.unwrap();
        assert_eq!(response.get_ref().status(), ServingStatus::Serving);
    }
}

#[tokio::test]
async fn reflection_gives_each_versions_true_types() {
    let server = Server::start(&[]).await;
    let mut reflection = ServerReflectionClient::new(server.client().channel);
    for package in ["apiextensions.fn.proto.v1", "apiextensions.fn.proto.v1beta1"] {
        let symbol = MessageRequest::FileContainingSymbol(format!("{package}.FunctionRunnerService"));
        let request = ServerReflectionRequest { message_request: Some(symbol), ..Default::default() };
        let mut answers =
            reflection.server_reflection_info(tokio_stream::once(request)).await.unwrap().into_inner();
        let answer = answers.message().await.unwrap().unwrap().message_response;
        let Some(MessageResponse::FileDescriptorResponse(files)) = answer else { panic!("{answer:?}") };

        let file = FileDescriptorProto::decode(&*files.file_descriptor_proto[0]).unwrap();
        let request =
            file.message_type.iter().find(|message| message.name() == "RunFunctionRequest").unwrap();
        let type_of = |name| request.field.iter().find(|field| field.name() == name).unwrap().type_name();
        assert_eq!(type_of("input"), ".google.protobuf.Struct");
        assert_eq!(type_of("observed"), format!(".{package}.State"));
    }
}

#[tokio::test]
async fn another_method_is_unimplemented() {
    let server = Server::start(&[]).await;
    let client =
        Client { method: "/apiextensions.fn.proto.v2.FunctionRunnerService/RunFunction", ..server.client() };
    assert_eq!(client.send(Vec::new()).await.unwrap_err().code(), Code::Unimplemented);
}

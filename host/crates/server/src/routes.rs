//! Which service answers which path.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;

use anyhow::Result;
use fkw_crossplane::proto::{DESCRIPTORS, METHODS};
use hyper::body::Incoming;
use hyper::{Request, Response};
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::Service;
use tonic::server::NamedService;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;
use tonic_reflection::server::Builder;

use crate::calls::{Calls, service_of};

type Answer = Pin<Box<dyn Future<Output = Result<Response<Body>, Infallible>> + Send>>;
type Handler = Box<dyn Fn(Request<Incoming>) -> Answer + Send + Sync>;

pub struct Routes {
    calls: Calls,
    /// Health and reflection, by the name of the service.
    others: [(&'static str, Handler); 3],
    health: HealthReporter,
}

impl Routes {
    pub async fn new(calls: Calls) -> Result<Self> {
        let (health, health_service) = tonic_health::server::health_reporter();
        for name in METHODS.map(service_of) {
            health.set_service_status(name, ServingStatus::Serving).await;
        }
        let reflection = || {
            Builder::configure()
                .register_encoded_file_descriptor_set(DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let others =
            [route(health_service), route(reflection().build_v1()?), route(reflection().build_v1alpha()?)];
        Ok(Self { calls, others, health })
    }

    pub async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Body>, Infallible> {
        let path = request.uri().path();
        if let Some(version) = METHODS.iter().position(|method| *method == path) {
            return Ok(self.calls.answer(version, request).await);
        }
        match self.others.iter().find(|(name, _)| *name == service_of(path)) {
            Some((_, handler)) => handler(request).await,
            None => Ok(Status::unimplemented("unknown service or method").into_http()),
        }
    }

    /// Tells those who watch the server's health, and ends their streams so that they hold up no drain.
    pub async fn stop_serving(&self) {
        let mut health = self.health.clone();
        for name in METHODS.map(service_of).into_iter().chain([""]) {
            health.set_service_status(name, ServingStatus::NotServing).await;
            health.clear_service_status(name).await;
        }
    }
}

fn route<S>(service: S) -> (&'static str, Handler)
where
    S: Service<Request<Incoming>, Response = Response<Body>, Error = Infallible, Future = Answer>,
    S: NamedService + Clone + Send + Sync + 'static,
{
    // The services that tonic generates are always ready.
    (S::NAME, Box::new(move |request| service.clone().call(request)))
}

//! The `grpc_server_*` series that function-kcl has, with the same labels.

use std::time::Instant;

use fkw_crossplane::proto::METHODS;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use tonic::Code;

use crate::calls::service_of;

const BUCKET_SECONDS: [f64; 14] =
    [0.00025, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0];

type Label = (&'static str, &'static str);

pub struct Counters {
    methods: [Method; METHODS.len()],
    handled: Family<[Label; 4], Counter>,
}

struct Method {
    labels: [Label; 3],
    started: Counter,
    received: Counter,
    sent: Counter,
    succeeded: Counter,
    seconds: Histogram,
}

impl Counters {
    pub fn new(registry: &mut Registry) -> Self {
        let mut counters = |name, help| {
            let family = Family::<[Label; 3], Counter>::default();
            registry.register(name, help, family.clone());
            family
        };
        let started = counters("started", "Calls started");
        let received = counters("msg_received", "Requests received");
        let sent = counters("msg_sent", "Responses sent");
        let handled = Family::<_, Counter>::default();
        registry.register("handled", "Calls ended, by gRPC status; a fatal result is OK", handled.clone());
        let seconds = Family::<_, _>::new_with_constructor(|| Histogram::new(BUCKET_SECONDS));
        registry.register("handling_seconds", "Time from a call's start to its end", seconds.clone());

        let methods = METHODS.map(|path| {
            let labels =
                [("grpc_method", "RunFunction"), ("grpc_service", service_of(path)), ("grpc_type", "unary")];
            Method {
                labels,
                started: started.get_or_create_owned(&labels),
                received: received.get_or_create_owned(&labels),
                sent: sent.get_or_create_owned(&labels),
                succeeded: handled.get_or_create_owned(&with_code(labels, Code::Ok)),
                seconds: seconds.get_or_create_owned(&labels),
            }
        });
        Self { methods, handled }
    }

    pub fn start(&self, version: usize) -> Tally<'_> {
        let method = &self.methods[version];
        method.started.inc();
        Tally { counters: self, method, start: Instant::now(), code: Code::Cancelled }
    }
}

/// Counts a call when it is dropped: as cancelled, unless it has finished.
pub struct Tally<'a> {
    counters: &'a Counters,
    method: &'a Method,
    start: Instant,
    code: Code,
}

impl Tally<'_> {
    pub fn received(&self) {
        self.method.received.inc();
    }

    pub fn finish(mut self, code: Code) {
        self.code = code;
    }
}

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        self.method.seconds.observe(self.start.elapsed().as_secs_f64());
        if self.code == Code::Ok {
            self.method.sent.inc();
            self.method.succeeded.inc();
        } else {
            self.counters.handled.get_or_create(&with_code(self.method.labels, self.code)).inc();
        }
    }
}

/// The codes that this server can give, as Go spells them.
fn with_code([method, service, kind]: [Label; 3], code: Code) -> [Label; 4] {
    let name = match code {
        Code::Ok => "OK",
        Code::Cancelled => "Canceled",
        Code::InvalidArgument => "InvalidArgument",
        Code::DeadlineExceeded => "DeadlineExceeded",
        Code::ResourceExhausted => "ResourceExhausted",
        Code::Unimplemented => "Unimplemented",
        _ => "Unknown",
    };
    [("grpc_code", name), method, service, kind]
}

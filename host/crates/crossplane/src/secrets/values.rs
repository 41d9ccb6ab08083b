//! Finds the secret values in a request.

use std::borrow::Cow;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use memchr::memmem::Finder;

use crate::Request;
use crate::input::REGISTRY_CREDENTIAL;
use crate::value::{MAX_DEPTH, Map, Value};

#[derive(Clone, Copy)]
pub(super) enum Secret<'a> {
    Plain(&'a [u8]),
    /// A value of a Secret's `data`. An earlier step may have forgotten to encode it.
    Base64(&'a str),
}

impl<'a> Secret<'a> {
    /// An upper bound for the length of `bytes`.
    pub fn size(self) -> usize {
        match self {
            Self::Plain(bytes) => bytes.len(),
            Self::Base64(text) => text.len(),
        }
    }

    pub fn bytes(self) -> Cow<'a, [u8]> {
        match self {
            Self::Plain(bytes) => bytes.into(),
            Self::Base64(text) => {
                // Kubernetes skips line breaks.
                let digits: Vec<u8> = text.bytes().filter(|byte| !b"\r\n".contains(byte)).collect();
                BASE64_STANDARD.decode(digits).map_or(text.as_bytes().into(), Cow::Owned)
            }
        }
    }
}

/// Calls `visit` with each secret value. Returns false if an object was too deep to search in full.
pub(super) fn for_each(request: &Request, visit: &mut dyn FnMut(Secret<'_>)) -> bool {
    let message = request.message();
    let mut search = Search { visit, is_complete: true };

    let states = message.observed.iter().chain(&message.desired);
    let composed = states.flat_map(|state| state.composite.iter().chain(state.resources.values()));
    let fetched = message.required_resources.values().chain(message.extra_resources.values());
    for resource in composed.chain(fetched.flat_map(|group| &group.items)) {
        resource.connection_details.values().for_each(|value| (search.visit)(Secret::Plain(value)));
        search.object(resource.body());
    }
    message.context.iter().chain(&message.input).for_each(|object| search.object(object));

    for name in message.credentials.keys() {
        for (key, value) in request.credential(name).into_iter().flatten() {
            // Errors about a source have to name its registry.
            if (name.as_str(), key.as_str()) != (REGISTRY_CREDENTIAL, "url") {
                (search.visit)(Secret::Plain(value));
            }
        }
    }
    (search.visit)(Secret::Plain(request.input().text(&["spec", "credentials", "password"]).as_bytes()));
    search.is_complete
}

/// Looks for Secrets at any depth, since objects such as provider-kubernetes' `Object` embed them.
struct Search<'v> {
    visit: &'v mut dyn FnMut(Secret<'_>),
    is_complete: bool,
}

impl Search<'_> {
    /// The bytes need not be well formed.
    fn object(&mut self, bytes: &[u8]) {
        static KIND: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("Secret"));
        if KIND.find(bytes).is_some() {
            self.value(Value::Map(Map::trusted(bytes)), false, MAX_DEPTH);
        }
    }

    /// `is_listed` is true for the items of a SecretList, which have no kind of their own.
    fn value(&mut self, value: Value<'_>, is_listed: bool, depth_left: usize) {
        match value {
            Value::List(_) | Value::Map(_) if depth_left == 0 => self.is_complete = false,
            Value::List(list) => list.for_each(|item| self.value(item, is_listed, depth_left - 1)),
            Value::Map(map) => {
                let kind = if is_listed { "Secret" } else { map.text(&["kind"]) };
                map.for_each(|key, value| match (kind, key, value) {
                    ("Secret", "data" | "stringData", Value::Map(data)) => self.data(data, key == "data"),
                    (.., value) => self.value(value, (kind, key) == ("SecretList", "items"), depth_left - 1),
                });
            }
            _ => {}
        }
    }

    fn data(&mut self, data: Map<'_>, is_base64: bool) {
        data.for_each(|_, value| match value {
            Value::String(text) if is_base64 => (self.visit)(Secret::Base64(text)),
            Value::String(text) => (self.visit)(Secret::Plain(text.as_bytes())),
            Value::Number(number) => (self.visit)(Secret::Plain(number.to_string().as_bytes())),
            _ => {}
        });
    }
}

//! What a program from the cluster is shown of its request, and how the rest gets back into the response.
//!
//! What a tenant's code may not see is left out of a copy of the request. No later step can leak it.

use std::sync::Arc;

use bytes::Bytes;
use fkw_program::{Credentials, File, Node, Tree};

use super::config_map::{ASKED, ConfigMap, KEY_PREFIX};
use super::{SourceFrom, is_name, text_at};
use crate::proto::{Resource, RunFunctionRequest, RunFunctionResponse};
use crate::value::{Map, Value};
use crate::{Call, Request, observed, order};

/// Marks the resources of a tenant's code, with the field that chose the code. A function is not told
/// which step made an observed resource.
const OWNER: &str = "krm.kcl.dev/tenant-code";

pub enum Lookup {
    /// The call as the program sees it.
    Found(Box<Call>, Box<View>),
    /// This response asks Crossplane for the program.
    Ask(Box<RunFunctionResponse>),
}

#[derive(Debug)]
pub struct View {
    /// The program's package.
    pub files: Tree,
    /// `spec.dependencies`, which may hold a login, and so is not in the call of a tenant's code.
    pub dependencies: String,
    /// The request as it came.
    whole: Arc<Request>,
    /// As it came, less what the requirements loop added.
    context: Option<Bytes>,
    config_map: Option<ConfigMap>,
    tenants_field: Option<String>,
}

impl SourceFrom {
    /// The error is the text of a fatal result.
    pub fn look_up(&self, call: Call) -> Result<Lookup, String> {
        let failure = |cause: String| format!("cannot get the source: spec.sourceFrom: {cause}");
        let request = call.request();
        let (place, files, config_map) = match self.locate(request).map_err(failure)? {
            Location::Code(place, code) => {
                let file = Node::File(File::new(code.to_owned()));
                (place.to_owned(), Tree::new([("prog.k".to_owned(), file)]), None)
            }
            Location::ConfigMap(config_map) => match config_map.files(request).map_err(failure)? {
                Some(files) => (config_map.place(), files, Some(config_map)),
                None => return Ok(Lookup::Ask(Box::new(config_map.ask(request)))),
            },
        };
        let (whole, mut input, mut settings) = call.into_parts();
        let mut message = without_source(&whole);
        let (context, dependencies) = (message.context.clone(), input.dependencies.clone());
        input.source = place;
        let tenants_field = self.tenants_field().map(str::to_owned);
        if let Some(field) = &tenants_field {
            keep_only_tenants(&mut message, field);
            (input.credentials, input.dependencies) = (Credentials::default(), String::new());
            settings = Arc::default();
        }
        let call = Call::from_parts(Arc::new(whole.with_message(message)), input, settings);
        let view = View { files, dependencies, whole, context, config_map, tenants_field };
        Ok(Lookup::Found(Box::new(call), Box::new(view)))
    }

    fn locate<'a>(&'a self, request: &'a Request) -> Result<Location<'a>, String> {
        let (namespace, name) = match self {
            Self::Field(path) => return Ok(Location::Code(path, text_at(&request.observed_xr(), path)?)),
            Self::ConfigMap { namespace, name } => (namespace.as_str(), name.as_str()),
            Self::NameField(path) => {
                let name = text_at(&request.observed_xr(), path)?;
                if !is_name(name) {
                    return Err(format!("the XR's {path} is not the name of a ConfigMap"));
                }
                let namespace = request.namespace().filter(|namespace| is_name(namespace));
                (namespace.ok_or("nameField needs an XR that has a namespace or a claim")?, name)
            }
        };
        let label = match self.tenants_field() {
            Some(path) => format!("the ConfigMap that the XR's {path} names"),
            None => format!("the ConfigMap {namespace}/{name}"),
        };
        Ok(Location::ConfigMap(ConfigMap { label, namespace: namespace.to_owned(), name: name.to_owned() }))
    }
}

enum Location<'a> {
    /// A field's path, and its text.
    Code(&'a str, &'a str),
    ConfigMap(ConfigMap),
}

impl View {
    /// For a tenant's code, the request as it came.
    pub fn hidden_from_tenant(&self) -> Option<&Request> {
        self.tenants_field.as_ref().map(|_| &*self.whole)
    }

    /// A resource that exists as the tenant's, and that an earlier step now composes as its own.
    pub fn taken_over(&self) -> Option<&str> {
        let (field, message) = (self.tenants_field.as_ref()?, self.whole.message());
        let existing = observed::resources(&message.observed);
        let was_tenants = |name: &String| existing.get(name).is_some_and(|it| is_marked(it, field));
        let mut earlier = observed::resources(&message.desired).iter();
        earlier.find(|(name, it)| was_tenants(name) && !is_marked(it, field)).map(|(name, _)| name.as_str())
    }

    /// Adds what the program was not shown. An earlier step's resource wins over a tenant's of its name.
    pub fn restore(&self, response: &mut RunFunctionResponse) {
        if let Some(field) = &self.tenants_field {
            let resources = &mut response.desired.get_or_insert_default().resources;
            resources.values_mut().for_each(|resource| mark(resource, field));
            resources.extend(observed::resources(&self.whole.message().desired).clone());
            response.context.clone_from(&self.context);
            // The program was not shown what earlier steps still wait for.
            if order::withheld_earlier(&self.whole).next().is_some() {
                response.conditions.retain(|condition| condition.r#type != order::CONDITION);
            }
        }
        if let Some(config_map) = &self.config_map {
            config_map.require(response);
        }
    }
}

fn without_source(request: &Request) -> RunFunctionRequest {
    let mut message = request.message().clone();
    message.required_resources.retain(|key, _| !key.starts_with(KEY_PREFIX));
    let mut context = request.context();
    if context.get(ASKED).is_some() {
        context.set(ASKED, None);
        message.context = Some(context.encode());
    }
    message
}

fn keep_only_tenants(message: &mut RunFunctionRequest, field: &str) {
    (message.context, message.input) = (None, None);
    message.credentials.clear();
    let earlier =
        message.desired.as_mut().map(|state| std::mem::take(&mut state.resources)).unwrap_or_default();
    if let Some(observed) = &mut message.observed {
        observed.resources.retain(|name, it| !earlier.contains_key(name) && is_marked(it, field));
    }
}

fn is_marked(resource: &Resource, field: &str) -> bool {
    resource.object().text(&["metadata", "annotations", OWNER]) == field
}

fn mark(resource: &mut Resource, field: &str) {
    fn inner<'a>(map: &Map<'a>, key: &str) -> Map<'a> {
        if let Some(Value::Map(inner)) = map.get(key) { inner } else { Map::default() }
    }
    let mut body = Map::trusted(resource.body());
    let mut metadata = inner(&body, "metadata");
    let mut annotations = inner(&metadata, "annotations");
    annotations.set(OWNER, Some(Value::String(field)));
    metadata.set("annotations", Some(Value::Map(annotations)));
    body.set("metadata", Some(Value::Map(metadata)));
    resource.resource = Some(body.encode());
}

//! What `option(name)` is for the names that function-kcl defines, as a `Value` of `wit/value.proto`.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use fkw_program::Config;

use crate::Call;
use crate::annotations::ready_name;
use crate::proto::{Resource, Resources, Schema, State};
use crate::request::composite;
use crate::value::{Map, Value, Writer};

/// A `Struct` up to this size is copied into the option, which costs less than asking the host for it.
const MAX_INLINED_BYTES: usize = 512;

/// Registers bytes, and returns the index by which the guest can read them on demand.
pub type AddInput<'a> = &'a mut dyn FnMut(Bytes) -> u32;

pub(crate) fn encode(call: &Call, name: &str, inline: bool, add_input: AddInput<'_>) -> Option<Bytes> {
    let mut options = Options { call, inline, add_input };
    let variables = &call.settings().variables;
    Some(match name {
        "params" => Writer::collect(|writer| options.params(writer)),
        "resource_list" => Writer::collect(|writer| options.resource_list(writer)),
        "items" => Writer::collect(empty_list),
        "env" => Writer::collect(|writer| {
            writer.map(|writer| variables.iter().for_each(|(name, text)| writer.text_entry(name, text)));
        }),
        "PATH" => Writer::collect(|writer| writer.string(variables.get("PATH").map_or("", String::as_str))),
        _ => return None,
    })
}

struct Options<'a> {
    call: &'a Call,
    inline: bool,
    add_input: AddInput<'a>,
}

impl Options<'_> {
    fn params(&mut self, writer: &mut Writer) {
        let request = self.call.request();
        let message = request.message();
        let observed_xr = composite(&message.observed).and_then(|xr| xr.resource.as_ref());
        writer.map(|writer| {
            // The built-in keys come later, and so replace custom ones of the same name.
            writer.entries_of(&Map::trusted(&self.call.input().params));
            // Those that function-kcl lacks appear only on request, so that its programs see no change.
            if !self.call.input().step_credentials.is_empty() {
                writer.entry("credentials", |writer| self.credentials(writer));
            }
            writer.entry("ctx", |writer| self.refer(writer, message.context.as_ref()));
            writer.entry("dcds", |writer| self.composed(writer, &message.desired, readiness));
            writer.entry("dxr", |writer| self.refer(writer, Some(&request.desired_xr().encode())));
            writer.entry("extraResources", |writer| self.fetched(writer, &message.extra_resources));
            writer.entry("ocds", |writer| self.composed(writer, &message.observed, connection_details));
            writer.entry("oxr", |writer| self.refer(writer, observed_xr));
            writer.entry("requiredResources", |writer| self.fetched(writer, &message.required_resources));
            if !message.required_schemas.is_empty() {
                writer.entry("requiredSchemas", |writer| self.schemas(writer, &message.required_schemas));
            }
        });
    }

    fn credentials(&self, writer: &mut Writer) {
        writer.map(|writer| {
            for name in &self.call.input().step_credentials {
                if let Some(data) = self.call.request().credential(name) {
                    writer.entry(name, |writer| secrets(writer, data));
                }
            }
        });
    }

    fn schemas(&mut self, writer: &mut Writer, schemas: &BTreeMap<String, Schema>) {
        writer.map(|writer| {
            for (key, schema) in schemas {
                writer.entry(key, |writer| self.refer(writer, schema.openapi_v3.as_ref()));
            }
        });
    }

    fn composed(&mut self, writer: &mut Writer, state: &Option<State>, more: fn(&mut Writer, &Resource)) {
        let resources = Writer::collect(|writer| {
            for (name, resource) in state.iter().flat_map(|state| &state.resources) {
                writer.entry(name, |writer| self.wrapper(writer, resource, more));
            }
        });
        self.refer(writer, Some(&resources));
    }

    fn fetched(&mut self, writer: &mut Writer, groups: &BTreeMap<String, Resources>) {
        let groups = Writer::collect(|writer| {
            for (key, group) in groups {
                writer.entry(key, |writer| {
                    writer.list(&group.items, |writer, resource| self.wrapper(writer, resource, |_, _| ()));
                });
            }
        });
        self.refer(writer, Some(&groups));
    }

    fn wrapper(&mut self, writer: &mut Writer, resource: &Resource, more: fn(&mut Writer, &Resource)) {
        record(writer, self.inline, |writer| {
            writer.entry("Resource", |writer| self.refer(writer, resource.resource.as_ref()));
            more(writer, resource);
        });
    }

    fn refer(&mut self, writer: &mut Writer, map: Option<&Bytes>) {
        match map {
            Some(map) if map.len() > MAX_INLINED_BYTES => {
                writer.map_input((self.add_input)(map.clone()), map.len() as u32);
            }
            _ => writer.encoded_map(map.map_or(&[], |map| map)),
        }
    }

    fn resource_list(&mut self, writer: &mut Writer) {
        let (inline, input) = (self.inline, self.call.input());
        record(writer, inline, |writer| {
            writer.text_entry("apiVersion", "config.kubernetes.io/v1");
            writer.text_entry("kind", "ResourceList");
            writer.entry("items", empty_list);
            writer.entry("functionConfig", |writer| {
                record(writer, inline, |writer| {
                    writer.text_entry("kind", "KCLRun");
                    writer.text_entry("apiVersion", "krm.kcl.dev/v1alpha1");
                    writer.entry("metadata", |writer| {
                        record(writer, inline, |writer| writer.entries_of(&Map::trusted(&input.metadata)));
                    });
                    writer.entry("spec", |writer| record(writer, inline, |writer| self.spec(writer)));
                });
            });
        });
    }

    fn spec(&mut self, writer: &mut Writer) {
        let (inline, input, settings) = (self.inline, self.call.input(), self.call.settings());
        let source = if input.source.is_empty() { &settings.default_source } else { &input.source };
        writer.text_entry("source", source);
        writer.entry("config", |writer| record(writer, inline, |writer| config(writer, &input.config)));
        // Always blank: a program has no use for the login that fetched it.
        writer.entry("credentials", |writer| {
            record(writer, inline, |writer| {
                writer.text_entry("username", "");
                writer.text_entry("password", "");
            });
        });
        if !settings.dependencies.is_empty() {
            writer.text_entry("dependencies", &format!("{}\n{}", settings.dependencies, input.dependencies));
        } else if !input.dependencies.is_empty() {
            writer.text_entry("dependencies", &input.dependencies);
        }
        writer.entry("params", |writer| self.params(writer));
        if !input.resources.is_empty() {
            writer.entry("resources", |writer| {
                writer.list(&input.resources, |writer, base| {
                    record(writer, inline, |writer| {
                        writer.text_entry("name", &base.name);
                        writer.entries_of(&Map::trusted(&base.holder));
                    });
                });
            });
        }
        writer.text_entry("target", input.target.name());
    }
}

/// A map that function-kcl makes from a Go struct. Only an inline program sees its fields unsorted.
fn record(writer: &mut Writer, inline: bool, entries: impl FnOnce(&mut Writer)) {
    if inline { writer.ordered_map(entries) } else { writer.map(entries) }
}

fn empty_list(writer: &mut Writer) {
    writer.value(&Value::List(Vec::new().into()));
}

fn readiness(writer: &mut Writer, resource: &Resource) {
    writer.text_entry("Ready", ready_name(resource.ready()));
}

fn connection_details(writer: &mut Writer, resource: &Resource) {
    writer.entry("ConnectionDetails", |writer| secrets(writer, &resource.connection_details));
}

/// In base64, as a Secret's `data` is.
fn secrets(writer: &mut Writer, data: &BTreeMap<String, Bytes>) {
    writer.map(|writer| {
        data.iter().for_each(|(key, secret)| writer.text_entry(key, &BASE64_STANDARD.encode(secret)));
    });
}

/// The fields that are neither empty nor false.
fn config(writer: &mut Writer, config: &Config) {
    let lists = [
        ("arguments", &config.arguments),
        ("settings", &config.settings),
        ("overrides", &config.overrides),
        ("pathSelectors", &config.path_selectors),
    ];
    for (name, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
        writer.entry(name, |writer| writer.list(list, |writer, text| writer.string(text)));
    }
    let switches = [
        ("vendor", config.vendor),
        ("sortKeys", config.switches.sort_keys),
        ("showHidden", config.switches.show_hidden),
        ("disableNone", config.switches.disable_none),
        ("debug", config.debug),
        ("strictRangeCheck", config.switches.strict_range_check),
    ];
    for (name, _) in switches.into_iter().filter(|(_, on)| *on) {
        writer.entry(name, |writer| writer.value(&Value::Bool(true)));
    }
}

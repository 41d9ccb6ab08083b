//! Writes one kind's OpenAPI schema as KCL schemas.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::names;
use crate::definition::Definition;

const META_IMPORT: &str = "import k8s.apimachinery.pkg.apis.meta.v1\n";

pub fn generate(definition: &Definition) -> String {
    let mut writer = Writer::default();
    let mut body = String::new();
    for (field, value) in [("apiVersion", definition.api_version()), ("kind", definition.kind.clone())] {
        body += &format!("    {field}: {value:?} = {value:?}\n");
    }
    body += "    metadata?: v1.ObjectMeta\n";
    body += &writer.attributes(
        &definition.schema,
        &names::prefix(definition),
        &["apiVersion", "kind", "metadata"],
    );
    format!("{META_IMPORT}\nschema {}:\n{body}{}", definition.kind, writer.nested)
}

#[derive(Default)]
struct Writer {
    nested: String,
    taken: BTreeSet<String>,
}

impl Writer {
    fn attributes(&mut self, schema: &Json, prefix: &str, except: &[&str]) -> String {
        let mut text = String::new();
        let properties = schema["properties"].as_object().into_iter().flatten();
        for (field, property) in properties.filter(|(field, _)| !except.contains(&field.as_str())) {
            let kcl_type = self.type_of(property, format!("{prefix}{}", names::type_name(field)));
            // The official models have no default for a nested schema. The API server fills it in.
            let default = property.get("default").filter(|it| !it.is_null());
            let written = default.filter(|_| !has_properties(property));
            let is_listed = schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == field));
            let mark = if is_listed && default == written { "" } else { "?" };
            let written = written.map(|default| format!(" = {}", literal(default))).unwrap_or_default();
            text += &format!("    {}{mark}: {kcl_type}{written}\n", names::attribute(field));
        }
        if schema["x-kubernetes-preserve-unknown-fields"] == true || schema.is_null() {
            text += "    [...str]: any\n";
        }
        text
    }

    /// `name` is used if the type needs a schema of its own.
    fn type_of(&mut self, schema: &Json, name: String) -> String {
        let choices =
            schema["enum"].as_array().into_iter().flatten().filter(|it| it.is_string() || it.is_u64());
        let choices: Vec<_> = choices.map(literal).collect();
        match schema["type"].as_str().unwrap_or_default() {
            _ if schema["x-kubernetes-int-or-string"] == true => "int | str".into(),
            _ if schema["enum"]
                .as_array()
                .is_some_and(|all| !all.is_empty() && all.len() == choices.len()) =>
            {
                choices.join(" | ")
            }
            "string" => "str".into(),
            "integer" => "int".into(),
            "number" => "float".into(),
            "boolean" => "bool".into(),
            "array" if schema["items"]["type"] == "string" => "[str]".into(),
            "array" => format!("[{}]", self.type_of(&schema["items"], name + "Items0")),
            _ if has_properties(schema) => self.nest(schema, name),
            "object" if schema["additionalProperties"].is_object() => {
                format!("{{str:{}}}", self.type_of(&schema["additionalProperties"], name + "Anon"))
            }
            _ => "any".into(),
        }
    }

    fn nest(&mut self, schema: &Json, mut name: String) -> String {
        // The paths `a.b` and `aB` would get the same name.
        while !self.taken.insert(name.clone()) {
            name.push('0');
        }
        let body = self.attributes(schema, &name, &[]);
        self.nested += &format!("\nschema {name}:\n{body}");
        name
    }
}

fn has_properties(schema: &Json) -> bool {
    schema["properties"].as_object().is_some_and(|properties| !properties.is_empty())
}

pub fn literal(value: &Json) -> String {
    match value {
        Json::Null => "None".into(),
        Json::Bool(flag) => if *flag { "True" } else { "False" }.into(),
        Json::Number(number) => number.to_string(),
        Json::String(_) => value.to_string().replace("${", "\\${"),
        Json::Array(items) => format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", ")),
        Json::Object(fields) => {
            let entries = fields
                .iter()
                .map(|(key, value)| format!("{}: {}", literal(&key.as_str().into()), literal(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
    }
}

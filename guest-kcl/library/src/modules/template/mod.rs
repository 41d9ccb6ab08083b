//! `import template`: Handlebars.

mod depth;

use handlebars::{
    Context, Handlebars, Helper, HelperResult, Output, RenderContext, RenderErrorReason, Template,
};
use kcl_diagnostic::{Diagnostic, Result};
use kcl_encoding::Options;
use kcl_value::{Dict, Value};
use serde_json::Value as Json;

use crate::define::builtins;

const NAME: &str = "template";

builtins! {
    static FUNCTIONS with call;

    fn execute(template: &str, data: Option<&Dict>) -> "str" {
        execute(template, data.cloned().unwrap_or_default())?
    }
    fn html_escape(data: &str) -> "str" { handlebars::html_escape(data) }
}

fn execute(text: &str, data: Dict) -> Result<String> {
    let data = to_json(&Options::default().apply(&Value::Dict(data))?);
    depth::check_text(text)?;
    let mut template = Template::compile_with_name(text, NAME.into()).map_err(|error| {
        let place = error.pos().map(|(line, column)| format!(" at {line}:{column}")).unwrap_or_default();
        Diagnostic::evaluation(format!("invalid template{place}: {}", error.reason()))
    })?;
    let mut registry = Handlebars::new();
    registry.register_helper("raw", Box::new(raw));
    let counter = depth::Counter::install(&mut registry, &mut template)?;
    registry.register_template(NAME, template);
    registry.render_with_context(NAME, &data.into()).map_err(|error| {
        counter.check().err().unwrap_or_else(|| {
            let position = error.line_no.zip(error.column_no);
            let place = position.map(|(line, column)| format!(" at {line}:{column}")).unwrap_or_default();
            Diagnostic::evaluation(format!("cannot render the template{place}: {}", error.reason()))
        })
    })
}

/// `{{raw x}}` writes a string unescaped, and anything else as JSON.
fn raw(
    helper: &Helper,
    _: &Handlebars,
    _: &Context,
    _: &mut RenderContext,
    out: &mut dyn Output,
) -> HelperResult {
    match helper.param(0).ok_or(RenderErrorReason::ParamNotFoundForIndex("raw", 0))?.value() {
        Json::String(text) => Ok(out.write(text)?),
        other => Ok(out.write(&other.to_string())?),
    }
}

/// `Options::apply` has already bounded the value's depth.
fn to_json(value: &Value) -> Json {
    match value {
        Value::Undefined | Value::None | Value::Function(_) => Json::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Int(int) => (*int).into(),
        Value::Float(float) => (*float).into(),
        Value::Quantity(quantity) => quantity.to_float().into(),
        Value::Str(text) => (&**text).into(),
        Value::List(list) => list.borrow().iter().map(to_json).collect(),
        Value::Dict(dict) => {
            // Sorted here, since another crate's choice of features can make the map keep its order.
            let mut entries: Vec<_> = dict.iter().collect();
            entries.sort_unstable_by(|left, right| left.key.text().cmp(right.key.text()));
            entries.iter().map(|entry| (&*entry.key, to_json(&entry.value))).collect()
        }
    }
}

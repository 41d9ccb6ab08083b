//! Bounds how deep a template nests, which Handlebars itself does not.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use handlebars::template::{Template, TemplateElement};
use handlebars::{Context, Handlebars, Helper, Output, RenderContext, RenderErrorReason};
use kcl_diagnostic::{Diagnostic, MAX_NESTING, Result};

/// Names that no template can spell, since `]` would end them.
const ENTER: &str = "]enter";
const LEAVE: &str = "]leave";

fn check(depth: usize) -> Result<()> {
    if depth > MAX_NESTING {
        return Err(Diagnostic::limit(format!(
            "a template's nesting depth is over the limit of {MAX_NESTING}"
        )));
    }
    Ok(())
}

/// Bounds the parser's recursion, by counting open blocks and open brackets within each tag.
pub(super) fn check_text(text: &str) -> Result<()> {
    let mut blocks = 0usize;
    for tag in text.split("{{").skip(1) {
        let tag =
            tag.split_once("}}").map_or(tag, |(tag, _)| tag).trim_start_matches(['~', ' ', '\t', '\r', '\n']);
        blocks =
            (blocks + usize::from(tag.starts_with('#'))).saturating_sub(usize::from(tag.starts_with('/')));
        let mut brackets = 0usize;
        for byte in tag.bytes() {
            brackets = (brackets + usize::from(b"([{".contains(&byte)))
                .saturating_sub(usize::from(b")]}".contains(&byte)));
            check(blocks + brackets)?;
        }
    }
    Ok(())
}

/// How many blocks and partials are being rendered, one inside the other.
#[derive(Clone, Default)]
pub(super) struct Counter(Arc<AtomicUsize>);

impl Counter {
    /// Puts calls of two helpers, which count and write nothing, around each block and partial.
    pub fn install(registry: &mut Handlebars<'_>, template: &mut Template) -> Result<Counter> {
        let counter = Counter::default();
        for (name, step) in [(ENTER, 1), (LEAVE, usize::MAX)] {
            let counter = counter.clone();
            let helper =
                move |_: &Helper, _: &Handlebars, _: &Context, _: &mut RenderContext, _: &mut dyn Output| {
                    counter.0.fetch_add(step, Relaxed);
                    counter.check().map_err(|error| RenderErrorReason::Other(error.to_string()).into())
                };
            registry.register_helper(name, Box::new(helper));
        }
        surround(template, 0)?;
        Ok(counter)
    }

    pub fn check(&self) -> Result<()> {
        check(self.0.load(Relaxed))
    }
}

fn surround(template: &mut Template, depth: usize) -> Result<()> {
    check(depth)?;
    let mut places = std::mem::take(&mut template.mapping).into_iter();
    for mut element in std::mem::take(&mut template.elements) {
        let (bodies, nests) = match &mut element {
            TemplateElement::HelperBlock(block) => ([block.template.as_mut(), block.inverse.as_mut()], true),
            TemplateElement::PartialExpression(partial) | TemplateElement::PartialBlock(partial) => {
                ([partial.template.as_mut(), None], true)
            }
            TemplateElement::DecoratorBlock(decorator) => ([decorator.template.as_mut(), None], false),
            _ => ([None, None], false),
        };
        bodies.into_iter().flatten().try_for_each(|body| surround(body, depth + 1))?;
        let place = places.next();
        for element in
            [nests.then(|| call(ENTER)), Some(element), nests.then(|| call(LEAVE))].into_iter().flatten()
        {
            template.elements.push(element);
            template.mapping.extend(place.clone());
        }
    }
    Ok(())
}

fn call(helper: &str) -> TemplateElement {
    use handlebars::template::{HelperTemplate, Parameter};
    TemplateElement::Expression(Box::new(HelperTemplate {
        name: Parameter::Name(helper.into()),
        params: Vec::new(),
        hash: Default::default(),
        block_param: None,
        template: None,
        inverse: None,
        block: false,
        chain: false,
    }))
}

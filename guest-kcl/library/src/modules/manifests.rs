//! `import manifests`.

use kcl_encoding::Options;
use kcl_value::{Dict, List, Value};

use crate::Stream;
use crate::define::builtins;

builtins! {
    static FUNCTIONS with call;

    fn yaml_stream(values: &List as "any", opts: Option<&Dict>) -> "any" {
        let setting = |name| opts.and_then(|opts| opts.borrow().get_str(name).cloned());
        let is_on = |name| setting(name).is_some_and(|value| value.is_truthy());
        let options = Options {
            sort_keys: is_on("sort_keys"),
            ignore_private: is_on("ignore_private"),
            ignore_none: is_on("ignore_none"),
            ..Options::default()
        };
        let documents = values.iter().map(|value| options.apply(&value)).collect::<Result<_, _>>()?;
        let separator = setting("sep").unwrap_or("---".into()).as_str().unwrap_or_default().to_owned();
        call.session().stream.replace(Some(Stream { documents, separator }));
        Value::Undefined
    }
}

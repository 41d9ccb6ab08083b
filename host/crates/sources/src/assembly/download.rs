//! The files of a remote source that is no KCL package, such as a provider's CRDs.

use std::sync::Arc;

use fkw_fetch::{Error, Reference, Result};
use fkw_program::Tree;

use super::{Assembly, Context};
use crate::Credentials;
use crate::store::Wanted;

pub(crate) async fn download(context: &Context, wanted: Arc<Wanted>, source: &str) -> Result<(String, Tree)> {
    let reference = if source.starts_with("http") {
        Reference::http(source, &[".yaml", ".yml", ".json"])?
    } else {
        let reference = Reference::from_source(source, &context.settings)?;
        reference.ok_or_else(|| Error::invalid("expected oci://, https:// or git::https://"))?
    };
    let (name, credentials) = (reference.remote.to_string(), Credentials::default());
    let fetched = Assembly::new(context, wanted, &credentials).fetch(&reference, true).await;
    let (loaded, _) = fetched.map_err(|error| error.about(&name))?;
    Ok((name, loaded.tree.clone()))
}

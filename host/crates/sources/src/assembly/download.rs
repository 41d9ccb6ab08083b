//! The files of a remote source that is no KCL package, such as a provider's CRDs.

use std::sync::Arc;

use fkw_fetch::{Reference, Result};
use fkw_program::{Credentials, Tree};

use super::{Assembly, Context};
use crate::store::CallTrees;

pub(crate) async fn download(
    context: &Context,
    wanted: Arc<CallTrees>,
    reference: &Reference,
) -> Result<Tree> {
    let credentials = Credentials::default();
    let fetched = Assembly::new(context, wanted, &credentials).fetch(reference, true).await;
    let (loaded, _) = fetched.map_err(|error| error.about(&reference.remote))?;
    Ok(loaded.tree.clone())
}

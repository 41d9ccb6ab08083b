//! Fetches and mounts remote packages, under the operator's rules and the tenant's.

use fkw_fetch::{Error, ErrorKind, FetchRequest, MAX_SUBMODULES, Reference, Result};
use fkw_program::path;

use super::{Assembly, Context};
use crate::Scope;
use crate::store::{CachedTree, Origin};

impl Assembly<'_> {
    /// `is_source` tells the request's own source from a dependency. The caller checks that it is pinned.
    pub(super) async fn fetch(&self, reference: &Reference, is_source: bool) -> Result<CachedTree> {
        let Context { settings, policy, .. } = self.context;
        policy.check(&reference.remote)?;
        let scope = if reference.is_operators { Scope::default() } else { self.scope };
        let redirects = scope.prefixes_for(&reference.remote)?;
        let (keys, operator_logins) = (scope.keys_for(&reference.remote)?, scope.has_operator_logins());
        let logins = reference.logins_for(self.credentials, is_source, &settings.fetch, policy);
        let logins = if operator_logins { logins } else { logins.without_operators() };
        let insecure = self.insecure && !(reference.is_operators && reference.remote.may_be_signed());
        let request = FetchRequest {
            remote: reference.remote.clone(),
            logins,
            insecure,
            operator_logins,
            keys,
            redirects,
        };
        self.load(Origin::Remote(Box::new(request))).await.map_err(|error| match error.kind() {
            ErrorKind::Refused if !operator_logins => error
                .with_kind(ErrorKind::Forbidden("sources.operatorLogins"))
                .with_note("the operator's logins are not used for this tenant"),
            _ => error,
        })
    }

    /// Mounts what `reference` fetched, with its git submodules. Returns the directory that it names.
    pub(super) async fn mount_fetched(
        &mut self,
        tree: CachedTree,
        reference: &Reference,
        is_source: bool,
    ) -> Result<String> {
        let (top, root) = (tree.0.mount.clone(), path::join(&tree.0.mount, &tree.0.metadata.root));
        if self.fetched.contains(&top) && self.inputs.contains(&tree.1) {
            return Ok(root);
        }
        self.fetched.push(top.clone());
        let mut waiting = vec![(top, tree, reference.clone())];
        while let Some((directory, tree, parent)) = waiting.pop() {
            let loaded = tree.0.clone();
            // The rest of a version is for asking the origin about it.
            let digest = loaded.version.split(' ').next().unwrap_or_default().to_owned();
            self.count_text(directory.len())?;
            self.mount(&directory, tree, fkw_program::Origin { name: loaded.mount.clone(), digest })?;
            for submodule in &loaded.metadata.submodules {
                let Some(inner) = submodule.reference(&parent) else { continue };
                self.submodules += 1;
                if self.submodules > MAX_SUBMODULES {
                    return Err(Error::limit(format!("there are more than {MAX_SUBMODULES} git submodules")));
                }
                let tree =
                    self.fetch(&inner, is_source && inner.remote.is_same_origin(&reference.remote)).await;
                let tree = tree.map_err(|error| {
                    error.about(format_args!("git submodule {} ({})", submodule.path, inner.remote))
                })?;
                waiting.push((path::join(&directory, &submodule.path), tree, inner));
            }
        }
        Ok(root)
    }

    /// Fails if a path that is written in the fetched directory `base` leads out of what was fetched.
    /// An absolute one may still name a local package.
    pub(super) fn check_stays_inside(&self, base: &str, written: &str) -> Result<()> {
        let target = path::join(base, written);
        let mut holders = self.fetched.iter().filter(|top| path::beneath(top, base).is_some()).peekable();
        if holders.peek().is_none()
            || holders.any(|top| path::beneath(top, &target).is_some())
            || written.starts_with('/') && self.roots.cover(&target)
        {
            return Ok(());
        }
        Err(Error::invalid(format!("the path {written} leaves the fetched package")))
    }
}

//! Gets a ConfigMap through Crossplane's requirements loop, so that the function needs no service account.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use fkw_program::{File, Node, Tree};

use crate::Request;
use crate::decode::{Fields, Mistake};
use crate::proto::resource_selector::Match;
use crate::proto::{ResourceSelector, RunFunctionResponse};
use crate::value::{Map, Value};

/// Starts the requirement's key. The rest is the ConfigMap's name, so that one which Crossplane remembers
/// from an earlier reconcile is never taken for another.
pub(super) const KEY_PREFIX: &str = "krm.kcl.dev/source/";
/// In the context of the response that asks, which Crossplane sends back with its answer.
pub(super) const ASKED: &str = "krm.kcl.dev/source-requested";
const MAX_FILES: usize = 10_000;

#[derive(Debug)]
pub(super) struct ConfigMap {
    pub namespace: String,
    pub name: String,
    /// What messages call it. They never quote a name that a tenant chose: it would be masked if it
    /// were a secret of the step, and so confirm a guess.
    pub label: String,
}

impl ConfigMap {
    /// As a policy and the audit log write it.
    pub fn place(&self) -> String {
        format!("configmap://{}/{}", self.namespace, self.name)
    }

    fn key(&self) -> String {
        format!("{KEY_PREFIX}{}/{}", self.namespace, self.name)
    }

    /// Every response has to ask again, since Crossplane calls until two in a row ask for the same.
    pub fn require(&self, response: &mut RunFunctionResponse) {
        let selector = ResourceSelector {
            api_version: "v1".to_owned(),
            kind: "ConfigMap".to_owned(),
            namespace: Some(self.namespace.clone()),
            r#match: Some(Match::MatchName(self.name.clone())),
        };
        response.requirements.get_or_insert_default().resources.insert(self.key(), selector);
    }

    /// The first round. Its requirements are new, so Crossplane calls again and applies nothing of it.
    pub fn ask(&self, request: &Request) -> RunFunctionResponse {
        let (key, mut context) = (self.key(), request.context());
        context.set(ASKED, Some(Value::String(&key)));
        let (desired, context) = (request.message().desired.clone(), Some(context.encode()));
        let mut response = RunFunctionResponse { desired, context, ..request.empty_response() };
        self.require(&mut response);
        response
    }

    /// None if it has yet to be asked for. To ask twice would end the loop with nothing composed, and
    /// so delete everything.
    pub fn files(&self, request: &Request) -> Result<Option<Tree>, String> {
        let (key, label) = (self.key(), &self.label);
        let Some(found) = request.message().required_resources.get(&key) else {
            // Crossplane 1.14 has no loop, and would apply the first round.
            if request.is_v1beta1() || request.context().text(&[ASKED]) == key {
                return Err(format!("Crossplane did not fetch {label}; that takes Crossplane 2.0 or later"));
            }
            return Ok(None);
        };
        let mut objects = found.items.iter().filter_map(|item| Map::parse(item.body()).ok());
        let object = objects.find(|object| self.is(object));
        let object = object.ok_or_else(|| format!("{label} does not exist"))?;
        tree(object).map(Some).map_err(|mistake| format!("{label}: {mistake}"))
    }

    fn is(&self, object: &Map<'_>) -> bool {
        let paths: [&[&str]; 4] =
            [&["apiVersion"], &["kind"], &["metadata", "namespace"], &["metadata", "name"]];
        paths.map(|path| object.text(path)) == ["v1", "ConfigMap", &self.namespace, &self.name]
    }
}

fn tree(object: Map<'_>) -> Result<Tree, Mistake> {
    let mut fields = Fields::from(object);
    let texts: BTreeMap<String, &str> = fields.take("data")?;
    let binaries: BTreeMap<String, &str> = fields.take("binaryData")?;
    if texts.len() + binaries.len() > MAX_FILES {
        return Err(Mistake::new(format!("it has more than {MAX_FILES} files")));
    }
    let texts = texts.into_iter().map(|(name, text)| (name, Ok(text.as_bytes().to_vec())));
    let binaries = binaries.into_iter().map(|(name, text)| (name, BASE64_STANDARD.decode(text)));
    let files = texts.chain(binaries).map(|(name, bytes)| match bytes {
        _ if matches!(&*name, "" | "." | "..") || name.contains('/') => {
            Err(Mistake::new(format!("{name:?} is not a file's name")))
        }
        Ok(bytes) => Ok((name, Node::File(File::new(bytes)))),
        Err(_) => Err(Mistake::new("the value is not base64").under_key(&name).under_key("binaryData")),
    });
    Ok(Tree::new(files.collect::<Result<Vec<_>, _>>()?))
}

//! Compiles a graph's units, each after those that it imports.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use fkw_program::{Digest, Hasher};
use fkw_sandbox::{Failure, Inputs, InstanceInputs, wit};
use fkw_scheduler::{Slot, checkpoint};

use super::graph::{Edge, Graph, Node};
use super::session::Session;
use crate::cache::Cached;
use crate::render::Draft;

/// An artifact, or the reason why the same inputs will never give one.
pub(super) struct Compiled(Result<Bytes, Draft>);

impl Cached for Compiled {
    fn size(&self) -> usize {
        self.0.as_ref().map_or_else(Draft::size, Bytes::len)
    }
}

pub(super) struct Artifact {
    key: Digest,
    pub bytes: Bytes,
    pub entry: Arc<Compiled>,
}

/// By the index of their node.
pub(super) type Artifacts = HashMap<usize, Artifact>;

pub(super) async fn compile_all(session: &mut Session<'_>, graph: &Graph) -> Result<Artifacts, Failure> {
    let mut artifacts = Artifacts::new();
    for &index in &graph.order {
        checkpoint().await;
        let node = &graph.nodes[index];
        let key = key(node, &artifacts);
        let entry = match session.linker.cache.get(key) {
            Some(entry) => entry,
            None => compile(session, graph, node, key, &artifacts).await?,
        };
        let bytes = match &entry.0 {
            Ok(bytes) => bytes.clone(),
            Err(draft) => return Err(session.reject(draft, &node.files).await),
        };
        session.reserve(bytes.len()).await?;
        artifacts.insert(index, Artifact { key, bytes, entry });
    }
    Ok(artifacts)
}

/// Covers all that the compiling instance can see, so no tenant can make what another will load.
/// Each import's key covers that unit's name and its own imports in turn.
fn key(node: &Node, artifacts: &Artifacts) -> Digest {
    let mut hasher = Hasher::new("artifact");
    hasher.field(&*node.name).digest(node.source.digest);
    for edge in &node.edges {
        match edge {
            Edge::Referenced(index) => hasher.number(1).digest(artifacts[index].key),
            Edge::Unused | Edge::Dangling => hasher.number(0),
        };
    }
    hasher.finish()
}

async fn compile(
    session: &mut Session<'_>,
    graph: &Graph,
    node: &Node,
    key: Digest,
    artifacts: &Artifacts,
) -> Result<Arc<Compiled>, Failure> {
    let mut inputs = Inputs::default();
    let source = node.source.clone().offer(&mut inputs);
    let mut reach = Reach::default();
    let imports = node.edges.iter().map(|&edge| reach.add(edge)).collect();
    let (mut dependencies, mut pins) = (Vec::new(), Vec::new());
    while let Some(&index) = reach.nodes.get(dependencies.len()) {
        checkpoint().await;
        let (dependency, artifact) = (&graph.nodes[index], &artifacts[&index]);
        dependency.edges.iter().for_each(|&edge| _ = reach.add(edge));
        let name = dependency.name.to_string();
        dependencies.push(wit::Unit { name, artifact: inputs.add(artifact.bytes.clone()).into() });
        pins.push(artifact.entry.clone());
    }
    let compilation = wit::Compilation { name: node.name.to_string(), source, imports, dependencies };

    let (linker, meter) = (session.linker, session.meter.clone());
    let (sandbox, count) = (linker.sandbox.clone(), linker.compilations.clone());
    let make = || async move {
        count.fetch_add(1, Ordering::Relaxed);
        // The work may outlive the call that began it, so it has a lease of its own. Each waiter has a slot.
        let _pins = pins;
        let attempt = |lease| {
            sandbox
                .compile(&compilation, InstanceInputs { inputs: inputs.clone(), meter: meter.clone(), lease })
        };
        let answer = sandbox.budget.run(Slot::None, attempt).await?;
        Ok(Compiled(answer.map(|artifact| artifact.into_boxed_slice().into()).map_err(Draft::from)))
    };
    linker.cache.get_or_make(key, make).await
}

/// The units that one refers to, directly or not, in an order that its key alone decides.
#[derive(Default)]
struct Reach {
    nodes: Vec<usize>,
    positions: HashMap<usize, u32>,
}

impl Reach {
    fn add(&mut self, edge: Edge) -> Option<u32> {
        let Edge::Referenced(index) = edge else { return None };
        let next = u32::try_from(self.nodes.len()).ok()?;
        Some(*self.positions.entry(index).or_insert_with(|| {
            self.nodes.push(index);
            next
        }))
    }
}

//! From a program's files to its compiled units, in the order in which they run.
//!
//! The cache has three kinds of entry. A unit's imports are kept by its text, and its artifact by
//! its name, text and imported artifacts, so a changed composition compiles only itself. A whole
//! program is kept by its digest, so a warm call makes one lookup.

mod compile;
mod graph;
mod lambdas;
mod resolve;
mod scan;
mod session;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use fkw_program::Compatibility;
use fkw_program::{Hasher, Program};
use fkw_sandbox::{Failure, Meter, Sandbox, SourceFile, Unit};
use fkw_scheduler::Lease;

use self::compile::Compiled;
use self::graph::Graph;
use self::session::Session;
use crate::Statistics;
use crate::cache::{Cache, Cached};

pub(crate) struct Linker {
    sandbox: Arc<Sandbox>,
    cache: Arc<Cache>,
    max_program_size: usize,
    max_error_size: usize,
    hits: AtomicU64,
    misses: AtomicU64,
    compilations: Arc<AtomicU64>,
}

/// A program that is ready to run. It holds none of the source's text.
pub(crate) struct Linked {
    pub units: Arc<[Unit]>,
    /// Keeps the artifacts in the cache, for other programs to find, as long as this one is there.
    _artifacts: Vec<Arc<Compiled>>,
    pub artifact_size: usize,
}

impl Cached for Linked {
    fn size(&self) -> usize {
        let file = |file: &SourceFile| size_of::<SourceFile>() + file.path.len();
        let unit =
            |unit: &Unit| size_of::<Unit>() + unit.name.len() + unit.files.iter().map(file).sum::<usize>();
        self.units.iter().map(unit).sum()
    }
}

impl Linker {
    pub fn new(sandbox: Arc<Sandbox>) -> Self {
        let limits = &sandbox.limits;
        Self {
            cache: Cache::new(limits.artifact_cache_size()),
            max_program_size: limits.max_program_size(),
            max_error_size: limits.max_error_size,
            hits: AtomicU64::new(0),
            misses: AtomicU64::new(0),
            compilations: Arc::default(),
            sandbox,
        }
    }

    pub async fn link(
        &self,
        lease: &Lease,
        program: &Program,
        compatibility: Compatibility,
        meter: &Arc<Meter>,
    ) -> Result<Arc<Linked>, Failure> {
        let key = Hasher::new("linked").digest(program.link_digest()).number(compatibility as usize).finish();
        if let Some(linked) = self.cache.get(key) {
            self.hits.fetch_add(1, Ordering::Relaxed);
            return Ok(linked);
        }
        self.misses.fetch_add(1, Ordering::Relaxed);
        // Boxed, so that a warm call does not carry the state of a cold one.
        let linked = Box::pin(link(Session::new(self, lease, program, compatibility, meter))).await?;
        self.cache.insert(key, linked)
    }

    /// Frees the cache entries that were kept only because a call was using them.
    pub fn trim(&self) {
        self.cache.trim();
    }

    pub fn statistics(&self) -> Statistics {
        Statistics {
            cache_hits: self.hits.load(Ordering::Relaxed),
            cache_misses: self.misses.load(Ordering::Relaxed),
            compilations: self.compilations.load(Ordering::Relaxed),
            ..self.cache.statistics()
        }
    }
}

async fn link(mut session: Session<'_>) -> Result<Linked, Failure> {
    let mut graph = Graph::build(&mut session).await?;
    let artifacts = compile::compile_all(&mut session, &graph).await?;
    let units = graph.order.iter().map(|index| {
        let node = &mut graph.nodes[*index];
        node.files.shrink_to_fit();
        let files = std::mem::take(&mut node.files);
        Unit { name: node.name.clone(), files, artifact: artifacts[index].bytes.clone() }
    });
    Ok(Linked {
        units: units.collect(),
        artifact_size: artifacts.values().map(|artifact| artifact.bytes.len()).sum(),
        _artifacts: artifacts.into_values().map(|artifact| artifact.entry).collect(),
    })
}

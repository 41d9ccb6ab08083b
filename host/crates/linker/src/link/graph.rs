//! Follows imports from the entry files to every unit that they reach.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use fkw_program::{Entry, File, path};
use fkw_sandbox::{Failure, Inputs, InstanceInputs, MAIN, SourceFile};
use fkw_scheduler::{Slot, checkpoint};

use super::resolve::{self, Package, Target, Unresolved};
use super::scan::{Import, Scan, Source};
use super::session::Session;
use crate::cache::Cached;
use crate::render::Draft;

/// What a unit and a file cost the host while linking, besides their names.
const NODE_OVERHEAD: usize = 512;
const FILE_OVERHEAD: usize = 96;

pub(super) struct Node {
    pub name: Arc<str>,
    pub files: Vec<SourceFile>,
    pub source: Source,
    package_name: Option<Arc<str>>,
    scan: Arc<Scan>,
    /// One for each import that has been followed.
    pub edges: Vec<Edge>,
    /// It is the entry files, or some unit refers to it, even one that does not run itself.
    pub runs: bool,
    finished: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Edge {
    Referenced(usize),
    /// The import is not referenced, or the standard library serves it.
    Unused,
    /// It is referenced, but its dependency lacks it. That is an error once the importer is to run.
    Dangling,
}

pub(super) struct Graph {
    pub nodes: Vec<Node>,
    /// The units that run, each after all that it imports, whether it refers to them or not.
    pub order: Vec<usize>,
    /// A file that two names reach is two units, and runs twice.
    known: HashMap<(String, String), usize>,
    names: HashSet<Arc<str>>,
}

impl Node {
    fn imports(&self) -> &[Import] {
        self.scan.0.as_deref().unwrap_or_default()
    }

    fn resolve(&self, session: &Session<'_>, import: &Import) -> Result<Target, Unresolved> {
        // An override's imports stand in the first file.
        let file = self.files.get(import.place.file as usize).or(self.files.first());
        let file = file.ok_or(Unresolved::AboveRoot)?;
        let package = Package { root: file.root.clone(), name: self.package_name.clone() };
        resolve::resolve(session.program, &file.path, &package, import)
    }

    async fn reject(&self, session: &Session<'_>, import: &Import, why: &Unresolved) -> Failure {
        let (message, advice) = why.explain(session.program, import);
        let mut failure =
            session.reject(&Draft::compile_error(message, import.place, advice), &self.files).await;
        if let (Failure::Diagnostic(diagnostic), Unresolved::NotFound { .. }) = (&mut failure, why) {
            diagnostic.missing_package = Some(import.first_segment().to_owned());
        }
        failure
    }
}

impl Graph {
    /// Depth first, in the order of the statements, on a stack of its own: the tenant decides the depth.
    pub async fn build(session: &mut Session<'_>) -> Result<Self, Failure> {
        let mut graph =
            Self { nodes: Vec::new(), order: Vec::new(), known: HashMap::new(), names: HashSet::new() };
        let mut trail = vec![graph.add_entries(session).await?];
        while let Some(&current) = trail.last() {
            checkpoint().await;
            let node = &mut graph.nodes[current];
            if node.edges.len() == node.imports().len() {
                node.finished = true;
                graph.order.extend(trail.pop());
            } else {
                let edge = graph.follow(session, current, &mut trail).await?;
                graph.nodes[current].edges.push(edge);
            }
        }
        graph.order.retain(|&index| graph.nodes[index].runs);
        graph.refuse_dangling(session).await?;
        Ok(graph)
    }

    /// Follows a unit's next import. A unit that is new goes on the trail.
    async fn follow(
        &mut self,
        session: &mut Session<'_>,
        from: usize,
        trail: &mut Vec<usize>,
    ) -> Result<Edge, Failure> {
        let node = &self.nodes[from];
        let import = &node.imports()[node.edges.len()];
        let referenced = import.referenced;
        let target = match node.resolve(session, import) {
            Ok(target) => target,
            Err(Unresolved::NotFound { .. }) if import.optional => return Ok(Edge::Unused),
            Err(Unresolved::NotInDependency { .. }) => {
                return Ok(if referenced { Edge::Dangling } else { Edge::Unused });
            }
            Err(why) => return Err(node.reject(session, import, &why).await),
        };
        let key = (target.name.clone(), target.path.clone());
        let index = match self.known.get(&key) {
            Some(&index) if self.nodes[index].finished => index,
            Some(&index) => return Err(session.reject(&self.cycle(trail, index, import), &node.files).await),
            None => {
                let index = self.add_target(session, target).await?;
                self.known.insert(key, index);
                trail.push(index);
                index
            }
        };
        self.nodes[index].runs |= referenced;
        Ok(if referenced { Edge::Referenced(index) } else { Edge::Unused })
    }

    fn cycle(&self, trail: &[usize], start: usize, import: &Import) -> Draft {
        let cycle = trail.iter().skip_while(|&&index| index != start).chain([&start]);
        let names: Vec<&str> = cycle.map(|&index| &*self.nodes[index].name).collect();
        let advice = "an import counts even if nothing uses it".to_owned();
        Draft::compile_error(format!("circular import: {}", names.join(" -> ")), import.place, Some(advice))
    }

    async fn refuse_dangling(&self, session: &Session<'_>) -> Result<(), Failure> {
        for node in self.order.iter().map(|&index| &self.nodes[index]) {
            for (edge, import) in node.edges.iter().zip(node.imports()) {
                if let Edge::Dangling = edge
                    && let Err(why) = node.resolve(session, import)
                {
                    return Err(node.reject(session, import, &why).await);
                }
            }
        }
        Ok(())
    }

    async fn add_entries(&mut self, session: &mut Session<'_>) -> Result<usize, Failure> {
        let program = session.program;
        let mut seen = HashSet::new();
        let mut files = Vec::new();
        for entry in program.layout().entries.iter().filter(|entry| seen.insert(*entry)) {
            let root = program.layout().root_of(entry);
            let file = find(session, entry.clone(), Arc::from(root)).await?;
            files.push(
                file.ok_or_else(|| Failure::unreadable(program.display_path(entry), "it is not a file"))?,
            );
        }
        let index = self.add(session, MAIN, None, files, program.options().overrides.clone()).await?;
        self.nodes[index].runs = true;
        Ok(index)
    }

    async fn add_target(&mut self, session: &mut Session<'_>, target: Target) -> Result<usize, Failure> {
        let Target { name, path, package } = target;
        let mut files = Vec::new();
        if let Entry::Directory(names) = session.program.layout().files.find(&path) {
            for name in names.iter().filter(|name| resolve::is_package_file(name)) {
                files.extend(find(session, path::join(&path, name), package.root.clone()).await?);
            }
        } else {
            files.extend(find(session, path, package.root).await?);
        }
        self.add(session, &name, package.name, files, Vec::new()).await
    }

    async fn add(
        &mut self,
        session: &mut Session<'_>,
        name: &str,
        package_name: Option<Arc<str>>,
        files: Vec<(SourceFile, File)>,
        overrides: Vec<String>,
    ) -> Result<usize, Failure> {
        let (files, found): (Vec<_>, Vec<_>) = files.into_iter().unzip();
        let source = Source::new(found, overrides, session.compatibility);
        let scan = scan(session, &source).await?;
        let edges = match &scan.0 {
            Ok(imports) => Vec::with_capacity(imports.len()),
            Err(draft) => return Err(session.reject(draft, &files).await),
        };
        let node_size = NODE_OVERHEAD + 4 * name.len() + edges.capacity() * size_of::<Edge>();
        session.reserve(node_size + scan.size()).await?;

        // Entry files with different roots can each import their own `lib`.
        let index = self.nodes.len();
        let name: Arc<str> =
            if self.names.contains(name) { format!("{name}#{index}").into() } else { name.into() };
        self.names.insert(name.clone());
        self.nodes.push(Node {
            name,
            files,
            source,
            package_name,
            scan,
            edges,
            runs: false,
            finished: false,
        });
        Ok(index)
    }
}

async fn find(
    session: &mut Session<'_>,
    path: String,
    root: Arc<str>,
) -> Result<Option<(SourceFile, File)>, Failure> {
    checkpoint().await;
    session.reserve(FILE_OVERHEAD + path.len()).await?;
    match session.program.layout().files.find(&path) {
        Entry::File(file) => Ok(Some((SourceFile { path: path.into(), root }, file))),
        Entry::Unreadable(cause) => Err(Failure::unreadable(session.program.display_path(&path), &cause)),
        Entry::Directory(_) | Entry::Missing | Entry::Outside => Ok(None),
    }
}

async fn scan(session: &Session<'_>, source: &Source) -> Result<Arc<Scan>, Failure> {
    let linker = session.linker;
    let make = || {
        let mut inputs = Inputs::default();
        let source = source.clone().offer(&mut inputs);
        let (sandbox, meter) = (linker.sandbox.clone(), session.meter.clone());
        async move {
            let attempt = |lease| {
                sandbox.scan(&source, InstanceInputs { inputs: inputs.clone(), meter: meter.clone(), lease })
            };
            // Each call that waits for this scan has a slot already.
            Ok(Scan(match sandbox.budget.run(Slot::None, attempt).await? {
                Ok(requests) => Ok(requests.into_iter().map(Import::try_from).collect::<Result<_, _>>()?),
                Err(diagnostic) => Err(Draft::from(diagnostic)),
            }))
        }
    };
    linker.cache.get_or_make(source.digest, make).await
}

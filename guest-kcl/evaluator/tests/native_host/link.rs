//! Finds and compiles the units of a program.

use std::rc::Rc;

use kcl_diagnostic::{Diagnostic, Result};
use kcl_evaluator::{Compilation, ImportRequest, Input, Inputs, Location, Source};

use super::{Command, NativeHost};

struct Linker<'a> {
    host: &'a Rc<NativeHost>,
    command: &'a Command,
    compiled: Vec<(String, Input)>,
    locations: Vec<Vec<Location>>,
    /// The units whose imports are being followed.
    open: Vec<String>,
}

/// Returns the units in the order in which they run.
pub fn link(host: &Rc<NativeHost>, command: &Command) -> Result<Vec<(String, Input)>> {
    let mut linker = Linker { host, command, compiled: Vec::new(), locations: Vec::new(), open: Vec::new() };
    let files = command
        .files
        .iter()
        .flat_map(|path| linker.files_in(path, true).unwrap_or_else(|| vec![path.clone()]));
    let files = files.map(|path| Location { root: linker.root_of(&path), path }).collect();
    linker.compile("__main__".into(), files, command.overrides.clone())?;
    host.locations.replace(linker.locations);
    Ok(linker.compiled)
}

impl Linker<'_> {
    fn compile(&mut self, name: String, files: Vec<Location>, overrides: Vec<String>) -> Result<u32> {
        let inputs: Rc<dyn Inputs> = self.host.clone();
        let read = |Location { path, .. }: &Location| match self.host.files.read(path) {
            Some(bytes) => Ok(self.host.add_input(bytes)),
            None => Err(Diagnostic::evaluation(format!("cannot read {path}"))),
        };
        let source = Source {
            files: files.iter().map(read).collect::<Result<_>>()?,
            overrides,
            compatibility: self.command.compatibility,
        };
        self.host.locations.replace(vec![files.clone()]);
        self.open.push(name.clone());
        let mut imports = Vec::new();
        for request in kcl_evaluator::scan(&inputs, &source)? {
            imports.push(self.import(&request, &files[request.span.file as usize])?);
            self.host.locations.replace(vec![files.clone()]);
        }
        self.open.pop();
        let compilation = Compilation { name, source, imports, dependencies: self.compiled.clone() };
        let artifact = self.host.add_input(kcl_evaluator::compile(&inputs, &compilation)?);
        self.compiled.push((compilation.name, artifact));
        self.locations.push(files);
        Ok(self.compiled.len() as u32 - 1)
    }

    fn import(&mut self, request: &ImportRequest, importer: &Location) -> Result<Option<u32>> {
        let package =
            self.command.packages.iter().find(|(name, _)| request.dots == 0 && *name == request.segments[0]);
        let (root, start, segments) = match package {
            Some((_, root)) => (root, root.clone(), &request.segments[1..]),
            None if request.dots == 0 => (&importer.root, importer.root.clone(), &request.segments[..]),
            None => (
                &importer.root,
                importer.path.clone() + &"/..".repeat(request.dots as usize),
                &request.segments[..],
            ),
        };
        let path = self.host.absolute(&format!("{start}/{}", segments.join("/")));
        let lone_file =
            || Some(vec![format!("{path}.k")]).filter(|file| self.host.files.read(&file[0]).is_some());
        let files = match self.files_in(&path, false).or_else(lone_file) {
            Some(files) if request.referenced => files,
            None if !request.optional => {
                return Err(Diagnostic::compile(request.span, "cannot find this package"));
            }
            _ => return Ok(None),
        };
        let prefix =
            self.command.packages.iter().find(|(_, known)| known == root).map_or("", |(name, _)| name);
        let name = format!("{prefix}{}", path.strip_prefix(root).unwrap_or(&path)).replace('/', ".");
        let name = name.trim_start_matches('.').to_owned();
        if self.open.contains(&name) {
            return Err(Diagnostic::compile(request.span, "this import closes a cycle"));
        }
        if let Some(index) = self.compiled.iter().position(|(known, _)| *known == name) {
            return Ok(Some(index as u32));
        }
        let files = files.into_iter().map(|path| Location { path, root: root.clone() }).collect();
        self.compile(name, files, Vec::new()).map(Some)
    }

    fn files_in(&self, directory: &str, is_entry: bool) -> Option<Vec<String>> {
        let runs = |name: &String| {
            name.ends_with(".k") && !name.ends_with("_test.k") && (is_entry || !name.starts_with('_'))
        };
        Some(
            self.host
                .files
                .list(directory)?
                .into_iter()
                .filter(runs)
                .map(|name| format!("{directory}/{name}"))
                .collect(),
        )
    }

    fn root_of(&self, file: &str) -> String {
        let mut directories = file.rmatch_indices('/').map(|(end, _)| &file[..end]);
        let has_manifest = |directory: &&str| self.host.files.read(&format!("{directory}/kcl.mod")).is_some();
        directories.clone().find(has_manifest).or(directories.next()).unwrap_or_default().into()
    }
}

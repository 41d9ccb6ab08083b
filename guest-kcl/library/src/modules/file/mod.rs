//! `import file`. Programs see only their source and its dependencies, and write only to memory.

mod glob;
mod overlay;
mod path;

use std::rc::Rc;

use base64::Engine;
use kcl_compatibility::{Switch, Switches};
use kcl_diagnostic::{Diagnostic, Result};
use kcl_value::Value;

pub(crate) use overlay::Overlay;

use super::base64::BASE64;
use crate::Location;
use crate::define::{Call, builtins};
use overlay::{Node, Problem, Tree};

builtins! {
    static FUNCTIONS with call;

    fn read(filepath: &str) -> "str" {
        let bytes = Files::of(call).read(filepath)?;
        String::from_utf8(bytes).map_err(|_| failure("read", filepath, Problem::NotText))?
    }
    fn readbase64(filepath: &str) -> "str" { BASE64.encode(Files::of(call).read(filepath)?) }
    fn glob(pattern: &str) -> "[str]" { Files::of(call).glob(pattern, call.switches())? }
    fn exists(filepath: &str) -> "bool" {
        match Files::of(call).find(filepath) {
            Err(Problem::Outside) => return Err(failure("look for", filepath, Problem::Outside)),
            found => found.is_ok(),
        }
    }
    fn size(filepath: &str) -> "int" {
        Files::of(call).find(filepath).map_err(|problem| failure("measure", filepath, problem))?.1.size()
    }
    fn abs(filepath: &str) -> "str" {
        Files::of(call).find(filepath).map_err(|problem| failure("find", filepath, problem))?.0
    }

    fn modpath() -> "str" { Files::of(call).caller.root }
    fn current() -> "str" { Files::of(call).caller.path }
    fn workdir() -> "str" { call.session().working_directory.as_str() }
    fn read_env(key: &str) -> "str" {
        let found = call.session().variables.iter().find(|(name, _)| name == key);
        found.map_or(Value::Undefined, |(_, value)| value.as_str().into())
    }

    fn write(filepath: &str, content: &str) -> "any" { Files::of(call).write(filepath, content.as_bytes())? }
    fn append(filepath: &str, content: &str) -> "any" {
        Files::of(call).change("append to", filepath, |tree, path| tree.append(path, content.as_bytes()))?
    }
    fn mkdir(directory: &str, exists: bool) -> "any" {
        Files::of(call).change("create", directory, |tree, path| match tree.find(path) {
            Ok(_) if exists => Ok(()),
            _ => tree.make_directories(path),
        })?
    }
    fn delete(filepath: &str) -> "any" { Files::of(call).change("delete", filepath, Tree::delete)? }
    fn cp(src: &str, dest: &str) -> "any" { Files::of(call).transfer("copy", src, dest, Tree::copy)? }
    fn mv(src: &str, dest: &str) -> "any" { Files::of(call).transfer("move", src, dest, Tree::rename)? }
}

/// The files as seen from the source file that makes a call.
pub(super) struct Files<'a> {
    tree: Tree<'a>,
    caller: Location,
    working_directory: &'a str,
}

impl<'a> Files<'a> {
    pub fn of(call: Call<'a>) -> Files<'a> {
        let (session, place) = (call.session(), call.runtime.caller());
        Files {
            tree: Tree { host: &*session.host, overlay: &session.overlay },
            caller: session.host.locate(place.unit, place.span.file),
            working_directory: &session.working_directory,
        }
    }

    pub fn read(&self, written: &str) -> Result<Vec<u8>> {
        self.find(written)
            .and_then(|(_, node)| self.tree.contents(node))
            .map(Rc::unwrap_or_clone)
            .map_err(|problem| failure("read", written, problem))
    }

    pub fn write(&self, written: &str, contents: &[u8]) -> Result<Value> {
        self.change("write", written, |tree, path| tree.write(path, contents))
    }

    /// Where a relative path may start, in the order in which they are tried. KCL 0.13 starts at
    /// the first, and KCL 0.12 at the last.
    fn bases(&self) -> [&str; 3] {
        [path::parent(&self.caller.path), &self.caller.root, self.working_directory]
    }

    /// Something that exists, and its absolute path.
    fn find(&self, written: &str) -> overlay::Outcome<(String, Node)> {
        let look = |base| {
            let path = path::resolve(base, written);
            self.tree.find(&path).map(|node| (path, node))
        };
        let [first, others @ ..] = self.bases();
        look(first).or_else(|problem| others.into_iter().find_map(|base| look(base).ok()).ok_or(problem))
    }

    fn glob(&self, pattern: &str, switches: Switches) -> Result<Vec<Value>> {
        for base in self.bases() {
            let found = glob::expand(self.tree, base, pattern)?;
            if !found.is_empty() {
                let is_relative = !pattern.starts_with('/') && switches.meet(Switch::RelativeGlob);
                let start = if is_relative { base.trim_end_matches('/').len() + 1 } else { 0 };
                let shown =
                    |path: &String| path.get(start..).unwrap_or_default().trim_start_matches("./").into();
                return Ok(found.iter().map(shown).collect());
            }
        }
        Ok(Vec::new())
    }

    /// A change always starts at the calling file's directory.
    fn change(
        &self,
        verb: &str,
        written: &str,
        apply: impl Fn(Tree<'a>, &str) -> overlay::Outcome<()>,
    ) -> Result<Value> {
        match apply(self.tree, &path::resolve(self.bases()[0], written)) {
            Ok(()) => Ok(Value::None),
            Err(problem) => Err(failure(verb, written, problem)),
        }
    }

    fn transfer(
        &self,
        verb: &str,
        source: &str,
        target: &str,
        apply: fn(Tree<'a>, &str, &str) -> overlay::Outcome<()>,
    ) -> Result<Value> {
        let (found, _) = self.find(source).map_err(|problem| failure(verb, source, problem))?;
        self.change(&format!("{verb} '{source}' to"), target, |tree, target| apply(tree, &found, target))
    }
}

fn failure(verb: &str, written: &str, problem: Problem) -> Diagnostic {
    let shown = if matches!(problem, Problem::TooLong) { 40 } else { written.len() };
    let (written, cut) = written.split_at(written.floor_char_boundary(shown));
    let ellipsis = if cut.is_empty() { "" } else { "..." };
    Diagnostic::evaluation(format!("cannot {verb} '{written}{ellipsis}': {}", problem.reason()))
}

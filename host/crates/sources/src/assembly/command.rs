//! The program of an `eval` command line, as the official evaluator would run it.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use fkw_fetch::{Error, Format, Reference, Result};
use fkw_program::{Credentials, Layout, Options, Program, path, split_pair};

use super::entries::{EntryBase, is_pattern};
use super::function::for_source;
use super::{Assembly, Context};
use crate::CommandLine;
use crate::local::{Disk, Roots, is_path};
use crate::package::{Dialect, SettingsFile, parse_text};
use crate::store::CallTrees;

pub(crate) async fn for_command(
    context: &Context,
    wanted: Arc<CallTrees>,
    command: &CommandLine,
) -> Result<Program> {
    let options = options(context, command)?;
    let credentials = Credentials::default();
    let mut assembly = Assembly::new(context, wanted, &credentials);
    let working_directory = context.settings.working_directory.clone();
    let packages: BTreeMap<_, _> = pairs("-E", &command.packages)?
        .into_iter()
        .map(|(name, path)| (name, assembly.absolute(&path)))
        .collect();

    if let Some(source) = packaged_source(context, command)? {
        let own = is_path(&source).then_some(&source);
        own.into_iter()
            .chain(packages.values())
            .for_each(|root| Arc::make_mut(&mut assembly.roots).allow_package(root));
        for root in packages.values() {
            assembly.mount_package(root).await?;
        }
        return for_source(assembly, &source, packages, options).await;
    }

    // What the user names on the command line is theirs to read, wherever it lies.
    let named =
        command.files.iter().filter(|file| !file.starts_with("${")).map(|file| assembly.absolute(file));
    let named: Vec<_> = named.collect();
    let mut roots = Roots::new(vec![working_directory.clone()], Vec::new());
    named.iter().for_each(|file| roots.allow_package_of(literal_part(file)));
    packages.values().for_each(|root| roots.allow_package(root));
    let disk = Arc::new(Disk::new(&roots, context.settings.limits, context.read_paths.clone()));
    roots.allowed().iter().for_each(|root| assembly.files.mount_live(root, disk.clone()));

    let first = named.first().unwrap_or(&working_directory);
    let base = EntryBase { root: assembly.files.package_root(literal_part(first)), packages: &packages };
    let located =
        command.files.iter().map(|file| base.locate(&working_directory, file)).collect::<Result<_>>()?;
    let entries = assembly.entry_files(located).await?;

    let mut layout =
        Layout { files: assembly.files, entries, packages, working_directory, ..Layout::default() };
    layout.root = layout.entries.first().map_or("/", |first| layout.root_of(first)).to_owned();
    Ok(Program::new(layout, options))
}

pub(crate) async fn with_dependencies(
    context: &Context,
    wanted: Arc<CallTrees>,
    program: &Program,
) -> Result<Option<Program>> {
    let layout = program.layout().clone();
    let credentials = Credentials::default();
    let mut assembly = Assembly { files: layout.files, ..Assembly::new(context, wanted, &credentials) };
    Arc::make_mut(&mut assembly.roots).allow_package(&layout.root);

    let manifest = assembly.manifest(&layout.root).await?.unwrap_or_default();
    let lists = [context.dependencies.clone(), manifest.dependencies];
    let packages =
        assembly.root_dependencies(&layout.root, lists, &manifest.name, &layout.packages, None).await?;
    let installed = assembly.mount_installed(&packages).await?;
    if packages == layout.packages && installed == layout.installed {
        return Ok(None);
    }
    let layout = Layout { files: assembly.files, packages, installed, ..layout };
    Ok(Some(Program::new(layout, program.options().clone())))
}

/// The remote source or local archive that a command line names, if it names one.
fn packaged_source(context: &Context, command: &CommandLine) -> Result<Option<String>> {
    for file in &command.files {
        let absolute = path::join(&context.settings.working_directory, file);
        let source = match fs::metadata(&absolute) {
            Ok(found) => (found.is_file() && Format::of_file(file).is_some()).then_some(absolute),
            Err(_) => Reference::from_source(file, &context.settings.fetch)?.map(|_| file.clone()),
        };
        match source {
            Some(_) if command.files.len() > 1 => {
                return Err(Error::invalid(
                    "a remote source or an archive cannot be run together with other files",
                ));
            }
            Some(source) => return Ok(Some(source)),
            None => {}
        }
    }
    Ok(None)
}

/// Each settings file replaces what it mentions, and the command line comes last.
fn options(context: &Context, command: &CommandLine) -> Result<Options> {
    let mut options = Options::default();
    for name in &command.settings {
        let bytes = fs::read(path::join(&context.settings.working_directory, name));
        let bytes = bytes.map_err(|error| Error::not_found(format!("cannot read {name}: {error}")))?;
        let parsed = parse_text(&bytes, |text| SettingsFile::parse(text, Dialect::Evaluator));
        let settings = parsed.map_err(|error| error.about(name))?;
        options.switches = settings.applied_to(options.switches);
        options.arguments.extend(settings.arguments);
        options.overrides = settings.overrides.unwrap_or(options.overrides);
        options.selectors = settings.selectors.unwrap_or(options.selectors);
    }
    options.switches |= command.switches;
    options.arguments.extend(pairs("-D", &command.arguments)?);
    for (list, given) in
        [(&mut options.overrides, &command.overrides), (&mut options.selectors, &command.selectors)]
    {
        if !given.is_empty() {
            list.clone_from(given);
        }
    }
    Ok(options)
}

fn pairs(flag: &str, texts: &[String]) -> Result<Vec<(String, String)>> {
    let wrong = |text| Error::invalid(format!("invalid {flag} argument {text:?}: expected name=value"));
    texts.iter().map(|text| split_pair(text).ok_or_else(|| wrong(text))).collect()
}

/// The directory above a path's first wildcard, or all of it if it has none.
fn literal_part(absolute: &str) -> &str {
    path::ancestors(absolute)
        .find(|part| !is_pattern(part) || fs::exists(part).unwrap_or(false))
        .unwrap_or("/")
}

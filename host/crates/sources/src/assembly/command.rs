//! The program of an `eval` command line, as the official evaluator would run it.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use fkw_fetch::{Error, Result};
use fkw_program::{Credentials, Layout, Options, Program, path, split_pair};

use super::entries::{EntryBase, is_pattern};
use super::{Assembly, Context};
use crate::CommandLine;
use crate::local::{Disk, Roots};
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
        Layout { files: assembly.files, root: String::new(), entries, packages, working_directory };
    layout.root = layout.entries.first().map_or("/", |first| layout.root_of(first)).to_owned();
    Ok(Program::new(layout, options))
}

pub(crate) async fn with_dependencies(
    context: &Context,
    wanted: Arc<CallTrees>,
    program: &Program,
) -> Result<Option<Program>> {
    let mut layout = program.layout().clone();
    let credentials = Credentials::default();
    let mut assembly = Assembly { files: layout.files, ..Assembly::new(context, wanted, &credentials) };
    Arc::make_mut(&mut assembly.roots).allow_package(&layout.root);

    let declared = assembly.manifest(&layout.root).await?.unwrap_or_default().dependencies;
    let mut found = BTreeMap::new();
    for (mut declarations, base) in
        [(context.dependencies.clone(), &layout.working_directory), (declared, &layout.root)]
    {
        declarations.retain(|declaration| !layout.packages.contains_key(&declaration.import_name()));
        found.extend(assembly.dependencies(declarations, base, None).await?);
    }
    if found.is_empty() {
        return Ok(None);
    }
    found.append(&mut layout.packages);
    Ok(Some(Program::new(
        Layout { files: assembly.files, packages: found, ..layout },
        program.options().clone(),
    )))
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

//! Reading one of a program's files.

use fkw_sources::{Contents, File, Program};

use crate::Failure;

/// `path` is where the program has the file.
pub(crate) async fn read(program: &Program, path: &str, file: &File) -> Result<Contents, Failure> {
    let contents = program.layout().files.read(file).await;
    contents.map_err(|error| Failure::unreadable(program.display_path(path), &error.to_string()))
}

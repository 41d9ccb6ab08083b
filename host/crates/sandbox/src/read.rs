//! Reading one of a program's files.

use fkw_sources::{Contents, ErrorKind, File, Program};

use crate::Failure;

/// `path` is where the program has the file.
pub(crate) async fn read(program: &Program, path: &str, file: &File) -> Result<Contents, Failure> {
    file.read().await.map_err(|error| {
        let failure = Failure::unreadable(program.display_path(path), &error.to_string());
        match failure {
            Failure::Diagnostic(diagnostic) if error.kind() == ErrorKind::Changed => {
                Failure::Changed(diagnostic)
            }
            failure => failure,
        }
    })
}

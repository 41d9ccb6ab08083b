//! The names of the lambdas that one file declares. Only `test` asks, so they are not cached.

use std::sync::Arc;

use fkw_sources::{Entry, Program};

use super::Linker;
use super::scan::Source;
use super::session::Session;
use crate::meter::Meter;
use crate::read::read;
use crate::unit::SourceFile;
use crate::{Failure, Inputs};

impl Linker {
    pub async fn lambdas(
        &self,
        program: &Program,
        path: &str,
        meter: &Arc<Meter>,
    ) -> Result<Vec<String>, Failure> {
        let Entry::File(file) = program.layout().files.find(path) else {
            return Err(Failure::unreadable(program.display_path(path), "it is not a file"));
        };
        let (session, mut inputs) = (Session::new(self, program, meter), Inputs::default());
        let source = Source::new(vec![read(program, path, &file).await?], Vec::new()).offer(&mut inputs);
        match self.guest.lambdas(&source, session.provisions(inputs)).await? {
            Ok(names) => Ok(names),
            Err(diagnostic) => {
                let file = SourceFile { path: path.into(), root: program.layout().root.as_str().into() };
                Err(session.reject(&diagnostic.into(), &[file]).await)
            }
        }
    }
}

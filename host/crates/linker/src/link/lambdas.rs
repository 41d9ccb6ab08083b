//! The names of the lambdas that one file declares. Only `test` asks, so they are not cached.

use fkw_program::Compatibility;
use fkw_program::{Entry, Program};
use fkw_sandbox::{Failure, Inputs, InstanceInputs, Meter, SourceFile};
use fkw_scheduler::Lease;

use super::Linker;
use super::scan::Source;
use super::session::Session;

impl Linker {
    pub async fn lambdas(
        &self,
        lease: &Lease,
        program: &Program,
        path: &str,
        compatibility: Compatibility,
    ) -> Result<Vec<String>, Failure> {
        let Entry::File(file) = program.layout().files.find(path) else {
            return Err(Failure::unreadable(program.display_path(path), "it is not a file"));
        };
        let (meter, mut inputs) = (Meter::new(0), Inputs::default());
        let session = Session::new(self, lease, program, compatibility, &meter);
        let source = Source::new(vec![file], Vec::new(), compatibility).offer(&mut inputs);
        match self
            .sandbox
            .lambdas(&source, InstanceInputs { inputs, meter: meter.clone(), lease: lease.clone() })
            .await?
        {
            Ok(names) => Ok(names),
            Err(diagnostic) => {
                let file = SourceFile { path: path.into(), root: program.layout().root.as_str().into() };
                Err(session.reject(&diagnostic.into(), &[file]).await)
            }
        }
    }
}

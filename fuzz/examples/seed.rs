//! Fills `corpus/` with the programs of the evaluator's golden tests, and their artifacts.

use std::path::Path;
use std::{fs, io};

fn programs(path: &Path, found: &mut Vec<String>) -> io::Result<()> {
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| programs(&entry?.path(), found));
    }
    for case in fs::read_to_string(path)?.split("\n=== ") {
        let lines = case.lines().skip(1).take_while(|line| !line.starts_with("--- "));
        found.push(lines.flat_map(|line| [line, "\n"]).collect());
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut found = Vec::new();
    programs(&root.join("../guest-kcl/evaluator/tests/golden"), &mut found)?;
    for (number, program) in found.iter().enumerate() {
        let write = |target: &str, bytes: &[u8]| {
            let directory = root.join("corpus").join(target);
            fs::create_dir_all(&directory)?;
            fs::write(directory.join(format!("seed-{number}")), bytes)
        };
        write("lexer", program.as_bytes())?;
        write("parser", program.as_bytes())?;
        if let Ok(artifact) = kcl_fuzz::compile(program.as_bytes(), &[]) {
            write("artifact", &artifact)?;
        }
    }
    Ok(())
}

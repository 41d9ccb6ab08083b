//! Finds a quoted string in a program's text, without parsing the program.

use fkw_program::{Entry, Place, Program};

/// Returns the place of the first occurrence in the entry files.
pub(crate) fn first_place(program: &Program, text: &str) -> Option<Place> {
    let quoted = ['"', '\''].map(|quote| format!("{quote}{text}{quote}"));
    program.layout().entries.iter().find_map(|path| {
        let Entry::File(file) = program.layout().files.find(path) else { return None };
        String::from_utf8_lossy(&file.bytes()).lines().zip(1..).find_map(|(source, line)| {
            let offset = quoted.iter().find_map(|quoted| source.find(quoted))?;
            let file = program.display_path(path).escape_debug().to_string();
            Some(Place { file, line, column: 1 + source[..offset].chars().count() })
        })
    })
}

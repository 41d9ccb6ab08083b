//! Follows the manual's tutorial: writes its files, runs its commands, and checks the output that it shows.

use std::fs;

use crate::support::*;

#[test]
fn the_tutorial_works_as_written() {
    let (page, folder) = (fs::read_to_string(repository().join("docs/tutorial.md")).unwrap(), directory(&[]));
    let (mut output, mut checked) = (String::new(), 0);
    for (language, block) in page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        match language {
            "yaml" | "kcl" => {
                let file = folder.path().join(block.lines().next().unwrap().strip_prefix("# ").unwrap());
                fs::create_dir_all(file.parent().unwrap()).unwrap();
                fs::write(file, block).unwrap();
            }
            "sh" => {
                let finished = run(binary().current_dir(&folder).args(block.split_whitespace().skip(1)));
                output = finished.stdout + &finished.stderr;
                assert_eq!(finished.code == Some(0), !output.contains("error: "), "{output}");
            }
            _ => {
                block.lines().for_each(|line| assert_contains(&output, line));
                checked += 1;
            }
        }
    }
    assert_eq!(checked, 3);
}

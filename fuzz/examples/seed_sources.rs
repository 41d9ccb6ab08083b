//! Fills `corpus/` with archives, packs and manifests. It needs `git`, `tar`, `zip` and the compressors.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use kcl_fuzz::sources::FORMATS;

const MANIFESTS: [&str; 4] = [
    "[package]\nname = \"app\"\nversion = \"1.0\"\n[dependencies]\nk8s = \"1.31\"\n\
     [profile]\nentries = [\"main.k\"]\narguments = [\"a=1\"]\nsort_keys = true\n",
    "a = { oci = \"oci://u:p@example.org:5000/a:1?mod=b:2\", tag = \"1\" }\nb = { path = \"../b\" }\n\
     c = { git = \"https://example.org/c.git//d?ref=v1\", commit = \"abcd\", package = \"c\" }\n",
    "[dependencies.a]\nname = \"a\"\nreg = \"example.org\"\nrepo = \"a\"\noci_tag = \"1\"\n",
    "kcl_cli_configs:\n  files: [main.k]\n  package_maps: {a: b}\n  sort_keys: true\nkcl_options:\n\
     - {key: a, value: &v {x: [1, 0x1f, 2.5e3, ~, 'yes']}}\n- key: b\n  value: {<<: *v, y: !!str 1}\n",
];

/// For `mend_pack`: a blob, a link, a delta, and two trees that name them.
const OBJECTS: &[u8] = b"\0abcdef\xfe\0../a\xfe\x02\x04\x05\x91\x01\x02\x03xyz\xfe\
    \x01120000 link\0\xfd\x02160000 module\0\xfd\x00\xfe\x01100644 a\0\xfd\x0140000 sub\0\xfd\x03";

fn main() -> io::Result<()> {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus");
    let write = |target: &str, name: &str, bytes: &[u8]| {
        fs::create_dir_all(corpus.join(target))?;
        fs::write(corpus.join(target).join(format!("seed-{name}")), bytes)
    };
    let files = corpus.join("files");
    fs::create_dir_all(files.join("sub"))?;
    let run = |script: &str| {
        let output = Command::new("sh").args(["-ec", script]).current_dir(&files).output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(io::Error::other(format!("{output:?}"))) }
    };
    for (number, manifest) in MANIFESTS.iter().enumerate() {
        write("manifest", &number.to_string(), manifest.as_bytes())?;
        fs::write(
            files.join(format!("sub/{}.k", number.to_string().repeat(40 * number + 1))),
            MANIFESTS[number..].concat(),
        )?;
    }
    for (number, format) in FORMATS.iter().enumerate() {
        let packer = if *format == "zip" { "zip -qr" } else { "tar -b1 -caf" };
        let archive = run(&format!("{packer} a.{format} sub && cat a.{format}"))?;
        write("archive", format, &[&[number as u8], &*archive].concat())?;
    }
    write("archive", "pax", &[&[0], &*run("tar -b1 --format=pax -c sub")?].concat())?;
    run(
        "ln -s sub link; git init -q; git add sub link; git -c user.name=a -c user.email=a@example.org commit -qm a",
    )?;
    for (name, option) in [("ids", ""), ("offsets", "--delta-base-offset")] {
        write("pack", name, &run(&format!("echo HEAD | git pack-objects --revs --stdout {option}"))?)?;
    }
    write("pack", "objects", OBJECTS)?;
    fs::remove_dir_all(files)
}

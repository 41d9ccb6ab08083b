//! What the targets for archives, packs and manifests share.

use std::io::Write;

use fkw_fetch::{Error, Limits};
use fkw_program::{Digest, Node, Tree, is_unsafe};
use flate2::{Compression, write::ZlibEncoder};
use gix_hash::Kind::Sha1;
use gix_object::Kind;

pub const FORMATS: [&str; 6] = ["tar", "tar.gz", "tar.bz2", "tar.xz", "tar.zst", "zip"];
pub const LIMITS: Limits = Limits { bytes: 256 << 10, files: 200 };

pub fn check_error(error: &Error) {
    assert!(!error.to_string().contains(is_unsafe), "{error:?}");
}

/// A tree keeps to the limits, and its memory was reserved.
pub fn check(read: Result<(Tree, usize), Error>) {
    match read {
        Ok((tree, reserved)) => {
            assert!(checked_length(&tree) <= LIMITS.bytes);
            let mut files = std::collections::BTreeMap::new();
            let mut repeated = 0;
            tree.for_each_file(&mut |file| repeated += files.insert(file.digest(), file.size()).unwrap_or(0));
            assert!(tree.size() - repeated <= reserved, "{} of {reserved}", tree.size());
        }
        Err(error) => check_error(&error),
    }
}

/// Checks every name and digest, and returns the length of all files.
fn checked_length(tree: &Tree) -> usize {
    let length = |(name, node): (&str, &Node)| {
        assert!(!matches!(name, "" | "." | "..") && !name.contains('/'), "{name:?}");
        match node {
            Node::File(file) => {
                assert_eq!(Digest::of(&file.bytes()), file.digest());
                file.len()
            }
            Node::Directory(inner) => checked_length(inner),
            Node::Unreadable(_) => 0,
        }
    };
    tree.entries().map(length).sum()
}

/// Makes a pack whose checksums and ids hold, which changing bytes at random never does.
///
/// The input is objects separated by `\xfe`. Each starts with a byte that makes it a blob, a tree or a
/// delta on the object before. In a tree, `\xfd` and a number stand for that earlier object's id.
/// A commit of the last tree is added.
pub fn mend_pack(bytes: &[u8]) -> Vec<u8> {
    let id_of = |kind, data: &[u8]| gix_object::compute_hash(Sha1, kind, data).unwrap();
    let (mut entries, mut ids) = (Vec::new(), vec![id_of(Kind::Tree, b"")]);
    let mut top = ids[0];
    for (kind, data) in bytes.split(|byte| *byte == 0xfe).filter_map(<[u8]>::split_first) {
        match kind % 3 {
            0 => {
                ids.push(id_of(Kind::Blob, data));
                entries.push(pack_entry(3, &[], data));
            }
            1 => {
                let mut parts = data.split(|byte| *byte == 0xfd);
                let mut tree = parts.next().unwrap_or_default().to_vec();
                for (number, rest) in parts.filter_map(<[u8]>::split_first) {
                    tree.extend([ids[usize::from(*number) % ids.len()].as_bytes(), rest].concat());
                }
                top = id_of(Kind::Tree, &tree);
                ids.push(top);
                entries.push(pack_entry(2, &[], &tree));
            }
            _ => entries.push(pack_entry(7, ids[ids.len() - 1].as_bytes(), data)),
        }
    }
    entries.push(pack_entry(1, &[], format!("tree {top}\n").as_bytes()));
    [b"PACK\0\0\0\x02".as_slice(), &(entries.len() as u32).to_be_bytes(), &entries.concat()].concat()
}

fn pack_entry(kind: u8, base: &[u8], data: &[u8]) -> Vec<u8> {
    let (mut header, mut rest) = (vec![kind << 4 | data.len() as u8 & 0x0f], data.len() >> 4);
    while rest > 0 {
        *header.last_mut().unwrap() |= 0x80;
        header.push(rest as u8 & 0x7f);
        rest >>= 7;
    }
    let mut encoder = ZlibEncoder::new([&header, base].concat(), Compression::none());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

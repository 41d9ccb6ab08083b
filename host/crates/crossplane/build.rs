//! Generates the messages, and the descriptors that reflection serves.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use prost::Message;
use prost_types::field_descriptor_proto::Type;
use prost_types::{DescriptorProto, FileDescriptorProto, FileDescriptorSet};

const FILE: &str = "run_function.proto";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut files = protox::compile([FILE], ["proto"])?.file;
    let mut ours = files.pop().filter(|file| file.name() == FILE).ok_or("imports should come first")?;

    let mut reflected = FileDescriptorSet { file: files.clone() };
    reflected.file.extend(["v1", "v1beta1"].map(|version| in_version(ours.clone(), version)));
    reflected.file.iter_mut().for_each(|file| file.source_code_info = None);
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("descriptors.bin"), reflected.encode_to_vec())?;

    ours.message_type.iter_mut().for_each(keep_structs_encoded);
    files.push(ours);
    // Ordered maps make equal responses encode to equal bytes.
    prost_build::Config::new()
        .bytes(["."])
        .btree_map(["."])
        .compile_fds(FileDescriptorSet { file: files })?;
    Ok(())
}

/// On the wire a message is a length and bytes, so a field of either type reads the other.
fn keep_structs_encoded(message: &mut DescriptorProto) {
    for field in message.field.iter_mut().filter(|field| field.type_name() == ".google.protobuf.Struct") {
        field.set_type(Type::Bytes);
        field.type_name = None;
        field.proto3_optional = Some(true);
    }
}

fn in_version(mut file: FileDescriptorProto, version: &str) -> FileDescriptorProto {
    let package = format!("apiextensions.fn.proto.{version}");
    let mut references = Vec::new();
    for message in &mut file.message_type {
        let entries = message.nested_type.iter_mut().flat_map(|entry| &mut entry.field);
        references.extend(message.field.iter_mut().chain(entries).map(|field| &mut field.type_name));
    }
    for method in file.service.iter_mut().flat_map(|service| &mut service.method) {
        references.extend([&mut method.input_type, &mut method.output_type]);
    }
    for name in references.into_iter().flatten() {
        *name = name.replace("apiextensions.fn.proto.v1", &package);
    }
    file.name = Some(format!("{version}/{FILE}"));
    file.package = Some(package);
    file
}

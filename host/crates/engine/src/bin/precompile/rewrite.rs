//! Makes large copies and fills in the linked evaluator interruptible.
//!
//! Wasmtime runs one `memory.copy` or `memory.fill` to its end, so a program that joins two strings of
//! 100 MB would hold a core for some 70 ms. The compiler emits them everywhere, the standard library
//! included. So they become calls to two functions that the module exports and that work in pieces.

use std::ops::Range;

use wasmparser::{ExternalKind, FunctionBody, Operator, Parser, Payload, TypeRef};
use wasmtime::{Result, bail};

const COPY: &str = "interruptible-copy";
const FILL: &str = "interruptible-fill";
const CALL_OPCODE: u8 = 0x10;
/// An instruction with a constant length up to this stays, so that Wasmtime can inline it.
const SHORT: Range<i32> = 0..4096;

/// A module that exports neither function is left as it is.
pub fn rewrite(module: &mut [u8]) -> Result<()> {
    let (mut copy, mut fill, mut next_function, mut patches) = (None, None, 0, Vec::new());
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    next_function += u32::from(matches!(import?.ty, TypeRef::Func(_)));
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    match export.map(|export| (export.kind, export.name, export.index))? {
                        (ExternalKind::Func, COPY, index) => copy = Some(index),
                        (ExternalKind::Func, FILL, index) => fill = Some(index),
                        _ => {}
                    }
                }
            }
            Payload::CodeSectionEntry(body) => {
                if let (Some(copy), Some(fill)) = (copy, fill)
                    && ![copy, fill].contains(&next_function)
                {
                    find_patches(&body, copy, fill, &mut patches)?;
                }
                next_function += 1;
            }
            _ => {}
        }
    }
    patches.into_iter().try_for_each(|(instruction, function)| write_call(&mut module[instruction], function))
}

/// Adds the bytes of each instruction to replace, with the function to call there.
fn find_patches(
    body: &FunctionBody<'_>,
    copy: u32,
    fill: u32,
    patches: &mut Vec<(Range<usize>, u32)>,
) -> Result<()> {
    let mut reader = body.get_operators_reader()?;
    let mut follows_short_constant = false;
    while !reader.eof() {
        let (operator, start) = reader.read_with_offset()?;
        let instruction = start..reader.original_position();
        match operator {
            Operator::MemoryCopy { .. } if !follows_short_constant => patches.push((instruction, copy)),
            Operator::MemoryFill { .. } if !follows_short_constant => patches.push((instruction, fill)),
            _ => {}
        }
        follows_short_constant = matches!(operator, Operator::I32Const { value } if SHORT.contains(&value));
    }
    Ok(())
}

/// The call's index is padded to fill the old instruction's bytes, so that nothing else moves.
fn write_call(instruction: &mut [u8], function: u32) -> Result<()> {
    instruction[0] = CALL_OPCODE;
    let mut rest = function;
    for byte in &mut instruction[1..] {
        *byte = rest as u8 | 0x80;
        rest >>= 7;
    }
    instruction[instruction.len() - 1] &= 0x7f;
    if rest != 0 {
        bail!("the index of function {function} does not fit in {} bytes", instruction.len() - 1);
    }
    Ok(())
}

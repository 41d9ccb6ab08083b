//! Replaces two kinds of instruction in the linked evaluator. The compiler emits both everywhere, the
//! standard library included, so its source cannot avoid them.
//!
//! - Wasmtime runs one `memory.copy` or `memory.fill` to its end, so a program that joins two strings
//!   of 100 MB would hold a core for some 70 ms. They become calls to two functions that the module
//!   exports and that work in pieces.
//! - A call that never returns is a panic, whose message nobody reads. It becomes the trap that it would
//!   end in, which Cranelift moves out of the way of the code that runs.

use std::ops::Range;

use wasmparser::{ExternalKind, FunctionBody, Operator, Parser, Payload, TypeRef};
use wasmtime::{Result, bail};

const COPY: &str = "interruptible-copy";
const FILL: &str = "interruptible-fill";
const CALL_OPCODE: u8 = 0x10;
const UNREACHABLE_OPCODE: u8 = 0x00;
/// An instruction with a constant length up to this stays, so that Wasmtime can inline it.
const SHORT: Range<i32> = 0..4096;

enum Patch {
    Call(u32),
    Trap,
}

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
    for (instruction, patch) in patches {
        match patch {
            Patch::Call(function) => write_call(&mut module[instruction], function)?,
            Patch::Trap => module[instruction].fill(UNREACHABLE_OPCODE),
        }
    }
    Ok(())
}

/// Adds the bytes of each instruction to replace, with what to put there.
fn find_patches(
    body: &FunctionBody<'_>,
    copy: u32,
    fill: u32,
    patches: &mut Vec<(Range<usize>, Patch)>,
) -> Result<()> {
    let mut reader = body.get_operators_reader()?;
    let (mut follows_short_constant, mut last_call) = (false, None);
    while !reader.eof() {
        let (operator, start) = reader.read_with_offset()?;
        let instruction = start..reader.original_position();
        match operator {
            Operator::MemoryCopy { .. } if !follows_short_constant => {
                patches.push((instruction.clone(), Patch::Call(copy)))
            }
            Operator::MemoryFill { .. } if !follows_short_constant => {
                patches.push((instruction.clone(), Patch::Call(fill)))
            }
            Operator::Unreachable => patches.extend(last_call.map(|call| (call, Patch::Trap))),
            _ => {}
        }
        last_call = matches!(operator, Operator::Call { .. }).then_some(instruction);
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

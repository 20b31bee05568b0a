//! Joins loads, or stores, of 8 and 16 bits that make up a word. A processor can gather words at any
//! alignment, but takes narrower values lane by lane.

use crate::ir::{Builder, Module, Opcode::*, Type, Value};

const WORD_BYTES: i64 = 4;

struct Access {
    instruction: Value,
    base: Value,
    offset: i64,
    bytes: i64,
}

pub fn join_accesses(module: &Module, entry: Value) {
    for block in entry.blocks() {
        let mut accesses = block.instructions();
        accesses.retain(|instruction| instruction.touches_memory());
        let are_loads =
            |pair: [&Value; 2]| pair.iter().all(|it| it.is(LLVMLoad) && it.is_plain_access());
        // Stores to one word are not put off past any that might overlap it.
        let are_stores = |pair: [&Value; 2]| match pair
            .map(|&it| narrow(module, it).filter(|_| it.is(LLVMStore)))
        {
            [Some(a), Some(b)] => a.base == b.base && a.offset + a.bytes == b.offset,
            _ => false,
        };
        let runs: Vec<_> =
            accesses.chunk_by(|a, b| are_loads([a, b]) || are_stores([a, b])).collect();
        for run in runs {
            let mut rest: Vec<_> = run.iter().filter_map(|&it| narrow(module, it)).collect();
            while !rest.is_empty() {
                take_word(&mut rest).into_iter().for_each(|word| join(&word));
            }
        }
    }
}

fn narrow(module: &Module, instruction: Value) -> Option<Access> {
    let (address, ty) = instruction.access()?;
    let (base, offset) = module.split_offset(address);
    let is_narrow = ty.is_int() && [8, 16].contains(&ty.bits()) && instruction.is_plain_access();
    is_narrow.then(|| Access { instruction, base, offset, bytes: (ty.bits() / 8).into() })
}

/// Takes the first access away, and with it the later ones that complete its word, if there are such.
fn take_word(accesses: &mut Vec<Access>) -> Option<Vec<Access>> {
    let mut word = vec![accesses.remove(0)];
    let (base, start, bytes) = (word[0].base, word[0].offset, word[0].bytes);
    let find = |all: &[Access], offset| {
        all.iter().position(|it| (it.base, it.offset, it.bytes) == (base, offset, bytes))
    };
    let offsets = (start + bytes..start + WORD_BYTES).step_by(bytes as usize);
    offsets.clone().try_for_each(|offset| find(accesses, offset).map(drop))?;
    for offset in offsets {
        word.push(accesses.remove(find(accesses, offset)?));
    }
    Some(word)
}

fn join(word: &[Access]) {
    let (first, ty) = (word[0].instruction, Type::int(8 * WORD_BYTES as u32));
    let (address, align) = (first.access().expect("it is one").0, first.align());
    let place = |part: &Access| ty.constant(8 * (part.offset - word[0].offset));
    if first.is(LLVMLoad) {
        let whole = Builder::before(first).load(ty, address).aligned(align);
        for part in word {
            let b = Builder::before(part.instruction);
            part.instruction
                .replace(b.resize(b.binary(LLVMLShr, whole, place(part)), part.instruction.ty()));
        }
    } else {
        let b = Builder::before(word[word.len() - 1].instruction);
        let bits = |part: &Access| {
            b.binary(LLVMShl, b.resize(b.freeze(part.instruction.operand(0)), ty), place(part))
        };
        b.store(word.iter().map(bits).fold(ty.zero(), |all, bits| b.or(all, bits)), address)
            .aligned(align);
        word.iter().for_each(|part| part.instruction.erase());
    }
}

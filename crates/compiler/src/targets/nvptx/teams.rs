//! Makes a block the [team](crate::passes::teams) of a hierarchical kernel.

use crate::ir::{Builder, Builtin, Type, Value};
use crate::passes::Context;
use crate::passes::teams::{self, Phases, Threads};
use falx_image::abi;
use falx_image::nvptx::{MAX_BLOCK_Z, Team};

/// No GPU has more shared memory for one block.
const MAX_SHARED_BYTES: u64 = 227 << 10;
/// By the number of dimensions, for groups of unknown size.
const USUAL_BLOCKS: [[u32; 3]; 3] = [[128, 1, 1], [16, 16, 1], [8, 8, 4]];

/// Returns how to launch the kernel. Any smaller block gives the same results. If the answer
/// is `None`, the kernel means what it did, and still has its phases.
pub fn spread(context: &Context) -> Option<Team> {
    let (module, size) = (&context.module, teams::logical_size(context)?);
    let items = size.into_iter().try_fold(1, |all: u32, size| all.checked_mul(size?));
    let block = match (size, items) {
        (_, Some(0 | 1)) => return None,
        ([Some(x), Some(y), Some(z)], Some(..=abi::MAX_NVPTX_GROUP_ITEMS))
            if u64::from(z) <= MAX_BLOCK_Z =>
        {
            [x, y, z]
        }
        _ => USUAL_BLOCKS[usize::from(context.kernel.dimensions) - 1],
    };
    let phases = Phases::find(context, items.unwrap_or(abi::MAX_NVPTX_GROUP_ITEMS))?;
    let shared_bytes = Some(phases.shared_bytes).filter(|&bytes| bytes <= MAX_SHARED_BYTES)?;
    // The team's variables come before the kernel's own local memory.
    for call in module.calls_of(Builtin::LocalMemory) {
        call.replace(Block.shared(&Builder::before(call), shared_bytes));
    }
    phases.spread(context, &Block);
    Some(Team { block, shared_bytes: shared_bytes as u32 })
}

struct Block;

impl Threads for Block {
    fn id(&self, b: &Builder, axis: u32) -> Value {
        read(b, "tid", axis)
    }

    fn count(&self, b: &Builder, axis: u32) -> Value {
        read(b, "ntid", axis)
    }

    fn shared(&self, b: &Builder, offset: u64) -> Value {
        b.offset(b.position(Builtin::LocalMemory), Value::i64(offset))
    }
}

fn read(b: &Builder, register: &str, axis: u32) -> Value {
    let name = format!("llvm.nvvm.read.ptx.sreg.{register}.{}", ["x", "y", "z"][axis as usize]);
    b.call_named(&name, Type::int(32), &[])
}

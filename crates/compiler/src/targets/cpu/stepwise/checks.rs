//! Announces to the runtime each access to memory that work-items may share.

use super::Entry;
use super::shortcuts::Check;
use crate::analysis::provenance::{self, Shadows};
use crate::ir::{Builder, Module, Opcode::*, Ordering::*, Type, Value};
use falx_image::stepwise::{ANY_LOCAL, Callbacks, SiteKind};
use std::collections::HashSet;
use std::mem::offset_of;

pub fn insert(entry: &mut Entry) {
    let [closure, launch, _, _, local_memory, item] = entry.function.parameters()[..] else {
        unreachable!("an entry has these parameters")
    };
    let b = Builder::at_start(entry.function.entry());
    let any_local = b.cast(LLVMIntToPtr, Value::i64(ANY_LOCAL as u64), Type::pointer());
    let origins = Origins { closure, launch, local_memory, item, any_local };
    let mut shadows = Shadows::new(Type::pointer());
    let instructions = entry.function.instructions();
    let context = ["shortcuts", "by_site", "stamp", "salt"].map(|name| entry.named[name]);
    for &atomic in instructions.iter().filter(|instruction| instruction.is_atomic()) {
        announce_order(entry, atomic);
    }
    let mut checks = HashSet::new();
    for instruction in instructions {
        for (address, size, kind) in accesses(entry.module, instruction) {
            if origins.is_own(address) {
                continue;
            }
            let b = Builder::before(instruction);
            let origin = shadows.of(address, &|leaf| origins.of(leaf));
            let mut arguments = vec![entry.site(instruction, kind), origin, address];
            let can_be_brief = |bytes| match kind {
                SiteKind::Read | SiteKind::Write => {
                    instruction.access().is_some() && i64::from(instruction.align()) >= bytes
                }
                // Where atomics order other accesses, the runtime must hear of each.
                _ => kind == SiteKind::AtomicUpdate && !entry.orders,
            };
            match size.as_int() {
                Some(bytes @ (1 | 2 | 4 | 8)) if can_be_brief(bytes) => {
                    let check = Check {
                        kind,
                        class: bytes.ilog2(),
                        is_local: address.origin() == local_memory,
                        has_one_origin: origin.is_constant()
                            || entry.module.constant_offset(origin, closure).is_some(),
                        has_epochs: entry.waits != 0,
                    };
                    checks.insert(check);
                    let arguments = [&[item], &context[..], &arguments].concat();
                    b.call_named(&check.name(), Type::void(), &arguments);
                }
                _ => {
                    arguments.push(b.resize(size, Type::int(64)));
                    entry.call_back(&b, offset_of!(Callbacks, access), Type::void(), &arguments);
                }
            }
        }
    }
    checks.into_iter().for_each(|check| check.define(entry.module));
}

fn announce_order(entry: &mut Entry, atomic: Value) {
    let (acquires, releases) = match atomic.ordering() {
        LLVMAtomicOrderingAcquire => (true, false),
        LLVMAtomicOrderingRelease => (false, true),
        LLVMAtomicOrderingAcquireRelease | LLVMAtomicOrderingSequentiallyConsistent => {
            (!atomic.is(LLVMStore), !atomic.is(LLVMLoad))
        }
        _ => return,
    };
    entry.orders = true;
    let flags = [acquires, releases].map(|flag| Value::i32(flag.into()));
    entry.call_back(&Builder::before(atomic), offset_of!(Callbacks, order), Type::void(), &flags);
}

/// The address, the size and the kind of each access that an instruction makes.
fn accesses(module: &Module, instruction: Value) -> Vec<(Value, Value, SiteKind)> {
    let size = |ty: Type| Value::i64(module.stored_size_of(ty));
    let operand = |index| instruction.operand(index);
    if let Some((address, ty)) = instruction.access() {
        let kind = match (instruction.is(LLVMStore), instruction.is_atomic()) {
            (false, false) => SiteKind::Read,
            (true, false) => SiteKind::Write,
            (false, true) => SiteKind::AtomicRead,
            (true, true) => SiteKind::AtomicWrite,
        };
        return vec![(address, size(ty), kind)];
    }
    let callee = instruction.callee_name().unwrap_or_default();
    let is_call = |name: &str| callee.starts_with(name);
    if instruction.is(LLVMAtomicRMW) || instruction.is(LLVMAtomicCmpXchg) {
        vec![(operand(0), size(operand(1).ty()), SiteKind::AtomicUpdate)]
    } else if is_call("llvm.memcpy.") || is_call("llvm.memmove.") {
        vec![(operand(1), operand(2), SiteKind::Read), (operand(0), operand(2), SiteKind::Write)]
    } else if is_call("llvm.memset.") {
        vec![(operand(0), operand(2), SiteKind::Write)]
    } else {
        Vec::new()
    }
}

/// Finds what each address was computed from. An index that runs out of one allocation and into
/// another is wrong, though the address alone would look right.
struct Origins {
    closure: Value,
    launch: Value,
    local_memory: Value,
    item: Value,
    any_local: Value,
}

impl Origins {
    /// Whether a pointer is to private or constant memory, or to the runtime's.
    fn is_own_root(&self, root: Value) -> bool {
        root.is(LLVMAlloca)
            || root.is_constant() && root != Type::pointer().zero()
            || [self.closure, self.launch, self.item].contains(&root)
            || root.is_captured_in(self.launch)
            || root.is_captured_in(self.item)
    }

    fn is_own(&self, address: Value) -> bool {
        provenance::roots(address).into_iter().all(|root| self.is_own_root(root))
    }

    /// The origin of an address that has a single root.
    fn of(&self, address: Value) -> Value {
        let (mut root, mut first_step) = (address, None);
        while root.is(LLVMGetElementPtr) {
            first_step = Some(root).filter(|step| !step.operand(1).is_constant()).or(first_step);
            root = root.operand(0);
        }

        match root {
            // A local accessor starts at an offset that the closure holds.
            _ if root == self.local_memory => {
                let start = first_step.filter(|step| step.operand(1).is_captured_in(self.closure));
                start.unwrap_or(self.any_local)
            }
            _ if self.is_own_root(root) => root.ty().zero(),
            _ if root.is_captured_in(self.closure) => root.operand(0),

            _ => root,
        }
    }
}

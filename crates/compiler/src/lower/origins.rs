//! Which memory each pointer of a work-item points into.

use super::{Lowering, facts};
use crate::builtins;
use crate::ir::{Opcode::*, Value};
use std::collections::{BTreeSet, HashMap, HashSet};

/// A part of memory that overlaps no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Region {
    Closure,
    Private,
    Local,
    /// The launch's scratch memory and fault record.
    Launch,
    /// A USM allocation or a buffer, by its number in the launch's facts.
    Allocation(u8),
}

impl Region {
    pub fn is_allocation(self) -> bool {
        matches!(self, Self::Allocation(_))
    }
}

pub struct Origins {
    known: HashMap<Value, Region>,
}

impl Origins {
    pub fn new(lowering: &Lowering) -> Self {
        let fields = lowering.facts.map_or(&[][..], |facts| &facts.fields);
        let allocation = |(load, field)| {
            let (_, fact) = fields.iter().find(|known| known.0 == field)?;
            Some((load, Region::Allocation(fact.allocation?)))
        };
        let mut known: HashMap<_, _> =
            facts::field_loads(&lowering.module).into_iter().filter_map(allocation).collect();
        let work_item = lowering.work_item();
        known.insert(work_item.parameters()[0], Region::Closure);
        Self { known }
    }

    /// The address of a load, a store or an atomic instruction.
    pub fn address(access: Value) -> Option<Value> {
        match access.opcode()? {
            LLVMAtomicRMW | LLVMAtomicCmpXchg => Some(access.operand(0)),
            _ => Some(access.access()?.0),
        }
    }

    /// All the regions that `pointer` may point into, or `None` if it could point anywhere.
    pub fn of(&self, pointer: Value) -> Option<BTreeSet<Region>> {
        let (mut regions, mut seen, mut pending) = (BTreeSet::new(), HashSet::new(), vec![pointer]);
        while let Some(pointer) = pending.pop().map(Value::origin) {
            match pointer.opcode() {
                _ if !seen.insert(pointer) => {}
                Some(LLVMPHI) => pending.extend(pointer.operands()),
                Some(LLVMSelect) => pending.extend(&pointer.operands()[1..]),
                _ => _ = regions.insert(self.region(pointer)?),
            }
        }
        Some(regions)
    }

    fn region(&self, start: Value) -> Option<Region> {
        match start.callee_name().as_deref() {
            Some("__falx_local_memory" | "__falx_group_slots") => Some(Region::Local),
            Some("__falx_scratch" | "__falx_fault") => Some(Region::Launch),
            Some(builtins::GROUP_ARRAY | "falx.team_memory") => Some(Region::Private),
            _ if start.is(LLVMAlloca) => Some(Region::Private),
            _ => self.known.get(&start).copied(),
        }
    }
}

//! Keeps a short private array in registers even if its index is not a constant. Each access then
//! compares the index with every place, which is quicker than going to memory while those are few.

use crate::analysis::{cfg, slice};
use crate::ir::{Builder, Module, Opcode::*, Type, Value};
use crate::passes::Context;

/// Up to this many elements it is sure to pay. Up to the second number it is worth a try, and pays if the
/// threads of a warp have indices of their own: in memory, each element is in another line of the cache.
const LENGTHS: [u64; 2] = [4, 16];

/// Tells whether it has changed anything. LLVM's `sroa` is to follow.
pub fn select(context: &Context) -> bool {
    let module = &context.module;
    let variables = context.work_item().instructions().into_iter().filter(|i| i.is(LLVMAlloca));
    let arrays: Vec<_> = variables.filter_map(|variable| Array::of(module, variable)).collect();
    let count = |&most: &u64| arrays.iter().filter(|array| array.length <= most).count();
    let mut others = vec![0, LENGTHS[0], LENGTHS[1]];
    others.dedup_by_key(|most| count(most));
    if others.len() == 1 {
        return false;
    }
    let is_scattered =
        |array: &Array| array.length <= LENGTHS[1] && array.is_indexed_by_data(context);
    let sure = LENGTHS[usize::from(arrays.iter().any(is_scattered))];
    let default = others.iter().rfind(|&&most| most <= sure).map_or(0, |&most| most as u32);
    let most = context.choose("selects", default, others.into_iter().map(|most| most as u32));
    let chosen = arrays.iter().filter(|array| array.length <= most.into());
    chosen.for_each(|array| array.indexed.iter().for_each(|&access| array.replace(module, access)));
    most != 0
}

struct Array {
    variable: Value,
    element: Type,
    length: u64,
    /// The loads and stores whose places are not constants.
    indexed: Vec<Value>,
}

impl Array {
    /// The variable, if only its indexed accesses keep it in memory, and each of those is of one element.
    fn of(module: &Module, variable: Value) -> Option<Self> {
        let steps = |at: Value| at.users().into_iter().filter(|user| user.is(LLVMGetElementPtr));
        let mut indexed = Vec::new();
        for address in cfg::reach([variable], steps) {
            let is_constant = module.constant_offset(address, variable).is_some();
            for user in address.users().into_iter().filter(|user| !user.is(LLVMGetElementPtr)) {
                let is_access =
                    user.access().is_some_and(|(at, ty)| at == address && !ty.is_pointer());
                let moves_block =
                    user.callee_name().is_some_and(|name| name.starts_with("llvm.mem"))
                        && user.operand(2).as_int().is_some();
                if is_access && user.is_plain_access() {
                    indexed.extend((!is_constant).then_some(user));
                } else if !(is_constant && (moves_block || user.marks_lifetime())) {
                    return None;
                }
            }
        }
        let (_, element) = indexed.first()?.access()?;
        let bytes = module.size_of(element);
        let is_element = |access: &Value| {
            access.access().is_some_and(|(_, ty)| ty == element)
                && u64::from(access.align()) >= bytes
        };
        let length = module.variable_bytes(variable) / bytes.max(1);
        let is_regular = element.is_scalar() && u64::from(variable.align()) >= bytes;
        (is_regular && length > 0 && indexed.iter().all(is_element)).then_some(Self {
            variable,
            element,
            length,
            indexed,
        })
    }

    fn is_indexed_by_data(&self, context: &Context) -> bool {
        let addresses = self.indexed.iter().filter_map(|access| Some(access.access()?.0));
        let is_data = |source: Value| {
            let origin = source.access().map(|(address, _)| address.origin());
            origin.is_some_and(|at| !at.is(LLVMAlloca) && at != context.work_item().parameters()[0])
        };
        slice::in_registers(addresses).into_iter().any(is_data)
    }

    fn replace(&self, module: &Module, access: Value) {
        let (b, int) = (Builder::before(access), Type::int(32));
        let (mut address, mut offset) = (access.access().expect("it is one").0, int.zero());
        while address != self.variable {
            let (constant, terms) = module.offset_terms(address);
            offset = b.add(offset, int.constant(constant));
            for (index, scale) in terms {
                let resize = if index.ty().bits() < 32 { LLVMSExt } else { LLVMTrunc };
                offset = b.add(offset, b.mul(b.cast(resize, index, int), int.constant(scale)));
            }
            address = address.operand(0);
        }
        let places = (0..self.length).map(|index| index * module.size_of(self.element)).map(|at| {
            let place = b.offset(self.variable, Value::i64(at));
            (b.equal(offset, int.constant(at as i64)), place, b.load(self.element, place))
        });
        if access.is(LLVMLoad) {
            let picked = places.map(|(is_it, _, value)| (is_it, value));
            let picked =
                picked.reduce(|(_, others), (is_it, own)| (is_it, b.select(is_it, own, others)));
            access.replace(picked.expect("the array is not empty").1);
        } else {
            places.for_each(|(is_it, place, old)| {
                _ = b.store(b.select(is_it, access.operand(0), old), place)
            });
            access.erase();
        }
    }
}

//! Moves `double` constants to the constant bank. An instruction holds only the upper half of one, so
//! each coefficient of a polynomial would take two more to build it.

use crate::ir::{Builder, Type, Value};
use crate::passes::Context;

const TABLE: &str = "falx_doubles";
/// Fewer uses would not repay the miss in the constant cache at a kernel's start.
const FEWEST_USES: usize = 16;
/// What a multiprocessor's constant cache holds.
const MOST_CONSTANTS: usize = 256;

/// Runs after the optimiser, which folds constants only while it sees them.
pub fn fill(context: &Context) {
    let (module, mut table, mut uses) = (&context.module, Vec::new(), Vec::new());
    let is_arithmetic = |i: &Value| {
        i.is_binary()
            || i.callee_name().is_some_and(|name| name.starts_with("llvm.") && name.contains("fma"))
    };
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    for user in instructions.filter(|i| i.ty() == Type::double()).filter(is_arithmetic) {
        for (index, input) in user.inputs().into_iter().enumerate() {
            let Some(bits) = input.as_real().map(f64::to_bits).filter(|&bits| bits as u32 != 0)
            else {
                continue;
            };
            let known = table.iter().position(|&own| own == bits);
            let place = known.unwrap_or(table.len());
            if place < MOST_CONSTANTS {
                table.extend(known.is_none().then_some(bits));
                uses.push((user, index, place as u64));
            }
        }
    }
    if uses.len() < FEWEST_USES || context.choose("bank", 1, [0]) == 0 {
        return;
    }
    // The assembler would fold a table that the host could not change.
    let content: Vec<_> = table.iter().map(|&bits| format!("i64 {}", bits as i64)).collect();
    module.link_text(&format!(
        "@{TABLE} = addrspace(4) externally_initialized global [{} x i64] [{}], align 8",
        table.len(),
        content.join(", ")
    ));
    let table = module.variable(TABLE).expect("it was just linked");
    for (user, index, place) in uses {
        let (b, ty) = (Builder::before(user), Type::double());
        user.set_operand(index, b.load(ty, b.index(ty, table, &[Value::i64(place)])));
    }
}

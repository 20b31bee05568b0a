//! The logic of reductions and scans, for C++ and Rust alike.
//!
//! A front end says only what depends on a type: its size, and a function that combines two values in
//! memory. Both expand these built-ins before they inline, so images hold only plain code.

mod combine;
mod deal;
mod finish;

use crate::ir::{Builder, Builtin, Module, Type, Value};

pub fn expand(module: &Module) {
    deal::expand(module);
    combine::expand(module);
    finish::expand(module);
}

/// `builtin::group_kind::work_group`.
fn work_group() -> Value {
    Value::i32(1)
}

fn barrier(b: &Builder, site: Value) {
    b.builtin(Builtin::Barrier, Type::void(), &[work_group()]).set_location_of(site);
}

/// A function of the front end's that a built-in is given, with the pointer to pass first.
#[derive(Clone, Copy)]
struct Callback {
    function: Value,
    state: Value,
    /// The call of the built-in.
    site: Value,
}

impl Callback {
    /// That of a built-in's last two arguments.
    fn of(site: Value) -> Self {
        let [.., function, state] = site.arguments()[..] else {
            unreachable!("the caller has counted them")
        };
        Self { function, state, site }
    }

    fn call(self, b: &Builder, [first, second]: [Value; 2]) {
        // The builder calls only functions, and this may yet be a pointer to one.
        let stand_in = format!("falx.callback.{}", first.ty().is_pointer());
        let call = b.call_named(&stand_in, Type::void(), &[self.state, first, second]);
        call.set_operand(3, self.function);
        call.set_location_of(self.site);
    }
}

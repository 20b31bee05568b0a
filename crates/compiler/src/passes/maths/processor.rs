//! What the formulas ask of a target.

use crate::ir::real::{Int, Real};

/// How many entries a table for [`Processor::look_up`] has.
pub const TABLE_LENGTH: usize = 16;

/// The methods that return an `Option` offer an instruction for a step that otherwise takes several.
pub trait Processor {
    /// Whether `llvm.fma` is fast, and `llvm.fmuladd` is the same.
    fn fuses(&self) -> bool;

    /// Whether code can call functions. Otherwise every formula is to be inlined whole.
    fn has_calls(&self) -> bool;

    /// Whether the function `name` is to stay a call of a library.
    fn leaves_to_library(&self, _name: &str) -> bool {
        false
    }

    /// x · 2ⁿ, for a whole n.
    fn scale<'a>(&self, _x: Real<'a>, _n: Real<'a>) -> Option<Real<'a>> {
        None
    }

    /// As [`super::kit::split`].
    fn split<'a>(&self, _x: Real<'a>) -> Option<(Real<'a>, Real<'a>)> {
        None
    }

    /// 1 / √x roughly, but exactly for zero and infinity, and how many of its bits are right.
    /// Whether there is one must not depend on the number of lanes.
    fn estimate_rsqrt<'a>(&self, _x: Real<'a>) -> Option<(Real<'a>, u32)> {
        None
    }

    /// The `float` of `table` that the low bits of `index` name. Whether there is a way must not
    /// depend on the number of lanes.
    fn look_up<'a>(&self, _table: [f64; TABLE_LENGTH], _index: Int<'a>) -> Option<Real<'a>> {
        None
    }
}

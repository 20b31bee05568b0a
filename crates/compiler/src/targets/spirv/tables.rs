//! Finds the constant data with pointers in it that a driver cannot initialise.
//!
//! That takes constant operations on addresses, which come with variables in global memory and which
//! Mesa lacks. No driver can have data point to itself.

use crate::analysis::cfg;
use crate::ir::{Module, Value};
use crate::passes::constants::{self, pointees};
use falx_image::spirv::Features;

/// Runs after the optimiser, which has looked up all that has a constant index.
pub fn make_private(module: &Module, function: Value, features: Features) {
    let mut tables = module.variables();
    tables.retain(|&variable| !pointees(variable).is_empty());
    let is_cyclic = |&table: &Value| cfg::reach(pointees(table), pointees).contains(&table);
    if !features.contains(Features::GENERIC) || tables.iter().any(is_cyclic) {
        constants::make_private(module, function, &tables);
    }
}

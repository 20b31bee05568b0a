//! Evaluates a smooth function with a short polynomial for each piece of its domain, whose
//! coefficients are looked up in registers.

use super::kit::nearest;
use super::{Processor, TABLE_LENGTH};
use crate::ir::real::Real;
use std::f64::consts::PI;

const DEGREE: usize = 5;

/// `function` of a `float` x from zero to the middle of the last piece. Piece n is `width` wide and
/// has its middle at n · `width`, a product that must be exact. `None` if the processor cannot
/// look them up.
pub fn evaluate<'a>(
    p: &dyn Processor,
    function: fn(f64) -> f64,
    width: f64,
    x: Real<'a>,
) -> Option<Real<'a>> {
    let (number, index) = nearest(x, 1.0 / width);
    let from_middle = number.mul_add(-width, x);
    let pieces: [_; TABLE_LENGTH] =
        std::array::from_fn(|piece| fit(function, piece as f64 * width, width / 2.0));
    let terms = (0..=DEGREE).rev().map(|power| p.look_up(pieces.map(|piece| piece[power]), index));
    terms.reduce(|higher, term| Some(higher?.mul_add(from_middle, term?)))?
}

/// The polynomial in the distance from `middle`, lowest power first, that is exact there and has the
/// right slope from there to each Chebyshev node. So its relative error is small beside a root too.
fn fit(function: fn(f64) -> f64, middle: f64, radius: f64) -> [f64; DEGREE + 1] {
    // The small shift keeps the central node off the middle.
    let nodes: [f64; DEGREE] =
        std::array::from_fn(|k| radius * ((PI * (k as f64 + 0.5) / DEGREE as f64).cos() + 1e-3));
    let mut differences = nodes.map(|t| (function(middle + t) - function(middle)) / t);
    for order in 1..DEGREE {
        for k in (order..DEGREE).rev() {
            differences[k] = (differences[k] - differences[k - 1]) / (nodes[k] - nodes[k - order]);
        }
    }
    // Multiplies out Newton's form.
    let mut terms = [0.0; DEGREE + 1];
    for (node, difference) in nodes.into_iter().zip(differences).rev() {
        terms[0] = difference;
        for power in (1..=DEGREE).rev() {
            terms[power] = terms[power - 1] - node * terms[power];
        }
    }
    terms[0] = function(middle);
    terms
}

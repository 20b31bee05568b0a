//! The form of matrices that any target can have, with sub-groups of any size.

use super::{Form, Kind, Matrix, Product, Transfer, divide, divide_up, multiply_add};
use crate::Error;
use crate::ir::{Builder, Builtin, Type, Value, flow};
use crate::passes::Context;
use crate::passes::collectives::{Group, barrier, shuffle};

pub fn expand(context: &Context) -> Result<(), Error> {
    super::expand(context, &Columns)
}

/// The columns are dealt out to the work-items, so a product has to shuffle only its left factor.
struct Columns;

fn size(b: &Builder) -> Value {
    b.position(Builtin::SubGroupSize)
}

/// How many elements of each row a work-item has.
fn per_row(b: &Builder, kind: Kind) -> Value {
    divide_up(b, kind.columns, size(b))
}

impl Form for Columns {
    fn length(&self, b: &Builder, kind: Kind) -> Value {
        b.mul(Value::i32(kind.rows), per_row(b, kind))
    }

    fn place(&self, b: &Builder, kind: Kind, index: Value) -> [Value; 2] {
        let (row, turn) = divide(b, index, per_row(b, kind));
        [row, b.add(b.mul(turn, size(b)), b.position(Builtin::SubGroupLocalId))]
    }

    fn transfer(&self, b: &Builder, transfer: &Transfer) {
        barrier(b, Group::Sub);
        transfer.by_elements(b, self);
        barrier(b, Group::Sub);
    }

    fn multiply(&self, b: &Builder, product: &Product) {
        let Product { d, a, b: right, c } = *product;
        let read = |matrix: Matrix, row, turn| {
            let index = b.add(b.mul(row, per_row(b, matrix.kind)), turn);
            // Padding has never been written.
            matrix.kind.element.widen(b, b.freeze(matrix.read(b, index)))
        };
        flow::count_to(b, self.length(b, d.kind), |index| {
            let (row, turn) = divide(b, index, per_row(b, d.kind));
            let first = [Type::int(32).zero(), read(c, row, turn)];
            let [_, sum] = flow::iterate(b, first, |[k, sum]| {
                let (own, owner) = divide(b, k, size(b));
                let left = shuffle(b, read(a, row, own), owner);
                let next = b.add(k, Value::i32(1));
                let goes_on = b.not(b.equal(next, Value::i32(a.kind.columns)));
                ([next, multiply_add(b, left, read(right, k, turn), sum)], goes_on)
            });
            b.store(d.kind.element.narrow(b, sum), d.at(b, index));
        });
    }
}

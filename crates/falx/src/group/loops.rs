//! The host's loops over a group's work-items, in forms that LLVM vectorises although rows are short.

/// Visits the numbers below `count`.
///
/// LLVM weighs the cost of checking that a row's arrays do not overlap against the number of rows.
/// It takes that to be two, unless the way out is cold.
#[inline(always)]
pub fn rows(count: usize, mut visit: impl FnMut(usize)) {
    #[cold]
    #[inline]
    fn rarely() {}

    let mut row = 0;
    loop {
        if row == count {
            return rarely();
        }
        visit(row);
        row += 1;
    }
}

/// Visits the numbers below `count`. `no_limit` is larger, and unknown to the optimiser.
///
/// LLVM leaves the last trip of a loop with bounds checks to scalar code, and with it a whole
/// vector's worth. It cannot move the real exit to the end of this loop, so the last trip is empty.
#[inline(always)]
pub fn columns(count: usize, no_limit: usize, mut visit: impl FnMut(usize)) {
    for column in 0..no_limit {
        if column == count {
            return;
        }
        visit(column);
    }
    unreachable!("every row ends before the limit");
}

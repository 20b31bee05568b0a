//! Breaks a fill with any pattern into the driver's memsets, which repeat one, two or four bytes.
//!
//! Unlike a copy of the pattern, a memset never makes the host wait for the stream.

use crate::sys::Address;

/// The largest distance between rows that the driver takes.
pub const MAX_PITCH: usize = i32::MAX as usize;

/// A number of things at an even distance in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub count: usize,
    pub pitch: usize,
}

impl Axis {
    const ONE: Self = Self { count: 1, pitch: 0 };

    pub fn offsets(self) -> impl Iterator<Item = usize> + Clone {
        (0..self.count).map(move |index| index * self.pitch)
    }
}

/// Writes `value` `width` times in each of some rows.
#[derive(Debug)]
pub struct Memset<'a> {
    pub target: Address,
    pub value: &'a [u8],
    pub width: usize,
    pub rows: Axis,
}

/// Calls `memset` until `pattern` is repeated over `row_bytes` in each of the rows and slices.
pub fn fill<E>(
    target: Address,
    pattern: &[u8],
    row_bytes: usize,
    [rows, slices]: [Axis; 2],
    mut memset: impl FnMut(Memset<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let pitches = [rows, slices].map(|axis| if axis.count > 1 { axis.pitch } else { 0 });
    let alignment = target | pattern.len() | pitches[0] | pitches[1] | 4;
    let words: Vec<_> = pattern.chunks(1 << alignment.trailing_zeros()).collect();
    let is_uniform = words.iter().all(|word| *word == words[0]);
    let period = if is_uniform { row_bytes } else { pattern.len() };

    // One memset covers the longest axis, and the host loops over the other two.
    let mut axes = [Axis { count: row_bytes / period, pitch: period }, rows, slices, Axis::ONE];
    axes.sort_by_key(|axis| (axis.pitch <= MAX_PITCH, axis.count));
    let [a, b, c, longest] = axes;
    let starts = a.offsets().flat_map(|a| b.offsets().map(move |b| a + b));
    for start in starts.flat_map(|start| c.offsets().map(move |c| target + start + c)) {
        let mut target = start;
        for run in words.chunk_by(|a, b| a == b) {
            let value = run[0];
            let width = if is_uniform { row_bytes / value.len() } else { run.len() };
            memset(Memset { target, value, width, rows: longest })?;
            target += width * value.len();
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    fn count_calls(pattern: &[u8], row_bytes: usize, rows: Axis) -> usize {
        let mut calls = 0;
        let _ = fill(256, pattern, row_bytes, [rows, Axis::ONE], |_| {
            calls += 1;
            Ok::<_, ()>(())
        });
        calls
    }

    #[test]
    fn the_number_of_calls_depends_on_the_pattern_and_not_on_the_size() {
        assert_eq!(count_calls(&0f64.to_le_bytes(), 1 << 33, Axis::ONE), 1);
        assert_eq!(count_calls(&1f64.to_le_bytes(), 1 << 33, Axis::ONE), 2);
        assert_eq!(count_calls(&1f32.to_le_bytes(), 400, Axis { count: 9999, pitch: 512 }), 1);
    }

    #[test]
    fn rows_that_are_too_far_apart_are_set_one_by_one() {
        assert_eq!(count_calls(&[1], 8, Axis { count: 3, pitch: MAX_PITCH + 1 }), 3);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn aligned_memsets_write_the_region_and_nothing_else(
            pattern in vec(0..2u8, 1..13),
            (start, repeats, gap) in (0..5usize, 1..5usize, 0..5usize),
            (rows, slices) in (1..5usize, 1..5usize),
        ) {
            let row = pattern.repeat(repeats);
            let rows = Axis { count: rows, pitch: row.len() + gap };
            let slices = Axis { count: slices, pitch: rows.pitch * (rows.count + 1) };
            let mut expected = vec![9; start + slices.count * slices.pitch];
            let mut memory = expected.clone();
            for at in slices.offsets().flat_map(|s| rows.offsets().map(move |r| start + s + r)) {
                expected[at..][..row.len()].copy_from_slice(&row);
            }
            fill(start, &pattern, row.len(), [rows, slices], |set| {
                let bytes = set.value.repeat(set.width);
                for at in set.rows.offsets().map(|offset| set.target + offset) {
                    prop_assert!([1, 2, 4].contains(&set.value.len()) && at % set.value.len() == 0);
                    memory[at..][..bytes.len()].copy_from_slice(&bytes);
                }
                Ok(())
            })?;
            prop_assert_eq!(memory, expected);
        }
    }
}

//! Five-point diffusion with fixed edges: a 2-D range over two alternating buffers.

use crate::harness::{Bench, Outcome, Random, check_near, report};
use falx::{Buffer, Event, Queue, math::Float};
use rayon::prelude::*;

const STEPS: usize = 10;

/// The next value at `[y, x]`. The weights differ, so swapped axes or directions change the result.
#[inline]
fn blend(at: impl Fn(usize, usize) -> f32, [y, x]: [usize; 2], [rows, columns]: [usize; 2]) -> f32 {
    if y == 0 || x == 0 || y == rows - 1 || x == columns - 1 {
        return at(y, x);
    }
    let upright = at(y + 1, x).mad(0.1, at(y - 1, x).mad(0.05, 0.5 * at(y, x)));
    at(y, x + 1).mad(0.2, at(y, x - 1).mad(0.15, upright))
}

fn diffuse(queue: &Queue, from: &Buffer<f32, 2>, to: &mut Buffer<f32, 2>) -> falx::Result<Event> {
    queue.for_each(from.shape(), (to, from), |at, (to, from)| {
        *to = blend(|y, x| from[[y, x]], at, from.shape())
    })
}

fn diffuse_in_rayon(from: &[f32], to: &mut [f32], shape @ [_, columns]: [usize; 2]) {
    to.par_chunks_mut(columns).enumerate().for_each(|(y, row)| {
        for (x, to) in row.iter_mut().enumerate() {
            *to = blend(|y, x| from[y * columns + x], [y, x], shape);
        }
    });
}

fn reference(mut grid: Vec<f32>, [rows, columns]: [usize; 2]) -> Vec<f32> {
    for _ in 0..STEPS {
        let old = grid.clone();
        for i in (1..rows - 1).flat_map(|y| y * columns + 1..(y + 1) * columns - 1) {
            let upright = 0.5 * old[i] + 0.05 * old[i - columns] + 0.1 * old[i + columns];
            grid[i] = upright + 0.15 * old[i - 1] + 0.2 * old[i + 1];
        }
    }
    grid
}

pub fn run(bench: &Bench) -> Outcome {
    let shape = [bench.scaled(2048, 2, 32), bench.scaled(2560, 2, 32)];
    let initial = Random(4).uniforms(shape[0] * shape[1], 0.0, 1.0);

    let (time, got) = if let Some(queue) = &bench.queue {
        let initial = Buffer::from_slice(&initial)?;
        let mut grids = [Buffer::filled(shape, 0.0)?, Buffer::filled(shape, 0.0)?];
        let time = bench.time_after(
            &mut grids,
            |[first, _]| queue.copy(&initial, first).map(drop),
            |[first, second]| {
                (0..STEPS / 2).try_for_each(|_| {
                    diffuse(queue, first, second).and(diffuse(queue, second, first)).map(drop)
                })
            },
        )?;
        (time, grids[0].to_vec()?)
    } else {
        let mut grids = [initial.clone(), initial.clone()];
        let reset = |[first, _]: &mut [Vec<f32>; 2]| {
            first.copy_from_slice(&initial);
            Ok(())
        };
        let time = bench.time_after(&mut grids, reset, |[first, second]| {
            for _ in 0..STEPS / 2 {
                diffuse_in_rayon(first, second, shape);
                diffuse_in_rayon(second, first, shape);
            }
            Ok(())
        })?;
        (time, std::mem::take(&mut grids[0]))
    };

    let want = reference(initial, shape);
    (0..want.len()).try_for_each(|i| check_near("grid", i, got[i], want[i], 1e-5))?;
    report("stencil", time);
    Ok(())
}

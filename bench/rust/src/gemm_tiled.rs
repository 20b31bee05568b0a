//! Square matrix product in 16 x 16 tiles: work-groups, local memory and barriers in a loop.

use crate::harness::{Bench, Outcome, Random, check_near, on_device, report, sample};
use falx::{Buffer, Event, Queue, Usm, local, math::Float};
use rayon::prelude::*;

const TILE: usize = 16;

type Matrix = Buffer<f32, 2>;

fn multiply(queue: &Queue, a: &Matrix, b: &Matrix, c: &mut Matrix) -> falx::Result<Event> {
    let ([n, _], tile) = (a.shape(), [TILE, TILE]);
    let args = (c, a, b, local(tile, 0.0), local(tile, 0.0));
    queue.for_each_group([n, n], tile, args, move |group, (mut c, a, b, mut a_tile, mut b_tile)| {
        let mut sum = group.private(|_| 0.0);
        for start in (0..n / TILE).map(|step| step * TILE) {
            group.each((&mut a_tile, &mut b_tile), |item, (a_tile, b_tile)| {
                let ([row, column], [y, x]) = (item.global(), item.local());
                (*a_tile, *b_tile) = (a[[row, start + x]], b[[start + y, column]]);
            });
            group.each(&mut sum, |item, sum| {
                let [y, x] = item.local();
                *sum = (0..TILE).fold(*sum, |sum, k| a_tile[[y, k]].mad(b_tile[[k, x]], sum));
            });
        }
        group.each(&mut c, |item, c| *c = sum[item]);
    })
}

fn multiply_in_rayon(a: &[f32], b: &[f32], c: &mut [f32], n: usize) {
    c.par_chunks_mut(TILE * n).enumerate().for_each(|(band, c)| {
        for left in (0..n).step_by(TILE) {
            let [mut a_tile, mut b_tile, mut sum] = [[[0.0; TILE]; TILE]; 3];
            for start in (0..n).step_by(TILE) {
                each_place(|y, x| {
                    a_tile[y][x] = a[(band * TILE + y) * n + start + x];
                    b_tile[y][x] = b[(start + y) * n + left + x];
                });
                each_place(|y, x| {
                    sum[y][x] =
                        (0..TILE).fold(sum[y][x], |sum, k| a_tile[y][k] * b_tile[k][x] + sum);
                });
            }
            each_place(|y, x| c[y * n + left + x] = sum[y][x]);
        }
    });
}

#[inline]
fn each_place(mut visit: impl FnMut(usize, usize)) {
    for y in 0..TILE {
        for x in 0..TILE {
            visit(y, x);
        }
    }
}

pub fn run(bench: &Bench) -> Outcome {
    let (n, mut random) = (bench.scaled(768, 3, TILE), Random(2));
    let (a, b) = (random.uniforms(n * n, -1.0, 1.0), random.uniforms(n * n, -1.0, 1.0));

    let (time, c) = if let Some(queue) = &bench.queue {
        let (a, b) = (on_device(queue, [n, n], &a)?, on_device(queue, [n, n], &b)?);
        let mut c = Buffer::usm(queue, Usm::Device, [n, n], f32::NAN)?;
        (bench.time(|| multiply(queue, &a, &b, &mut c))?, c.to_vec()?)
    } else {
        let mut c = vec![f32::NAN; n * n];
        (bench.time_host(|| multiply_in_rayon(&a, &b, &mut c, n))?, c)
    };

    for i in sample(n * n, 20_000) {
        let want: f64 =
            (0..n).map(|k| f64::from(a[i / n * n + k]) * f64::from(b[k * n + i % n])).sum();
        check_near("c", i, c[i], want, 1e-6 * n as f64)?;
    }
    report("gemm_tiled", time);
    Ok(())
}

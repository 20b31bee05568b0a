//! Mandelbrot escape times: a loop whose trip count differs between neighbouring work-items. The
//! kernel computes with the `num-complex` crate.

use crate::harness::{Bench, Outcome, check_near, report, sample};
use falx::{Buffer, Usm, math::Float};
use num_complex::Complex;
use rayon::prelude::*;

const LIMIT: u32 = 256;

#[inline]
fn escape_time([row, column]: [usize; 2], pixel: f32) -> u32 {
    let c = Complex::new(-2.0, -1.25) + Complex::new(column as f32, row as f32) * pixel;
    let (mut z, mut count) = (Complex::new(0.0f32, 0.0), 0);
    while count < LIMIT && z.norm_sqr() <= 4.0 {
        z = Complex::new(z.re.mad(z.re, c.re - z.im * z.im), (2.0 * z.re).mad(z.im, c.im));
        count += 1;
    }
    count
}

pub fn run(bench: &Bench) -> Outcome {
    let side = bench.scaled(1280, 2, 32);
    let pixel = 2.5 / side as f32;

    let (time, image) = if let Some(queue) = &bench.queue {
        let mut image = Buffer::usm(queue, Usm::Device, [side, side], u32::MAX)?;
        let time = bench.time(|| {
            queue.for_each([side, side], &mut image, move |at, count| {
                *count = escape_time(at, pixel)
            })
        })?;
        (time, image.to_vec()?)
    } else {
        let mut image = vec![u32::MAX; side * side];
        let time = bench.time_host(|| {
            image.par_chunks_mut(side).enumerate().for_each(|(y, row)| {
                row.iter_mut()
                    .enumerate()
                    .for_each(|(x, count)| *count = escape_time([y, x], pixel));
            });
        })?;
        (time, image)
    };

    // Orbits near the set's edge are chaotic, and a fused multiply-add can change their count. So
    // quick escapes must agree closely, and only a few others may differ.
    let (indices, mut differing) = (sample(image.len(), 1 << 18), 0);
    for &i in indices.iter().chain(&image.iter().position(|&count| count > LIMIT)) {
        let want = escape_time([i / side, i % side], pixel);
        differing += usize::from(image[i] != want);
        let tolerance = if want <= 10 { 1.0 } else { LIMIT.into() };
        check_near(
            "image",
            i,
            image[i],
            want,
            if differing > indices.len() / 200 { 0.0 } else { tolerance },
        )?;
    }
    report("mandelbrot", time);
    Ok(())
}

//! Memory bandwidth: a triad (12 bytes an element) and a dot product (8 bytes).

use crate::harness::{Bench, Outcome, Random, check_near, on_device, report};
use falx::{Buffer, Usm};
use rayon::prelude::*;

const FACTOR: f32 = 0.375;

pub fn run(bench: &Bench) -> Outcome {
    let (n, mut random) = (bench.scaled(1 << 25, 1, 1), Random(1));
    // Small whole numbers of both signs keep every partial sum exact, in any order.
    let [b, c] = [(); 2].map(|()| Vec::from_iter((0..n).map(|_| random.below(17) as f32 - 8.0)));

    let mut sum = 0.0;
    let (a, triad, dot) = if let Some(queue) = &bench.queue {
        let (b, c) = (on_device(queue, n, &b)?, on_device(queue, n, &c)?);
        let mut a = Buffer::usm(queue, Usm::Device, n, f32::NAN)?;
        let triad = bench.time(|| {
            queue.for_each(n, (&mut a, &b, &c), |i, (a, b, c)| *a = b[i] + FACTOR * c[i])
        })?;
        let mut result = None;
        let dot = bench.time(|| {
            queue.sum(n, (&b, &c), |i, (b, c)| b[i] * c[i]).map(|new| result = Some(new))
        })?;
        sum = result.expect("it has run").wait()?;
        (a.to_vec()?, triad, dot)
    } else {
        let mut a = vec![f32::NAN; n];
        let triad = bench.time_host(|| {
            (&mut a, &b, &c).into_par_iter().for_each(|(a, b, c)| *a = b + FACTOR * c)
        })?;
        let dot = bench.time_host(|| sum = (&b, &c).into_par_iter().map(|(b, c)| b * c).sum())?;
        (a, triad, dot)
    };

    (0..n).try_for_each(|i| check_near("triad", i, a[i], b[i] + FACTOR * c[i], 0.0))?;
    report("triad", triad);
    check_near("dot", 0, sum, (0..n).map(|i| f64::from(b[i] * c[i])).sum::<f64>(), 0.0)?;
    report("dot", dot);
    Ok(())
}

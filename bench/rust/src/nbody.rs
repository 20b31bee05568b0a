//! All-pairs gravitational acceleration: a long uniform inner loop around `rsqrt`.

use crate::harness::{Bench, Outcome, Random, check_near, on_device, report, sample};
use falx::{Buffer, Data, Usm, math::Float};
use rayon::prelude::*;

#[derive(Clone, Copy, Data)]
struct Body {
    position: [f32; 3],
    mass: f32,
}

/// Added to the squared distance, so that close pairs and the self term stay finite.
const SOFTENING: f32 = 0.01;

#[inline]
fn acceleration(own: Body, bodies: &[Body]) -> [f32; 3] {
    bodies.iter().fold([0.0; 3], |[x, y, z], other| {
        let [dx, dy, dz] = [0, 1, 2].map(|d| other.position[d] - own.position[d]);
        let inverse = dx.mad(dx, dy.mad(dy, dz.mad(dz, SOFTENING))).rsqrt();
        let pull = other.mass * inverse * inverse * inverse;
        [pull.mad(dx, x), pull.mad(dy, y), pull.mad(dz, z)]
    })
}

fn check(bodies: &[Body], i: usize, got: [f32; 3]) -> Outcome {
    let (mut want, mut magnitudes) = ([0.0; 3], 0.0);
    for other in bodies {
        let apart = [0, 1, 2].map(|d| f64::from(other.position[d] - bodies[i].position[d]));
        let squared = apart.iter().map(|d| d * d).sum::<f64>() + f64::from(SOFTENING);
        let strength = f64::from(other.mass) / squared;
        want = [0, 1, 2].map(|d| want[d] + strength * apart[d] / squared.sqrt());
        magnitudes += strength;
    }
    // Rounding error in a float sum grows with the root of its length.
    let tolerance = magnitudes * (1e-6 + 1e-7 * (bodies.len() as f64).sqrt());
    (0..3).try_for_each(|d| check_near("acceleration", i, got[d], want[d], tolerance))
}

pub fn run(bench: &Bench) -> Outcome {
    let (n, mut random) = (bench.scaled(8192, 2, 256), Random(3));
    let body = |_| Body {
        position: [(); 3].map(|()| random.uniform(-1.0, 1.0)),
        mass: random.uniform(0.5, 2.0),
    };
    let bodies: Vec<_> = (0..n).map(body).collect();

    let (time, out) = if let Some(queue) = &bench.queue {
        let bodies = on_device(queue, n, &bodies)?;
        let mut out = Buffer::usm(queue, Usm::Device, n, [f32::NAN; 3])?;
        let time = bench.time(|| {
            queue.for_each(n, (&mut out, &bodies), |i, (out, all)| *out = acceleration(all[i], all))
        })?;
        (time, out.to_vec()?)
    } else {
        let mut out = vec![[f32::NAN; 3]; n];
        let time = bench.time_host(|| {
            (&mut out, &bodies)
                .into_par_iter()
                .for_each(|(out, &own)| *out = acceleration(own, &bodies));
        })?;
        (time, out)
    };

    sample(n, 1024).into_iter().try_for_each(|i| check(&bodies, i, out[i]))?;
    report("nbody", time);
    Ok(())
}

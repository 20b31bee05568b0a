//! Set-up, seeded data, timing and checking, as in `harness.hpp`.

use falx::{Buffer, Data, Queue, Rank, Usm};
use std::time::Instant;

pub enum Failure {
    Mismatch(String),
    Falx(falx::Error),
}

impl From<falx::Error> for Failure {
    fn from(error: falx::Error) -> Self {
        Self::Falx(error)
    }
}

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Clone)]
pub struct Bench {
    pub scale: f64,
    /// How many runs are timed. With none, the work runs once.
    pub repeats: usize,
    /// `None` where the twin in rayon is to run.
    pub queue: Option<Queue>,
}

impl Bench {
    pub fn new(scale: f64, rayon: bool) -> Outcome<Self> {
        let queue = (!rayon).then(|| Queue::builder().in_order().build()).transpose()?;
        eprintln!("device: {}", queue.as_ref().map_or("rayon", |queue| queue.device().name()));
        Ok(Self { scale, repeats: 7, queue })
    }

    /// `base` times a root of the scale, rounded up to a positive multiple of `multiple`.
    pub fn scaled(&self, base: usize, root: u8, multiple: usize) -> usize {
        let factor = [self.scale, self.scale.sqrt(), self.scale.cbrt()][usize::from(root) - 1];
        ((base as f64 * factor) as usize).max(1).next_multiple_of(multiple)
    }

    /// The median milliseconds of `work` and the wait after it. `reset` runs untimed before each call.
    pub fn time_after<S, R>(
        &self,
        state: &mut S,
        reset: impl Fn(&mut S) -> falx::Result<R>,
        work: impl Fn(&mut S) -> falx::Result<R>,
    ) -> Outcome<f64> {
        let warm_ups = self.repeats.min(2);
        let wait = || self.queue.as_ref().map_or(Ok(()), Queue::wait);
        let mut times = Vec::new();
        for _ in 0..warm_ups + self.repeats.max(1) {
            reset(state).and_then(|_| wait())?;
            let start = Instant::now();
            work(state).and_then(|_| wait())?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
        times[warm_ups..].sort_by(f64::total_cmp);
        Ok(times[warm_ups + self.repeats / 2])
    }

    pub fn time<R>(&self, mut work: impl FnMut() -> falx::Result<R>) -> Outcome<f64> {
        self.time_after(&mut work, |_| Ok(()), |work| work().map(drop))
    }

    pub fn time_host(&self, mut work: impl FnMut()) -> Outcome<f64> {
        self.time(|| {
            work();
            Ok(())
        })
    }
}

pub fn report(name: &str, milliseconds: f64) {
    println!("{name} {milliseconds:.3} ms");
}

/// A copy of `values` in the device's memory.
pub fn on_device<T: Data, const D: usize>(
    queue: &Queue,
    shape: impl Rank<D>,
    values: &[T],
) -> Outcome<Buffer<T, D>> {
    let mut buffer = Buffer::usm(queue, Usm::Device, shape, values[0])?;
    buffer.copy_from_slice(values)?;
    Ok(buffer)
}

/// A 64-bit linear congruential generator.
pub struct Random(pub u64);

impl Random {
    fn bits(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 32) as u32
    }

    pub fn below(&mut self, n: usize) -> usize {
        ((u128::from(self.bits()) * n as u128) >> 32) as usize
    }

    pub fn uniform(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * ((self.bits() >> 8) as f32 / (1 << 24) as f32)
    }

    pub fn uniforms(&mut self, count: usize, low: f32, high: f32) -> Vec<f32> {
        (0..count).map(|_| self.uniform(low, high)).collect()
    }
}

/// All of `0..n` if there are at most `count`, and otherwise both ends and a seeded choice.
pub fn sample(n: usize, count: usize) -> Vec<usize> {
    let mut random = Random(99);
    match n <= count {
        true => (0..n).collect(),
        false => (2..count).map(|_| random.below(n)).chain([0, n - 1]).collect(),
    }
}

pub fn check_near(
    what: &str,
    index: usize,
    got: impl Into<f64>,
    want: impl Into<f64>,
    tolerance: f64,
) -> Outcome {
    let (got, want) = (got.into(), want.into());
    match (got - want).abs() <= tolerance {
        true => Ok(()),
        false => Err(Failure::Mismatch(format!("{what}[{index}] is {got}, expected {want}"))),
    }
}

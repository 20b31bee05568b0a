//! Random numbers by counter.

use crate::algorithms::unrolled;
use crate::{Buffer, Contiguous, Data, Event, Plain, Queue, Result, Writable};

/// The generator Philox4x32-10, of Salmon, Moraes, Dror and Shaw.
///
/// Its numbers are a function of a seed, a stream and a position, so it costs nothing to make one
/// in each work-item, and its integers are the same on every device. It is not for cryptography.
///
/// ```
/// # use falx::*;
/// let hits = Queue::new()?.sum(10_000, (), |i, ()| {
///     let mut random = Philox::new(42, i as u64);
///     u32::from(random.uniform().hypot(random.uniform()) < 1.0)
/// })?;
/// assert!((hits.wait()? as f32 / 2500.0 - std::f32::consts::PI).abs() < 0.05);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Philox {
    seed: u64,
    stream: u64,
    /// The number of words that have been drawn.
    position: u64,
    /// The rest of the current block, from the front.
    words: [u32; 4],
}

// SAFETY: it is made of integers.
unsafe impl Data for Philox {}

/// Defines methods, each with what holds of `random` as its example.
macro_rules! draws {
    ($($(#[doc = $doc:literal])+ $example:literal; $method:item)*) => {$(
        $(#[doc = $doc])+
        ///
        /// ```
        /// let mut random = falx::Philox::new(0, 0);
        #[doc = concat!("assert!(", $example, ");")]
        /// ```
        #[inline]
        $method
    )*};
}

impl Philox {
    /// Starts one of a seed's streams. They are independent, so each work-item can take its index.
    /// The type has an example.
    #[inline]
    pub const fn new(seed: u64, stream: u64) -> Self {
        Self { seed, stream, position: 0, words: [0; 4] }
    }

    draws! {
        /// The four words of the stream from the position `4 * index` on.
        "random.block(0) == [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]";
        pub fn block(&self, index: u64) -> [u32; 4] {
            let halves = |whole: u64| [whole as u32, (whole >> 32) as u32];
            let ([mut a, mut b], [mut c, mut d], mut key) = (halves(index), halves(self.stream), halves(self.seed));
            unrolled(10, |_| {
                let [low_a, high_a] = halves(u64::from(a) * 0xd251_1f53);
                let [low_c, high_c] = halves(u64::from(c) * 0xcd9e_8d57);
                [a, b, c, d] = [high_c ^ b ^ key[0], low_c, high_a ^ d ^ key[1], low_a];
                key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
            });
            [a, b, c, d]
        }

        /// The next word.
        "random.next_u32() == 0x6627_e8d5";
        pub fn next_u32(&mut self) -> u32 {
            let [word, b, c, d] = if self.position.is_multiple_of(4) { refill(self.seed, self.stream, self.position / 4) } else { self.words };
            (self.words, self.position) = ([b, c, d, 0], self.position.wrapping_add(1));
            word
        }

        /// The next two words, of which the first is the low one.
        "random.next_u64() == 0xe169_c58d_6627_e8d5";
        pub fn next_u64(&mut self) -> u64 {
            u64::from(self.next_u32()) | u64::from(self.next_u32()) << 32
        }

        /// An integer below `limit`, each as likely as any other. It panics if `limit` is zero.
        "random.below(6) < 6";
        #[track_caller]
        pub fn below(&mut self, limit: u32) -> u32 {
            assert!(limit != 0, "no integer is below zero");
            loop {
                let wide = u64::from(self.next_u32()) * u64::from(limit);
                if wide as u32 >= limit || wide as u32 >= limit.wrapping_neg() % limit {
                    return (wide >> 32) as u32;
                }
            }
        }

        /// A number from 0 up to, and not including, 1.
        "(0.0..1.0).contains(&random.uniform())";
        pub fn uniform(&mut self) -> f32 {
            (self.next_u32() >> 8) as f32 / (1 << 24) as f32
        }

        /// The same with 53 bits.
        "(0.0..1.0).contains(&random.uniform_f64())";
        pub fn uniform_f64(&mut self) -> f64 {
            (self.next_u64() >> 11) as f64 / (1u64 << 53) as f64
        }

        /// A number from the normal distribution with mean 0 and variance 1. Its last bits are each
        /// device's own.
        "random.normal().abs() < 6.0";
        pub fn normal(&mut self) -> f32 {
            let radius = (-2.0 * (1.0 - self.uniform()).ln()).sqrt();
            radius * (std::f32::consts::TAU * self.uniform()).cos()
        }
    }
}

/// Out of line on the host, so that a draw is small enough to inline and its generator stays in registers.
#[cfg_attr(falx_devices, inline)]
#[cfg_attr(not(falx_devices), inline(never))]
fn refill(seed: u64, stream: u64, index: u64) -> [u32; 4] {
    Philox::new(seed, stream).block(index)
}

#[cfg(feature = "rand_core")]
impl rand_core::TryRng for Philox {
    type Error = std::convert::Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Self::Error> {
        Ok(self.next_u32())
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Self::Error> {
        Ok(self.next_u64())
    }

    #[inline]
    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Self::Error> {
        rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u32())
    }
}

impl Queue {
    /// Sets each element to what `draw` makes of a [`Philox`] with this seed. Each four elements share
    /// a stream, in turn, so the result does not depend on the device or on the buffer's length.
    ///
    /// ```
    /// # use falx::*;
    /// let mut dice = Buffer::filled(100, 0)?;
    /// Queue::new()?.fill_random(&mut dice, 42, |random| 1 + random.below(6))?;
    /// assert!(dice.as_slice()?.iter().all(|die| (1..=6).contains(die)));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn fill_random<T: Data, const D: usize>(
        &self,
        target: &mut Buffer<T, D, impl Writable + Contiguous>,
        seed: u64,
        draw: impl Fn(&mut Philox) -> T + Plain,
    ) -> Result<Event> {
        self.for_each(
            target.len().div_ceil(4),
            target.flat_mut().chunks(4),
            move |stream, chunk| {
                let random = &mut Philox::new(seed, stream as u64);
                let drawn = [draw(random), draw(random), draw(random), draw(random)];
                match chunk.first_chunk_mut() {
                    Some(whole) => *whole = drawn,
                    None => unrolled(3, |k| {
                        chunk.get_mut(k).into_iter().for_each(|own| *own = drawn[k])
                    }),
                }
            },
        )
    }
}

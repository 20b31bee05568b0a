//! Decides from noisy times whether one code is faster than another.
//!
//! Times come in pairs, from neighbouring work that the two codes run in a random order. So work that is
//! uneven adds noise but no bias. A median is taken, because a thread may lose its core at any time.

use serde::{Deserialize, Serialize};

/// A challenger must take less than this share of the best time, so that equals do not trade places.
pub const MARGIN: f32 = 0.98;
/// Fewer pairs say nothing of their noise.
const FEWEST: usize = 3;
/// The same for parts of a launch, of which one may have ten times the work of the next.
const FEWEST_PARTS: usize = 10;
/// With this many, the median decides.
const MOST: usize = 64;
/// A challenger that takes twice as long on a launch of this length is not worth a second look.
/// Otherwise it must take four times as long, in over half of the fewest pairs.
const LONG_NS: f32 = 1e7;

/// The time of a challenger beside that of another code.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// As a multiple of the time of the compiler's own choice.
    pub time: f32,
    /// The shorter of the two times in nanoseconds, which no interruption has added to.
    pub weight: f32,
    /// Whether the two ran parts of a launch, and not whole ones.
    pub is_of_parts: bool,
}

/// The challenger's time, once that is clearly on one side of the `best`. It needs enough `samples`.
pub fn verdict(samples: &[Sample], best: f32) -> Option<f32> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(|a, b| a.time.total_cmp(&b.time));
    let total: f32 = sorted.iter().map(|sample| sample.weight).sum();
    let quantile = |share: f32| {
        let mut left = share * total;
        let is_past = |sample: &&Sample| {
            left -= sample.weight;
            left < 0.0
        };
        sorted.iter().find(is_past).or(sorted.last()).map(|sample| sample.time)
    };
    let median = quantile(0.5)?;
    let are_parts = sorted.iter().any(|sample| sample.is_of_parts);
    let (fewest, least) = (if are_parts { FEWEST_PARTS } else { FEWEST }, sorted[0].time / best);
    let is_hopeless =
        !are_parts && total >= LONG_NS && least > 2.0 || 2 * sorted.len() > fewest && least > 4.0;
    if sorted.len() >= MOST || is_hopeless {
        return Some(median);
    }
    // Samples of little weight count for less than one.
    let count = total * total / sorted.iter().map(|sample| sample.weight.powi(2)).sum::<f32>();
    // The true median lies between these, but for one time in twenty; with few samples, more often not.
    let tail = (0.5 - count.sqrt().recip()).max(0.0);
    let (low, high) = (quantile(tail)?, quantile(1.0 - tail)?);
    let doubt = (high - low) * 2.0 / count;
    let is_clear = high + doubt < MARGIN * best || low - doubt > MARGIN * best;
    (is_clear && count.round() as usize >= fewest).then_some(median)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict on a challenger whose true time is `time`, and how many pairs it took.
    fn duel(time: f32, noise: f32, seed: u64) -> (f32, usize) {
        let (mut random, mut samples) = (fastrand::Rng::with_seed(seed), Vec::new());
        loop {
            // One in twenty is interrupted.
            let mut run = |time: f32| {
                1e5 * time * (1.0 + noise * random.f32())
                    + if random.u8(..20) == 0 { 3e6 } else { 0.0 }
            };
            let (best, challenger) = (run(1.0), run(time));
            samples.push(Sample {
                time: challenger / best,
                weight: best.min(challenger),
                is_of_parts: false,
            });
            if let Some(found) = verdict(&samples, 1.0) {
                return (found, samples.len());
            }
        }
    }

    #[test]
    fn a_tenth_is_told_from_noise_of_a_third() {
        let wins = |time| (0..200).filter(|&seed| duel(time, 0.33, seed).0 < MARGIN).count();
        assert!(wins(0.9) >= 194 && wins(1.1) <= 2, "{} {}", wins(0.9), wins(1.1));
    }

    #[test]
    fn a_quiet_clock_mostly_needs_three_pairs() {
        assert!((0..200).filter(|&seed| duel(0.9, 0.01, seed).1 == FEWEST).count() > 130);
    }

    #[test]
    fn a_challenger_that_takes_ten_times_as_long_mostly_gets_two_pairs() {
        assert!((0..200).filter(|&seed| duel(10.0, 0.33, seed).1 == 2).count() > 170);
    }

    fn part(time: f32, weight: f32) -> Sample {
        Sample { time, weight, is_of_parts: true }
    }

    #[test]
    fn parts_whose_work_differs_by_thirty_times_do_not_hide_a_gain_of_three() {
        let wins = |seed| {
            let (mut random, mut samples) = (fastrand::Rng::with_seed(seed), Vec::new());
            loop {
                let mut work = || if random.bool() { 3e7 } else { 1e6 };
                let (best, challenger) = (work(), 0.3 * work());
                samples.push(part(challenger / best, f32::min(best, challenger)));
                if let Some(found) = verdict(&samples, 1.0) {
                    return found < MARGIN;
                }
            }
        };
        assert!((0..200).filter(|&seed| wins(seed)).count() >= 198);
    }

    #[test]
    fn parts_without_work_do_not_outvote_those_with_some() {
        let (idle, busy) = (part(0.5, 50.0), part(1.3, 1e6));
        let samples = [[idle; 10], [idle; 10], [busy; 10]].concat();
        assert_eq!(verdict(&samples, 1.0), Some(1.3));
    }
}

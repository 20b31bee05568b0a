//! A 256-bin histogram: atomics on local memory, then merged into global memory.

use crate::harness::{Bench, Outcome, Random, check_near, on_device, report};
use falx::{Buffer, Event, Queue, Usm, local};
use rayon::prelude::*;

/// Also the size of a work-group, in which each work-item merges one bin.
const BINS: usize = 256;
const PER_ITEM: usize = 32;
const PER_GROUP: usize = BINS * PER_ITEM;

fn count(queue: &Queue, values: &Buffer<u8>, counts: &mut Buffer<u32>) -> falx::Result<Event> {
    let args = (values, counts.atomic(), local(BINS, 0u32));
    queue.for_each_group(
        values.len() / PER_ITEM,
        BINS,
        args,
        |group, (values, counts, mut bins)| {
            let (rows, _) = values[group.id() * PER_GROUP..][..PER_GROUP].as_chunks::<BINS>();
            group.each(bins.atomic(), |item, bins| {
                let bins = &bins[..BINS];
                rows.iter().for_each(|row| _ = bins[usize::from(row[item.local()])].fetch_add(1));
            });
            group.each(&counts, |item, counts| counts[item.local()].accumulate(bins[item.local()]));
        },
    )
}

pub fn count_in_rayon<T: Sync>(values: &[T], bin: impl Fn(&T) -> usize + Sync) -> [u32; BINS] {
    let count_block = |block: &[T]| {
        let mut bins = [0; BINS];
        block.iter().for_each(|value| bins[bin(value)] += 1);
        bins
    };
    let blocks = values.par_chunks(PER_GROUP).map(count_block);
    blocks.reduce(|| [0; BINS], |a, b| std::array::from_fn(|bin| a[bin] + b[bin]))
}

pub fn run(bench: &Bench) -> Outcome {
    let (n, mut random) = (bench.scaled(1 << 24, 1, PER_GROUP), Random(6));
    // Skewed towards the low bins, so that some counters are contended.
    let skewed = |_| {
        let limit = random.below(BINS) + 1;
        random.below(limit) as u8
    };
    let (values, mut want) = (Vec::from_iter((0..n).map(skewed)), [0u32; BINS]);
    values.iter().for_each(|&value| want[usize::from(value)] += 1);

    let (time, counts) = if let Some(queue) = &bench.queue {
        let (values, mut counts) =
            (on_device(queue, n, &values)?, Buffer::usm(queue, Usm::Device, BINS, 0)?);
        let time = bench.time_after(
            &mut counts,
            |counts| queue.fill(counts, 0),
            |counts| count(queue, &values, counts),
        )?;
        (time, counts.to_vec()?)
    } else {
        let mut counts = [0; BINS];
        (
            bench.time_host(|| counts = count_in_rayon(&values, |&value| value.into()))?,
            counts.to_vec(),
        )
    };

    (0..BINS).try_for_each(|bin| check_near("counts", bin, counts[bin], want[bin], 0.0))?;
    report("histogram", time);
    Ok(())
}

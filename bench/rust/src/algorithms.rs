//! The crate's algorithms on a small and a large input. `cub.cu` has the same for CUB.

use crate::harness::{Bench, Failure, Outcome, Random, on_device};
use falx::{Buffer, Data, Philox, Queue, Usm, op::Sum};
use rayon::prelude::*;

/// The mean length of a segment, and of a run of equal keys.
const SEGMENT: usize = 256;
const RUN: usize = 4;

pub fn run(bench: &Bench) -> Outcome {
    for (size, base, repeats) in [("small", 1 << 12, 201), ("large", 1 << 22, 7)] {
        let bench = &Bench { repeats, ..bench.clone() };
        let (n, mut random) = (bench.scaled(base, 1, SEGMENT), Random(7));
        let numbers = Vec::from_iter((0..n).map(|_| random.below(1 << 32) as u32));
        let case = Case { bench, size, numbers };
        let all = [
            sort,
            sort_pairs,
            filter,
            partition,
            unique,
            histogram,
            scan,
            segmented_scan,
            segmented_reduce,
            arg_min,
            random_numbers,
        ];
        all.iter().try_for_each(|algorithm| algorithm(&case))?;
    }
    Ok(())
}

struct Case<'a> {
    bench: &'a Bench,
    size: &'a str,
    numbers: Vec<u32>,
}

impl Case<'_> {
    /// Times one of the two forms, each of which gives its time and its result. That of rayon also
    /// runs to check the other.
    fn compare<R: PartialEq>(
        &self,
        name: &str,
        in_falx: impl FnOnce(&Queue) -> Outcome<(f64, R)>,
        in_rayon: impl FnOnce(&Bench) -> Outcome<(f64, R)>,
    ) -> Outcome {
        let name = format!("{name}_{}", self.size);
        let report =
            |name: &str, milliseconds: f64| println!("{name} {:.1} us", 1e3 * milliseconds);
        let Some(queue) = &self.bench.queue else {
            return in_rayon(self.bench).map(|(time, _)| report(&name, time));
        };
        let (time, got) = in_falx(queue)?;
        if got != in_rayon(&Bench { repeats: 0, ..self.bench.clone() })?.1 {
            return Err(Failure::Mismatch(name));
        }
        report(&name, time);
        Ok(())
    }

    /// Keys that change after so many elements on average.
    fn keys(&self, mean: usize) -> Vec<u32> {
        let next = |key: &mut u32, number: &u32| {
            *key += u32::from((*number as usize).is_multiple_of(mean));
            Some(*key)
        };
        self.numbers.iter().scan(0, next).collect()
    }
}

fn copy<T: Data>(queue: &Queue, values: &[T]) -> Outcome<Buffer<T>> {
    on_device(queue, values.len(), values)
}

fn zeros(queue: &Queue, count: usize) -> Outcome<Buffer<u32>> {
    Ok(Buffer::usm(queue, Usm::Device, count, 0)?)
}

/// Times `work` on a fresh copy of `input` in the device's memory.
fn in_place(
    case: &Case,
    queue: &Queue,
    work: impl Fn(&mut Buffer<u32>) -> falx::Result<falx::Event>,
) -> Outcome<(f64, Vec<u32>)> {
    let (input, mut own) = (copy(queue, &case.numbers)?, zeros(queue, case.numbers.len())?);
    Ok((case.bench.time_after(&mut own, |own| queue.copy(&input, own), work)?, own.to_vec()?))
}

fn in_place_on_host<T: Copy>(
    bench: &Bench,
    input: &[T],
    work: impl Fn(&mut [T]),
) -> Outcome<(f64, Vec<T>)> {
    let mut own = input.to_vec();
    let reset = |own: &mut Vec<T>| {
        own.copy_from_slice(input);
        Ok(())
    };
    let work = |own: &mut Vec<T>| {
        work(own);
        Ok(())
    };
    Ok((bench.time_after(&mut own, reset, work)?, own))
}

fn sort(case: &Case) -> Outcome {
    case.compare(
        "sort",
        |queue| in_place(case, queue, |keys| queue.sort(keys)),
        |bench| in_place_on_host(bench, &case.numbers, |keys| keys.par_sort_unstable()),
    )
}

fn sort_pairs(case: &Case) -> Outcome {
    let indices = Vec::from_iter(0..case.numbers.len() as u32);
    let in_falx = |queue: &Queue| {
        let input = [copy(queue, &case.numbers)?, copy(queue, &indices)?];
        let mut own = [zeros(queue, indices.len())?, zeros(queue, indices.len())?];
        let time = case.bench.time_after(
            &mut own,
            |[keys, values]| {
                queue.copy(&input[0], keys).and_then(|_| queue.copy(&input[1], values))
            },
            |[keys, values]| queue.sort_pairs(keys, values),
        )?;
        Ok((time, own[0].to_vec()?.into_iter().zip(own[1].to_vec()?).collect()))
    };
    let pairs = Vec::from_iter(case.numbers.iter().copied().zip(0u32..));
    case.compare("sort_pairs", in_falx, |bench| {
        in_place_on_host(bench, &pairs, |pairs| pairs.par_sort_by_key(|pair| pair.0))
    })
}

/// Times a selection into one buffer, and gives what it has kept.
fn selection(
    case: &Case,
    queue: &Queue,
    input: &[u32],
    mut select: impl FnMut(&Buffer<u32>, &mut Buffer<u32>) -> falx::Result<falx::Reduction<usize>>,
) -> Outcome<(f64, Vec<u32>)> {
    let (input, mut kept) = (copy(queue, input)?, zeros(queue, input.len())?);
    let time = case.bench.time(|| select(&input, &mut kept))?;
    let count = select(&input, &mut kept)?.wait()?;
    Ok((time, kept.slice(..count)?.to_vec()?))
}

fn selection_on_host(bench: &Bench, select: impl Fn(&mut Vec<u32>)) -> Outcome<(f64, Vec<u32>)> {
    let mut kept = Vec::new();
    let time = bench.time_host(|| {
        kept.clear();
        select(&mut kept);
    })?;
    Ok((time, kept))
}

fn is_odd(number: &u32) -> bool {
    number % 2 == 1
}

fn filter(case: &Case) -> Outcome {
    case.compare(
        "filter",
        |queue| {
            selection(case, queue, &case.numbers, |all, kept| queue.filter_into(all, kept, is_odd))
        },
        |bench| {
            selection_on_host(bench, |kept| {
                kept.par_extend(case.numbers.par_iter().copied().filter(is_odd))
            })
        },
    )
}

fn partition(case: &Case) -> Outcome {
    let in_falx = |queue: &Queue| {
        let mut odd = zeros(queue, case.numbers.len())?;
        let (time, even) = selection(case, queue, &case.numbers, |all, even| {
            queue.partition_into(all, even, &mut odd, |x| !is_odd(x))
        })?;
        Ok((time, (odd.slice(..odd.len() - even.len())?.to_vec()?, even)))
    };
    case.compare("partition", in_falx, |bench| {
        let mut parts = Default::default();
        Ok((bench.time_host(|| parts = case.numbers.par_iter().copied().partition(is_odd))?, parts))
    })
}

fn unique(case: &Case) -> Outcome {
    let keys = case.keys(RUN);
    case.compare(
        "unique",
        |queue| selection(case, queue, &keys, |all, kept| queue.unique_into(all, kept)),
        |bench| {
            selection_on_host(bench, |kept| {
                kept.push(keys[0]);
                kept.par_extend(
                    keys.par_windows(2).filter(|pair| pair[0] != pair[1]).map(|pair| pair[1]),
                );
            })
        },
    )
}

fn histogram(case: &Case) -> Outcome {
    let bin = |number: &u32| (number >> 24) as usize;
    let in_falx = |queue: &Queue| {
        let (input, mut counts) = (copy(queue, &case.numbers)?, zeros(queue, 256)?);
        Ok((case.bench.time(|| queue.histogram(&input, &mut counts, bin))?, counts.to_vec()?))
    };
    case.compare("histogram", in_falx, |bench| {
        let mut counts = [0; 256];
        Ok((
            bench.time_host(|| counts = crate::histogram::count_in_rayon(&case.numbers, bin))?,
            counts.to_vec(),
        ))
    })
}

fn scan(case: &Case) -> Outcome {
    const BLOCK: usize = 1 << 16;
    let add = |sum: u32, value: &mut u32| {
        *value = value.wrapping_add(sum);
        *value
    };
    let in_rayon = |all: &mut [u32]| {
        let total = |block: &[u32]| block.iter().fold(0u32, |sum, &value| sum.wrapping_add(value));
        let before_last = &all[..(all.len() - 1) / BLOCK * BLOCK];
        let mut starts = vec![0];
        starts.par_extend(before_last.par_chunks(BLOCK).map(total));
        starts.iter_mut().fold(0, add);
        all.par_chunks_mut(BLOCK)
            .zip(starts)
            .for_each(|(block, start)| _ = block.iter_mut().fold(start, add));
    };
    case.compare(
        "scan",
        |queue| in_place(case, queue, |all| queue.inclusive_scan(all, Sum)),
        |bench| in_place_on_host(bench, &case.numbers, in_rayon),
    )
}

fn segmented_scan(case: &Case) -> Outcome {
    let keys = case.keys(SEGMENT);
    let in_falx = |queue: &Queue| {
        let keys = copy(queue, &keys)?;
        in_place(case, queue, |all| queue.segmented_inclusive_scan(&keys, all, Sum))
    };
    case.compare("segmented_scan", in_falx, |bench| {
        let pairs = Vec::from_iter(keys.iter().copied().zip(case.numbers.iter().copied()));
        let (time, pairs) = in_place_on_host(bench, &pairs, |all| {
            all.par_chunk_by_mut(|a, b| a.0 == b.0).for_each(|segment| {
                segment.iter_mut().fold(0, |sum, (_, value)| {
                    *value = value.wrapping_add(sum);
                    *value
                });
            })
        })?;
        Ok((time, pairs.into_iter().map(|pair| pair.1).collect()))
    })
}

fn segmented_reduce(case: &Case) -> Outcome {
    let (n, numbers) = (case.numbers.len(), &case.numbers);
    let starts = (1..n).filter(|&i| (numbers[i] as usize).is_multiple_of(SEGMENT));
    let offsets =
        Vec::from_iter([0].into_iter().chain(starts).chain([n]).map(|offset| offset as u32));
    let in_falx = |queue: &Queue| {
        let (values, mut sums, offsets) =
            (copy(queue, numbers)?, zeros(queue, offsets.len() - 1)?, copy(queue, &offsets)?);
        Ok((
            case.bench.time(|| queue.segmented_reduce(&values, &offsets, &mut sums, Sum))?,
            sums.to_vec()?,
        ))
    };
    let sum = |ends: &[u32]| {
        numbers[ends[0] as usize..ends[1] as usize].iter().fold(0u32, |sum, &x| sum.wrapping_add(x))
    };
    case.compare("segmented_reduce", in_falx, |bench| {
        selection_on_host(bench, |sums| sums.par_extend(offsets.par_windows(2).map(sum)))
    })
}

fn arg_min(case: &Case) -> Outcome {
    let values = Vec::from_iter(case.numbers.iter().map(|&number| number as f32));
    let in_falx = |queue: &Queue| {
        let values = copy(queue, &values)?;
        Ok((case.bench.time(|| queue.arg_min(&values))?, Some(queue.arg_min(&values)?.wait()?)))
    };
    case.compare("arg_min", in_falx, |bench| {
        let mut least = None;
        let time = bench.time_host(|| {
            least = values.par_iter().copied().enumerate().min_by(|a, b| a.1.total_cmp(&b.1))
        })?;
        Ok((time, least))
    })
}

fn random_numbers(case: &Case) -> Outcome {
    let in_rayon = |all: &mut [u32]| {
        all.par_chunks_exact_mut(4).enumerate().for_each(|(stream, four)| {
            four.copy_from_slice(&Philox::new(1, stream as u64).block(0))
        })
    };
    case.compare(
        "random",
        |queue| in_place(case, queue, |all| queue.fill_random(all, 1, Philox::next_u32)),
        |bench| in_place_on_host(bench, &case.numbers, in_rayon),
    )
}

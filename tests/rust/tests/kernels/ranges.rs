//! Range kernels, reductions and scans.

use crate::SIZES;
use falx::op::{BitXor, Max, Min, Op, Sum};
use falx::{Buffer, Data, Queue, Result, math::Float};
use num_complex::Complex;

#[test]
fn each_work_item_has_its_own_element_in_three_dimensions() -> Result<()> {
    let (queue, shape) = (Queue::new()?, [3, 5, 37]);
    let (input, mut output) = (Buffer::from_fn(shape, |at| at)?, Buffer::filled(shape, [0; 3])?);
    queue.for_each(shape, (&mut output, &input), |[z, y, x], (out, input)| {
        *out = input[[2 - z, y, 36 - x]]
    })?;
    assert_eq!(output.to_vec()?, Buffer::from_fn(shape, |[z, y, x]| [2 - z, y, 36 - x])?.to_vec()?);
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Data)]
struct Padded<T> {
    small: u8,
    large: T,
    three: [u8; 3],
}

#[test]
fn captures_and_elements_keep_their_layout() -> Result<()> {
    let start = Padded { small: 1, large: 2.5f64, three: [3, 4, 5] };
    let (option, flag, table) = (Some(-3i16), true, std::array::from_fn::<_, 100, _>(|i| i as u8));
    let change = move |i: usize, x: &mut Padded<f64>| {
        let mut copy = table;
        copy[i] = u8::from(flag);
        x.small += copy[99 - i] + falx_rust_tests::PRIMES[i % 4] as u8;
        x.large *= f64::from(option.unwrap_or(0)) * start.large;
        x.three.rotate_left(1);
    };
    let (queue, mut all) = (Queue::new()?, Buffer::filled(99, Padded { small: 0, ..start })?);
    queue.fill(&mut all, start)?;
    queue.for_each(99, &mut all, change)?;
    let mut want = [start; 99];
    want.iter_mut().enumerate().for_each(|(i, x)| change(i, x));
    assert_eq!(all.as_slice()?, want);
    Ok(())
}

#[test]
fn integers_behave_as_on_the_host() -> Result<()> {
    fn mix(i: usize) -> [u64; 8] {
        let x = (i as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let (float, wide) = ((x as i64 >> 28) as f32, u128::from(x) * u128::from(x));
        [
            (wide >> 64) as u64,
            x.rotate_left(i as u32).swap_bytes() ^ x.reverse_bits(),
            u64::from(x.count_ones() + x.leading_zeros() + x.trailing_zeros()),
            (x as u32).checked_mul(i as u32 % 3).map_or(7, u64::from),
            (x as i16).saturating_add(20_000) as u64,
            float as i32 as u64 ^ u64::from(float as u8),
            x.cmp(&(1 << 63)) as u64,
            (1..i as u64 % 9).map(|k| x % k).max().unwrap_or(9),
        ]
    }
    let mut all = Buffer::filled(100, [0; 8])?;
    Queue::new()?.for_each(100, &mut all, |i, out| *out = mix(i))?;
    assert_eq!(all.as_slice()?, Vec::from_iter((0..100).map(mix)));
    Ok(())
}

#[test]
fn maths_from_std_and_from_other_crates_agrees_with_the_host() -> Result<()> {
    fn maths(i: usize) -> [f32; 8] {
        let x = 0.1 + i as f32 / 25.0;
        [
            x.sin() + x.cos() + x.tanh() + x.atan2(2.0),
            x.exp() + x.ln() + x.powf(1.5) + x.powi(3) + x.cbrt(),
            x.floor() + x.round() + x % 0.75 + x.max(1.0) + x.min(3.0) + x.clamp(1.0, 2.0),
            x.rsqrt() + x.mad(x, 1.0) + x.mul_add(x, 1.0) + x.hypot(2.0),
            libm::erff(x) + libm::sqrtf(x),
            libm::j0f(x) + 2.0,
            (Complex::new(x, 1.0).powu(3) / Complex::new(1.0, x)).norm_sqr(),
            f64::from(x).sqrt().log10() as f32 + 2.0,
        ]
    }
    let mut all = Buffer::filled(100, [0.0; 8])?;
    Queue::new()?.for_each(100, &mut all, |i, out| *out = maths(i))?;
    for (i, got) in all.as_slice()?.iter().enumerate() {
        let close = got
            .iter()
            .zip(maths(i))
            .all(|(got, want)| (got - want).abs() <= 1e-5 * want.abs().max(1.0));
        assert!(close, "{i}: {got:?} is not {:?}", maths(i));
    }
    Ok(())
}

#[test]
fn atomics_lose_no_update() -> Result<()> {
    let (mut ints, mut floats) =
        (Buffer::from_slice(&[0i64, 0, 0, 0, 0])?, Buffer::filled(3, 0.0f32)?);
    Queue::new()?.for_each(5000, (ints.atomic(), floats.atomic()), |i, (ints, floats)| {
        ints[0].fetch_sub(i as i64);
        ints[1].fetch_min(-(i as i64));
        ints[2].fetch_or(1 << (i % 40));
        ints[3].fetch_add(ints[4].compare_exchange(0, 9).is_ok().into());
        floats[0].fetch_add(0.5);
        floats[1].fetch_max(i as f32);
        floats[2].fetch_sub(1.0);
    })?;
    assert_eq!(ints.as_slice()?, [-12_497_500, -4999, (1 << 40) - 1, 1, 9]);
    assert_eq!(floats.as_slice()?, [2500.0, 4999.0, -5000.0]);
    Ok(())
}

#[test]
fn a_reduction_visits_each_index_once() -> Result<()> {
    let queue = Queue::new()?;
    for n in SIZES {
        let mut visits = Buffer::filled(n, 0u8)?;
        let all = queue.reduce(n, &mut visits, (Sum, Min, Max), |i, visits| {
            *visits += 1;
            (i, i as f32, i as i32)
        })?;
        let ends = if n == 0 { (f32::INFINITY, i32::MIN) } else { (0.0, n as i32 - 1) };
        assert_eq!(all.wait()?, ((0..n).sum(), ends.0, ends.1));
        assert_eq!(visits.as_slice()?, vec![1; n]);
    }
    assert_eq!(falx_rust_tests::triangle(&queue, 100)?, 5050);
    Ok(())
}

#[test]
fn a_reduction_covers_narrow_and_wide_rows() -> Result<()> {
    let (queue, hash) = (Queue::new()?, |[z, y, x]: [usize; 3]| (z * 1009 + y * 31 + x + 1).pow(2));
    for shape in [[7, 50, 3], [3, 5, 101], [2, 0, 64]] {
        let want = Buffer::from_fn(shape, hash)?.to_vec()?.into_iter().fold(0, |a, b| a ^ b);
        assert_eq!(queue.reduce(shape, (), BitXor, move |at, ()| hash(at))?.wait()?, want);
    }
    Ok(())
}

#[test]
fn scans_keep_the_order_of_an_operation_that_does_not_commute() -> Result<()> {
    let then = |(a, b): (u32, u32), (c, d): (u32, u32)| {
        (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d))
    };
    let (queue, op, step) =
        (Queue::new()?, Op::new((1, 0), then), |i| (2 * i as u32 + 1, i as u32));
    for n in SIZES {
        let (mut inclusive, mut exclusive) = (Buffer::from_fn(n, step)?, Buffer::from_fn(n, step)?);
        queue.inclusive_scan(&mut inclusive, op)?;
        queue.exclusive_scan(&mut exclusive, op)?;
        let mut want = vec![(1, 0)];
        (0..n).for_each(|i| want.push(then(want[i], step(i))));
        assert!(inclusive.as_slice()? == &want[1..] && exclusive.as_slice()? == &want[..n], "{n}");
    }
    Ok(())
}

#[test]
fn accumulated_sums_arrive_by_the_end_of_the_kernel() -> Result<()> {
    // The second size is more than a thread holds back.
    for (queue, bins) in [(Queue::new()?, 5), (Queue::new()?, 3000)] {
        let (mut counts, mut halves) = (Buffer::filled(bins, 1i32)?, Buffer::filled(bins, 0.0f32)?);
        queue.for_each(
            300_000,
            (counts.atomic(), halves.atomic()),
            move |i, (counts, halves)| {
                counts[i % bins].accumulate(-1);
                halves[i % bins].accumulate(0.5);
            },
        )?;
        let each = 300_000 / bins as i32;
        assert_eq!(counts.to_vec()?, vec![1 - each; bins]);
        assert_eq!(halves.to_vec()?, vec![each as f32 / 2.0; bins]);
    }
    Ok(())
}

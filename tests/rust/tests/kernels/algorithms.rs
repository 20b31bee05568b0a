//! The algorithms, beside those of the standard library.

use falx::op::{Op, Sum};
use falx::{Buffer, Data, ErrorKind, Philox, Queue, Result};
use std::cmp::Reverse;

/// Sizes around those at which work is split. The last has more tiles than a batch.
fn sizes() -> impl Iterator<Item = usize> {
    let is_slow = std::env::var_os("FALX_CHECK").is_some()
        || cfg!(debug_assertions) && option_env!("FALX_INSTALL_LIB").is_none();
    crate::SIZES.into_iter().chain((!is_slow).then_some(1_700_003))
}

fn draw<T>(count: usize, mut make: impl FnMut(u32) -> T) -> Vec<T> {
    let mut state = count as u64;
    let mut next = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 32) as u32
    };
    (0..count).map(|_| make(next())).collect()
}

#[test]
fn floats_sort_in_their_total_order() -> Result<()> {
    let queue = Queue::new()?;
    // Any bits, few values, and a cluster that only its lowest bits tell apart.
    for (n, kind) in
        sizes().flat_map(|n| (0..if n < 100_000 { 3 } else { 1 }).map(move |kind| (n, kind)))
    {
        let keys = draw(n, |bits| {
            f32::from_bits(
                [bits, (bits % 3) << 30, if bits % 99 == 0 { !0 } else { bits % 5000 }][kind],
            )
        });
        let mut all = Buffer::from_slice(&[&[0.0], &keys[..]].concat())?;
        queue.sort(&mut all.slice_mut(1..)?)?;
        let (mut want, got) = (keys, &all.as_slice()?[1..]);
        want.sort_by(f32::total_cmp);
        assert!(
            got.iter().zip(want).all(|(got, want)| got.to_bits() == want.to_bits()),
            "{n} of kind {kind}"
        );
    }
    Ok(())
}

#[test]
fn a_sort_by_key_is_stable() -> Result<()> {
    let (queue, key) = (Queue::new()?, |value: &[u32; 5]| {
        (Reverse(value[0] as i8), value[1].is_multiple_of(2), value[2] as i64 % 3 - 1)
    });
    for n in crate::SIZES {
        let mut want = draw(n, |bits| [bits, bits >> 8, bits >> 9, bits >> 16, 7]);
        let mut all = Buffer::from_slice(&want)?;
        queue.sort_by_key(&mut all, key)?;
        want.sort_by_key(key);
        assert!(all.as_slice()? == want, "{n}");
    }
    Ok(())
}

#[test]
fn selections_keep_their_order() -> Result<()> {
    let queue = Queue::new()?;
    for n in sizes() {
        let mut values = draw(n, |bits| bits % 4 + if bits % 1000 == 0 { bits } else { 0 });
        let (all, is_odd) = (Buffer::from_slice(&values)?, |value: &u32| value % 2 == 1);
        let (odd, even) = queue.partition(&all, is_odd)?;
        assert!(
            (odd.to_vec()?, even.into_vec()?) == values.iter().copied().partition(is_odd),
            "{n}"
        );
        values.dedup();
        assert!(queue.unique(&all)?.as_slice()? == values, "{n}");
    }
    Ok(())
}

#[derive(Clone, Copy, Data, Debug, PartialEq)]
enum Token {
    Word(u16),
    Space,
}

#[test]
fn a_filter_takes_enums_and_survives_a_panic() -> Result<()> {
    let (queue, tokens) = (
        Queue::new()?,
        draw(
            70_001,
            |bits| if bits % 3 == 0 { Token::Space } else { Token::Word(bits as u16 | 1) },
        ),
    );
    let (mut all, is_word) = (
        Buffer::from_slice(&tokens)?,
        |token: &Token| matches!(token, Token::Word(word) if 1 / word < 2),
    );
    assert!(
        queue.filter(&all, is_word)?.as_slice()?
            == Vec::from_iter(tokens.into_iter().filter(is_word))
    );
    let short = queue.filter_into(&all, &mut Buffer::filled(9, Token::Space)?, is_word);
    assert_eq!(short.unwrap_err().kind(), ErrorKind::Shape);
    all.as_mut_slice()?[40_000] = Token::Word(0);
    assert_eq!(queue.filter(&all, is_word).unwrap_err().kind(), ErrorKind::Panic);
    Ok(())
}

#[test]
fn a_histogram_counts_in_few_bins_and_in_many() -> Result<()> {
    let queue = Queue::new()?;
    for (n, bins) in sizes().flat_map(|n| [0, 7, 5000].map(|bins| (n, bins))) {
        let (values, mut want) =
            (draw(n, |bits| (bits % (bins + 2)) as u16), vec![0; bins as usize + 2]);
        values.iter().for_each(|&value| want[usize::from(value)] += 1);
        let mut counts = Buffer::filled(bins as usize, 9)?;
        queue.histogram(&Buffer::from_vec(values)?, &mut counts, |&value| value.into())?;
        assert!(counts.as_slice()? == &want[..bins as usize], "{n} in {bins}");
    }
    Ok(())
}

#[test]
fn segments_are_scanned_and_reduced_by_themselves() -> Result<()> {
    let (queue, last_odd) =
        (Queue::new()?, Op::new(0, |a: u32, b: u32| if b % 2 == 1 { b } else { a }));
    for (n, mean) in sizes().flat_map(|n| [(n, 3), (n, 9000)]) {
        let (values, mut key) = (draw(n, |bits| if bits % 5 == 0 { bits | 1 } else { 0 }), 0u8);
        let keys = draw(n + 1, |bits| (key = key.wrapping_add((bits % mean == 0).into()), key).1);
        let (mut offsets, mut totals, mut scanned) = (vec![0, 0], vec![0], Vec::new());
        for run in keys[..n].chunk_by(u8::eq) {
            let own = &values[scanned.len()..][..run.len()];
            own.iter().fold(0, |last, &value| {
                (scanned.push(last), if value != 0 { value } else { last }).1
            });
            totals.push(own.iter().fold(0, |a, &b| u32::wrapping_add(a, b)));
            offsets.push(scanned.len() as u32);
        }
        let (mut all, mut sums) = (Buffer::from_vec(values)?, Buffer::filled(totals.len(), 9)?);
        queue.segmented_reduce(&all, &Buffer::from_vec(offsets)?, &mut sums, Sum)?;
        queue.segmented_exclusive_scan(&Buffer::from_slice(&keys[..n])?, &mut all, last_odd)?;
        assert!(sums.as_slice()? == totals && all.as_slice()? == scanned, "{n} in runs of {mean}");
    }
    let (values, mut sums) = (Buffer::filled(3, 1u32)?, Buffer::filled(1, 0)?);
    let beyond =
        queue.segmented_reduce(&values, &Buffer::from_slice(&[0u32, 4])?, &mut sums, Sum)?;
    assert!(beyond.wait().unwrap_err().to_string().contains("beyond the values"));
    Ok(())
}

#[test]
fn a_scan_of_floats_is_repeatable() -> Result<()> {
    let (queue, values) = (Queue::new()?, draw(sizes().last().unwrap(), |bits| bits as f32 / 4e9));
    let scan = || {
        let mut all = Buffer::from_slice(&values)?;
        queue.inclusive_scan(&mut all, Sum).and_then(|_| all.into_vec())
    };
    let (first, total) = (scan()?, values.iter().map(|&value| f64::from(value)).sum::<f64>());
    assert!(first == scan()? && (f64::from(first[first.len() - 1]) / total - 1.0).abs() < 1e-3);
    Ok(())
}

#[test]
fn the_first_extreme_is_found_and_nans_come_last() -> Result<()> {
    let queue = Queue::new()?;
    let mut values =
        draw(70_001, |bits| if bits % 3 == 0 { f32::NAN } else { (bits % 1000) as f32 });
    values[0] = f32::NAN;
    let first = |value: f32| (values.iter().position(|&own| own == value).unwrap(), value);
    let all = Buffer::from_slice(&values)?;
    assert_eq!(
        (queue.arg_min(&all)?.wait()?, queue.arg_max(&all)?.wait()?),
        (first(0.0), first(999.0))
    );
    assert_eq!(queue.arg_min(&Buffer::filled(99, f32::NAN)?)?.wait()?.0, 0);
    assert_eq!(queue.arg_min(&Buffer::from_slice(&[f32::NAN, f32::INFINITY])?)?.wait()?.0, 1);
    assert_eq!(queue.arg_min(&Buffer::filled(0, 0.0f32)?).unwrap_err().kind(), ErrorKind::Shape);
    Ok(())
}

#[test]
fn random_numbers_are_those_of_philox_on_every_device() -> Result<()> {
    // Two of the known answers of the generator's authors.
    assert_eq!(Philox::new(!0, !0).block(!0), [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]);
    let digits =
        Philox::new(0x299f_31d0_a409_3822, 0x0370_7344_1319_8a2e).block(0x85a3_08d3_243f_6a88);
    assert_eq!(digits, [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1]);

    let (mut all, draw) = (Buffer::filled(10_001, (0, 0.0))?, |random: &mut Philox| {
        (random.below(10), random.normal())
    });
    Queue::new()?.fill_random(&mut all, 7, draw)?;
    for (chunk, stream) in all.as_slice()?.chunks(4).zip(0..) {
        let mut random = Philox::new(7, stream);
        assert!(chunk.iter().all(|got| got.0 == draw(&mut random).0));
    }
    let moment = |power| {
        all.as_slice().map(|all| all.iter().map(|own| own.1.powi(power)).sum::<f32>() / 1e4)
    };
    assert!(moment(1)?.abs() < 0.05 && (moment(2)? - 1.0).abs() < 0.05);
    Ok(())
}

#[test]
fn a_scan_sees_nothing_of_earlier_ones() -> Result<()> {
    let (queue, n) = (Queue::new()?, 20_000);
    let mut all = [Buffer::filled(n, 0u32)?, Buffer::filled(n, 0)?];
    let scan = |queue: &Queue, all: &mut Buffer<u32>, value| {
        queue.fill(all, value).and_then(|_| queue.inclusive_scan(all, Sum))
    };
    for value in 1..5 {
        all.iter_mut().try_for_each(|all| scan(&queue, all, value).map(drop))?;
        for all in &all {
            assert!(all.as_slice()?.iter().zip(1..).all(|(&sum, count)| sum == value * count));
        }
        // This one inherits a failure, which the next must not.
        queue.for_each(n, &mut all[0], |i, _| assert!(i != 7))?;
        assert!(queue.inclusive_scan(&mut all[0], Sum)?.wait().is_err());
    }
    let [_, all] = &mut all;
    let graph = queue.record(|queue| queue.inclusive_scan(all, Sum))?;
    for value in 1..3 {
        queue.fill(all, value).and_then(|_| graph.replay(&mut *all))?;
        assert_eq!(all.as_slice()?[n - 1], value * n as u32);
    }
    Ok(())
}

//! Work-group kernels.

use falx::op::{Max, Min, Op, Sum};
use falx::{Buffer, Queue, Result, local};

#[test]
fn tiles_with_a_halo_cover_a_range_that_they_do_not_divide() -> Result<()> {
    let (shape, value) = ([13, 21], |[y, x]: [usize; 2]| 100 * y + x);
    let (input, mut sums) = (Buffer::from_fn(shape, value)?, Buffer::filled(shape, 0)?);
    let args = (&mut sums, &input, local([5, 9], 0));
    Queue::new()?.for_each_group(shape, [4, 8], args, |group, (mut sums, input, mut tile)| {
        let [top, left] = [4 * group.id()[0], 8 * group.id()[1]];
        group.each_element(&mut tile, |[y, x], own| {
            *own = *input.get([top + y, left + x]).unwrap_or(&0)
        });
        group.each(&mut sums, |item, sum| {
            let [y, x] = item.local();
            *sum = tile[[y, x]] + tile[[y + 1, x + 1]];
        });
    })?;
    let want = |[y, x]: [usize; 2]| {
        value([y, x]) + if y < 12 && x < 20 { value([y + 1, x + 1]) } else { 0 }
    };
    assert_eq!(sums.to_vec()?, Buffer::from_fn(shape, want)?.to_vec()?);
    Ok(())
}

#[test]
fn what_the_group_reads_between_phases_is_not_yet_overwritten() -> Result<()> {
    let mut rounds = Buffer::filled(256, 0)?;
    Queue::new()?.for_each_group(
        256,
        128,
        (&mut rounds, local(1, 5)),
        |group, (mut rounds, mut left)| {
            while left[0] > 0 {
                group.each(&mut left, |_, left| *left -= 1);
                let now = left[0];
                group.each(&mut rounds, |_, rounds| *rounds = 10 * *rounds + now);
            }
        },
    )?;
    assert_eq!(rounds.as_slice()?, [43210; 256]);
    Ok(())
}

#[test]
fn local_atomics_count_for_each_group() -> Result<()> {
    let (mut counts, mut first) = (Buffer::filled(3, 0u32)?, Buffer::filled(10, 0)?);
    let args = (counts.atomic(), first.per_group(), local(3, 0u32));
    Queue::new()?.for_each_group(500, 50, args, |group, (counts, mut first, mut bins)| {
        group.each(bins.atomic(), |item, bins| _ = bins[item.local() % 3].fetch_add(1));
        group.each((&counts, &mut bins), |item, (counts, bin)| {
            _ = counts[item.local()].fetch_add(*bin)
        });
        let ranks = falx_rust_tests::sum_of_ranks(group);
        group.each(&mut first, |item, first| *first = ranks + item.global() as u32);
    })?;
    assert_eq!(counts.as_slice()?, [170, 170, 160]);
    assert_eq!(first.to_vec()?, Vec::from_iter((0..10).map(|group| 1225 + 50 * group)));
    Ok(())
}

#[test]
fn collectives_agree_with_their_definitions() -> Result<()> {
    const SIZE: usize = 70;
    let mut results = Buffer::filled(2 * SIZE, [0; 8])?;
    Queue::new()?.for_each_group(2 * SIZE, SIZE, &mut results, |group, mut results| {
        let [mut a, mut b, mut c, mut d, mut e] =
            [(); 5].map(|()| group.private(|item| item.rank() as u64));
        let (top, third, width) =
            (group.reduce(&a, Max), group.broadcast(&a, 3), group.sub_groups().size());
        group.inclusive_scan(&mut a, Sum);
        group.exclusive_scan(&mut b, Sum);
        group.sub_groups().reduce(&mut c, Sum);
        group.sub_groups().exclusive_scan(&mut d, Sum);
        group.sub_groups().shuffle(&mut e, |lane| lane + 1);
        group.each(&mut results, |item, out| {
            let rank = (item.sub_group() * width + item.lane()) as u64;
            *out = [width as u64, rank, top + third, a[item], b[item], c[item], d[item], e[item]];
        });
    })?;
    for (i, got) in results.as_slice()?.iter().enumerate() {
        let (rank, width) = ((i % SIZE) as u64, got[0]);
        let team = rank / width * width..(SIZE as u64).min((rank / width + 1) * width);
        let sums = [0..rank + 1, 0..rank, team.clone(), team.start..rank].map(Iterator::sum);
        assert_eq!(
            *got,
            [width, rank, 72, sums[0], sums[1], sums[2], sums[3], (rank + 1).min(team.end - 1)]
        );
    }
    Ok(())
}

#[test]
fn collectives_take_tuples_and_operations_that_do_not_commute() -> Result<()> {
    const SIZE: usize = 70;
    fn then((a, b): (u16, u8), (c, d): (u16, u8)) -> (u16, u8) {
        (a.wrapping_mul(c), b.wrapping_mul(c as u8).wrapping_add(d))
    }
    let (step, op) = (|rank: usize| (2 * rank as u16 + 1, rank as u8), Op::new((1, 0), then));
    let mut results = Buffer::filled(SIZE, (0, [(0, 0); 4]))?;
    Queue::new()?.for_each_group(SIZE, SIZE, &mut results, move |group, mut results| {
        let [mut a, mut b, mut c] = [(); 3].map(|()| group.private(|item| step(item.rank())));
        let (total, width) = (group.reduce(&a, op), group.sub_groups().size());
        assert!(group.reduce(&a, (Max, Min)) == (139, 0) && group.broadcast(&a, 5) == step(5));
        assert!(group.any(|item| item.rank() == 69) && !group.all(|item| item.rank() < 69));
        group.inclusive_scan(&mut a, op);
        group.exclusive_scan(&mut b, op);
        group.sub_groups().reduce(&mut c, op);
        group.each(&mut results, |item, out| *out = (width, [total, a[item], b[item], c[item]]));
    })?;
    for (rank, &(width, got)) in results.as_slice()?.iter().enumerate() {
        let team = rank / width * width..SIZE.min((rank / width + 1) * width);
        assert_eq!(
            got,
            [0..SIZE, 0..rank + 1, 0..rank, team].map(|ranks| ranks.map(step).fold((1, 0), then))
        );
    }
    Ok(())
}

#[test]
fn a_work_item_owns_a_chunk_of_a_buffer_and_of_local_memory() -> Result<()> {
    let mut all = Buffer::from_fn(100, |i| i)?;
    Queue::new()?.for_each_group(
        34,
        8,
        (all.chunks(3), local(24, 0)),
        |group, (mut all, mut copy)| {
            group.each((&mut all, copy.chunks(3)), |_, (own, copy)| {
                copy[..own.len()].copy_from_slice(own)
            });
            group.each_element(&mut all, |i, own| *own += 1000 * copy[(i % 24) ^ 1]);
        },
    )?;
    assert_eq!(all.to_vec()?, Vec::from_iter((0..100).map(|i| i + 1000 * (i ^ 1))));
    Ok(())
}

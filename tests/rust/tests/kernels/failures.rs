//! Panics, and what is refused when it is submitted.

use falx::{Buffer, Device, ErrorKind, Event, Queue, Result, Usm, local};

/// Checks that a command panicked on the line above the call, and that its queue still works.
#[track_caller]
fn assert_panicked_above(queue: &Queue, event: Event, text: &str) {
    let (error, caller) = (event.wait().unwrap_err(), std::panic::Location::caller());
    let place = error.location().map(|place| (&*place.file, place.line));
    assert_eq!(
        (error.kind(), place),
        (ErrorKind::Panic, Some((caller.file(), caller.line() - 1))),
        "{error}"
    );
    assert!(error.to_string().contains(text), "{error}");
    assert_eq!(falx_rust_tests::triangle(queue, 4).unwrap(), 10);
}

#[test]
#[rustfmt::skip]
fn a_panic_is_an_error_with_its_place() -> Result<()> {
    let (queue, row, grid) = (Queue::new()?, Buffer::filled(99, 1)?, Buffer::filled([4, 4], 1)?);
    let mut out = Buffer::filled(100, 0)?;
    let event = queue.for_each(100, (&mut out, &row), |i, (out, row)| *out = row[i])?;
    assert_panicked_above(&queue, event, "index out of bounds");
    let event = queue.for_each(5, &grid, |i, grid| _ = grid[[0, i]])?;
    assert_panicked_above(&queue, event, "index out of bounds: dimension");
    let event = queue.for_each(100, &mut out, |i, out| *out = 1 / (i as i32 - 50))?;
    assert_panicked_above(&queue, event, "attempt to divide by zero");
    let event = queue.for_each(9, (), |i, ()| _ = i.checked_sub(1).expect("it is positive"))?;
    assert_panicked_above(&queue, event, "it is positive");
    let event = queue.for_each(9, (), |i, ()| assert_ne!(i, 8))?;
    assert_panicked_above(&queue, event, "failed");
    let sum = queue.sum(1000, (), |i, ()| if i == 700 { panic!("not {i}, please") } else { i })?;
    assert_panicked_above(&queue, sum.event().clone(), ", please");
    let event = queue.host_task((), |()| panic!("on the host"))?;
    assert_panicked_above(&queue, event, "on the host");
    Ok(())
}

#[test]
#[rustfmt::skip]
fn a_panic_strands_no_barrier() -> Result<()> {
    let queue = Queue::new()?;
    let event = queue.for_each_group(256, 64, local(64, 0), |group, mut tile| for round in 0..3 {
        group.each(&mut tile, |item, own| *own += item.rank());
        group.each((), |item, ()| _ = tile[item.local() + round])})?;
    assert_panicked_above(&queue, event, "index out of bounds");
    Ok(())
}

/// Copies `from`, but panics at the element `limit`.
fn copy_below(
    queue: &Queue,
    to: &mut Buffer<u32>,
    from: &Buffer<u32>,
    limit: usize,
) -> Result<Event> {
    queue.for_each(4, (to, from), move |i, (to, from)| *to = from[..limit][i])
}

#[test]
fn a_failure_poisons_what_it_reaches_and_nothing_else() -> Result<()> {
    let queue = Queue::new()?;
    for mut bad in crate::commands::buffers(&queue, 4)? {
        let [ones, mut good, mut derived] =
            [1, 0, 0].map(|value| Buffer::filled(4, value).unwrap());
        copy_below(&queue, &mut bad, &ones, 2)?;
        copy_below(&queue, &mut good, &ones, 4)?;
        copy_below(&queue, &mut bad, &ones, 4)?;
        let later = Queue::new()?.copy(&bad, &mut derived)?;
        let task = queue.host_task(&derived, |_| std::process::abort())?;
        assert_eq!(good.to_vec()?, [1; 4]);
        for _ in 0..2 {
            let errors =
                [derived.to_vec().err(), bad.to_vec().err(), later.wait().err(), task.wait().err()];
            assert!(
                errors
                    .into_iter()
                    .all(|error| error.unwrap().to_string().contains("index out of bounds"))
            );
        }
        queue.wait()?;
        copy_below(&queue, &mut bad, &ones, 4)?;
        assert!(bad.to_vec()? == [1; 4] && derived.to_vec().is_err());
    }
    Ok(())
}

#[test]
fn only_overwriting_all_of_a_buffer_hides_an_unreported_failure() -> Result<()> {
    let (queue, ones, mut bad) = (Queue::new()?, Buffer::filled(4, 1)?, Buffer::filled(4, 0)?);
    copy_below(&queue, &mut bad, &ones, 2)?;
    queue.fill(&mut bad, 3)?;
    assert!(bad.to_vec()? == [3; 4] && queue.wait().is_err());
    copy_below(&queue, &mut bad, &ones, 2)?;
    assert!(bad.slice_mut(..1)?.copy_from_slice(&[1]).is_err() && bad.as_slice().is_err());
    assert_eq!(bad.as_mut_slice()?[3], 3);
    Ok(())
}

#[test]
fn each_replay_of_a_graph_has_its_own_failure() -> Result<()> {
    let (queue, mut divisor, mut a, mut b) =
        (Queue::new()?, Buffer::filled(4, 0)?, Buffer::filled(4, 0)?, Buffer::filled(4, 0)?);
    let graph = queue.record(|queue| {
        queue.for_each(4, (&mut a, &divisor), |i, (a, divisor)| *a = 6 / divisor[i])?;
        copy_below(queue, &mut b, &a, 4)
    })?;
    for _ in 0..2 {
        assert_eq!(
            graph.replay((&mut a, &mut b, &divisor))?.wait().unwrap_err().kind(),
            ErrorKind::Panic
        );
        assert!(b.to_vec().is_err());
    }
    queue.fill(&mut divisor, 2)?;
    graph.replay((&mut a, &mut b, &divisor))?.wait()?;
    assert_eq!(b.as_slice()?, [3; 4]);
    Ok(())
}

#[test]
fn shapes_that_do_not_fit_are_refused() -> Result<()> {
    let (queue, mut a) = (Queue::new()?, Buffer::filled([2, 3], 0)?);
    let tile =
        |range, size, length| queue.for_each_group(range, size, local(length, 0u32), |_, _| ());
    let errors = [
        queue.for_each([3, 2], &mut a, |_, _| ()).err(),
        queue.for_each(4, a.chunks(2), |_, _| ()).err(),
        queue.for_each_group([4, 4], [2, 2], a.per_group(), |_, _| ()).err(),
        queue.copy(&Buffer::filled(7, 0)?, &mut a).err(),
        a.copy_from_slice(&[1]).err(),
        a.reshape([usize::MAX, 2]).err(),
        tile(4, 0, 1).err(),
        tile(1 << 20, 1 << 20, 1).err(),
        tile(usize::MAX, 2, 1).err(),
    ];
    assert_eq!(errors.map(|error| Some(error?.kind())), [Some(ErrorKind::Shape); 9]);
    assert_eq!(tile(1, 1, usize::MAX).unwrap_err().kind(), ErrorKind::OutOfMemory);
    Ok(())
}

#[test]
fn the_host_is_kept_out_of_device_memory() -> Result<()> {
    let queue = Queue::new()?;
    let memory = Buffer::usm(&queue, Usm::Device, 1, 0)?;
    assert_eq!(memory.as_slice().unwrap_err().kind(), ErrorKind::Invalid);
    assert_eq!(queue.host_task(&memory, |_| ()).unwrap_err().kind(), ErrorKind::Invalid);
    Ok(())
}

#[test]
fn plain_cargo_names_the_command_that_reaches_a_gpu() -> Result<()> {
    let is_plain = Queue::new()?.sum(1, (), |_, ()| u32::from(falx::is_device()))?.wait()? == 0;
    assert_eq!(is_plain, option_env!("FALX_INSTALL_LIB").is_none());
    assert_eq!(
        is_plain,
        Device::gpu().is_err_and(|error| error.to_string().contains("cargo falx run"))
    );
    Ok(())
}

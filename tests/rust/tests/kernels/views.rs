//! Ranges, rows and tiles of buffers.

use crate::commands::buffers;
use falx::{Buffer, Device, ErrorKind, Queue, Result, SliceMut};

fn number(queue: &Queue, part: &mut SliceMut<u32>, first: u32) -> Result<()> {
    queue.for_each(part.len(), part, move |i, own| *own = first + i as u32).map(drop)
}

#[test]
fn threads_and_devices_work_on_the_halves_of_a_buffer() -> Result<()> {
    let queue = Queue::new()?;
    for mut all in buffers(&queue, 1000)? {
        let other = if all.usm_ptr().is_some() {
            queue.clone()
        } else {
            Queue::on(*Device::all()?.last().unwrap())?
        };
        for middle in [0, 37, 512, 1000] {
            queue.fill(&mut all, 0)?;
            let (mut low, mut high) = all.split_at_mut(middle)?;
            std::thread::scope(|threads| {
                let first = threads.spawn(|| number(&other, &mut low, 0));
                number(&queue, &mut high, middle as u32).and(first.join().unwrap())
            })?;
            assert_eq!(
                high.slice(..high.len().min(1))?.to_vec()?,
                Vec::from_iter((middle as u32..1000).take(1))
            );
            assert_eq!(all.to_vec()?, Vec::from_iter(0..1000));
        }
    }
    Ok(())
}

#[test]
fn tiles_reach_only_their_own_elements() -> Result<()> {
    let (queue, shape) = (Queue::new()?, [7, 50]);
    for all in buffers(&queue, 350)? {
        let mut grid = all.reshape(shape)?;
        grid.copy_from_slice(&Vec::from_iter(0..350))?;
        let mut inner = grid.tile_mut([1..6, 3..43])?;
        let (left, mut right) = inner.split_along_mut(1, 20)?;
        queue.for_each_group(
            [5, 20],
            [2, 8],
            (&mut right, &left),
            |group, (mut right, left)| {
                group.each(&mut right, |item, own| *own = left[item.global()] + left.row(4)[0]);
            },
        )?;
        queue.fill(&mut inner.tile_mut([0..1, 0..2])?, 9)?;
        inner.tile_mut([3..5, 1..2])?.copy_from_slice(&[7, 8])?;
        let mut column = Buffer::filled(7, 0)?;
        queue.copy(&grid.tile([0..7, 4..5])?, &mut column)?;
        assert_eq!(column.as_slice()?, [4, 9, 104, 154, 7, 8, 304]);
        let want = |x: u32| if (23..43).contains(&x) { 100 + x - 20 + 253 } else { 100 + x };
        assert_eq!(grid.row(2)?.to_vec()?, Vec::from_iter((0..50).map(want)));
        assert_eq!(grid.tile([5..7, 42..44])?.to_vec()?, [272 + 253, 293, 342, 343]);
    }
    Ok(())
}

#[test]
fn a_view_beyond_its_buffer_is_refused() -> Result<()> {
    let mut grid = Buffer::filled([2, 3], 0)?;
    let errors = [
        grid.slice(..3).err(),
        grid.slice(..=usize::MAX).err(),
        grid.row(2).err(),
        grid.tile([0..1, 2..4]).err(),
        grid.split_at_mut(3).err(),
        grid.split_along_mut(2, 0).err(),
    ];
    assert_eq!(errors.map(|error| Some(error?.kind())), [Some(ErrorKind::Shape); 6]);
    Ok(())
}

#[test]
fn a_graph_needs_the_whole_of_a_buffer() -> Result<()> {
    let (queue, mut all) = (Queue::new()?, Buffer::filled(100, 0)?);
    let graph = queue.record(|queue| number(queue, &mut all.slice_mut(97..)?, 1))?;
    assert!(graph.replay(all.slice_mut(..50)?).is_err());
    graph.replay(&mut all)?;
    assert_eq!(all.as_slice()?[96..], [0, 1, 2, 3]);
    Ok(())
}

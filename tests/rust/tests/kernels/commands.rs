//! The order of commands, the life of their memory, futures and graphs.

use falx::{Buffer, Device, ErrorKind, Event, Queue, Result, Usm};
use std::sync::mpsc::{self, Sender};

/// A buffer of each kind that the device has.
pub fn buffers(queue: &Queue, length: usize) -> Result<Vec<Buffer<u32>>> {
    let kinds = [Usm::Device, Usm::Host, Usm::Shared]
        .into_iter()
        .filter(|&kind| queue.device().has_usm(kind));
    kinds
        .map(|kind| Buffer::usm(queue, kind, length, 1))
        .chain([Buffer::filled(length, 1)])
        .collect()
}

/// A command that ends when the sender is dropped.
fn gate(queue: &Queue) -> Result<(Sender<()>, Event)> {
    let (sender, receiver) = mpsc::channel();
    Ok((sender, queue.host_task((), move |()| _ = receiver.recv())?))
}

fn add(queue: &Queue, to: &mut Buffer<u32>, from: &Buffer<u32>) -> Result<Event> {
    queue.for_each(to.len(), (to, from), |i, (to, from)| *to += from[i])
}

#[test]
fn borrows_order_commands_across_queues() -> Result<()> {
    let (first, second) = (Queue::new()?, Queue::new()?);
    for (mut a, mut b) in buffers(&first, 1000)?.into_iter().zip(buffers(&first, 1000)?) {
        let (sender, gate) = gate(&first)?;
        for _ in 0..40 {
            add(&first.after([gate.clone()]), &mut b, &a)?;
        }
        second.fill(&mut a, 100)?;
        add(&second, &mut a, &b)?;
        drop(sender);
        assert_eq!((a.to_vec()?, b.to_vec()?), (vec![141; 1000], vec![41; 1000]));
    }
    Ok(())
}

#[test]
fn a_buffer_moves_between_all_devices() -> Result<()> {
    let (mut total, one, devices) =
        (Buffer::filled(100, 0)?, Buffer::filled(100, 1)?, Device::all()?);
    for &device in devices.iter().chain(&devices) {
        add(&Queue::on(device)?, &mut total, &one)?;
        total.as_mut_slice()?[0] = 0;
    }
    assert_eq!(total.as_slice()?[..2], [0, 2 * devices.len() as u32]);
    Ok(())
}

#[test]
fn dropping_or_forgetting_frees_nothing_that_a_command_uses() -> Result<()> {
    const LENGTH: usize = 1 << 18;
    for input in buffers(&Queue::new()?, LENGTH)? {
        let (queue, mut total) = (Queue::new()?, Buffer::filled(LENGTH, 0)?);
        let (sender, gate) = gate(&queue)?;
        std::mem::forget(add(&queue.after([gate]), &mut total, &input)?);
        drop(input);
        // These would take the place of memory that had been freed.
        let others = [Buffer::filled(LENGTH, 9)?, Buffer::usm(&queue, Usm::Device, LENGTH, 9)?];
        drop((queue, sender));
        assert!(total.as_slice()?.iter().all(|&element| element == 1));
        std::mem::forget(others);
    }
    Ok(())
}

#[test]
fn threads_share_a_queue_and_what_they_only_read() -> Result<()> {
    let queue = Queue::new()?;
    for one in buffers(&queue, 100)? {
        let count = || {
            let mut total = Buffer::filled(100, 0)?;
            let graph = queue.record(|queue| add(queue, &mut total, &one))?;
            (0..20).try_for_each(|_| graph.replay((&mut total, &one)).map(drop))?;
            Result::<_>::Ok((graph, total))
        };
        for counted in
            std::thread::scope(|all| [all.spawn(count), all.spawn(count)].map(|one| one.join()))
        {
            assert_eq!(counted.unwrap()?.1.as_slice()?, [20; 100]);
        }
    }
    Ok(())
}

#[test]
fn a_pending_future_is_woken() -> Result<()> {
    let (queue, mut total, one) = (Queue::new()?, Buffer::filled(1, 0)?, Buffer::filled(1, 1)?);
    let (sender, gate) = gate(&queue)?;
    let (mut event, mut sender) = (add(&queue.after([gate]), &mut total, &one)?, Some(sender));
    pollster::block_on(std::future::poll_fn(|context| {
        let state = std::pin::Pin::new(&mut event).poll(context);
        assert!(sender.take().is_none() || state.is_pending());
        state
    }))?;
    assert_eq!(total.as_slice()?, [1]);
    Ok(())
}

#[test]
fn profiling_needs_its_option() -> Result<()> {
    let (mut total, one) = (Buffer::filled(1, 0)?, Buffer::filled(1, 1)?);
    assert_eq!(
        add(&Queue::new()?, &mut total, &one)?.profile().unwrap_err().kind(),
        ErrorKind::Invalid
    );
    let profile = add(&Queue::builder().profiling().build()?, &mut total, &one)?.profile()?;
    assert!(profile.submitted <= profile.started && profile.started <= profile.ended);
    Ok(())
}

#[test]
fn a_replay_takes_its_turn_among_other_commands() -> Result<()> {
    let queue = Queue::new()?;
    for (mut a, mut b) in buffers(&queue, 100)?.into_iter().zip(buffers(&queue, 100)?) {
        let graph = queue.record(|queue| {
            add(queue, &mut a, &b)?;
            let total = queue.sum(100, &a, |i, a| a[i])?.into_buffer();
            queue.for_each(100, (&mut b, &total), |_, (b, total)| *b = total[0] / 100)
        })?;
        assert_eq!(graph.replay((&mut a, &b)).unwrap_err().kind(), ErrorKind::Invalid);
        for _ in 0..3 {
            graph.replay((&mut b, &mut a))?;
            add(&queue, &mut a, &b)?;
        }
        drop(graph);
        assert_eq!((a.to_vec()?, b.to_vec()?), (vec![36; 100], vec![18; 100]));
    }
    Ok(())
}

#[test]
fn nothing_joins_a_graph_unseen() -> Result<()> {
    let (queue, mut a, mut kept) = (Queue::new()?, Buffer::filled(1, 0)?, None);
    queue.record(|recorder| {
        let node = recorder.fill(&mut a, 1)?;
        assert!(node.wait().is_err() && recorder.host_task((), |()| ()).is_err());
        assert!(queue.after([node]).fill(&mut a, 2).is_err());
        kept = Some(recorder.clone());
        Ok(())
    })?;
    assert!(kept.unwrap().fill(&mut a, 3).is_err());
    assert_eq!(a.as_slice()?, [0]);
    Ok(())
}

//! Makes each call to an adapter fail in turn.

mod fake;

use fake::device::{DEVICES, WITHOUT_HOST_USM};
use fake::{Closure, Library};
use falx_core::buffer::{AccessMode, Accessor, Target};
use falx_core::command::{CopyEnd, Group, Moment, UsmOp};
use falx_core::{Context, Errc, Queue, QueueOptions, Result, usm};
use falx_hal::{ErrorKind, MemoryKind};
use std::sync::{Arc, atomic::Ordering};
use std::time::{Duration, Instant};

const N: usize = 16;

/// Uses every kind of adapter call. The result is what it computed, or the first error that it got.
fn workload(library: &Library, device: usize) -> Result<[[u32; N]; 3]> {
    let options = QueueOptions { profiling: true, ..Default::default() };
    let queues =
        [fake::queue(device, true), Queue::new(None, fake::device(device), options, None)?];
    let memory =
        usm::allocate(queues[0].context(), Some(queues[0].device), MemoryKind::Device, 4 * N, 0)?;
    let memory = memory.ok_or_else(|| Errc::MemoryAllocation.because("injected"))?;
    let mut results = [[1; N]; 3];
    let outcome = use_device(library, &queues, memory, &mut results);

    let waited = queues.iter().try_for_each(|queue| queue.wait());
    usm::free(memory).unwrap();
    let taken = queues.each_ref().map(|queue| queue.take_errors());
    let errors = taken.into_iter().flatten().flat_map(|errors| errors.errors);
    outcome.and(waited).and(errors.map(Err).next().unwrap_or(Ok(results)))
}

fn use_device(
    library: &Library,
    queues: &[Arc<Queue>; 2],
    memory: usize,
    results: &mut [[u32; N]; 3],
) -> Result<()> {
    let [written_back, copied, seen] = results;
    let buffer = fake::buffer(written_back);
    let launch = |queue| {
        library.launch(
            Group::new(queue),
            Closure::default(),
            &[fake::access(&buffer, AccessMode::Write)],
            N,
        )
    };
    launch(&queues[0])?;
    launch(&queues[1])?.time(Moment::End)?;

    let submit = |action: &dyn Fn(&mut Group<'_>) -> Result<()>| {
        let mut group = Group::new(&queues[0]);
        action(&mut group)?;
        group.submit()
    };
    let (target, source) = (copied.as_mut_ptr() as usize, fake::access(&buffer, AccessMode::Read));
    // SAFETY: the caller keeps the memory until the queues are idle.
    unsafe {
        submit(&|group| group.copy(CopyEnd::Address(memory), CopyEnd::Accessor(&source)))?;
        submit(&|group| group.usm_op(UsmOp::Fill { target: memory, pattern: &[0], size: 4 }))?;
        submit(&|group| group.usm_op(UsmOp::Copy { target, source: memory, size: 4 * N }))?;
    }

    let accessor = Accessor::new(&buffer, None, AccessMode::Read, Target::Host)?;
    // SAFETY: the accessor covers that many elements.
    *seen = unsafe { *(accessor.address().unwrap() as *const [u32; N]) };
    drop(accessor);
    launch(&queues[0]).map(drop)
}

#[test]
fn a_failure_of_any_adapter_call_reaches_the_user_without_a_hang_or_a_leak() {
    let library = Library::load(&fake::image("step", 1, Default::default()));
    let mut expected = [[40; N], [13; N], [13; N]];
    expected[1][0] = 0;

    let mut devices = 1..;
    for kind in [ErrorKind::OutOfMemory, ErrorKind::Lost] {
        for calls in 0.. {
            let device = devices.next().unwrap();
            *DEVICES[device].failure.lock().unwrap() = Some((calls, kind));
            let outcome = workload(&library, device);
            // A completion thread may be just leaving its last event.
            let start = Instant::now();
            while DEVICES[device].live.load(Ordering::SeqCst) != 0 {
                fake::device(device).release_unused_memory();
                assert!(start.elapsed() < Duration::from_secs(30), "call {calls} leaks");
                std::thread::yield_now();
            }
            if DEVICES[device].failure.lock().unwrap().take().is_some() {
                assert_eq!(outcome.unwrap(), expected);
                assert!(calls > 30, "the workload makes only {calls} calls");
                break;
            }

            let usable = fake::device(device).check().is_ok();
            match outcome {
                Err(error) => {
                    assert!(error.message().contains("injected"), "call {calls}: {error}")
                }
                // A question about an event that another thread had already answered did no harm.
                Ok(results) => assert!(results == expected && !usable, "call {calls} was lost"),
            }
            assert!(!(usable && kind == ErrorKind::Lost), "call {calls} left a lost device in use");
            match workload(&library, if usable { device } else { 0 }) {
                Ok(results) => assert_eq!(results, expected, "after call {calls}"),
                Err(error) => panic!("after call {calls}: {error}"),
            }
        }
    }
}

#[test]
fn host_memory_fails_only_if_no_device_of_the_context_has_it() {
    let [lacking, capable] = [WITHOUT_HOST_USM, WITHOUT_HOST_USM - 1].map(fake::device);
    let allocate =
        |devices: &[_]| usm::allocate(&Context::new(devices, None)?, None, MemoryKind::Host, 4, 0);
    assert_eq!(allocate(&[lacking]).unwrap_err().code(), Errc::FeatureNotSupported);
    usm::free(allocate(&[lacking, capable]).unwrap().unwrap()).unwrap();
}

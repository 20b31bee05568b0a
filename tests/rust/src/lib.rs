//! A library with kernels. Tests link it as a crate, and load and close it as a plug-in.

use falx::{Buffer, Queue, group::Group, op::Sum};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::{thread::sleep, time::Duration};

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/rust.md")]
mod manual {}

/// Data of another crate, for kernels to read.
pub static PRIMES: [u32; 4] = [2, 3, 5, 7];

/// A function of another crate that has a barrier, and is not generic.
#[inline(never)]
pub fn sum_of_ranks(group: &mut Group<'_, usize>) -> u32 {
    let mut ranks = group.private(|_| 0);
    group.each(&mut ranks, |item, rank| *rank = item.rank() as u32);
    group.reduce(&ranks, Sum)
}

/// A launch in another crate.
pub fn triangle(queue: &Queue, n: usize) -> falx::Result<usize> {
    queue.sum(n + 1, (), |i, ()| i)?.wait()
}

/// Leaves a slow task and a kernel pending, after which `counter` grows by 6.
#[unsafe(no_mangle)]
pub extern "C" fn leave_work_pending(counter: &'static AtomicU32) {
    let (queue, mut numbers) = (Queue::new().unwrap(), Buffer::filled(4, 0).unwrap());
    queue.host_task(&mut numbers, |_| sleep(Duration::from_millis(10))).unwrap();
    queue.for_each(4, &mut numbers, |i, number| *number = i as u32).unwrap();
    queue.host_task(&numbers, |all| _ = counter.fetch_add(all.iter().sum(), SeqCst)).unwrap();
}

/// The library's constructor and destructor wait for work too, under the loader's lock.
#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = wait_for_work;
#[used]
#[unsafe(link_section = ".fini_array.00101")]
static DESTRUCTOR: extern "C" fn() = wait_for_work;

extern "C" fn wait_for_work() {
    if std::env::var_os("WORK_IN_CONSTRUCTORS").is_some() {
        let queue = Queue::on(falx::Device::cpu().unwrap()).unwrap();
        assert_eq!(triangle(&queue, 10_000).unwrap(), 50_005_000);
        queue.host_task((), |()| ()).unwrap().wait().unwrap();
    }
}

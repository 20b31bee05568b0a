//! Kernels that run under plain cargo, and that `cargo falx` must refuse. The comment above each has
//! what its error says.

use falx::{Buffer, Queue, Result};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

fn gather(count: usize) -> usize {
    (0..count).collect::<Vec<_>>()[count / 2]
}

fn fibonacci(n: usize) -> usize {
    if n < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) }
}

static COUNT: AtomicUsize = AtomicUsize::new(0);

macro_rules! kernels {
    ($($name:ident: $kernel:expr;)*) => {
        $(fn $name(queue: &Queue, out: &mut Buffer<usize>) -> Result<()> {
            queue.for_each(4, out, $kernel)?.wait()
        })*

        fn main() -> Result<()> {
            let (queue, mut out) = (Queue::new()?, Buffer::filled(4, 0)?);
            $($name(&queue, &mut out)?;)*
            votes(&queue)?;
            branches_on_an_address(&queue)?;
            Ok(())
        }
    };
}

kernels! {
    // `refused::allocates::{{closure}}` allocates
    // refused.rs:8 refused::gather
    allocates: |i, out| *out = gather(i + 1);
    // `refused::recurses::{{closure}}` calls the recursive function `refused::fibonacci`
    recurses: |i, out| *out = fibonacci(i);
    // `refused::prints::{{closure}}` calls `std::io::stdio::_print`
    prints: |_, _| println!("hello");
    // `refused::counts::{{closure}}` uses the host's variable `refused::COUNT`
    counts: |_, out| *out = COUNT.fetch_add(1, Relaxed);
    // `refused::locks::{{closure}}` uses the atomics
    locks: |i, out| {
        let all = [const { AtomicUsize::new(0) }; 4];
        *out = all[i].fetch_add(1, Relaxed) + all[*out % 4].load(Relaxed);
    };
    // `refused::calls_back::{{closure}}` calls through a pointer
    calls_back: {
        let function: fn(usize) -> usize = fibonacci;
        move |i, out| *out = function(i)
    };
    // `refused::borrows::{{closure}}` follows a reference
    borrows: {
        let table: &'static [usize] = vec![1; 4].leak();
        move |i, out| *out = table[i]
    };
    // `refused::hides_a_borrow::{{closure}}` follows a reference
    hides_a_borrow: {
        let table = [Ok(&1), Err(2), Ok(&3), Err(4usize)];
        move |i, out| {
            let mut copy = table;
            copy.swap(i, *out % 4);
            *out = copy[3 - i].map_or_else(|number| number, |reference| *reference);
        }
    };
}

fn votes(queue: &Queue) -> Result<()> {
    // `refused::votes::{{closure}}` uses the atomics
    let voted = queue.for_each_group(64, 64, (), |group, ()| {
        let any = AtomicBool::new(false);
        group.each((), |item, ()| any.store(item.rank() == 63, Relaxed));
        if any.load(Relaxed) {
            group.each((), |_, ()| ());
        }
    });
    voted?.wait()
}

fn branches_on_an_address(queue: &Queue) -> Result<()> {
    // `refused::branches_on_an_address::{{closure}}` uses a variable's address as a number
    let branched = queue.for_each_group(64, 64, (), |group, ()| {
        let id = group.id();
        if std::ptr::from_ref(&id).addr() % 3 == 0 {
            group.each((), |_, ()| ());
        }
    });
    branched?.wait()
}

//! Kernels for the tests of the checker, the profiler and gdb. A comment `@name` marks each line
//! that a test looks for.

use falx::*;

fn main() -> Result<()> {
    let queue = Queue::new()?;
    let mut squares = Buffer::filled(64, 0u32)?;
    let bias = 100;
    queue.for_each(64, &mut squares, move |i, out| {
        let square = (i * i) as u32;
        let sum = square + bias; // @range
        *out = sum;
    })?;
    let places = Buffer::from_fn(64, |i: usize| 63 - i as u32)?;
    let total = queue.sum(64, (&squares, &places), |i, (squares, places)| {
        squares[places[i] as usize] // @gather
    })?;
    assert_eq!(total.wait()?, 91744);

    let memory = Buffer::usm(&queue, Usm::Shared, 64, 0)?;
    let start = memory.usm_ptr().expect("it is USM");
    if let Some(fault) = std::env::args().nth(1) {
        let (step, first) = if fault == "race" { (0, 0) } else { (1, 1) };
        let write = move |i: usize, ()| {
            // SAFETY: it is not; this is for the checker to stop.
            unsafe { *start.as_ptr().add(first + step * i) = i } // @fault
        };
        queue.for_each(64, (), write)?.wait()?;
    }
    println!("ok");
    Ok(())
}

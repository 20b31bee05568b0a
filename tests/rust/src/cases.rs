//! Programs that start, exit, fork and unload in awkward ways. Each prints `ok` last if all is well.

use falx::{Buffer, Device, Queue, Result};
use falx_rust_tests::{leave_work_pending, triangle};
use std::ffi::{CString, c_void};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::{env, process::exit};

static COUNTER: AtomicU32 = AtomicU32::new(0);

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().collect();
    match &*arguments[1] {
        "return_with_work_pending" => _ = print_ok_later()?,
        "exit_with_a_live_slice" => {
            let numbers = Buffer::filled(4, 1)?;
            let _slice = numbers.as_slice()?;
            print_ok_later()?;
            exit(7);
        }
        "exit_from_a_host_task" => Queue::new()?.host_task((), |()| ok_and_exit(7))?.wait()?,
        "wait_for_itself_at_exit" => wait_for_itself_at_exit()?,
        "fail_unseen" => fail_unseen()?,
        "fork" => fork()?,
        "unload" => unload(&arguments[2]),
        "unload_at_exit" => unload_at_exit(&arguments[2]),
        other => panic!("there is no case `{other}`"),
    }
    Ok(())
}

fn ok_and_exit(status: i32) {
    println!("ok");
    exit(status);
}

fn print_ok_later() -> Result<falx::Event> {
    let queue = Queue::new()?;
    let mut numbers = Buffer::filled(1000, 0)?;
    queue.host_task(&mut numbers, |_| std::thread::sleep(std::time::Duration::from_millis(50)))?;
    queue.for_each(1000, &mut numbers, |i, number| *number = i)?;
    queue.host_task(&numbers, |all| println!("{}", if all[999] == 999 { "ok" } else { "wrong" }))
}

/// A task asks for the buffer that it has been given, while the program ends.
fn wait_for_itself_at_exit() -> Result<()> {
    let shared = Arc::new(Mutex::new(Buffer::filled(1, 0)?));
    let (queue, inner) = (Queue::new()?, shared.clone());
    queue.host_task(&mut *shared.lock().unwrap(), move |_| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        let mut same = inner.lock().unwrap();
        let is_refused = same.as_mut_slice().is_err() && same.to_vec().is_err();
        println!("{}", if is_refused { "ok" } else { "two mutable borrows" });
    })?;
    Ok(())
}

/// Nothing drops the queue, or looks at what fails before and during exit.
fn fail_unseen() -> Result<()> {
    let (queue, mut gate) = (Queue::new()?, Buffer::filled(1, 0)?);
    let first = queue.host_task((), |()| panic!("before exit"))?;
    while !first.is_complete() {
        std::thread::yield_now();
    }
    queue.host_task(&mut gate, |_| std::thread::sleep(std::time::Duration::from_millis(100)))?;
    queue.host_task(&gate, |_| panic!("during exit"))?;
    exit(0)
}

fn fork() -> Result<()> {
    let queue = Queue::on(Device::cpu()?)?;
    assert_eq!(triangle(&queue, 100_000)?, 5_000_050_000);
    let mut status = -1;
    // SAFETY: the child uses only the runtime, which allows that.
    match unsafe { libc::fork() } {
        0 => exit((triangle(&queue, 100_000)? != 5_000_050_000).into()),
        // SAFETY: the pointer is valid.
        child => _ = unsafe { libc::waitpid(child, &mut status, 0) },
    }
    assert_eq!((status, triangle(&queue, 4)?), (0, 10));
    println!("ok");
    Ok(())
}

fn open(path: &str, flags: i32) -> *mut c_void {
    // SAFETY: the library is this package's.
    unsafe { libc::dlopen(CString::new(path).unwrap().as_ptr(), libc::RTLD_NOW | flags) }
}

/// Loads the plug-in, and has it leave work pending.
fn start_plug_in(path: &str) -> *mut c_void {
    let library = open(path, 0);
    assert!(!library.is_null(), "cannot load {path}");
    // SAFETY: the function has this type.
    unsafe {
        let function = libc::dlsym(library, c"leave_work_pending".as_ptr());
        std::mem::transmute::<*mut c_void, extern "C" fn(&'static AtomicU32)>(function)(&COUNTER);
    }
    library
}

/// The program has a runtime of its own, which must go on working.
fn unload(path: &str) {
    const ROUNDS: u32 = 5;
    let queue = Queue::new().unwrap();
    for round in 1..=ROUNDS {
        // SAFETY: nothing of the library's is used afterwards.
        unsafe { libc::dlclose(start_plug_in(path)) };
        assert_eq!(COUNTER.load(SeqCst), 6 * round, "closing must finish the library's work");
        assert!(open(path, libc::RTLD_NOLOAD).is_null(), "the library must be gone");
        assert_eq!(triangle(&queue, 4).unwrap(), 10);
    }
    leave_work_pending(&COUNTER);
    start_plug_in(path);
    println!("ok");
}

fn unload_at_exit(path: &str) {
    static LIBRARY: std::sync::atomic::AtomicPtr<c_void> =
        std::sync::atomic::AtomicPtr::new(std::ptr::null_mut());
    extern "C" fn close() {
        // SAFETY: nothing of the library's is used afterwards.
        unsafe { libc::dlclose(LIBRARY.load(SeqCst)) };
        // A thread that was left behind would now crash.
        std::thread::sleep(std::time::Duration::from_millis(20));
        println!("{}", if COUNTER.load(SeqCst) == 6 { "ok" } else { "wrong" });
    }
    // SAFETY: the handler is part of the program.
    unsafe { libc::atexit(close) };
    LIBRARY.store(start_plug_in(path), SeqCst);
}

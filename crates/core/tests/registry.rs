//! Libraries that come and go.

mod fake;

use fake::{Closure, Library, device::DEVICES};
use falx_core::buffer::{AccessMode, Accessor, Target};
use falx_core::command::Group;
use falx_core::{Errc, Module, Queue, Result, program::KernelId};
use falx_image::{Document, Export, Image, Needs, Uses, abi, envelope};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// What the library's kernel adds to zero.
fn launch(library: &Library, device: usize) -> Result<u32> {
    let mut data = [0];
    let (queue, buffer) = (fake::queue(device, false), fake::buffer(&mut data));
    library.launch(
        Group::new(&queue),
        Closure::default(),
        &[fake::access(&buffer, AccessMode::Write)],
        1,
    )?;
    drop(buffer);
    Ok(data[0])
}

/// Library `n` has a kernel named `n % 2` that adds `n`. Libraries 0 and 4 use `assert`, and 0 and 2
/// export a function that uses `printf`, which the kernels named 1 import.
fn library(n: usize) -> Library {
    let uses = if n.is_multiple_of(4) { Uses::ASSERT } else { Uses::default() };
    let imports = if n % 2 == 1 { vec!["shared".to_owned()] } else { Vec::new() };
    let mut image = fake::image(
        &format!("name {}", n % 2),
        n as u8,
        Needs { uses, imports, ..Needs::default() },
    );
    if n == 0 || n == 2 {
        image.exports.push(Export {
            symbol: "shared".into(),
            needs: Needs { uses: Uses::PRINTF, ..Needs::default() },
        });
    }
    Library::load(&image)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..Default::default() })]

    #[test]
    fn what_is_kept_by_name_lasts_until_the_last_image_with_that_name_goes(
        steps in vec((0..5usize, 0..4usize, any::<bool>()), 1..60),
    ) {
        let mut loaded: [Option<Library>; 5] = Default::default();
        let mut ids = [None; 2];
        for (n, action, look) in steps {
            match (&loaded[n], action) {
                (None, _) => loaded[n] = Some(library(n)),
                (Some(library), 0 | 1) => prop_assert_eq!(launch(library, action).unwrap(), n as u32),
                (Some(_), _) => loaded[n] = None,
            }
            let any = |numbers: &[usize]| numbers.iter().any(|&n| loaded[n].is_some());
            let asserts = if any(&[0, 4]) { Uses::ASSERT } else { Uses::default() };
            let names = [(any(&[0, 2, 4]), Some(asserts)), (any(&[1, 3]), any(&[0, 2]).then_some(Uses::PRINTF))];
            // Images are indexed on demand, so some must come and go unseen.
            for (name, (held, uses)) in names.into_iter().enumerate().filter(|_| look) {
                let found = KernelId::find(&format!("name {name}")).ok();
                prop_assert_eq!(found.is_some(), held);
                if let Some(id) = found.or(ids[name]) {
                    prop_assert!(std::ptr::eq(*ids[name].get_or_insert(id), id));
                    prop_assert_eq!(KernelId::all().iter().any(|listed| std::ptr::eq(*listed, id)), held);
                    prop_assert_eq!(id.uses(), uses.filter(|_| held));
                }
            }
        }
    }
}

#[test]
fn a_kernel_that_needs_what_the_device_lacks_is_incompatible_and_refused() {
    let library =
        Library::load(&fake::image("doubles", 1, Needs { uses: Uses::FP64, ..Needs::default() }));
    assert!(!KernelId::find("doubles").unwrap().is_compatible(fake::device(1)));
    assert_eq!(launch(&library, 1).unwrap_err().code(), Errc::KernelNotSupported);
}

#[test]
fn a_newer_or_damaged_image_is_a_clear_error_at_launch() {
    let whole = fake::image("unreadable", 1, Needs::default()).to_bytes();
    for (bytes, abi_version, says) in [
        (envelope::seal(Image::MAGIC, Image::VERSION + 1, b"?"), abi::VERSION, "newer falx"),
        (whole.clone(), abi::VERSION + 1, "newer falx"),
        (whole[..60].to_vec(), abi::VERSION, "damaged"),
    ] {
        let library = Library::from_bytes(bytes, abi_version);
        let error = launch(&library, 0).unwrap_err();
        assert!(error.code() == Errc::Build && error.message().contains(says), "{error}");
        assert!(KernelId::find("unreadable").is_err());
    }
}

#[test]
fn unloading_runs_what_can_run_and_cancels_what_a_host_accessor_holds_back() {
    let (library, queue) = (Library::load(&Image::default()), fake::queue(0, false));
    let mut data = [0];
    let buffer = fake::buffer(&mut data);
    let hold = Accessor::new(&buffer, None, AccessMode::Write, Target::Host).unwrap();
    let ran = Arc::new(AtomicUsize::new(0));
    let add = |amount| {
        let ran = ran.clone();
        move |_| {
            std::thread::sleep(Duration::from_millis(20));
            ran.fetch_add(amount, SeqCst);
        }
    };
    let mut held_back = Group::new(&queue);
    held_back.require(&fake::access(&buffer, AccessMode::Read)).unwrap();
    fake::task(held_back, library.module(), add(100));
    fake::task(Group::new(&queue), library.module(), add(1));

    drop(library);
    assert_eq!((ran.load(SeqCst), Arc::strong_count(&ran)), (1, 1), "both tasks are gone");
    drop(hold);
    queue.wait().unwrap();
    assert_eq!(ran.load(SeqCst), 1);
}

#[test]
fn unloaded_code_does_not_pile_up_on_a_device_that_is_never_idle() {
    const DEVICE: usize = 2;
    let load = |name| Library::load(&fake::image(name, 7, Needs::default()));
    let (resident, busy, mut data) = (load("resident"), fake::queue(DEVICE, true), [0]);
    let buffer = fake::buffer(&mut data);
    DEVICES[DEVICE].is_idle_until_waited_for.store(true, SeqCst);
    let access = [fake::access(&buffer, AccessMode::Write)];
    resident.launch(Group::new(&busy), Closure::default(), &access, 1).unwrap();

    (0..300).for_each(|_| assert_eq!(launch(&load("passing"), DEVICE).unwrap(), 7));
    let start = Instant::now();
    while Arc::strong_count(&DEVICES[DEVICE].code) > 100 {
        assert!(start.elapsed() < Duration::from_secs(20), "the code is still loaded");
        std::thread::sleep(Duration::from_millis(1));
    }
    assert!(!busy.is_empty());
}

#[test]
fn unloading_ends_although_a_host_task_always_submits_itself_again() {
    fn again(queue: Arc<Queue>, module: Option<Module>, count: Arc<AtomicUsize>) {
        fake::task(Group::new(&queue.clone()), module, move |_| {
            std::thread::sleep(Duration::from_millis(1));
            count.fetch_add(1, SeqCst);
            again(queue, module, count);
        });
    }
    let (library, queue, count) =
        (Library::load(&Image::default()), fake::queue(0, true), Arc::default());
    again(queue.clone(), library.module(), Arc::clone(&count));
    drop(library);
    let at_unload = count.load(SeqCst);
    queue.wait().unwrap();
    assert!(at_unload > 2 && queue.is_empty());
    assert_eq!(count.load(SeqCst), at_unload);
}

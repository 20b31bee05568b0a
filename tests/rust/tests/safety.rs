//! What the type system refuses. Each case must fail with its own error.

use std::io::Write;
use std::process::{Command, Stdio};

/// Code that must not compile, after a part of its error. It has `q: Queue`, and `a` and `b`, which
/// are buffers of `u32`.
const CASES: &[(&str, &str)] = &[
    // Races among work-items.
    ("E0502", "q.for_each(1, (&mut a, &a), |_, _| ());"),
    ("E0499", "q.for_each(1, (a.atomic(), &mut a), |_, _| ());"),
    ("E0594", "q.for_each(1, &a, |i, a| a[i] = 1);"),
    ("E0594", "let mut n = 0; q.for_each(1, (), move |i, ()| n += i);"),
    ("E0133", "q.for_each(1, a.unchecked(), |_, a| a.as_ptr().write(1));"),
    ("E0133", "static mut N: usize = 0; q.for_each(1, (), |i, ()| N = i);"),
    (
        "captures something that a device cannot have",
        "let c: &'static _ = Box::leak(Box::new(Cell::new(0))); q.for_each(1, (), move |i, ()| c.set(i));",
    ),
    // Races with the host, and memory that is freed too early.
    ("E0502", "let s = a.as_slice().unwrap(); q.fill(&mut a, 1); dbg!(s);"),
    ("E0502", "let s = a.as_mut_slice().unwrap(); q.copy(&a, &mut b); dbg!(s);"),
    ("E0505", "let s = a.as_slice().unwrap(); drop(a); dbg!(s);"),
    (
        "E0502",
        "let g = q.record(|q| q.fill(&mut a, 1)).unwrap(); let s = a.as_slice(); g.replay(&mut a); dbg!(s);",
    ),
    ("E0373", "let v = vec![1]; q.host_task((), |()| _ = v.len());"),
    (
        "E0521",
        "static KEPT: Mutex<&[u32]> = Mutex::new(&[]); q.host_task(&a, |a| *KEPT.lock().unwrap() = a);",
    ),
    (
        "E0521",
        "static KEPT: Mutex<&[u32]> = Mutex::new(&[]); q.for_each(1, &a, |_, a| *KEPT.lock().unwrap() = a);",
    ),
    // The host's pointers.
    ("E0597", "let v = [1]; let s = &v[..]; q.for_each(1, &mut a, move |i, a| *a = s[i]);"),
    (
        "captures something that a device cannot have",
        "let v = vec![1]; q.for_each(1, &mut a, move |i, a| *a = v[i]);",
    ),
    (
        "captures something that a device cannot have",
        "let p = &raw const b; q.for_each(1, (), move |_, ()| assert!(!p.is_null()));",
    ),
    ("cannot be a command's argument", "q.for_each(1, &[1u32][..], |_, _| ());"),
    ("cannot be stored on a device", "Buffer::filled(1, &1u32);"),
    ("cannot be stored on a device", "#[derive(Clone, Copy, Data)] struct S(&'static str);"),
    (
        "cannot be stored on a device",
        "#[derive(Clone, Copy, Data)] enum E { A(Option<&'static u8>) }",
    ),
    ("a union cannot derive", "#[derive(Clone, Copy, Data)] union U { a: u8 }"),
    ("cannot be a command's argument", "#[derive(Args)] struct S { #[args(copy)] a: &'static u8 }"),
    // Views, and structs of buffers.
    ("E0499", "q.for_each(1, (a.slice_mut(..1).unwrap(), a.slice_mut(..1).unwrap()), |_, _| ());"),
    ("E0502", "let (x, _) = a.split_at_mut(1).unwrap(); a.as_slice(); drop(x);"),
    ("E0505", "let x = a.slice(..1).unwrap(); drop(a); drop(x);"),
    ("E0599", "a.split_at_mut(1).unwrap().0.as_mut_slice();"),
    ("E0599", "a.slice_mut(..).unwrap().clone();"),
    ("this view only reads", "q.fill(&mut a.slice(..).unwrap(), 1);"),
    ("needs consecutive elements", "q.sort(&mut a.tile_mut([0..1]).unwrap());"),
    ("E0599", "q.for_each(1, a.tile([0..1]).unwrap(), |_, tile| _ = tile.as_slice());"),
    (
        "E0594",
        "#[derive(Args)] struct S { a: Buffer<u32> } q.for_each(1, &S { a }, |i, s| s.a[i] = 1);",
    ),
    (
        "E0502",
        "#[derive(Args)] struct S { a: Buffer<u32> } let mut s = S { a }; q.for_each(1, (&mut s, &s.a), |_, _| ());",
    ),
    ("E0133", "Buffer::<u8>::uninit(1);"),
    ("E0133", "group::local_uninit::<u8, _>(1);"),
    // Mistakes whose errors say what to write.
    ("a `Buffer` cannot be indexed", "let b = &b; q.for_each(1, &mut a, move |i, a| *a = b[i]);"),
    ("has no atomic form", "Buffer::filled(1, 0u8).unwrap().atomic();"),
    ("is not the size of a range", "q.for_each(0..4, (), |_, ()| ());"),
    ("is not the shape of this buffer", "Buffer::filled(4u32, 0);"),
    ("cannot be sorted by", "q.sort(&mut Buffer::filled(1, [0u8; 2]).unwrap());"),
    ("cannot combine values", "q.reduce(1, (), op::Sum, |_, ()| (1u8, 2u8));"),
    ("this phase captures", "q.for_each_group(2, 2, (), |g, ()| g.each((), |_, ()| _ = g.id()));"),
    // Races on local memory, and barriers that only some work-items reach.
    (
        "E0502",
        "q.for_each_group(2, 2, local(4, 0), |g, mut t| g.each(t.chunks(2), |_, own| own[0] = t[3]));",
    ),
    ("E0608", "q.for_each_group(2, 2, a.chunks(2), |_, a| _ = a[0]);"),
    ("E0502", "q.for_each_group(2, 2, local(2, 0), |g, mut t| g.each(&mut t, |_, e| *e = t[0]));"),
    (
        "E0502",
        "q.for_each_group(2, 2, local(2, 0u32), |g, mut t| g.each(t.atomic(), |_, e| e[0].store(t[1])));",
    ),
    ("E0594", "q.for_each_group(2, 2, local(2, 0), |_, mut t| t[0] = 1);"),
    ("E0608", "q.for_each_group(2, 2, a.atomic(), |_, a| a[0].store(1));"),
    (
        "E0594",
        "q.for_each_group(2, 2, (), |g, ()| { let mut n = 0; g.each((), |i, ()| n = i.rank()) });",
    ),
    (
        "between threads",
        "q.for_each_group(2, 2, (), |g, ()| { let n = Cell::new(0); g.each((), |i, ()| n.set(i.rank())) });",
    ),
    (
        "between threads",
        "q.for_each_group(2, 2, (), |g, ()| g.each((), |_, ()| g.each((), |_, ()| ())));",
    ),
    (
        "between threads",
        "q.for_each_group(2, 2, local(1, 0u32), |g, mut t| g.each(t.atomic(), |_, t| scope(|s| _ = s.spawn(|| t[0].load()))));",
    ),
];

/// The errors for some source, each as one line that starts with its place.
fn errors(source: &str) -> Vec<String> {
    let folder = std::env::current_exe().unwrap().with_file_name("");
    let files = folder.read_dir().unwrap().flatten();
    let is_falx = |name: &str| name.starts_with("libfalx-") && name.ends_with(".rlib");
    let files = files.filter(|file| is_falx(&file.file_name().to_string_lossy()));
    let falx = files.max_by_key(|file| file.metadata().unwrap().modified().unwrap()).unwrap();

    let mut rustc = Command::new("rustc");
    // It writes long types to files.
    rustc.current_dir(&folder);
    rustc.args(["-", "--edition=2024", "--crate-type=lib", "--emit=metadata=-", "-Awarnings"]);
    rustc
        .args(["--error-format=short", "-L"])
        .arg(&folder)
        .arg(format!("--extern=falx={}", falx.path().display()));
    let mut rustc =
        rustc.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    rustc.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let errors = String::from_utf8(rustc.wait_with_output().unwrap().stderr).unwrap();
    errors.lines().filter(|line| !line.starts_with("error: aborting")).map(str::to_owned).collect()
}

#[test]
fn programs_that_could_race_dangle_or_carry_a_host_pointer_do_not_compile() {
    let mut source = "use {falx::*, std::{cell::Cell, sync::Mutex, thread::scope}};\n".to_owned();
    for (number, (_, code)) in CASES.iter().enumerate() {
        source += &format!(
            "fn case{number}(q: Queue, mut a: Buffer<u32>, mut b: Buffer<u32>) {{ {code} }}\n"
        );
    }
    let errors = errors(&source);
    let mut wrong = String::new();
    for ((expected, code), line) in CASES.iter().zip(2..) {
        let own: Vec<_> =
            errors.iter().filter(|e| e.starts_with(&format!("<anon>:{line}:"))).collect();
        if !own.iter().any(|error| error.contains(expected)) {
            wrong += &format!("{code}\n  should give {expected}, but gives {own:#?}\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

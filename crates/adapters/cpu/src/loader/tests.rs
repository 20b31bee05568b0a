//! Loads objects that clang makes from small C programs.

use super::{numeric::half_from_f64, numeric::half_to_f64, *};
use std::{io::Write, process::Command, process::Stdio, ptr};

/// Compiles C that defines `void kernel(double *values)`.
fn compile(source: &str, flags: &[&str]) -> Binary {
    let mut clang = Command::new("clang-22")
        .args(["-O2", "-g", "-fPIC", "-fno-math-errno", "-c", "-xc", "-", "-o", "-"])
        .args(flags)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("clang-22 is installed");
    clang.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = clang.wait_with_output().unwrap();
    assert!(output.status.success());
    Binary { code: output.stdout, entry: "kernel".into(), ..Binary::default() }
}

fn run<const N: usize>(binary: &Binary, mut values: [f64; N]) -> [f64; N] {
    let program = Program::load("test", binary).unwrap();
    let (closure, null) = (values.as_mut_ptr().cast(), ptr::null_mut());
    // SAFETY: the kernels here use only their first parameter, within its length.
    unsafe { program.entry()(closure, ptr::null(), 0, 0, null, null) };
    values
}

#[test]
fn constants_tables_of_pointers_and_imports_are_relocated() {
    let source = r#"
        #define _GNU_SOURCE
        #include <math.h>
        #include <string.h>
        const char *const words[] = {"one", "three", "eleven"};
        double (*const functions[])(double) = {exp2, exp10};
        int calls;
        void kernel(double *v) {
            v[0] = strlen(words[(int)v[0]]);
            v[1] = functions[(int)v[1]](2) + 0.25;
            v[2] = sin(v[2]) + cos(v[2]);
            v[3] = ++calls;
        }"#;
    for flags in [&[][..], &["-fno-plt"], &["-O0"], &["-fvisibility=hidden", "-fdata-sections"]] {
        assert_eq!(run(&compile(source, flags), [2., 1., 0., 0.]), [6., 100.25, 1., 1.]);
    }
}

#[test]
fn half_and_128_bit_helpers_follow_the_system_v_convention() {
    let source = "
        void kernel(double *v) {
            volatile _Float16 h = v[0];
            volatile __int128 wide = v[1], divisor = v[2];
            h = h + h;
            v[0] = h;
            v[1] = wide / divisor;
            v[2] = (float)(wide % divisor);
        }";
    let results = run(&compile(source, &[]), [0.1, -(2f64.powi(100)), 3.]);
    assert_eq!(results, [0.199951171875, (-(1i128 << 100) / 3) as f64, -1.]);
}

#[test]
fn code_is_not_writable_and_constants_are_not_executable() {
    let source = "const int answer = 42; void kernel(const int **v) { *v = &answer; }";
    let program = Program::load("test", &compile(source, &[])).unwrap();
    let (mut answer, null) = (ptr::null::<i32>(), ptr::null_mut());
    // SAFETY: the kernel writes one pointer.
    unsafe { program.entry()((&raw mut answer).cast(), ptr::null(), 0, 0, null, null) };
    let protection = |address: *const ()| region::query(address).unwrap().protection();
    assert_eq!(protection(program.entry() as _), region::Protection::READ_EXECUTE);
    assert_eq!(protection(answer.cast()), region::Protection::READ);
}

#[test]
fn what_cannot_be_loaded_is_named() {
    for (source, message) in [
        ("void *malloc(unsigned long); void kernel(void **v) { *v = malloc(1); }", "`malloc`"),
        ("void other(void) {}", "does not define the function `kernel`"),
        ("const int kernel = 1;", "does not define the function `kernel`"),
        ("_Thread_local int x; void kernel(void) {}", "thread-local"),
    ] {
        let error = Program::load("test", &compile(source, &[])).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_damaged_object_never_panics() {
    let good =
        compile("double sin(double); void kernel(double *v) { *v = sin(*v) + 2; }", &["-g0"]);
    let mut refused = 0;
    for at in 0..good.code.len() {
        let mut damaged = good.clone();
        damaged.code[at] ^= 0xff;
        refused += usize::from(Program::load("test", &damaged).is_err());
        damaged.code.truncate(at);
        assert!(Program::load("test", &damaged).is_err());
    }
    assert!(refused > 0);
}

#[test]
fn every_half_converts_exactly_and_ties_go_to_even() {
    for bits in 0..0x7c00u16 {
        let value = half_to_f64(bits);
        let above = if bits == 0x7bff { 65536. } else { half_to_f64(bits + 1) };
        let tie = value.midpoint(above);
        assert_eq!(half_from_f64(value), bits);
        assert_eq!(half_from_f64(-value), bits | 0x8000);
        assert_eq!(half_from_f64(tie), bits + bits % 2);
        assert_eq!(half_from_f64(tie.next_down()), bits);
        assert_eq!(half_from_f64(tie.next_up()), bits + 1);
    }
    assert_eq!(half_to_f64(0x3c00), 1.);
    assert_eq!(half_from_f64(f64::INFINITY), 0x7c00);
    assert!(half_to_f64(half_from_f64(f64::NAN)).is_nan());
}

#[test]
fn printf_reads_packed_arguments() {
    #[repr(C)]
    struct Packed(i32, f64, i32, i32, i32, f64, *const std::ffi::c_char, u64, i32, i32);
    let packed = Packed(-7, 2.5, 'x' as i32, -6, -1, 0.5, c"text".as_ptr(), 1 << 40, 257, 0);
    let text = c"%03d %.2f %c [%*.*g] %.2s %zu %hhu 100%% %n %d";
    // SAFETY: the fields match the conversions.
    let output = unsafe { printf::format(text, (&raw const packed).cast()) };
    assert_eq!(output, b"-07 2.50 x [0.5   ] te 1099511627776 1 100% %n %d");
}

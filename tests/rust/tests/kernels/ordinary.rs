//! Code of the standard library and of `libm` that was not written with devices in mind.

#![allow(clippy::redundant_closure_call, reason = "the macro calls each closure")]

use falx::{Buffer, Queue, Result};
use std::hash::{DefaultHasher, Hash, Hasher};

fn scrambled<const N: usize>(i: usize) -> [u32; N] {
    std::array::from_fn(|k| ((i + k) * 7919 % 61) as u32)
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

crate::agree_with_the_host! {
    sorts_and_selects: |i: usize, x: f32| {
        let (mut short, mut long, mut other) = (scrambled::<9>(i), scrambled::<40>(i), scrambled::<19>(i));
        short.sort_unstable();
        long[..i % 41].sort_unstable_by_key(|x| !x);
        (short[4] + 64 * long[i % 7] + 4096 * *other.select_nth_unstable(7).1) as f32 + x
    };
    slices_and_text: |i: usize, x: f32| {
        let (mut bytes, mut all) = ([0; 8], [x, 1.0, 2.0, 3.0, 4.0]);
        bytes.copy_from_slice(&i.to_le_bytes());
        all.rotate_left(i % 5);
        let four: [f32; 4] = all[i % 2..][..4].try_into().unwrap();
        let number = str::from_utf8(&[b'1', b'2', bytes[0] + 32]).ok().and_then(|text| text.parse::<u32>().ok());
        four[1] + number.unwrap_or(0) as f32 + f32::from(b"abcdefghijklmnopqrstuvwxyz0123456789"[..i % 36].contains(&b'k'))
    };
    wide_integers: |i: usize, x: f32| {
        let wide = ((i as u128) << 90 | 12345) % (i as u128 * 77_777_777_777_777_777_777 + 3);
        (wide % 1000) as f32 + ((x * 1e20) as i128 + i as i128) as f32 / 1e18
    };
    hints_hashes_and_tail_calls: |i: usize, x: f32| {
        let mut hasher = DefaultHasher::new();
        i.hash(&mut hasher);
        std::hint::spin_loop();
        std::hint::black_box(x) + (hasher.finish() % 100) as f32 + gcd(i, 36) as f32
    };
    functions_with_two_results: |_: usize, x: f32| {
        let ((fraction, exponent), wide) = (libm::frexpf(x), libm::frexp(f64::from(x) * 1e-310));
        libm::sincosf(x).0 + libm::j0f(x) + fraction + exponent as f32 + wide.0 as f32 + (wide.1 + 1030) as f32
    };
}

#[cfg(target_arch = "x86_64")]
crate::agree_with_the_host! {
    sse_intrinsics: |i: usize, x: f32| {
        use std::arch::x86_64::*;
        // SAFETY: every x86-64 processor has SSE2.
        unsafe {
            let (a, b) = (_mm_set_ps(x, f32::NAN, 1e30, -x), _mm_set_ps(1.0, x, i as f32, f32::NAN));
            let masks = _mm_movemask_ps(_mm_cmplt_ps(a, b)) + 16 * _mm_movemask_ps(_mm_cmpnle_ps(a, b));
            let whole: [i32; 4] = std::mem::transmute(_mm_cvttps_epi32(_mm_min_ps(b, a)));
            let rounded: [i32; 4] = std::mem::transmute(_mm_cvtps_epi32(_mm_max_ps(a, b)));
            let sum: i32 = whole.iter().chain(&rounded).map(|lane| lane % 7).sum();
            (masks + sum + _mm_comigt_ss(a, _mm_set_ss(0.5)) + _mm_cvtsd_si32(_mm_set_sd(x.into()))) as f32
        }
    };
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_device_has_none_of_the_hosts_optional_features() -> Result<()> {
    let is_wrong = |_, ()| {
        u32::from(
            falx::is_device()
                && (is_x86_feature_detected!("avx2") || is_x86_feature_detected!("sha")),
        )
    };
    assert_eq!(Queue::new()?.sum(1, (), is_wrong)?.wait()?, 0);
    Ok(())
}

#[test]
fn a_captured_number_beside_a_reference_is_not_taken_for_one() -> Result<()> {
    let (split, all, mut out) =
        (std::hint::black_box(3), Buffer::from_fn(9, |i| i)?, Buffer::filled(4, 0)?);
    Queue::new()?.for_each(4, (&mut out, &all), move |i, (out, all)| {
        let mut parts = [(split, &all[..split]), (split, &all[split..])];
        parts[i / 2].0 += split;
        *out = parts[i % 2].1[1] + parts[0].0;
    })?;
    assert_eq!(out.as_slice()?, [7, 10, 4, 7]);
    Ok(())
}

#[cfg(target_arch = "aarch64")]
crate::agree_with_the_host! {
    neon_intrinsics: |i: usize, x: f32| {
        use std::arch::aarch64::*;
        // SAFETY: every 64-bit Arm processor has NEON, and each array has a vector's elements.
        unsafe {
            let (a, b) = (vld1q_f32([x, f32::NAN, 9.0, -x].as_ptr()), vdupq_n_f32(i as f32));
            let with_nan = vmaxvq_f32(vminq_f32(a, b)).is_nan();
            vaddvq_f32(vrndnq_f32(vmaxnmq_f32(a, b))) + vminnmvq_f32(a) + f32::from(with_nan)
        }
    };
}

//! Other crates, in kernels and as the elements of buffers.

#![allow(clippy::redundant_closure_call, reason = "the macro calls each closure")]

use falx::{Buffer, Data, Device, Philox, Pod, Queue, Result};
use glam::{Mat4, Quat, Vec2, Vec3, Vec3A, Vec4};
use half::f16;
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_pcg::Pcg64;

crate::agree_with_the_host! {
    half_conversions: |i: usize, x: f32| f16::from_bits(i as u16 * 99).to_f32() + f32::from(f16::from_f32(x).to_bits());
    glam_vectors: |i: usize, x: f32| {
        let (a, b, c) = (Vec3A::splat(x), Vec3A::new(1.0, i as f32, 3.0), Vec4::new(x, i as f32, 1.0, 2.0));
        assert_eq!(Vec2::splat(x).x, x, "bad {:?}", Vec3::splat(x));
        a.min(b).max_element() + a.cross(b).normalize_or_zero().dot(Vec3A::X) + c.floor().element_sum()
            + f32::from(Vec4::splat(x).cmplt(Vec4::splat(i as f32)).all())
    };
    glam_transforms: |i: usize, x: f32| {
        let inverse = (Mat4::from_rotation_y(x) * Mat4::from_translation(Vec3::splat(i as f32))).inverse();
        let between = Quat::from_rotation_x(x).slerp(Quat::from_rotation_y(i as f32), 0.3);
        inverse.transform_point3(Vec3::ONE).x + (between * Vec3::X).y
    };
    generators_of_rand: |i: usize, x: f32| {
        let (mut all, mut random) = ([x, 1.0, 2.0, 3.0, 4.0], Pcg64::seed_from_u64(i as u64));
        all.shuffle(&mut random);
        all[0] + random.random_range(0..1000u64) as f32 + Philox::new(1, i as u64).random_range(0.0..9.0)
    };
    nalgebra_matrices: |i: usize, x: f32| {
        let matrix = nalgebra::Matrix3::from_fn(|row, column| x + (row * column + i % 3) as f32) + nalgebra::Matrix3::identity();
        let turn = nalgebra::UnitQuaternion::from_euler_angles(x, 0.1, 0.2);
        (matrix * (turn * nalgebra::Vector3::x())).norm() + matrix.determinant()
    };
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Foreign(u16, u16);
// SAFETY: it is two integers.
unsafe impl bytemuck::Zeroable for Foreign {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for Foreign {}

#[derive(Clone, Copy, Data, Debug, PartialEq)]
struct Body {
    position: Vec3A,
    pose: nalgebra::Isometry3<f32>,
    mass: f16,
    #[data(pod)]
    tag: Foreign,
}

#[test]
fn their_types_are_data() -> Result<()> {
    let start = Body {
        position: Vec3A::X,
        pose: nalgebra::Isometry3::identity(),
        mass: f16::ONE,
        tag: Foreign(1, 2),
    };
    let change = |body: &mut Body, tag: Foreign| {
        (body.position, body.tag) = (body.position * 2.0, tag);
        body.pose.translation.x += body.mass.to_f32();
    };
    let (mut bodies, tags, mut want) =
        (Buffer::filled(1, start)?, Buffer::from_slice(Pod::slice(&[Foreign(3, 4)]))?, start);
    Queue::new()?
        .for_each(1, (&mut bodies, &tags), move |i, (body, tags)| change(body, *tags[i]))?;
    change(&mut want, Foreign(3, 4));
    assert_eq!(bodies.as_slice()?, [want]);
    Ok(())
}

#[test]
fn a_buffer_is_lent_to_cudarc_and_back() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let Some(gpu) = Device::all()?.into_iter().find(|device| device.backend() == "cuda") else {
        eprintln!("skipped: there is no GPU");
        return Ok(());
    };
    let (queue, stream) = (Queue::on(gpu)?, cudarc::driver::CudaContext::new(0)?.new_stream()?);
    let mut numbers = Buffer::from_fn(4, |i| i as u32)?;
    queue.for_each(4, &mut numbers, |_, number| *number += 10)?;
    let seen = queue.lend_to_cudarc(&mut numbers, &stream, |lent| {
        let seen = stream.clone_dtoh(lent)?;
        stream.memset_zeros(&mut lent.slice_mut(..2)).map(|()| seen)
    })??;
    queue.for_each(4, &mut numbers, |_, number| *number += 1)?;
    assert_eq!((seen, numbers.to_vec()?), (vec![10, 11, 12, 13], vec![1, 1, 13, 14]));
    assert!(Queue::on(Device::cpu()?)?.lend_to_cudarc(&mut numbers, &stream, |_| ()).is_err());
    Ok(())
}

//! The types that mean the same on every device.

use crate::args::for_each_tuple;
use std::marker::PhantomData;
use std::num::{NonZero, Saturating, Wrapping};

/// A type that can be the element of a buffer or of local memory: one that holds no pointer.
///
/// Numbers, `bool` and `char` are `Data`, and so are arrays, tuples, `Option`s and `Result`s of
/// `Data`. [Features](crate#features) add the types of other crates. A struct or an enum derives it:
///
/// ```
/// # use falx::*;
/// #[derive(Clone, Copy, Data, Debug, PartialEq)]
/// enum Particle {
///     Moving { position: [f32; 2], speed: f32 },
///     Absorbed,
/// }
///
/// let mut all = Buffer::from_fn(2, |i| Particle::Moving { position: [0.0; 2], speed: i as f32 })?;
/// Queue::new()?.for_each(2, &mut all, |_, particle| match particle {
///     Particle::Moving { position, speed } if *speed > 0.0 => position[0] += *speed,
///     _ => *particle = Particle::Absorbed,
/// })?;
/// assert_eq!(all.as_slice()?[0], Particle::Absorbed);
/// # Ok::<(), Error>(())
/// ```
///
/// With the feature `bytemuck`, a field that is marked `#[data(pod)]` may be any `bytemuck::Pod`.
///
/// # Safety
///
/// The type must hold no pointer that safe code can follow, and [`Data::ANY_BITS`] must be right.
/// Padding is allowed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored on a device",
    label = "this is not `falx::Data`",
    note = "for a type of your own, write `#[derive(Clone, Copy, falx::Data)]`",
    note = "for a type of `bytemuck`, `glam`, `half`, `nalgebra` or `num-complex`, turn on the \
            feature of `falx` with that name",
    note = "in place of a reference, a `Box`, a `Vec` or a `String`, store an index into another buffer"
)]
pub unsafe trait Data: Copy + Send + Sync + 'static {
    /// Whether every bit pattern is a valid value.
    ///
    /// A panic stops a kernel's other work-items wherever they are, even in the middle of writing a
    /// value. In a kernel that writes a type for which this is `false`, they run on instead.
    const ANY_BITS: bool = true;
}

/// Implements the trait, as `[generics] types => ANY_BITS`.
macro_rules! data {
    (@ [$($generics:tt)*] $type:ty, $any_bits:expr) => {
        // SAFETY: it is made of numbers, tags, `Data` and padding.
        unsafe impl<$($generics)*> Data for $type {
            const ANY_BITS: bool = $any_bits;
        }
    };
    ($($generics:tt $($type:ty),* => $any_bits:expr;)*) => {
        $($(data!(@ $generics $type, $any_bits);)*)*
    };
}

data! {
    [] u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64 => true;
    [] bool, char, std::cmp::Ordering, std::time::Duration => false;
    [] NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<u128>, NonZero<usize> => false;
    [] NonZero<i8>, NonZero<i16>, NonZero<i32>, NonZero<i64>, NonZero<i128>, NonZero<isize> => false;
    [T: Data] Wrapping<T>, Saturating<T>, std::cmp::Reverse<T> => T::ANY_BITS;
    [T: Data, const N: usize] [T; N] => T::ANY_BITS;
    [T: Data] Option<T> => false;
    [T: Data, E: Data] Result<T, E> => false;
    [T: ?Sized + Send + Sync + 'static] PhantomData<T> => true;
}

macro_rules! tuple {
    ($($type:ident $i:tt)*) => {
        data!([$($type: Data),*] ($($type,)*) => true $(&& $type::ANY_BITS)*;);
    };
}
for_each_tuple!(tuple);

#[cfg(feature = "half")]
data!([] half::f16, half::bf16 => true;);

#[cfg(feature = "num-complex")]
data!([T: Data] num_complex::Complex<T> => T::ANY_BITS;);

#[cfg(feature = "glam")]
const _: () = {
    use glam::*;
    data! {
        [] Vec2, Vec3, Vec3A, Vec4, Quat, Mat2, Mat3, Mat3A, Mat4, Affine2, Affine3, Affine3A => true;
        [] DVec2, DVec3, DVec4, DQuat, DMat2, DMat3, DMat4, DAffine2, DAffine3 => true;
        [] U8Vec2, U8Vec3, U8Vec4, U16Vec2, U16Vec3, U16Vec4, UVec2, UVec3, UVec4 => true;
        [] I8Vec2, I8Vec3, I8Vec4, I16Vec2, I16Vec3, I16Vec4, IVec2, IVec3, IVec4 => true;
        [] U64Vec2, U64Vec3, U64Vec4, USizeVec2, USizeVec3, USizeVec4 => true;
        [] I64Vec2, I64Vec3, I64Vec4, ISizeVec2, ISizeVec3, ISizeVec4 => true;
        [] BVec2, BVec3, BVec3A, BVec4, BVec4A, EulerRot => false;
    }
};

#[cfg(feature = "nalgebra")]
const _: () = {
    use nalgebra::*;
    data! {
        [T: Data + Scalar, const R: usize, const C: usize] SMatrix<T, R, C> => T::ANY_BITS;
        [T: Data + Scalar, const D: usize] Point<T, D>, Rotation<T, D>, Translation<T, D>, Scale<T, D> => T::ANY_BITS;
        [T: Data + Scalar] Quaternion<T>, DualQuaternion<T> => T::ANY_BITS;
        [T: Data + RealField] Perspective3<T>, Orthographic3<T> => T::ANY_BITS;
        [T: Data + RealField, C: TCategory + Send + Sync] Transform<T, C, 2>, Transform<T, C, 3> => T::ANY_BITS;
        [T: Data] Unit<T> => T::ANY_BITS;
        [T: Data + Scalar, R: Data, const D: usize] Isometry<T, R, D> => T::ANY_BITS && R::ANY_BITS;
        [T: Data + Scalar, R: Data, const D: usize] Similarity<T, R, D> => T::ANY_BITS && R::ANY_BITS;
    }
};

/// Makes [`Data`] of any `bytemuck::Pod`, for a type of another crate that cannot derive it.
///
/// ```
/// # use falx::*;
/// let mut all = Buffer::from_slice(Pod::slice(&[1u8, 2]))?;
/// Queue::new()?.for_each(2, &mut all, |_, Pod(byte)| *byte += 1)?;
/// assert_eq!(bytemuck::cast_slice::<_, u8>(all.as_slice()?), [2, 3]);
/// # Ok::<(), Error>(())
/// ```
#[cfg(feature = "bytemuck")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Pod<T>(pub T);

#[cfg(feature = "bytemuck")]
const _: () = {
    data!([T: bytemuck::Pod + Send + Sync] Pod<T> => true;);
    // SAFETY: it is a transparent wrapper.
    unsafe impl<T: bytemuck::Zeroable> bytemuck::Zeroable for Pod<T> {}
    // SAFETY: as above.
    unsafe impl<T: bytemuck::Pod> bytemuck::Pod for Pod<T> {}

    impl<T: bytemuck::Pod> Pod<T> {
        /// Wraps each of a slice's elements, in place. [`Pod`] has an example.
        pub fn slice(elements: &[T]) -> &[Self] {
            bytemuck::cast_slice(elements)
        }
    }

    impl<T> std::ops::Deref for Pod<T> {
        type Target = T;

        fn deref(&self) -> &T {
            &self.0
        }
    }

    impl<T> std::ops::DerefMut for Pod<T> {
        fn deref_mut(&mut self) -> &mut T {
            &mut self.0
        }
    }
};

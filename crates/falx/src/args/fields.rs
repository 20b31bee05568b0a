//! What `#[derive(Args)]` builds on. It has a struct's fields bound as a tuple, and names them again.

use super::{Args, At, Bound, ForGroup, ForHost, ForItem, give};
use crate::group::Place;
use crate::submission::Submission;
use crate::{Data, Result};
use std::marker::PhantomData;

/// A plain value as an argument, for a kernel that is a function and so captures nothing.
///
/// ```
/// # use falx::{*, args::Value};
/// fn scale(_: usize, (x, factor): (&mut f32, f32)) {
///     *x *= factor;
/// }
/// let mut x = Buffer::filled(2, 1.5)?;
/// Queue::new()?.for_each(2, (&mut x, Value(2.0)), scale)?;
/// assert_eq!(x.as_slice()?, [3.0; 2]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Value<T>(pub T);

impl<T: Data> Args for Value<T> {
    type Bound = Self;

    fn bind(self, _: &mut Submission<'_>) -> Result<Self> {
        Ok(self)
    }
}

impl<T: Data> Bound for Value<T> {
    fn addresses(&self, _: &mut dyn FnMut(usize)) {}
}

/// A struct whose fields are arguments.
pub trait Fields {
    /// The fields, as `(first, (second, ()))`.
    type List: Args;
    /// The struct that names what a command gets for them.
    type Names: 'static;

    /// Takes it apart.
    fn into_list(self) -> Self::List;
}

/// Puts a list of [`Fields`] together.
pub trait Rename<List> {
    /// The struct.
    type Output;

    /// Makes it.
    fn rename(list: List) -> Self::Output;
}

pub struct Named<N, B>(B, PhantomData<fn() -> N>);

impl<N, B: Copy> Copy for Named<N, B> {}
impl<N, B: Copy> Clone for Named<N, B> {
    fn clone(&self) -> Self {
        *self
    }
}

#[diagnostic::do_not_recommend]
impl<F: Fields> Args for F {
    type Bound = Named<F::Names, <F::List as Args>::Bound>;

    fn bind(self, to: &mut Submission<'_>) -> Result<Self::Bound> {
        Ok(Named(self.into_list().bind(to)?, PhantomData))
    }
}

impl<N: 'static, B: Bound> Bound for Named<N, B> {
    const ANY_BITS: bool = B::ANY_BITS;

    fn addresses(&self, visit: &mut dyn FnMut(usize)) {
        self.0.addresses(visit);
    }
}

give! {
    ForItem::for_item(self, at: At)
    [T: Data] Value<T> => T, self.0;
    [N: for<'a> Rename<B::Item<'a>> + 'static, B: ForItem] Named<N, B> => <N as Rename<B::Item<'a>>>::Output,
        N::rename(self.0.for_item(at));
}

give! {
    ForHost::for_host(self)
    [T: Data] Value<T> => T, self.0;
    [N: for<'a> Rename<B::Item<'a>> + 'static, B: ForHost] Named<N, B> => <N as Rename<B::Item<'a>>>::Output,
        N::rename(self.0.for_host());
}

give! {
    ForGroup::for_group(self, place: &Place)
    [T: Data] Value<T> => T, self.0;
}

impl<N: for<'a> Rename<B::Item<'a>> + 'static, B: ForGroup> ForGroup for Named<N, B> {
    type Item<'a> = <N as Rename<B::Item<'a>>>::Output;

    #[inline]
    unsafe fn for_group<'a>(&self, place: &Place) -> Self::Item<'a> {
        // SAFETY: the caller's promise holds for the fields. `rename` gets them as a kernel does.
        N::rename(unsafe { self.0.ready_for_group(place) })
    }
}

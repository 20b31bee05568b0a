//! Types for the objects of a driver.

/// Declares a type of each name for a handle that a driver gives out.
#[macro_export]
macro_rules! handles {
    ($($name:ident),*) => {$(
        /// An object of the driver, which any thread may use. The default is null.
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name(pub usize);
    )*};
}

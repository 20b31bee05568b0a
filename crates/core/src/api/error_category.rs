//! The process's one `sycl::sycl_category()`.
//!
//! C++ compares error categories by address, so the object lives here. It is one word: the address
//! of a virtual table, which it borrows from whichever program or library has been loaded longest.

use falx_base::sync::{AtomicUsize, Lock, Ordering};
use std::collections::BTreeMap;

struct Category {
    object: &'static AtomicUsize,
    /// The tables that are loaded, oldest first.
    tables: Vec<usize>,
}

/// By the layout of the table, in which C++ libraries differ.
static CATEGORIES: Lock<BTreeMap<u32, Category>> = Lock::new(BTreeMap::new());

/// Offers a table, and returns the object.
pub fn lend(layout: u32, table: usize) -> &'static AtomicUsize {
    let mut all = CATEGORIES.lock();
    let new = || Category { object: Box::leak(Box::default()), tables: Vec::new() };
    let category = all.entry(layout).or_insert_with(new);
    category.tables.push(table);
    category.object.store(category.tables[0], Ordering::Release);
    category.object
}

/// Takes a table back. The last stays in use, for the destructors that are still to run.
pub fn take_back(layout: u32, table: usize) {
    if let Some(category) = CATEGORIES.lock().get_mut(&layout) {
        category.tables.retain(|&other| other != table);
        if let Some(&oldest) = category.tables.first() {
            category.object.store(oldest, Ordering::Release);
        }
    }
}

//! What the work-items that meet get from each other.

use falx_image::stepwise::{Exchange, Seat};

#[cfg(target_arch = "x86_64")]
type Combine = extern "sysv64" fn(u64, u64) -> u64;
#[cfg(not(target_arch = "x86_64"))]
type Combine = extern "C" fn(u64, u64) -> u64;

/// Gives a result to each of a group that waits where `first` does.
pub fn settle(group: &mut [Seat], first: Seat) {
    let combine = |x, y| {
        let function = std::ptr::with_exposed_provenance::<()>(first.combine);
        // SAFETY: a kernel that reduces or scans has given one of its own functions, of this type.
        unsafe { std::mem::transmute::<*const (), Combine>(function)(x, y) }
    };
    match first.exchange {
        Exchange::Nothing => {}
        Exchange::Pick => {
            for index in 0..group.len() {
                let own = group[index];
                if own.at == first.at {
                    let source = group.get(own.operand as usize).filter(|it| it.at == first.at);
                    group[index].operand = source.unwrap_or(&own).value;
                }
            }
            present(group, first).for_each(|own| own.value = own.operand);
        }
        Exchange::Reduce => {
            let total = present(group, first).map(|own| own.value).reduce(combine).unwrap_or(0);
            present(group, first).for_each(|own| own.value = total);
        }
        Exchange::ExclusiveScan | Exchange::InclusiveScan => {
            let (is_inclusive, mut before) = (first.exchange == Exchange::InclusiveScan, None);
            for own in present(group, first) {
                let with = before.map_or(own.value, |before| combine(before, own.value));
                own.value = if is_inclusive { with } else { before.unwrap_or(own.operand) };
                before = Some(with);
            }
        }
    }
}

fn present(group: &mut [Seat], first: Seat) -> impl Iterator<Item = &mut Seat> {
    group.iter_mut().filter(move |own| own.at == first.at)
}

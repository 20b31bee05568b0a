//! What the work-items at a barrier get from each other.

use falx_image::stepwise::{Exchange, ItemState};

#[cfg(target_arch = "x86_64")]
type Combine = extern "sysv64" fn(u64, u64) -> u64;
#[cfg(not(target_arch = "x86_64"))]
type Combine = extern "C" fn(u64, u64) -> u64;

/// Some of a sub-group's work-items that can go on without the others: one of them, and the mask of all.
///
/// Those that name their members come first, once all have arrived. Then come those at the earliest ballot
/// that names none, so that they catch up with the rest before any later one is settled.
pub fn ready_members(sub_group: &[ItemState]) -> Option<(ItemState, u64)> {
    let at = |site: u32| {
        (0..).zip(sub_group).fold(0u64, |mask, (bit, own)| mask | u64::from(own.at == site) << bit)
    };
    let everyone = u64::MAX >> (64 - sub_group.len());
    let is_masked = |own: &&ItemState| {
        own.at != ItemState::END && matches!(own.exchange, Exchange::Ballot | Exchange::MaskedPick)
    };
    let waiting =
        || sub_group.iter().filter(is_masked).map(|own| (*own, own.combine as u64 & everyone));
    let complete = waiting().find(|&(own, members)| members != 0 && members & !at(own.at) == 0);
    let unnamed = waiting().filter(|&(_, members)| members == 0).min_by_key(|(own, _)| own.at);
    complete.or(unnamed.map(|(own, _)| (own, at(own.at))))
}

/// Gives a result to each of a group that waits where `first` does. A masked exchange is for `members`
/// alone.
pub fn settle(group: &mut [ItemState], first: ItemState, members: u64) {
    let is_member =
        |index: usize| members.checked_shr(index as u32).is_some_and(|bits| bits & 1 != 0);
    let combine = |x, y| {
        let function = std::ptr::with_exposed_provenance::<()>(first.combine);
        // SAFETY: a kernel that reduces or scans has given one of its own functions, of this type.
        unsafe { std::mem::transmute::<*const (), Combine>(function)(x, y) }
    };
    match first.exchange {
        Exchange::Nothing => {}
        Exchange::Ballot | Exchange::MaskedPick => {
            let values: Vec<_> = group.iter().map(|own| own.value).collect();
            let votes = (0..)
                .zip(&values)
                .fold(0, |mask, (bit, &value)| mask | u64::from(value != 0) << bit);
            for (_, own) in group
                .iter_mut()
                .enumerate()
                .filter(|(index, own)| is_member(*index) && own.at == first.at)
            {
                own.value = match first.exchange {
                    Exchange::Ballot => votes & members,
                    _ => *values.get(own.operand as usize).unwrap_or(&own.value),
                };
            }
        }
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

fn present(group: &mut [ItemState], first: ItemState) -> impl Iterator<Item = &mut ItemState> {
    group.iter_mut().filter(move |own| own.at == first.at)
}

//! The rules for optional kernel features and for required sizes.

use crate::device::Device;
use crate::device::error::{Errc, Result, ensure};
use falx_image::abi::KernelRef;
use falx_image::{Binary, Kernel, Needs, aspect_names};

/// Checks that a device can run a kernel. `needs` includes those of its imports.
pub(crate) fn check_support(kernel: &Kernel, needs: &Needs, device: &Device) -> Result<()> {
    let wanted = needs.used_aspects() | needs.listed_aspects();
    if let Some(missing) = aspect_names(wanted & !device.info.aspects.0).next() {
        return Err(Errc::KernelNotSupported.because(format!(
            "kernel `{}` needs aspect::{missing}, which {} lacks",
            kernel.name, device.info.name
        )));
    }
    check_required_sizes(kernel, device)
}

fn fits(by_axis: [u64; 3], device: &Device) -> bool {
    by_axis.into_iter().fold(1, u64::saturating_mul) <= device.info.max_group_items.into()
        && by_axis.iter().zip(device.info.max_group_size).all(|(&size, most)| size <= most.into())
}

fn check_required_sizes(kernel: &Kernel, device: &Device) -> Result<()> {
    let (name, info) = (&kernel.name, &device.info);
    ensure!(
        kernel.group_size_by_axis().is_none_or(|size| fits(size, device)),
        KernelNotSupported,
        "kernel `{name}` requires a work-group size of {:?}, and {} allows {} work-items",
        kernel.group_size().unwrap_or_default(),
        info.name,
        info.max_group_items
    );
    ensure!(
        kernel.sub_group_size().is_none_or(|size| info.sub_group_sizes.contains(&size)),
        KernelNotSupported,
        "kernel `{name}` requires sub-groups of {}, and those of {} can have {:?}{}",
        kernel.sub_group_size().unwrap_or_default(),
        info.name,
        info.sub_group_sizes,
        (info.sub_group_size_on_request)
            .filter(|offer| Some(offer.0) == kernel.sub_group_size())
            .map_or(String::new(), |(_, how)| format!("\nhelp: {how}"))
    );
    Ok(())
}

fn check_group_size(kernel: &Kernel, by_axis: [u64; 3]) -> Result<()> {
    ensure!(
        kernel.group_size_by_axis().is_none_or(|required| required == by_axis),
        NdRange,
        "kernel `{}` must be launched with its required work-group size of {:?}",
        kernel.name,
        kernel.group_size().unwrap_or_default()
    );
    Ok(())
}

/// Checks a launch with work-groups of `local` against its kernel's attributes.
pub(crate) fn check_launch(kernel: &Kernel, device: &Device, local: [usize; 3]) -> Result<()> {
    if kernel.attributes.is_empty() {
        return Ok(());
    }
    check_required_sizes(kernel, device)?;
    if kernel.has_visible_groups() {
        check_group_size(kernel, local.map(|size| size as u64))?;
    }
    Ok(())
}

/// Checks that a kernel has the sub-groups that it requires, which some targets give it only if it
/// could be widened.
pub(super) fn check_binary(kernel: &Kernel, binary: &Binary, device: &Device) -> Result<()> {
    let required = kernel
        .sub_group_size()
        .filter(|_| device.info.target.may_narrow_sub_groups() && kernel.has_visible_groups());
    ensure!(
        required.is_none_or(|size| size == binary.sub_group_size),
        KernelNotSupported,
        "{} can run kernel `{}` only with sub-groups of {}, which is not the size that it requires",
        device.info.name,
        kernel.name,
        binary.sub_group_size
    );
    Ok(())
}

/// The work-group size, by axis, that a hierarchical kernel shows to its user: the one `given`, or
/// else the one that it requires, or else 1.
pub fn logical_group_size(
    reference: &KernelRef,
    device: &Device,
    given: Option<[u64; 3]>,
) -> Result<[u64; 3]> {
    let kernel = super::describe(reference)?;
    check_required_sizes(kernel, device)?;
    let size = given.or(kernel.group_size_by_axis()).unwrap_or([1; 3]);
    check_group_size(kernel, size)?;
    let (items, most) =
        (size.into_iter().fold(1, u64::saturating_mul), device.info.max_group_items);
    ensure!(
        (1..=most.into()).contains(&items),
        NdRange,
        "a work-group of {items} work-items cannot run: this device takes from 1 to {most}"
    );
    Ok(size)
}

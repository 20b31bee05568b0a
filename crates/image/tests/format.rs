//! An image comes back whole from its bytes, or not at all.

use falx_image::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn kernel() -> Kernel {
    Kernel {
        id: "4Blur".into(),
        name: "Blur".into(),
        kind: KernelKind::NdRange,
        dimensions: 2,
        closure_size: 16,
        closure_align: 8,
        steady_fields: vec![8],
        needs: Needs {
            uses: Uses::ASSERT,
            imports: vec!["weight".into()],
            items: vec![Need::Aspects(1)],
        },
        attributes: vec![Attribute::GroupSize(vec![2, 8])],
    }
}

fn image(kernel: Kernel) -> Image<'static> {
    Image { bitcode: b"code", kernels: vec![kernel], ..Image::default() }
}

#[test]
fn images_can_follow_one_another() {
    let bytes = [image(kernel()).to_bytes(), Image::default().to_bytes()].concat();
    let (first, rest) = Image::from_prefix(&bytes).unwrap();
    assert_eq!(first, image(kernel()));
    assert_eq!(Image::from_prefix(rest), Ok((Image::default(), &[][..])));
}

#[test]
fn an_image_of_format_1_opens_whole() {
    let object = include_bytes!("../../../tests/released/v1.o");
    let start = object.windows(8).position(|bytes| bytes == Image::MAGIC).unwrap();
    assert_eq!(object[start + 8], 1);
    let image = Image::from_bytes(&object[start..]).unwrap();

    assert_eq!(blake3::hash(image.bitcode), image.code_hash);
    assert_eq!((image.kernels.len(), image.ahead_of_time.len()), (4, image.prebuilt.len() / 4));
    let mirror = image.kernels.iter().find(|kernel| kernel.name == "Mirror").unwrap();
    assert!(mirror.has_visible_groups() && !mirror.steady_fields.is_empty());
    assert!(image.kernels.iter().any(|kernel| kernel.needs.uses.contains(Uses::PRINTF)));
    assert_eq!(Image::from_bytes(&image.to_bytes()), Ok(image));
}

#[test]
fn a_version_that_was_never_released_is_damage() {
    let bytes = envelope::seal(Image::MAGIC, 0, b"");
    assert!(matches!(Image::from_bytes(&bytes), Err(FormatError::Damaged(..))));
}

#[test]
fn a_newer_version_is_told_from_damage() {
    let bytes = envelope::seal(Image::MAGIC, Image::VERSION + 1, b"anything");
    assert!(Image::from_bytes(&bytes).unwrap_err().to_string().contains("newer falx"));
}

#[test]
fn a_kernel_that_contradicts_itself_is_refused() {
    let wrong = [
        Kernel { dimensions: 4, ..kernel() },
        Kernel { attributes: vec![Attribute::GroupSize(vec![0])], ..kernel() },
        Kernel { closure_align: 3, ..kernel() },
        Kernel { steady_fields: vec![9], ..kernel() },
    ];
    for kernel in wrong {
        let bytes = image(kernel).to_bytes();
        assert!(matches!(Image::from_bytes(&bytes), Err(FormatError::Damaged(..))));
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_cut_or_changed_byte_is_noticed(place: prop::sample::Index, change in 1u8..) {
        let mut bytes = image(kernel()).to_bytes();
        let at = place.index(bytes.len());
        prop_assert!(Image::from_bytes(&bytes[..at]).is_err());
        bytes[at] ^= change;
        prop_assert!(Image::from_bytes(&bytes).is_err());
    }
}

//! Fits a shader to a device. It asks for all that would do it good, since one that was compiled
//! ahead of time cannot know what the device offers.

use falx_hal::{Error, ErrorKind, Result};
use falx_image::vulkan::Features;
use spirv::{Capability, ExecutionMode, Op};

const HEADER_WORDS: usize = 5;
const RECONVERGENCE: &[u8] = b"SPV_KHR_maximal_reconvergence\0";

/// Gives the words of `spirv` without the requests that a device with these `features` would refuse.
pub fn fit(spirv: &[u8], features: Features) -> Result<Vec<u32>> {
    let words: Vec<_> = spirv.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let damaged = || Error::new(ErrorKind::Build, "its shader is damaged");
    let (header, mut rest) = words.split_at_checked(HEADER_WORDS).ok_or_else(damaged)?;
    let mut fitted = header.to_vec();
    while let Some(first) = rest.first() {
        let line = rest.split_off(..(first >> 16).max(1) as usize).ok_or_else(damaged)?;
        if is_granted(Op::from_u32(first & 0xffff), &line[1..], features)? {
            fitted.extend(line);
        }
    }
    Ok(fitted)
}

fn is_granted(op: Option<Op>, operands: &[u32], features: Features) -> Result<bool> {
    let has = |feature| features.contains(feature);
    // The core has checked the aspects that the source uses, but lowering may come to need others.
    let need = |feature, aspect| {
        let why = format!("it needs aspect::{aspect}, which this device lacks");
        has(feature).then_some(true).ok_or_else(|| Error::new(ErrorKind::Build, why))
    };
    Ok(match (op, operands) {
        (Some(Op::Capability), &[capability]) => match Capability::from_u32(capability) {
            Some(Capability::Float16) => need(Features::HALF, "fp16")?,
            Some(Capability::Float64) => need(Features::DOUBLE, "fp64")?,
            Some(Capability::Int64Atomics) => need(Features::ATOMIC64, "atomic64")?,
            Some(Capability::RoundingModeRTE) => has(Features::ROUND_TO_NEAREST),
            Some(Capability::DenormPreserve) => features.intersects(Features::SUBNORMALS),
            _ => true,
        },
        (Some(Op::Extension), name) => {
            let name = name.iter().flat_map(|word| word.to_le_bytes());
            has(Features::RECONVERGENCE)
                || !name.take(RECONVERGENCE.len()).eq(RECONVERGENCE.iter().copied())
        }
        (Some(Op::ExecutionMode), &[_, mode, ref bits @ ..]) => {
            let (ty, subnormals) = match bits {
                [16] => (Features::HALF, Features::SUBNORMAL_HALF),
                [64] => (Features::DOUBLE, Features::SUBNORMAL_DOUBLE),
                _ => (Features::empty(), Features::SUBNORMAL_FLOAT),
            };
            has(match ExecutionMode::from_u32(mode) {
                Some(ExecutionMode::SignedZeroInfNanPreserve) => ty,
                Some(ExecutionMode::RoundingModeRTE) => ty | Features::ROUND_TO_NEAREST,
                Some(ExecutionMode::DenormPreserve) => subnormals,
                Some(ExecutionMode::MaximallyReconvergesKHR) => Features::RECONVERGENCE,
                _ => Features::empty(),
            })
        }
        _ => true,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn module(lines: &[&[u32]]) -> Vec<u32> {
        let line = |line: &&[u32]| [&[line[0] | (line.len() as u32) << 16], &line[1..]].concat();
        [0; HEADER_WORDS].into_iter().chain(lines.iter().flat_map(line)).collect()
    }

    fn fitted(lines: &[&[u32]], features: Features) -> Result<Vec<u32>> {
        fit(&module(lines).into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>(), features)
    }

    #[test]
    fn a_mode_stays_only_for_the_types_that_the_device_has_it_for() {
        let keep = |bits| [Op::ExecutionMode as u32, 1, ExecutionMode::DenormPreserve as u32, bits];
        let capability = [Op::Capability as u32, Capability::DenormPreserve as u32];
        let all: [&[u32]; 3] = [&capability, &keep(16), &keep(32)];
        assert_eq!(fitted(&all, Features::SUBNORMAL_HALF).unwrap(), module(&all[..2]));
        assert_eq!(fitted(&all, Features::empty()).unwrap(), module(&[]));
    }

    #[test]
    fn a_type_that_the_device_lacks_is_an_error() {
        let doubles = [Op::Capability as u32, Capability::Float64 as u32];
        assert!(fitted(&[&doubles], Features::HALF).unwrap_err().to_string().contains("fp64"));
        assert!(fitted(&[&doubles], Features::DOUBLE).is_ok());
    }
}

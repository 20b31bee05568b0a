//! Timestamps, on the host's clock.

use crate::{context::Context, error::Call, lock, physical::Physical, queue::Recorder};
use ash::{ext::calibrated_timestamps, vk};
use falx_hal::{Result, now};
use std::sync::Mutex;

const QUERIES_PER_POOL: u32 = 256;
/// The two clocks drift apart, so they are compared again after this time.
const CALIBRATION_NS: u64 = 1_000_000_000;

/// Why the device cannot profile, if it cannot.
pub fn lack(physical: &Physical) -> Option<&'static str> {
    let has_domain = || {
        let api =
            calibrated_timestamps::Instance::new(&physical.instance.entry, &physical.instance.api);
        // SAFETY: the device has the extension.
        let domains =
            unsafe { api.get_physical_device_calibrateable_time_domains(physical.handle) };
        domains.is_ok_and(|domains| domains.contains(&vk::TimeDomainKHR::DEVICE))
    };
    if physical.family.is_none_or(|(_, family)| family.timestamp_valid_bits == 0) {
        Some("its queue writes no timestamps")
    } else if !physical.has(calibrated_timestamps::NAME) || !has_domain() {
        Some("its driver lacks VK_EXT_calibrated_timestamps")
    } else {
        None
    }
}

pub struct Clock {
    api: calibrated_timestamps::Device,
    ticks: Ticks,
    /// A reading of the device's clock, and the host's time then.
    calibration: Mutex<Option<(u64, u64)>>,
    free: Mutex<Vec<(vk::QueryPool, u32)>>,
}

/// How a device counts.
#[derive(Clone, Copy)]
struct Ticks {
    period_ns: f64,
    bits: u32,
}

impl Ticks {
    /// The host's time at `ticks`, which may be on either side of a calibration, and may have wrapped.
    fn convert(self, ticks: u64, (known, then): (u64, u64)) -> u64 {
        let spare = 64 - self.bits.clamp(1, 64);
        let distance = (ticks.wrapping_sub(known) << spare) as i64 >> spare;
        then.saturating_add_signed((distance as f64 * self.period_ns) as i64).max(1)
    }
}

impl Clock {
    pub fn new(physical: &Physical, api: &ash::Device) -> Self {
        let bits = physical.family.map_or(0, |(_, family)| family.timestamp_valid_bits);
        Self {
            api: calibrated_timestamps::Device::new(&physical.instance.api, api),
            ticks: Ticks { period_ns: physical.properties.limits.timestamp_period.into(), bits },
            calibration: Mutex::default(),
            free: Mutex::default(),
        }
    }

    /// The host's clock is read last, so that no command seems to start before it was submitted. A new
    /// calibration never sets the time back.
    fn calibration(&self) -> Result<(u64, u64)> {
        let mut known = lock(&self.calibration);
        if let Some(recent) = known.filter(|&(_, then)| now() < then + CALIBRATION_NS) {
            return Ok(recent);
        }
        let sample = || {
            let domain =
                [vk::CalibratedTimestampInfoKHR::default().time_domain(vk::TimeDomainKHR::DEVICE)];
            // SAFETY: the device can profile, so it has the extension and the domain.
            let read = unsafe { self.api.get_calibrated_timestamps(&domain) };
            read.of("vkGetCalibratedTimestampsEXT").map(|(ticks, _)| (ticks[0], now()))
        };
        let samples = [sample()?, sample()?, sample()?];
        let ticks = samples[2].0;
        let closest = samples.map(|sample| self.ticks.convert(ticks, sample)).into_iter().min();
        let then = closest.max(known.map(|old| self.ticks.convert(ticks, old)));
        Ok(*known.insert((ticks, then.expect("there are samples"))))
    }
}

/// A query that gets the device's time.
pub struct Timestamp {
    context: &'static Context,
    pool: vk::QueryPool,
    index: u32,
}

impl Timestamp {
    /// Has the time taken when all the operations so far have ended.
    pub fn write(context: &'static Context, recorder: &Recorder) -> Result<Self> {
        let (api, mut free) = (&context.api, lock(&context.clock.free));
        if free.is_empty() {
            let info = vk::QueryPoolCreateInfo::default()
                .query_type(vk::QueryType::TIMESTAMP)
                .query_count(QUERIES_PER_POOL);
            // SAFETY: the structure is valid.
            let pool = unsafe { api.create_query_pool(&info, None) }.of("vkCreateQueryPool")?;
            free.extend((0..QUERIES_PER_POOL).map(|index| (pool, index)));
        }
        let (pool, index) = free.pop().expect("there are some now");
        // SAFETY: the buffer is being recorded. The commands on one query run in the order of the queue.
        unsafe {
            api.cmd_reset_query_pool(recorder.commands, pool, index, 1);
            api.cmd_write_timestamp(
                recorder.commands,
                vk::PipelineStageFlags::BOTTOM_OF_PIPE,
                pool,
                index,
            );
        }
        Ok(Self { context, pool, index })
    }

    /// Its batch has ended.
    pub fn read(&self) -> Result<u64> {
        let (Context { api, clock, .. }, mut ticks) = (self.context, [0u64]);
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: the query has been written, and there is room for its one result.
        unsafe { api.get_query_pool_results(self.pool, self.index, &mut ticks, flags) }
            .of("vkGetQueryPoolResults")?;
        Ok(clock.ticks.convert(ticks[0], clock.calibration()?))
    }
}

impl Drop for Timestamp {
    fn drop(&mut self) {
        lock(&self.context.clock.free).push((self.pool, self.index));
    }
}

#[test]
fn a_counter_that_wraps_still_gives_the_time() {
    let (ticks, top) = (Ticks { period_ns: 10.0, bits: 36 }, (1 << 36) - 1);
    assert_eq!(ticks.convert(4, (top, 1000)), 1050);
    assert_eq!(ticks.convert(top, (4, 1000)), 950);
}

//! Back ends without a driver. Their streams do nothing until an event is asked about, which is as
//! late as a real device could, and any call can be made to fail.

use super::Closure;
use falx_hal::*;
use falx_image::{Binary, Kernel, Target, abi};
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex};
use std::{any::Any, collections::VecDeque, ops::Range};

pub const TARGET: Target = Target::Nvptx { sm: 70 };

/// Device 0 is the host. A lost device stays lost, so there are plenty of others.
pub static DEVICES: LazyLock<Vec<Arc<Fake>>> = LazyLock::new(|| (0..400).map(Fake::new).collect());

pub const WITHOUT_HOST_USM: usize = 399;

pub const BACKENDS: [Backend; 2] = [
    Backend {
        names: &["cpu"],
        device_types: &[DeviceType::Cpu],
        resident: true,
        library: None,
        open: || Ok(Box::new(Devices(0..1))),
    },
    Backend {
        names: &["cuda"],
        device_types: &[DeviceType::Gpu],
        resident: false,
        library: None,
        open: || Ok(Box::new(Devices(1..400))),
    },
];

struct Devices(Range<usize>);

impl Adapter for Devices {
    fn platforms(&self) -> Vec<(PlatformInfo, Vec<Arc<dyn Device>>)> {
        let info = PlatformInfo { name: "fake".into(), vendor: "falx".into(), version: "1".into() };
        vec![(info, DEVICES[self.0.clone()].iter().map(|device| device.clone() as _).collect())]
    }
}

pub struct Fake {
    index: usize,
    info: DeviceInfo,
    /// How many calls succeed before one fails, and how.
    pub failure: Mutex<Option<(usize, ErrorKind)>>,
    /// How many buffers, USM allocations and events exist.
    pub live: AtomicIsize,
    /// Each loaded kernel has a clone.
    pub code: Arc<()>,
    /// Whether asking about an event leaves its stream where it is.
    pub is_idle_until_waited_for: AtomicBool,
    halted: AtomicBool,
    streams: Mutex<Vec<Queued>>,
}

#[derive(Default)]
struct Queued {
    done: usize,
    ops: VecDeque<Op>,
}

enum Op {
    Run(Box<dyn FnOnce() + Send>),
    Await(usize, usize),
}

impl Fake {
    fn new(index: usize) -> Arc<Self> {
        let lacking: &[_] = match index {
            WITHOUT_HOST_USM => &[Aspect::Fp64, Aspect::UsmHostAllocations],
            _ => &[Aspect::Fp64],
        };
        let device_type = if index == 0 { DeviceType::Cpu } else { DeviceType::Gpu };
        let info = DeviceInfo {
            name: format!("fake {index}"),

            aspects: Aspects(lacking.iter().fold(!0, |all, &aspect| all & !(1 << aspect as u32))),

            execution: if index == 0 {
                falx_hal::Execution::HostThreads
            } else {
                falx_hal::Execution::Streams
            },
            uses_host_memory: index == 0,
            compute_units: 3,

            max_group_items: 64,
            max_group_size: [64; 3],
            sub_group_sizes: vec![1],

            max_closure_bytes: 1024,
            local_memory_bytes: 1024,
            global_memory_bytes: 1 << 30,
            max_allocation_bytes: 1 << 30,
            ..DeviceInfo::new(device_type, TARGET)
        };
        Arc::new(Self {
            index,
            info,
            failure: Mutex::default(),
            live: 0.into(),
            code: Arc::default(),
            is_idle_until_waited_for: false.into(),
            halted: false.into(),
            streams: Mutex::default(),
        })
    }

    fn call(&self) -> Result<()> {
        let mut failure = self.failure.lock().unwrap();
        match &mut *failure {
            Some((0, kind)) => {
                if *kind == ErrorKind::Lost {
                    self.halt();
                }
                Err(Error::new(failure.take().unwrap().1, "injected"))
            }
            Some((calls, _)) => {
                *calls -= 1;
                Ok(())
            }
            None => Ok(()),
        }
    }

    /// A driver that cannot keep track of its events has stopped.
    fn call_about_events(&self) -> Result<()> {
        self.call().inspect_err(|_| self.halt())
    }

    fn halt(&self) {
        let _streams = self.streams.lock().unwrap();
        self.halted.store(true, SeqCst);
    }

    fn token(&self) -> Token {
        self.live.fetch_add(1, SeqCst);
        Token(self.index)
    }
}

struct Token(usize);

impl Drop for Token {
    fn drop(&mut self) {
        DEVICES[self.0].live.fetch_sub(1, SeqCst);
    }
}

/// Buffers are opaque objects, as in OpenCL.
struct FakeMemory {
    host: HostMemory,
    kind: MemoryKind,
    _token: Option<Token>,
}

impl Memory for FakeMemory {
    fn address(&self) -> Option<usize> {
        self.host.address().filter(|_| self.kind != MemoryKind::Buffer)
    }
}

fn address(place: Place<'_>) -> usize {
    match place {
        Place::Address(address) => address,
        Place::Memory(memory, offset) => {
            (memory as &dyn Any).downcast_ref::<FakeMemory>().unwrap().host.address().unwrap()
                + offset
        }
    }
}

/// The one kernel. Its "code" is the number that it adds.
struct Step {
    added: u32,
    _code: Arc<()>,
}

impl Program for Step {
    /// With this many, a launch of up to 40 work-items is trivial.
    fn steps(&self) -> Option<u32> {
        (self.added == 1).then_some(400)
    }

    unsafe fn run(
        &self,
        closure: *const u8,
        _: &abi::Launch,
        part: Range<u64>,
        _: *mut u8,
        _: *mut u8,
    ) {
        // SAFETY: every kernel of these tests has this closure.
        unsafe {
            (*closure.cast::<Closure>()).run(part.start as usize..part.end as usize, self.added)
        }
    }
}

impl Device for Fake {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, kind: MemoryKind, size: usize, align: usize) -> Result<Box<dyn Memory>> {
        self.call()?;
        // The core keeps its fault records and scratch memory for good. They are larger than these.
        let _token = (size <= 1024).then(|| self.token());
        Ok(Box::new(FakeMemory { host: HostMemory::new(size, align)?, kind, _token }))
    }

    fn load(
        &self,
        _: &Kernel,
        binary: &Binary,
        _: Option<&dyn DriverCache>,
    ) -> Result<Box<dyn Program>> {
        self.call()?;
        Ok(Box::new(Step { added: binary.code[0].into(), _code: self.code.clone() }))
    }

    fn create_stream(&self, _: falx_hal::Priority) -> Result<Box<dyn Stream>> {
        self.call()?;
        let mut streams = self.streams.lock().unwrap();
        streams.push(Queued::default());
        Ok(Box::new(FakeStream(&DEVICES[self.index], streams.len() - 1)))
    }
}

struct FakeStream(&'static Fake, usize);

impl FakeStream {
    fn push(&self, op: Op) -> Result<()> {
        self.0.call()?;
        self.0.streams.lock().unwrap()[self.1].ops.push_back(op);
        Ok(())
    }
}

fn rows(at: Strided<'_>, region: Region) -> Vec<usize> {
    let row = |row| {
        address(at.start) + row / region.rows * at.slice_pitch + row % region.rows * at.row_pitch
    };
    (0..region.rows * region.slices).map(row).collect()
}

impl Stream for FakeStream {
    unsafe fn launch(&mut self, launch: KernelLaunch<'_>) -> Result<()> {
        // SAFETY: every kernel of these tests has this closure.
        let mut closure = unsafe { launch.closure.as_ptr().cast::<Closure>().read() };
        for binding in launch.bindings {
            closure.data[binding.closure_offset / 8] =
                address(Place::Memory(binding.memory, binding.offset));
        }
        let (items, &Step { added, .. }) =
            (launch.launch.global[0], (launch.program as &dyn Any).downcast_ref().unwrap());
        self.push(Op::Run(Box::new(move || closure.run(0..items as usize, added))))
    }

    unsafe fn copy(
        &mut self,
        target: Strided<'_>,
        source: Strided<'_>,
        region: Region,
    ) -> Result<()> {
        let pairs = rows(target, region).into_iter().zip(rows(source, region));
        // SAFETY: the core keeps the memory valid.
        let copy = move |(to, from)| unsafe {
            (to as *mut u8).copy_from(from as *const u8, region.row_bytes)
        };
        self.push(Op::Run(Box::new(move || pairs.for_each(copy))))
    }

    unsafe fn fill(&mut self, target: Strided<'_>, pattern: &[u8], region: Region) -> Result<()> {
        let (rows, row) = (rows(target, region), pattern.repeat(region.row_bytes / pattern.len()));
        // SAFETY: the core keeps the memory valid.
        let fill = move |to| unsafe { (to as *mut u8).copy_from(row.as_ptr(), row.len()) };
        self.push(Op::Run(Box::new(move || rows.into_iter().for_each(fill))))
    }

    fn record(&mut self, _timed: bool) -> Result<Box<dyn Event>> {
        self.0.call_about_events()?;
        let queued = &self.0.streams.lock().unwrap()[self.1];
        let position = queued.done + queued.ops.len();
        Ok(Box::new(FakeEvent { device: self.0, stream: self.1, position, _token: self.0.token() }))
    }

    fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        let event: &FakeEvent = (event as &dyn Any).downcast_ref().unwrap();
        assert_eq!(event.device.index, self.0.index, "events do not cross devices");
        self.push(Op::Await(event.stream, event.position))
    }
}

struct FakeEvent {
    device: &'static Fake,
    stream: usize,
    position: usize,
    _token: Token,
}

fn advance(streams: &mut [Queued], stream: usize, position: usize) {
    while streams[stream].done < position {
        match streams[stream].ops.pop_front().unwrap() {
            Op::Run(run) => run(),
            Op::Await(other, position) => advance(streams, other, position),
        }
        streams[stream].done += 1;
    }
}

impl Event for FakeEvent {
    fn is_complete(&self) -> Result<bool> {
        self.device.call_about_events()?;
        let mut streams = self.device.streams.lock().unwrap();
        if self.device.halted.load(SeqCst) {
            return Err(Error::new(ErrorKind::Lost, "injected"));
        }
        let done = streams[self.stream].done;
        if !self.device.is_idle_until_waited_for.load(SeqCst) {
            advance(&mut streams, self.stream, self.position);
        }
        Ok(done >= self.position)
    }

    fn wait(&self) -> Result<()> {
        std::thread::yield_now();
        self.device.call_about_events()?;
        let mut streams = self.device.streams.lock().unwrap();
        if self.device.halted.load(SeqCst) {
            return Err(Error::new(ErrorKind::Lost, "injected"));
        }
        advance(&mut streams, self.stream, self.position);
        Ok(())
    }

    fn time(&self) -> Result<u64> {
        self.device.call().map(|()| now())
    }
}

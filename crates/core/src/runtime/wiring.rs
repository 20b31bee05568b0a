//! Joins the layers: it installs the back ends and the tools, and answers for the runtime as a whole.

use super::environment;
use crate::device::backend::{Backend, Listing};
use crate::device::{Device, Supervisor, error::Result, platform};
use crate::graph::observer::{self, Observer};
use crate::graph::{executors, reclaim};
use crate::program::{jit, registry, tuning};
use crate::tools::{check, stepwise::Stepper, trace};
use std::sync::OnceLock;

/// Tells the runtime which back ends there are, without opening any. Only the first call counts.
pub fn install(backends: &[impl Into<Listing> + Copy]) {
    super::start();
    platform::install(backends, &Runtime);
}

/// Starts the tools that the environment asks for.
fn start_tools() -> Result<()> {
    let mut observers: Vec<&dyn Observer> = vec![&Stepper];
    observers.extend(environment::switch("FALX_CHECK")?.then(check::start));
    observers.extend(trace::start()?);
    observer::install(observers);
    Ok(())
}

struct Runtime;

impl Supervisor for Runtime {
    fn configure(&self) -> Result<()> {
        static OUTCOME: OnceLock<Result<()>> = OnceLock::new();
        let outcome = OUTCOME
            .get_or_init(|| tuning::Mode::configure().and_then(|()| start_tools()))
            .as_ref()
            .copied();
        outcome.map_err(|error| error.code().because(error.to_string()))
    }

    fn checks_kernels(&self) -> bool {
        check::is_on()
    }

    fn has_code_for(&self, backend: &str) -> bool {
        jit::location().is_ok_and(|path| path.exists()) || registry::has_prebuilt_for(backend)
    }

    fn close_at_exit(&self, backend: &'static Backend) {
        super::close_at_exit(backend);
    }

    fn first_submission(&self) {
        super::note_submission();
    }

    fn expect_late_handlers(&self) {
        super::precede_lazy_drivers();
    }

    fn retire(&self, device: &'static Device, resource: Box<dyn Send>, bytes: usize) {
        reclaim::when_idle(device, resource, bytes);
    }

    fn spawn(&self, task: Box<dyn FnOnce() + Send>) {
        crate::graph::submit::spawn(Default::default(), task);
    }

    fn is_idle(&self, device: &'static Device) -> bool {
        executors::of(device).is_idle()
    }

    fn free_retired(&self, device: &Device) -> bool {
        reclaim::free_unused(device)
    }

    fn compiled(&self, kernel: &str, product: &str, start: u64, is_cached: bool) {
        observer::all()
            .iter()
            .for_each(|observer| observer.compiled(kernel, product, start, is_cached));
    }
}

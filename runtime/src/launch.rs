//! Runs a `target` region on a device: maps, launches, waits and unmaps.

use std::sync::MutexGuard;
use std::time::Instant;

use ferry_abi::call::MapFlags;
use ferry_abi::manifest::{Kernel, MAX_PARAMETERS, Passing};
use ferry_abi::nest::Supply;
use ferry_simulator::Fault;

use crate::backend::{Alignment, LaunchOutcome};
use crate::construct::{Construct, Item};
use crate::deferred::{Load, Turn};
use crate::device::{Device, DeviceState, LoadedKernel};
use crate::error::{Error, Result};
use crate::mapping::{Results, Transfers};
use crate::observe::{Action, Direction, Event, Reason, emit, record};
use crate::rehearsal::Rehearsals;
use crate::resources::{self, Board, Inputs, Resources};
use crate::shape::{Cap, Shape, Wishes};
use crate::{fault, process, variant, watchdog};

/// A queued kernel keeps its firstprivate copies on the device until some thread waits for it.
const MOST_QUEUED_COPY_BYTES: u64 = 4 << 10;

pub fn run(
    device: &'static Device,
    kernel: &LoadedKernel,
    construct: &Construct,
    wishes: Wishes,
    turn: &Turn,
) -> Result<()> {
    if turn.may_queue(device)
        && needs_no_attendance(kernel.for_its_device(), construct)
        && let Some(stay) = device.enter_present_region(construct, kernel.for_its_device().description)?
    {
        return turn.queue(device, construct.site, Load::Kernel, || {
            let PreparedLaunch { kernel, shape, parameters, temporaries, .. } =
                PreparedLaunch::prepare(device, kernel, construct, &stay.translations, wishes)?;
            kernel.function.launch(shape, &parameters)?;
            let construct = construct.clone();
            Ok(move || {
                temporaries.into_iter().try_for_each(|address| device.backend.free(address))?;
                device.exit_region(&construct, stay)
            })
        });
    }
    turn.wait();
    let mut stay = device.enter_region(construct, kernel.for_its_device().description)?;
    let prepare = |kernel| PreparedLaunch::prepare(device, kernel, construct, &stay.translations, wishes);
    let launch = prepare(kernel)?;
    emit(Event::Launching {
        site: construct.site,
        kernel: launch.kernel.description,
        wishes: launch.wishes,
        shape: launch.shape,
        cap: launch.cap,
    });
    let rehearsed_kernels = &kernel.rehearsed_kernels;
    // The record needs to know what a kernel without probes writes.
    let is_noted = !rehearsed_kernels.is_empty() || record::is_on() && !launch.kernel.description.is_checked;
    let rehearsals = is_noted.then(|| Rehearsals::hold(rehearsed_kernels, prepare));
    launch.execute(rehearsals, &mut stay.results)?;
    launch.release()?;
    device.exit_region(construct, stay)
}

/// Whether a launch neither prints nor takes memory to speak of, so that its end can go unnoticed for a while.
fn needs_no_attendance(kernel: &LoadedKernel, construct: &Construct) -> bool {
    let takes_memory = |it: &Kernel| {
        it.slab.is_some()
            || it.stacks.is_some()
            || it.heap.is_some()
            || it.supplied.iter().any(|supply| matches!(supply, Supply::Board { .. }))
    };
    let copies = construct.items.iter().filter(|item| item.has(MapFlags::FIRSTPRIVATE));
    kernel.printing.is_none()
        && !takes_memory(kernel.description)
        && kernel.variant.as_ref().is_none_or(|variant| !takes_memory(variant.description))
        && copies.map(Item::bytes).sum::<u64>() <= MOST_QUEUED_COPY_BYTES
}

/// A kernel with all that it needs to start.
pub struct PreparedLaunch<'a> {
    pub device: &'a Device,
    pub kernel: &'a LoadedKernel,
    construct: &'a Construct,
    wishes: Wishes,
    pub shape: Shape,
    cap: Option<Cap>,
    pub parameters: Vec<u64>,
    /// Device memory that lives as long as the launch.
    pub temporaries: Vec<u64>,
    boards: Vec<Board>,
}

impl<'a> PreparedLaunch<'a> {
    fn prepare(
        device: &'a Device,
        kernel: &'a LoadedKernel,
        construct: &'a Construct,
        translations: &[u64],
        wishes: Wishes,
    ) -> Result<Self> {
        let kernel = kernel.for_its_device();
        let kernel = match &kernel.variant {
            Some(fast)
                if variant::pays(
                    kernel.description,
                    &Inputs::estimated(device, kernel.description, construct),
                ) && variant::suits(
                    kernel.description,
                    construct,
                    translations,
                    &device.state()?.table,
                ) =>
            {
                fast
            }
            _ => kernel,
        };
        let Resources { wishes, shape, cap, parameters, block, boards } =
            resources::acquire(device, kernel, construct, wishes)?;
        let temporaries = Vec::from_iter(block);
        let mut launch = Self {
            device,
            kernel,
            construct,
            wishes,
            shape,
            cap,
            parameters: Vec::new(),
            temporaries,
            boards,
        };
        let arguments = launch.arguments(translations)?;
        launch.parameters = launch.within_limit([arguments, parameters].concat())?;
        Ok(launch)
    }

    pub fn release(self) -> Result<()> {
        self.kernel.boards.give_back(self.boards);
        self.temporaries.into_iter().try_for_each(|address| self.device.backend.free(address))
    }

    pub fn explain(&self, fault: &Fault) -> Error {
        let explain = |state: MutexGuard<DeviceState>| {
            fault::explain(fault, self.kernel.description, self.construct, &state.table)
        };
        self.device.state().map_or_else(|error| error, explain)
    }

    fn arguments(&mut self, translations: &[u64]) -> Result<Vec<u64>> {
        let description = self.kernel.description;
        let arguments =
            self.construct.items.iter().zip(translations).filter(|(item, _)| item.has(MapFlags::ARGUMENT));
        if arguments.clone().count() != description.arguments.len() {
            return Err(Error::new(format!(
                "the host's and the device's code for {} disagree",
                description.name
            ))
            .help("rebuild the whole program"));
        }
        let mut transfers = Transfers::new(self.device.backend);
        let mut parameters = Vec::with_capacity(description.arguments.len());
        for ((item, &translation), passing) in arguments.zip(&description.arguments) {
            match passing {
                Passing::Address => parameters.push(translation),
                Passing::Value => {
                    self.tell(item, Action::PassedByValue);
                    parameters.push(value_of(item));
                }
                Passing::Copy => parameters.push(self.copy_of(item, &mut transfers)?),
            }
        }
        transfers.finish_with_kernel()?;
        Ok(parameters)
    }

    /// Moves the parameters beyond the hardware's limit into memory.
    fn within_limit(&mut self, mut parameters: Vec<u64>) -> Result<Vec<u64>> {
        if parameters.len() > MAX_PARAMETERS {
            let excess = parameters.split_off(MAX_PARAMETERS - 1);
            let bytes = size_of_val(&excess[..]);
            let address = self.temporary(bytes as u64, Alignment::DEFAULT, "the kernel's arguments")?;
            // SAFETY: `excess` lives until it is sent off.
            unsafe { self.device.backend.write(address, excess.as_ptr().cast(), bytes)? };
            self.device.backend.send_off()?;
            parameters.push(address);
        }
        Ok(parameters)
    }

    fn copy_of(&mut self, item: &Item, transfers: &mut Transfers) -> Result<u64> {
        let copy = self.temporary(item.bytes(), Alignment::of(item), item.name)?;
        let (direction, reason) = (Direction::ToDevice, Reason::Firstprivate);
        self.tell(item, Action::Copied { direction, bytes: item.bytes(), reason });
        if !item.range.is_empty() {
            // SAFETY: the program named this memory as firstprivate, and waits for the construct.
            unsafe { transfers.send_unmapped(copy, &item.range) };
        }
        Ok(copy)
    }

    fn tell(&self, item: &Item, action: Action) {
        emit(Event::Data {
            device: self.device.number,
            site: self.construct.site,
            item,
            mapping: None,
            action,
        });
    }

    fn temporary(&mut self, bytes: u64, alignment: Alignment, purpose: &str) -> Result<u64> {
        let address = self.device.backend.allocate_for(bytes.max(1), alignment, &purpose)?;
        self.temporaries.push(address);
        Ok(address)
    }

    fn execute(&self, rehearsals: Option<Rehearsals>, results: &mut Results) -> Result<()> {
        // The device's lines come after what the host has printed, and before what it will.
        let flush = || self.kernel.printing.map(|_| process::flush_stdout());
        flush();
        let started = Instant::now();
        let outcome = watchdog::limit(self.kernel.description, || {
            let outcome = match rehearsals {
                Some(rehearsals) => rehearsals.perform(self)?,
                None => self.kernel.function.launch(self.shape, &self.parameters)?,
            };
            if matches!(outcome, LaunchOutcome::Finished(_)) {
                // SAFETY: the wait comes next.
                unsafe { results.read(self.device.backend)? };
            }
            self.kernel.function.wait().map(|()| outcome)
        });
        let time = started.elapsed();
        flush();
        self.kernel.printing.map_or(Ok(()), |it| it.deliver_messages())?;
        match outcome? {
            LaunchOutcome::Finished(counts) => {
                emit(Event::KernelFinished { kernel: self.kernel.description, time, counts })
            }
            LaunchOutcome::Faulted(fault) => return Err(self.explain(&fault)),
        }
        self.kernel.printing.map_or(Ok(()), |it| it.review(self.device.backend, self.kernel.description))
    }
}

pub fn value_of(item: &Item) -> u64 {
    let mut value = [0; size_of::<u64>()];
    let used = &mut value[..item.bytes() as usize];
    // SAFETY: the program named this memory as firstprivate.
    unsafe { used.as_mut_ptr().copy_from_nonoverlapping(item.range.start as *const u8, used.len()) };
    u64::from_le_bytes(value)
}

//! One device other than the host: its backend, and what is loaded and mapped there.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use ferry_abi::manifest::{
    CONTROLS, Controls, DEVICE_NUMBERS, Kernel, Residence, TEAM_LIMITS, Variable, host_pointer,
};

use crate::backend::{Alignment, Backend, Function, Mark, Module};
use crate::construct::{Construct, Item};
use crate::controls::Environment;
use crate::error::{Error, Result};
use crate::heap::Heap;
use crate::image::{self, RegisteredProgram};
use crate::lock;
use crate::mapping::{Keeper, Mapper, Mapping, Origin, Reservation, Stay, Table, Update};
use crate::observe::{self, Direction, check};
use crate::platform::PLATFORM;
use crate::printing::Printing;
use crate::process::{or_exit, this_thread};
use crate::rehearsal::{self, RehearsedBuild, RehearsedKernel};
use crate::resources::Boards;

pub struct Device {
    pub number: usize,
    pub backend: &'static dyn Backend,
    pub environment: Environment,
    pub heap: Heap,
    /// The bytes of the largest block that `omp_target_alloc` has given.
    pub largest_allocation: AtomicU64,
    /// Held while a construct maps, and neither while it waits for copies nor while its kernel runs.
    state: Mutex<DeviceState>,
    /// For the constructs that another one's mappings keep waiting.
    table_changed: Condvar,
    /// By direction: held during a large copy. Two that shared the link would both end late, and so would their kernels.
    links: [Mutex<()>; 2],
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

#[derive(Default)]
pub struct DeviceState {
    pub table: Table,
    /// In the order of registration.
    programs: Vec<LoadedProgram>,
    /// The host thread whose copies to the table's mappings may be under way, and their end.
    arriving: Option<(libc::pthread_t, Mark)>,
    /// How many threads wait for `table_changed`.
    waiters: usize,
}

/// A device's state, for one construct.
struct Held<'a> {
    device: &'a Device,
    /// `None` only during a copy.
    state: Option<MutexGuard<'a, DeviceState>>,
}

impl Held<'_> {
    fn state(&mut self) -> &mut DeviceState {
        self.state.as_mut().expect("the copy has ended")
    }

    fn mapper<'a>(&'a mut self, construct: &'a Construct) -> Mapper<'a, 'static> {
        let Device { backend, number, .. } = *self.device;
        Mapper::new(self, backend, number, construct)
    }

    fn enter_region(mut self, construct: &Construct, kernel: &Kernel) -> Result<Stay> {
        // The checker judges the copies that OpenMP prescribes.
        let written = kernel.written.as_deref().filter(|_| check::checker().is_none());
        let stay = self.mapper(construct).enter_region(written)?;
        if stay.is_arriving {
            self.state().arriving = self.device.backend.mark()?.map(|mark| (this_thread(), mark));
        }
        Ok(stay)
    }
}

impl Keeper for Held<'_> {
    fn table(&self) -> &Table {
        &self.state.as_ref().expect("the copy has ended").table
    }

    fn table_mut(&mut self) -> &mut Table {
        &mut self.state().table
    }

    fn let_go_during(&mut self, bulk: Option<Direction>, copy: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        if observe::wants_one_at_a_time() {
            return copy();
        }
        self.state = None;
        let link = bulk.map(|direction| lock(&self.device.links[direction as usize]));
        let copied = copy();
        drop(link);
        self.state = Some(lock(&self.device.state));
        copied
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        if self.state().waiters > 0 {
            self.device.table_changed.notify_all();
        }
    }
}

struct LoadedProgram {
    module: Box<dyn Module>,
    /// For `ferry report`.
    other_builds: Vec<(&'static RehearsedBuild, Box<dyn Module>)>,
    printing: Option<&'static Printing>,
    kernels: Vec<Option<&'static LoadedKernel>>,
}

pub struct LoadedKernel {
    pub description: &'static Kernel,
    pub function: Box<dyn Function>,
    /// If its program may print.
    pub printing: Option<&'static Printing>,
    /// The same region, by the entry of the description's variant.
    pub variant: Option<Box<LoadedKernel>>,
    /// The same region, if it can tell that the device has unusual control variables.
    pub adjustable: Option<Box<LoadedKernel>>,
    /// The same region in the program's other builds.
    pub rehearsed_kernels: Vec<RehearsedKernel>,
    pub boards: Boards,
    /// The answer for each team size that has been asked about.
    resident: Mutex<Vec<(u32, u32)>>,
}

impl LoadedKernel {
    fn new(
        module: &dyn Module,
        description: &'static Kernel,
        printing: Option<&'static Printing>,
        controls: &Controls,
    ) -> Result<Self> {
        let entry = |description: &'static Kernel, symbol: &String, variant| -> Result<_> {
            let function = module.function(&Kernel { symbol: symbol.clone(), ..description.clone() })?;
            let (adjustable, rehearsed_kernels, boards, resident) = Default::default();
            Ok(Self {
                description,
                function,
                printing,
                variant,
                adjustable,
                rehearsed_kernels,
                boards,
                resident,
            })
        };
        let variant = description.variant.as_ref();
        let variant = variant
            .map(|it| entry(it.entry.as_deref().unwrap_or(description), &it.symbol, None).map(Box::new))
            .transpose()?;
        let adjustable = description.adjustable.as_deref().filter(|_| *controls != Controls::USUAL);
        let adjustable =
            adjustable.map(|it| Self::new(module, it, printing, controls).map(Box::new)).transpose()?;
        Ok(Self { adjustable, ..entry(description, &description.symbol, variant)? })
    }

    /// The entry that suits the device's control variables.
    pub fn for_its_device(&self) -> &Self {
        self.adjustable.as_deref().unwrap_or(self)
    }

    /// Only for a kernel that is rehearsed, or has other builds that are.
    pub fn simulated(&self) -> (&'static ferry_simulator::Device, &ferry_simulator::Kernel) {
        self.function.simulated().expect("only the simulator loads other builds")
    }

    pub fn resident_teams(&self, threads: u32) -> Result<u32> {
        let mut resident = lock(&self.resident);
        if let Some((_, teams)) = resident.iter().find(|(known, _)| *known == threads) {
            return Ok(*teams);
        }
        let teams = self.function.resident_teams(threads)?;
        resident.push((threads, teams));
        Ok(teams)
    }
}

impl Device {
    pub fn new(number: usize, backend: impl Backend + 'static) -> Self {
        Self {
            number,
            backend: Box::leak(Box::new(backend)),
            environment: or_exit(Environment::of_device(number)),
            heap: Heap::default(),
            largest_allocation: AtomicU64::new(0),
            state: Mutex::default(),
            table_changed: Condvar::new(),
            links: Default::default(),
        }
    }

    /// Locks the device, with every registered program loaded, so that its variables are present, and with
    /// the copies complete that ride with other threads' kernels.
    pub fn state(&self) -> Result<MutexGuard<'_, DeviceState>> {
        let mut state = lock(&self.state);
        if let Some((_, mark)) = state.arriving.take_if(|(sender, _)| *sender != this_thread()) {
            self.backend.wait_for(mark)?;
        }
        while let Some(program) = image::nth(state.programs.len()) {
            let loaded = self.load(program, &mut state.table)?;
            state.programs.push(loaded);
        }
        Ok(state)
    }

    fn load(&self, program: &'static RegisteredProgram, table: &mut Table) -> Result<LoadedProgram> {
        // A constructor may launch a kernel before its program's registration has seen to this.
        crate::unified::require_devices(&program.manifest)?;
        if program.manifest.services.allocates {
            self.heap.create(self.backend)?;
        }
        let module = self.backend.load(program.ptx, program.manifest.services)?;
        for (index, variable) in program.manifest.variables.iter().enumerate() {
            match program.manifest.shares_memory {
                true => {
                    self.fill(&*module, &host_pointer(&variable.symbol), &program.range_of(index).start)?
                }
                false => self.register(variable, program.range_of(index), &*module, table)?,
            }
        }
        for (symbol, address) in program.manifest.indirect_functions.iter().zip(&program.function_addresses) {
            self.fill(&*module, &host_pointer(symbol), address)?;
        }
        if program.manifest.asks_device_number {
            self.fill(&*module, DEVICE_NUMBERS, &[self.number as i32, PLATFORM.host_number() as i32])?;
        }
        let Environment { teams, teams_thread_limit, controls, .. } = &self.environment;
        if program.manifest.asks_team_limits {
            let limits = [*teams, teams_thread_limit.map(|it| it.threads)].map(Option::unwrap_or_default);
            self.fill(&*module, TEAM_LIMITS, &limits)?;
        }
        if *controls != Controls::USUAL && program.manifest.kernels.iter().any(|it| it.adjustable.is_some()) {
            self.fill(&*module, CONTROLS, controls)?;
        }
        let other_builds = rehearsal::load(&program.manifest, &*module)?;
        let printing = Printing::of(&*module, self.backend, program.manifest.services)?
            .map(|it| &*Box::leak(Box::new(it)));
        Ok(LoadedProgram {
            module,
            other_builds,
            printing,
            kernels: vec![None; program.manifest.kernels.len()],
        })
    }

    /// Sets one of the variables through which the runtime tells a module about its device.
    fn fill<T>(&self, module: &dyn Module, symbol: &str, value: &T) -> Result<()> {
        let (address, source) = (module.variable_address(symbol)?, std::ptr::from_ref(value).cast());
        // SAFETY: the value lives until the wait.
        unsafe { self.backend.write(address, source, size_of::<T>())? };
        self.backend.wait()
    }

    /// Ties a variable of a module to the host's.
    fn register(
        &self,
        variable: &'static Variable,
        host: Range<u64>,
        module: &dyn Module,
        table: &mut Table,
    ) -> Result<()> {
        let Variable { name, symbol, residence, .. } = variable;
        if host.is_empty() || *residence == Residence::Linked {
            return Ok(());
        }
        if table.is_taken(&host) {
            // Another module's copy of a constant has the same values.
            return if *residence == Residence::Constant {
                Ok(())
            } else {
                Err(Error::new(format!("`{name}` is already on the device"))
                    .help("the device code of only one executable or shared library can use a variable"))
            };
        }
        let device = module.variable_address(symbol)?;
        let origin = match residence {
            Residence::Reserved => {
                table.reserve(Reservation { name, host, device });
                return Ok(());
            }
            Residence::Constant => Origin::Constant { name },
            _ => Origin::DeclareTarget { name },
        };
        check::device(self.number).inspect(|it| it.loaded(name, host.clone(), device));
        table.insert(Mapping::permanent(host, device, origin));
        Ok(())
    }

    pub fn kernel(&self, program: &'static RegisteredProgram, index: usize) -> Result<&'static LoadedKernel> {
        let mut state = self.state()?;
        let loaded = &mut state.programs[program.index];
        if let Some(kernel) = loaded.kernels[index] {
            return Ok(kernel);
        }
        let controls = &self.environment.controls;
        let mut kernel =
            LoadedKernel::new(&*loaded.module, &program.manifest.kernels[index], loaded.printing, controls)?;
        for &(build, ref module) in &loaded.other_builds {
            let other = LoadedKernel::new(&**module, &build.code.kernels[index], None, controls)?;
            kernel.rehearsed_kernels.push(RehearsedKernel { build, index, kernel: other });
        }
        Ok(loaded.kernels[index].insert(Box::leak(Box::new(kernel))))
    }

    /// Locks the device at a time when `must_wait` is false.
    fn hold_unless(&self, must_wait: impl Fn(&Table) -> bool) -> Result<Held<'_>> {
        loop {
            let mut state = self.state()?;
            if !must_wait(&state.table) {
                return Ok(Held { device: self, state: Some(state) });
            }
            state.waiters += 1;
            self.table_changed.wait(state).unwrap_or_else(PoisonError::into_inner).waiters -= 1;
        }
    }

    fn hold(&self, Construct { items, .. }: &Construct) -> Result<Held<'_>> {
        self.hold_unless(|table| {
            table.is_in_transit(items) || table.is_obstructed(items) || self.is_crowded(table, items)
        })
    }

    /// Whether the items lack memory that running regions will give back. Chunks that fit only one by one do.
    fn is_crowded(&self, table: &Table, items: &[Item]) -> bool {
        /// Smaller constructs are not worth a trial allocation.
        const SHARE_OF_MEMORY: u64 = 64;
        let bytes = if table.traffic.has_regions() { table.absent_bytes(items) } else { 0 };
        let fits = || match self.backend.allocate(bytes, Alignment::DEFAULT)? {
            Some(trial) => self.backend.free(trial).map(|()| true),
            None => Ok(false),
        };
        bytes > self.backend.memory_bytes() / SHARE_OF_MEMORY
            && table.iter().any(Mapping::is_passing)
            && !or_exit(fits())
    }

    /// Returns the translation of each item's base.
    pub fn enter(&self, construct: &Construct) -> Result<Vec<u64>> {
        self.hold(construct)?.mapper(construct).enter()
    }

    /// The caller must launch the kernel, or its variant, and wait for it, and then call `exit_region`.
    pub fn enter_region(&self, construct: &Construct, kernel: &Kernel) -> Result<Stay> {
        self.hold(construct)?.enter_region(construct, kernel)
    }

    /// As [`Device::enter_region`], but only if the region needs no copy and no new mapping.
    pub fn enter_present_region(&self, construct: &Construct, kernel: &Kernel) -> Result<Option<Stay>> {
        let held = self.hold_unless(|table| table.is_in_transit(&construct.items))?;
        held.table().has_all(&construct.items).then(|| held.enter_region(construct, kernel)).transpose()
    }

    pub fn exit_region(&self, construct: &Construct, stay: Stay) -> Result<()> {
        let mut held = self.hold_unless(|table| table.is_in_transit(&construct.items))?;
        held.state().arriving = None;
        held.mapper(construct).exit_region(stay)
    }

    pub fn exit(&self, construct: &Construct) -> Result<()> {
        self.hold(construct)?.mapper(construct).exit()
    }

    /// The host's bytes of the mappings whose life [`Device::exit`] would end.
    pub fn ending_mappings(&self, construct: &Construct) -> Result<Vec<Range<u64>>> {
        // A pointer that a region looks up may lie anywhere from the base on.
        let reach = |it: &Mapping| it.host.start.min(it.base)..it.host.end;
        Ok(self.state()?.table.ended_by(&construct.items).map(reach).collect())
    }

    pub fn update(&self, construct: &Construct) -> Result<()> {
        self.hold(construct)?.mapper(construct).update()
    }

    /// Puts the copies on the queue. Once they have arrived, the result goes to [`Device::finish_update`].
    pub fn start_update(&self, construct: &Construct) -> Result<Update<'static>> {
        let mut update = self.hold(construct)?.mapper(construct).begin_update()?;
        update.transfers.send_off().map(|()| update)
    }

    pub fn finish_update(&self, update: Update) -> Result<()> {
        update.finish(&mut self.state()?.table, self.backend)
    }
}

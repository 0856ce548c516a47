//! The entry points that compiled code calls. [`ferry_abi::call`] gives their contracts.

use std::ffi::c_int;

use ferry_abi::call::{HOST_DEVICE, Image, Launch, MapFlags, Request};

use crate::construct::{Construct, Directive, DirectiveSite, Item};
use crate::deferred::{self, Footprint, Load, Turn};
use crate::device::Device;
use crate::error::Result;
use crate::mapping::MOST_RIDING_BYTES;
use crate::observe::{Event, check, emit};
use crate::platform::{self, HostOrDevice, PLATFORM};
use crate::process::{self, or_exit};
use crate::records::Received;
use crate::shape::Wishes;
use crate::{host_blocks, image, launch, libgomp, reached, reporting};

/// # Safety
/// The image must be as the ABI describes it, and live as long as the process.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __ferry_register(image: &Image) {
    // SAFETY: the caller's promise.
    let program = or_exit(unsafe { image::register(image) });
    or_exit(crate::unified::require_devices(&program.manifest));
}

/// # Safety
/// Both records must be as the ABI describes them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __ferry_target(request: *const Request, launch: *const Launch) {
    // SAFETY: the caller's promise.
    let request = or_exit(unsafe { Received::new(request) });
    // SAFETY: the caller's promise.
    let launch = at(request.site, unsafe { request.launch(launch) });
    perform(&request, Some(launch), Directive::Target, |request, launch, turn| {
        // SAFETY: the caller's promise.
        unsafe { target(request, launch.expect("it was passed on"), turn) }
    });
}

/// # Safety
/// The launch must be the request's.
unsafe fn target(request: &Received, launch: &Launch, turn: &Turn) {
    let site = request.site;
    // SAFETY: the caller's promise.
    let handle = unsafe { &*launch.kernel };
    let wishes = at(site, Wishes::of(launch));
    // SAFETY: the caller's promise.
    let program = || unsafe { image::register(&*handle.image) };
    let complete = |device: &Device, construct: &mut Construct| {
        host_blocks::map_pointed_blocks(device, construct)?;
        let program = program()?;
        reached::add_items(
            device,
            program,
            &program.manifest.kernels[handle.index as usize].reaches,
            construct,
        )
    };
    let on_device = |device: &'static Device, construct: &Construct| {
        let program = program()?;
        check::checker().inspect(|checker| checker.set_tag_offset(program.tag_offset));
        let kernel = device.kernel(program, handle.index as usize)?;
        let run = || launch::run(device, kernel, construct, wishes, turn);
        let may_hold_up_the_host =
            request.is_deferred && crate::observe::wants_one_at_a_time() && crate::unified::is_on();
        if may_hold_up_the_host { crate::watchdog::explain_if_long(site, run) } else { run() }
    };
    if offload_completed(request, Directive::Target, complete, on_device).is_none() {
        turn.wait();
        emit(Event::RunningOnHost { site });
        at(site, check::note_host_region(|| Ok(&program()?.manifest.kernels[handle.index as usize])));
        let arguments = request.own_items().filter(|item| item.flags.contains(MapFlags::ARGUMENT));
        let mut bases: Vec<u64> = arguments.map(|item| item.base as u64).collect();
        // SAFETY: the host's version takes the base of each argument.
        deferred::as_initial_thread(|| unsafe {
            libgomp::run_region(launch.host_version, &mut bases, wishes.thread_limit)
        });
    }
}

/// # Safety
/// The request must be as the ABI describes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __ferry_enter_data(raw: *mut Request) {
    // SAFETY: the caller's promise.
    let request = or_exit(unsafe { Received::new(raw) });
    if request.is_deferred {
        return perform(&request, None, Directive::EnterData, |request, _, turn| {
            turn.wait();
            offload(request, Directive::EnterData, Device::enter);
        });
    }
    let directive = if request.is_region() { Directive::DataBegin } else { Directive::EnterData };
    let entered = offload(&request, directive, |device, construct| {
        Ok((device.number as i64, device.enter(construct)?))
    });
    let (device, translations) = entered.unwrap_or((HOST_DEVICE, Vec::new()));
    // SAFETY: the request and its items are writable, and every format has this field.
    unsafe {
        (&raw mut (*raw).device).write(device);
        request.hand_back(&translations);
    }
}

/// # Safety
/// The request must be as the ABI describes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __ferry_exit_data(request: *const Request) {
    // SAFETY: the caller's promise.
    let request = or_exit(unsafe { Received::new(request) });
    let directive = if request.is_region() { Directive::DataEnd } else { Directive::ExitData };
    perform(&request, None, directive, move |request, _, turn| {
        turn.wait();
        offload(request, directive, Device::exit);
    });
}

/// # Safety
/// The request must be as the ABI describes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __ferry_update(request: *const Request) {
    // SAFETY: the caller's promise.
    let request = or_exit(unsafe { Received::new(request) });
    perform(&request, None, Directive::Update, |request, _, turn| {
        if offload(request, Directive::Update, |device, construct| update(device, construct, turn)).is_none()
        {
            turn.wait();
        }
    });
}

fn update(device: &'static Device, construct: &Construct, turn: &Turn) -> Result<()> {
    if !turn.may_queue(device) || construct.items.iter().map(Item::bytes).sum::<u64>() > MOST_RIDING_BYTES {
        turn.wait();
        return device.update(construct);
    }
    let fetches = construct.items.iter().any(|item| item.has(MapFlags::FROM));
    turn.queue(
        device,
        construct.site,
        if fetches { Load::CopiesToHost } else { Load::CopiesToDevice },
        || {
            let update = device.start_update(construct)?;
            Ok(move || device.finish_update(update))
        },
    )
}

/// # Safety
/// The call must be as [`ferry_abi::check::PROBE`] describes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __ferry_probe(tag: u32, address: u64, bytes: u64, other: u64) {
    // Nearly every call ends here. That takes half the time if nothing needs a frame, as any other call would.
    if !check::passes(tag, address, bytes) {
        // SAFETY: the caller's promise.
        unsafe { check::probe(tag, address, bytes, other) };
    }
}

/// # Safety
/// The part must be as the ABI describes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __ferry_join_report(part: &ferry_abi::reporting::Part) -> u32 {
    // SAFETY: the caller's promise.
    or_exit(unsafe { reporting::join(part) })
}

#[unsafe(no_mangle)]
pub extern "C" fn __ferry_exit_now(status: c_int) -> ! {
    process::exit_at_once(reporting::before_exit(status))
}

/// Prints the driver and its GPUs, or why there are none. Returns 0 if a GPU is usable, else 1.
#[unsafe(no_mangle)]
pub extern "C" fn __ferry_describe_devices() -> c_int {
    let (text, usable) = platform::describe();
    process::to_stdout(text.as_bytes());
    c_int::from(!usable)
}

/// Does the `work` of a construct at once, or defers it if that has `nowait`.
fn perform(
    request: &Received,
    launch: Option<Launch>,
    directive: Directive,
    work: impl FnOnce(&Received, Option<&Launch>, &Turn) + Send + 'static,
) {
    if !request.is_deferred {
        return work(request, launch.as_ref(), &Turn::default());
    }
    // The default device is that of the task which meets the construct.
    let (number, footprint) = match device_of(request) {
        None => (HOST_DEVICE, Footprint::default()),
        Some(device) => {
            (device.number as i64, Footprint::new(device, directive, &at(request.site, request.all_items())))
        }
    };
    let kept = at(request.site, request.keep(number, launch));
    deferred::defer(request.dependences(), footprint, move |turn| {
        let (request, launch) = kept.parts();
        work(request, launch, turn);
    });
}

/// `None` for the host.
fn device_of(request: &Received) -> Option<&'static Device> {
    // With a false `if` clause no device is needed, so none is looked for.
    let place = (request.device != HOST_DEVICE).then(|| PLATFORM.place_of_construct(request.device))?;
    match at(request.site, place) {
        HostOrDevice::Device(device) => Some(device),
        HostOrDevice::Host => None,
    }
}

/// Applies `action` to the request's device, unless that is the host.
fn offload<T>(
    request: &Received,
    directive: Directive,
    action: impl FnOnce(&'static Device, &Construct) -> Result<T>,
) -> Option<T> {
    offload_completed(request, directive, |_, _| Ok(()), action)
}

/// As [`offload`], after `complete` has added the items that only the runtime knows of.
fn offload_completed<T>(
    request: &Received,
    directive: Directive,
    complete: impl FnOnce(&Device, &mut Construct) -> Result<()>,
    action: impl FnOnce(&'static Device, &Construct) -> Result<T>,
) -> Option<T> {
    let site = request.site;
    check::checker().inspect(|checker| checker.meet_construct());
    let device = device_of(request)?;
    let mut construct = Construct { site, items: at(site, request.all_items()) };
    at(site, deferred::await_mappings(device, directive, &construct));
    if check::checker().is_some() {
        // It follows each run of bytes by itself.
        construct.items = construct.items.iter().flat_map(Item::runs).collect();
    }
    check::fit(&mut construct);
    at(site, complete(device, &mut construct));
    if crate::unified::is_on() {
        crate::unified::leave_in_place(&mut construct);
    }
    emit(Event::Began {
        device: device.number,
        site,
        directive,
        is_deferred: request.is_deferred,
        items: &construct.items,
    });
    let launched = (directive == Directive::Target).then_some(site);
    let result = at(site, action(device, &construct).map_err(|error| deferred::blame(error, launched)));
    emit(Event::Ended { directive });
    Some(result)
}

fn at<T>(site: DirectiveSite, result: Result<T>) -> T {
    or_exit(result.map_err(|error| error.in_construct(site)))
}

//! Writes the costs of a run on the simulator, for `ferry profile`; [`ferry_cost::run`] gives their form.

use std::collections::{BTreeMap, HashMap};
use std::hash::BuildHasher;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use ferry_abi::call::ConstructId;
use ferry_abi::manifest::Kernel;
use ferry_cost::run::{self, Run, Transfer};
use ferry_simulator::Meter;
use rustc_hash::FxBuildHasher;

use super::schedule::Schedule;
use super::{Action, Direction, Event, Observer, Reason, output};
use crate::construct::DirectiveSite;
use crate::error::{Error, Result};
use crate::lock;
use crate::mapping::{Mapping, References};
use crate::shape::Cap;

/// A smaller copy costs no more than its call, and is not compared with earlier ones.
const FEWEST_COMPARED_BYTES: u64 = 1 << 10;

/// By the number of their device. It is set only if costs are wanted.
static METERS: OnceLock<Mutex<Vec<Arc<Meter>>>> = OnceLock::new();

/// For the next simulated device.
pub fn new_meter() -> Option<Arc<Meter>> {
    let mut meters = lock(METERS.get()?);
    meters.push(Arc::new(Meter::new(ferry_cost::H100)));
    meters.last().cloned()
}

fn meter(device: usize) -> Option<Arc<Meter>> {
    lock(METERS.get()?).get(device).cloned()
}

/// It grows when a kernel writes the allocation at this address.
fn version(device: usize, address: u64) -> Option<u64> {
    Some(meter(device)?.version(address))
}

pub struct Costs {
    path: PathBuf,
    run: Run,
    schedule: Schedule,
    /// Indices into the lists of `run`.
    kernels: HashMap<&'static str, usize>,
    transfers: HashMap<(Option<DirectiveSite>, &'static str, bool), usize>,
    /// By the device, and the start on the host.
    exchanges: BTreeMap<(usize, u64), Exchange>,
    /// The copies to the host that are under way, and the mappings that will go after those.
    fetches: Vec<Crossing>,
    releases: Vec<(usize, Range<u64>)>,
    /// By the device and the start on the host: the copy that filled each new mapping, while that is the only one.
    fillings: HashMap<(usize, u64), Crossing>,
}

/// One copy, in either direction.
#[derive(Clone)]
struct Crossing {
    device: usize,
    host: Range<u64>,
    on_device: u64,
    transfer: usize,
}

/// The last copy of some bytes, after which both sides had the same.
struct Exchange {
    end: u64,
    fingerprint: u64,
    transfer: usize,
    /// While the bytes are mapped: their address on the device, and its version when they were put there.
    on_device: Option<(u64, Option<u64>)>,
}

impl Exchange {
    fn is_unwritten(&self, device: usize) -> bool {
        self.on_device.is_none_or(|(address, then)| version(device, address) == then)
    }
}

impl Costs {
    pub fn new(path: PathBuf) -> Self {
        METERS.get_or_init(Mutex::default);
        let (run, schedule, kernels, transfers, exchanges, fetches, releases, fillings) = Default::default();
        Self { path, run, schedule, kernels, transfers, exchanges, fetches, releases, fillings }
    }

    fn kernel(&mut self, kernel: &'static Kernel, construct: ConstructId) -> &mut run::Kernel {
        if !self.kernels.contains_key(&*kernel.symbol) {
            let (name, file, line) = (kernel.name.clone(), kernel.file.clone(), kernel.line);
            let kernels = &mut self.run.kernels;
            let known = kernels.iter().position(|it| (&it.name, &it.file, it.line) == (&name, &file, line));
            let index = known.unwrap_or_else(|| {
                kernels.push(run::Kernel { name, file, line, construct, ..run::Kernel::default() });
                kernels.len() - 1
            });
            let symbols = kernel.variant.iter().map(|variant| &variant.symbol).chain([&kernel.symbol]);
            self.kernels.extend(symbols.map(|symbol| (&**symbol, index)));
        }
        &mut self.run.kernels[self.kernels[&*kernel.symbol]]
    }

    fn count(
        &mut self,
        site: Option<DirectiveSite>,
        item: &'static str,
        direction: Direction,
        bytes: u64,
    ) -> usize {
        let (is_to_device, transfers) = (direction == Direction::ToDevice, &mut self.run.transfers);
        let index = *self.transfers.entry((site, item, is_to_device)).or_insert_with(|| {
            let (file, line, construct) =
                site.map(|it| (it.file.display().to_string(), it.line, it.id)).unwrap_or_default();
            transfers.push(Transfer {
                item: item.into(),
                file,
                line,
                construct,
                is_to_device,
                ..Transfer::default()
            });
            transfers.len() - 1
        });
        transfers[index].copies += 1;
        transfers[index].bytes += bytes;
        index
    }

    /// When the host has the copy's bytes: before one to the device, and after one from it. Says whether it was needless.
    fn compare(&mut self, Crossing { device, host, on_device, transfer }: Crossing) -> bool {
        let length = host.end - host.start;
        // SAFETY: the program named this memory in a clause that copies it, and waits for the construct.
        let bytes = unsafe { std::slice::from_raw_parts(host.start as *const u8, length as usize) };
        let (fingerprint, on_device) =
            (FxBuildHasher.hash_one(bytes), Some((on_device, version(device, on_device))));
        let last = self
            .exchanges
            .insert((device, host.start), Exchange { end: host.end, fingerprint, transfer, on_device });
        let repeated =
            last.filter(|it| (it.end, it.fingerprint) == (host.end, fingerprint) && it.is_unwritten(device));
        if let Some(earlier) = &repeated {
            self.run.transfers[transfer].repeats.insert(earlier.transfer);
            self.run.transfers[transfer].needless_copies += 1;
            self.run.transfers[transfer].needless_bytes += length;
        }
        repeated.is_some()
    }

    fn created(&mut self, device: usize, mapping: &Mapping) {
        for (&(_, start), last) in
            self.exchanges.range_mut((device, mapping.host.start)..(device, mapping.host.end))
        {
            let address = mapping.translate(start);
            last.on_device = Some((address, version(device, address)));
        }
    }

    fn settled(&mut self, device: usize) {
        for fetch in Vec::from_iter(self.fetches.extract_if(.., |fetch| fetch.device == device)) {
            self.compare(fetch);
        }
        for (_, host) in self.releases.extract_if(.., |release| release.0 == device) {
            if let Some(Crossing { on_device, transfer, .. }) = self.fillings.remove(&(device, host.start))
                && meter(device).is_some_and(|meter| meter.is_only_overwritten(on_device))
            {
                let transfer = &mut self.run.transfers[transfer];
                transfer.unread_copies += 1;
                transfer.needless_copies += 1;
                transfer.needless_bytes += host.end - host.start;
            }
            // Bytes that a kernel has written over were there to be used up, so sending them again is no waste.
            let is_spent = |_: &_, last: &mut Exchange| {
                let is_unwritten = last.is_unwritten(device);
                last.on_device = None;
                !is_unwritten
            };
            self.exchanges.extract_if((device, host.start)..(device, host.end), is_spent).for_each(drop);
        }
    }
}

impl Observer for Costs {
    fn observe(&mut self, event: &Event) {
        self.schedule.observe(event);
        match *event {
            Event::Launching { site, kernel, cap, .. } => {
                self.kernel(kernel, site.id).is_capped_by_memory |=
                    matches!(cap, Some(Cap::Slab | Cap::Heap));
                self.schedule.launch(self.kernels[&*kernel.symbol]);
            }
            Event::KernelFinished { .. } | Event::CopiesFinished { has_own_wait: true, .. } => {
                self.run.waits += 1
            }
            Event::RunningOnHost { .. } => self.run.host_regions += 1,
            Event::CopiedByRoutine { direction, bytes, .. } => {
                self.count(None, "omp_target_memcpy", direction, bytes);
                self.fillings.clear();
                // It may have written any of the device's bytes.
                if direction == Direction::ToDevice {
                    self.exchanges.clear();
                }
            }
            Event::Data {
                device,
                site,
                item,
                mapping,
                action: Action::Copied { direction, bytes, reason },
            } => {
                // After a copy in mid-life, the host may have seen what the first brought.
                if let (Some(mapping), Reason::Update | Reason::Always) = (mapping, reason) {
                    self.fillings.remove(&(device, mapping.host.start));
                }
                let transfer = self.count(Some(site), item.name, direction, bytes);
                let Some(mapping) =
                    mapping.filter(|_| bytes >= FEWEST_COMPARED_BYTES && bytes == item.bytes())
                else {
                    return;
                };
                let copy = Crossing {
                    device,
                    host: item.range.clone(),
                    on_device: mapping.translate(item.range.start),
                    transfer,
                };
                match direction {
                    Direction::FromDevice => self.fetches.push(copy),
                    Direction::ToDevice => {
                        let is_filling = matches!(reason, Reason::Created) && copy.host == mapping.host;
                        if !self.compare(copy.clone()) && is_filling {
                            self.fillings.insert((device, copy.host.start), copy);
                        }
                    }
                }
            }
            Event::Data { device, mapping: Some(mapping), action, .. } => match action {
                Action::Created => self.created(device, mapping),
                Action::Released { references: References::Counted(0) } => {
                    self.releases.push((device, mapping.host.clone()));
                }
                _ => {}
            },
            Event::Settled { device, .. } => self.settled(device),
            _ => {}
        }
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        let meters = METERS.get().map(|meters| lock(meters).clone()).unwrap_or_default();
        for launches in meters.iter().flat_map(|meter| meter.take()) {
            if let Some(&index) = self.kernels.get(&*launches.symbol) {
                self.run.kernels[index].launches.push(launches);
            }
        }
        self.run.schedule = self.schedule.steps;
        self.run.rehearsed = crate::rehearsal::take_launches();
        let json = serde_json::to_vec(&self.run).map_err(Error::new)?;
        output::write_whole(&self.path, &json).map_err(|error| {
            Error::new(format!("cannot write the costs to {}: {error}", self.path.display()))
        })
    }
}
